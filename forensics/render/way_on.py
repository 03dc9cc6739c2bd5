"""The end of a short finding: one command to go on with."""

from collections.abc import Sequence

from forensics.render.asked import Asked
from forensics.render.terminal import Page
from forensics.results.document import ObjectRef
from forensics.results.findings import Revert
from forensics.results.fixes import Fix, FixKind

_LONGEST_ADVICE, _LONGEST_EFFECTS = 300, 200


def hold_command(asked: Asked, finding: Revert, several: bool) -> str:
    """The `fix` that makes the edit hold; "" if none would."""
    field, value = finding.field, finding.edit.value
    if finding.fixable and field and value:
        return asked.fix(finding.object, field, value, several, finding.fixes)
    return ""


def write_hold(page: Page, finding: Revert, several: bool) -> None:
    if command := hold_command(page.asked, finding, several):
        page.labelled("careful", *finding.cautions)
        page.command("to hold", command)
    else:
        write_way_on(page, finding.object, finding.field, several, finding.fixes)


def write_way_on(
    page: Page, ref: ObjectRef, field: str | None, several: bool, fixes: Sequence[Fix] = ()
) -> None:
    """Where `fix` cannot be told what is wanted: the lasting change, and how to see all of it."""
    if not page.verbose:
        write_advice(page, fixes)
        label = "fixes" if fixes else "in full"
        page.command(label, page.asked.again(ref, field, several, verbose=True))


def plainest(fixes: Sequence[Fix]) -> Fix | None:
    """The lasting change that takes the fewest words."""
    lasting = [x for x in fixes if x.kind is FixKind.LASTING and len(x.summary) <= _LONGEST_ADVICE]
    return min(lasting, key=lambda each: len(each.summary), default=None)


def write_advice(page: Page, fixes: Sequence[Fix]) -> None:
    """It can be made from these words alone, so it has its effects."""
    if fix := plainest(fixes):
        page.labelled("for good", f"{fix.summary}.")
        effects = fix.side_effects
        if sum(map(len, effects)) > _LONGEST_EFFECTS:
            first = effects[0].partition(". ")[0].removesuffix(".")
            effects = [f"{first}. Read all that -v says before you do it."]
        page.labelled("careful", *effects)
