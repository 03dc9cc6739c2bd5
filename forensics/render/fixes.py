"""Fixes and pauses as text. Commands are never wrapped, so that they can be pasted."""

from forensics.render.terminal import Page
from forensics.results.fixes import Fix, FixKind, Pause

_COMMAND_INDENT = " " * 14
_LABELS = {FixKind.PAUSE: "pause now", FixKind.LASTING: "for good"}


def write_fixes(page: Page, fixes: list[Fix]) -> None:
    for fix in fixes:
        page.blank()
        page.labelled(_LABELS[fix.kind], f"{fix.summary}{':' if fix.commands else '.'}")
        _commands(page, fix.commands)
        _patch(page, fix)
        page.labelled("effects", *fix.side_effects)
        if fix.blast_radius:
            names = ", ".join(map(str, fix.blast_radius))
            number = len(fix.blast_radius)
            page.labelled("touches", f"{number} objects: {names}" if number > 1 else names)
        if fix.undo:
            page.labelled("undo", "run, in this order:" if len(fix.undo) > 1 else "run:")
            _commands(page, fix.undo)


def write_fix_summaries(page: Page, fixes: list[Fix]) -> None:
    for fix in fixes:
        page.labelled(_LABELS[fix.kind], f"{fix.summary}.")
        _patch(page, fix)


def write_pauses(page: Page, pauses: list[Pause]) -> None:
    for number, pause in enumerate(pauses):
        lift = ". Lift it:" if pause.undo else ""
        page.labelled("" if number else "paused", f"{pause.object}: {pause.description}{lift}")
        _commands(page, pause.undo)


def patch_text(fix: Fix) -> str:
    """What leads up to the command that prints its patch."""
    place = fix.origin.place if fix.origin else ""
    line = "" if place in fix.summary else f"It is set in {place}. "
    shared = "Other objects may share that line. For the diff, and all that it changes:"
    return line + shared * bool(fix.patch)


def _patch(page: Page, fix: Fix) -> None:
    page.labelled("patch", *filter(None, [patch_text(fix)]))
    _commands(page, [fix.patch] if fix.patch else [])


def _commands(page: Page, commands: list[str]) -> None:
    for command in commands:
        page.verbatim(_COMMAND_INDENT, (command, "bold"))
