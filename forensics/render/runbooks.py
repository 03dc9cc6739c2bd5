"""Numbered steps as text, and the answer of `freeze`."""

import re
from collections.abc import Sequence

from forensics.render.scope import write_scope
from forensics.render.terminal import Page, count, located
from forensics.results.runbooks import FreezePlan, Runbook

_MOST_NAMED = 8
_MOST_STEPS = 12
_NAME = re.compile(r"(?<=[a-z]/)[\w.-]+")


def write_step(page: Page, number: int, summary: str, effects: Sequence[str]) -> None:
    page.hanging(f"{number:>3}. ", summary, lead_style="bold")
    write_effects(page, effects)


def write_effects(page: Page, effects: Sequence[str]) -> None:
    for effect in effects:
        page.hanging("     - ", effect, style="dim")


def write_runbook(page: Page, book: Runbook) -> None:
    shown = book.steps[:_MOST_STEPS] if len(book.steps) > _MOST_STEPS + 2 else book.steps
    told: set[str] = set()
    for number, step in enumerate(shown, 1):
        already = " (it is so already)" * step.in_place
        effects = [effect for effect in step.effects if _NAME.sub("", effect) not in told]
        told.update(_NAME.sub("", effect) for effect in effects)
        alike = ", with the same effects" * bool(step.effects and not effects)
        write_step(page, number, f"{step.summary}{already}{alike}.", effects)
    if more := len(book.steps) - len(shown):
        page.text(f"{count(more, 'more step')}, which -o sh and -o json list.", indent=5)
    if shown:
        page.blank()
    if book.blast_radius:
        page.labelled("touches", ", ".join(some([*map(str, book.blast_radius)])))
    page.labelled("warning", *some(book.warnings))
    if book.script:
        page.labelled("to run", "add -o sh for a script, read it, and run it with sh")
    if book.lift:
        page.verbatim(("  to lift   ", "cyan"), (book.lift, "bold"))


def write_freeze(page: Page, plan: FreezePlan) -> None:
    objects = plan.objects
    what = located(objects[0]) if len(objects) == 1 else count(len(objects), "object")
    page.headline("FREEZE", f"{what}  {plan.reason}", "yellow")
    page.blank()
    write_runbook(page, plan.runbook)
    page.blank()
    page.text("It does not stop", style="bold")
    for text in some(plan.not_stopped):
        page.hanging("  - ", text)
    page.blank()
    write_scope(page, plan.scope)


def some(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MOST_NAMED
    return [*lines[:_MOST_NAMED], *[f"{more} more, which -o json lists"] * (more > 0)]
