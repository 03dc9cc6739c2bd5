"""The answer of `fix` as text, and as a patch."""

import io
from itertools import count
from typing import TextIO

from forensics.render.contrast import change_text
from forensics.render.runbooks import some, write_effects, write_runbook, write_step
from forensics.render.scope import write_scope
from forensics.render.terminal import Page, located, value_text
from forensics.results.causes import short_revision
from forensics.results.governance import Verdict
from forensics.results.patches import FixPlan, Patch, RenderedChange

_FATES = {
    Verdict.REVERTED: "it is reverted",
    Verdict.ON_NEXT_SYNC: "it is lost later",
    Verdict.HOLDS: "it holds",
    Verdict.UNKNOWN: "its fate is unknown",
}


def write_plan(page: Page, plan: FixPlan) -> None:
    change = f": {change_text(plan.current, plan.proposed)}" if plan.proposed else ""
    page.headline("FIX", f"{located(plan.object)}  {plan.field}{change}")
    page.text(f"By itself {_FATES[plan.verdict]}: {plan.because.removesuffix('.')}.", indent=2)
    page.blank()
    page.text("To hold it now", style="bold")
    write_runbook(page, plan.now)
    page.blank()
    if plan.for_good or plan.patch or plan.verdict is not Verdict.HOLDS:
        page.text("For good", style="bold")
        _write_lasting(page, plan)
    write_scope(page, plan.scope)


def _write_lasting(page: Page, plan: FixPlan) -> None:
    numbers = count(len(plan.now.steps) + 1)
    for fix in [] if plan.patch else plan.for_good:
        write_step(page, next(numbers), f"{fix.summary}{':' if fix.commands else '.'}", [])
        for command in fix.commands:
            page.verbatim("       ", (command, "bold"))
        touched = ", ".join(some([*map(str, fix.blast_radius)]))
        write_effects(page, [*fix.side_effects, *[f"It touches {touched}."] * bool(touched)])
    if plan.patch:
        told = "Commit the patch below: add -o patch, and give that to `git apply`."
        write_step(page, next(numbers), told, [])
    if plan.now.lift and (plan.patch or plan.for_good):
        write_step(page, next(numbers), "Then lift the pause, as above.", [])
    if plan.patch or plan.for_good:
        page.blank()
    for word, patch in ("PATCH", plan.patch), ("OVERRIDE", plan.override):
        if patch:
            _write_summary(page, plan, word, patch)
            page.blank()
            page.stream.write(patch.diff)
            page.blank()
    if plan.patch is None:
        page.labelled("no patch", plan.reason or "")
        page.blank()


def write_patch(stream: TextIO, plan: FixPlan, patch: Patch) -> None:
    """Git skips whatever comes before the first file."""
    summary = io.StringIO()
    _write_summary(Page(summary), plan, "PATCH", patch)
    stream.writelines(f"# {line}".rstrip() + "\n" for line in summary.getvalue().splitlines())
    stream.flush()
    stream.buffer.write(patch.diff.encode())


def write_cautions(page: Page, plan: FixPlan, patch: Patch) -> None:
    """What must be read even if the patch is not."""
    if patch.shared:
        page.labelled("changes", ", ".join(located(a.reconciler) for a in patch.blast_radius))
    page.labelled("also", *some([_change(change) for change in patch.also_changes]))
    page.labelled("unknown", *some([f"{located(u.reconciler)}: {u.reason}" for u in patch.unknown]))
    if patch.shared:
        offer = plan.override and f"--alone gives an override in {', '.join(plan.override.files)}."
        page.labelled("shared", offer or plan.reason or "")
    page.labelled("warning", *patch.warnings)


def _write_summary(page: Page, plan: FixPlan, word: str, patch: Patch) -> None:
    page.headline(word, f"{located(plan.object)}  {plan.field}", "green")
    page.blank()
    page.labelled("live", value_text(plan.current))
    revision = short_revision(patch.revision)
    page.labelled("against", f"{patch.repository or 'its repository'}, {patch.branch} ({revision})")
    page.labelled("checked", f"by rendering again: {change_text(patch.declared, plan.proposed)}")
    if not patch.shared:
        page.labelled("changes", ", ".join(located(a.reconciler) for a in patch.blast_radius))
    write_cautions(page, plan, patch)
    page.labelled("note", *patch.notes)


def _change(change: RenderedChange) -> str:
    if change.field is None:
        return f"adds {change.object}"
    return f"{change.object} {change.field}: {change_text(change.before, change.after)}"
