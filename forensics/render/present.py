"""What governs an object or a field now, in short."""

from collections.abc import Iterator

from forensics.kube.identity import Identity
from forensics.render.finding_parts import counted, subject_text, write_chain
from forensics.render.origins import write_commits, write_declared, write_origin
from forensics.render.terminal import Page, value_text
from forensics.results.document import FieldValue
from forensics.results.explanation import Explanation
from forensics.results.governance import Governance, Loop, Verdict

FATES = {
    Verdict.REVERTED: "would be reverted",
    Verdict.ON_NEXT_SYNC: "would be lost at the next sync",
    Verdict.UNKNOWN: "may or may not hold",
    Verdict.HOLDS: "would hold",
}
NO_LOOP = (
    "No loop governs it: it has no controlling owner, no reconciler's mark, and no autoscaler was "
    "found for it."
)
NO_TRACES = "No traces of earlier edits. Events expire, so that proves nothing."
_TRACES_SHOWN = 2
_PAUSES_SHOWN = 3


def write_present(page: Page, found: Governance, above: Explanation) -> None:
    """The findings `above` it have named their chains, and how to go on."""
    several, told = len(found.scope.clusters) > 1, above.has_findings
    page.headline("NOW", subject_text(found.object, found.field, several))
    if found.field:
        held = f", held by {', '.join(found.managers)}" * bool(found.managers)
        page.labelled("value", value_text(found.value) + held)
        page.labelled("note", *found.meaning * (not told))
    write_origin(page, found.origin)
    if found.verdict:
        page.labelled("an edit", f"{FATES[found.verdict]}: {found.reason}")
    page.labelled("warning", *found.warnings)
    named = set(_reconcilers_named(above))
    for chain in _chains(found.loops):
        _write_loops(page, found, chain, known=chain[0].reconciler.identity in named)
    if not (told or (found.origin and found.origin.commit)):
        write_commits(page, found.git_log)
    if not found.loops:
        page.text(NO_LOOP, indent=2)
    elif not found.findings:
        _write_traces(page, found)
    pauses = [f"{pause.object}: {pause.description}" for pause in found.pauses]
    page.labelled("paused", *counted(pauses, _PAUSES_SHOWN, " (-v)"))
    if not (told and found.field):
        _write_next(page, found, several)
    page.blank()
    if found.verdict is Verdict.HOLDS:
        page.labelled("assumed", *found.assumptions, indent=0)


def _reconcilers_named(found: Explanation) -> Iterator[Identity]:
    chains = [x.chain for x in (*found.reverts, *found.overwrites)]
    chains += [x.chain for x in found.sync_loops] + [x.chain for x in found.changed_back]
    chains += [chain for fight in found.fights for chain in fight.chains]
    return (chain[0].identity for chain in chains if chain)


def _chains(loops: list[Loop]) -> list[list[Loop]]:
    chains: list[list[Loop]] = []
    for loop in loops:
        if not loop.depth:
            chains.append([])
        chains[-1].append(loop)
    return chains


def _write_loops(page: Page, found: Governance, chain: list[Loop], *, known: bool) -> None:
    first = chain[0]
    if not found.field:
        page.labelled("governed", f"by {first.reconciler}: {first.state}")
        page.labelled("reverts", first.reverts)
    if not known:
        if not (found.origin and found.origin.file):
            write_declared(page, first.declaration)
        refs = [loop.reconciler for loop in chain]
        write_chain(page, refs, chain[-1].end, chain[-1].root, len(found.scope.clusters) > 1)
    idle = [loop for loop in chain[1:] if not loop.active]
    page.labelled("above", *(f"{loop.reconciler}: {loop.state}" for loop in idle))


def _write_traces(page: Page, found: Governance) -> None:
    traces = [
        f"{f'{sign.time:%Y-%m-%d %H:%M:%S}' if sign.time else 'time unknown'}: {sign.description}"
        for sign in found.traces[-_TRACES_SHOWN:]
    ]
    earlier = len(found.traces) - len(traces)
    doubt = f"Inference: these name no field{f'; -v has {earlier} more' * bool(earlier)}."
    page.labelled("traces", *([*traces, doubt] if traces else [NO_TRACES]))


def _write_next(page: Page, found: Governance, several: bool) -> None:
    switch = FieldValue.of(found.switch) if found.switch is not None and found.fixes else None
    if found.field and switch:
        if command := page.asked.fix(found.object, found.field, switch, several, found.fixes):
            page.command("to switch", command)
            return
    elif found.field and found.verdict is not Verdict.HOLDS:
        page.labelled("to hold", "Give `forensics fix` this field, and your value with --to.")
    elif found.loops and not (found.field or found.findings):
        page.labelled("next", "Add a field, such as spec.replicas, to see where it is declared.")
    page.command("in full", page.asked.again(found.object, found.field, several, verbose=True))
