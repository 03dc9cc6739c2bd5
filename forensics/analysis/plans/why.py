"""What governs an object or a field now, and what would become of an edit."""

from collections.abc import Iterator

from forensics.analysis import between
from forensics.analysis.chains import chain_from, ref_of
from forensics.analysis.plans import fixes
from forensics.analysis.plans.fallout import fallout
from forensics.analysis.plans.pauses import pauses_around
from forensics.analysis.plans.predict import forecast, gap_over
from forensics.analysis.scope import scope_of_moment
from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.diff import diff
from forensics.kube.immutable import is_immutable
from forensics.kube.paths import Path, format_path, get, parse_path
from forensics.kube.quantities import same_quantity
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import UNSPECIFIED, Activity, Declares, Edit, Link, Stance
from forensics.reconcilers.estate import Estate
from forensics.results.deletions import Deletion
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.governance import Governance, Loop, Prediction, Standpoint, Verdict

_SIGNS = 6
_UNTOLD = Activity(None, "it does not say when it acts", "unknown")
_JSON_TYPES = {str: "string", bool: "boolean", list: "list", dict: "map"}
_ASSUMED = "Argo CD's flags are read where they can be seen. Any other has its default."
_UNDONE = (Verdict.REVERTED, Verdict.ON_NEXT_SYNC)
_ANEW = "What comes back is a new object, without this one's status, data or edits."
_TOO_LATE = "Those deletions can happen before the edit is undone, which does not take them back."
_PLAIN = "It is a plain kubectl delete that admission allows, and no unsynced commit is waiting."
_SOUGHT = "Dependents are sought among the common kinds, or those recorded. There may be others."
_NOT_CHECKED = "The edit passes validation and admission, and no unsynced commit is waiting."


def prediction(view: Estate, edit: Edit) -> Prediction:
    """An edit with the path () deletes its object."""
    outlook, lost = forecast(view, edit), fallout(view, edit)
    outlook = outlook.including(lost.stance) if lost.stance else outlook
    stances = [_doubted(s, outlook.gap) for s in outlook.stances]
    first = _doubted(outlook.decisive or Stance(Verdict.HOLDS, ""), outlook.gap)
    actor = first.link if outlook.verdict in _UNDONE else None
    if edit.path:
        caveats = [*view.effective(edit)[1], *refusals(edit)]
        # To make an edit stand that gets its own object deleted would only do harm.
        hopeless = is_refused(edit) or edit.target.identity in lost.doomed
        ways = [] if hopeless else fixes.for_edit(view, edit)
        caveats += [_TOO_LATE] * bool(actor and lost.doomed and not hopeless)
    else:
        caveats, ways = (
            [_ANEW] * (outlook.verdict in _UNDONE),
            fixes.for_deletion(view, edit.target),
        )
    return Prediction(
        verdict=outlook.verdict,
        by=ref_of(actor) if actor and actor.is_object else None,
        object=ObjectRef.of(edit.target),
        field=format_path(edit.path) if edit.path else None,
        current=FieldValue.of(get(edit.target.object, edit.path)) if edit.path else None,
        proposed=FieldValue.of(edit.value) if edit.path else None,
        reason=outlook.reason,
        when=first.when or None,
        command=first.command or lost.command or None,
        loops=[
            Standpoint(
                reconciler=ref_of(stance.link) if stance.link else None,
                verdict=stance.verdict,
                reason=stance.reason,
                when=stance.when or None,
            )
            for stance in stances
        ],
        deletes=lost.casualties(view),
        warnings=[*lost.warnings, *caveats, *outlook.warnings],
        fixes=ways,
        assumptions=[
            _ASSUMED,
            _NOT_CHECKED if edit.path else _PLAIN,
            *[_SOUGHT] * bool(lost.doomed or not edit.path),
        ],
        scope=scope_of_moment(view),
    )


def _doubted(stance: Stance, gap: str) -> Stance:
    if not gap or stance.verdict is Verdict.UNKNOWN:
        return stance
    return Stance(Verdict.UNKNOWN, f"as last seen, {stance.reason}", link=stance.link)


def governance(view: Estate, target: Observation, path: Path | None) -> Governance:
    links = view.governors(target, path) if path else view.loops(target)
    signs = [
        sign
        for link in links
        if isinstance(link.reconciler, Declares)
        for sign in link.reconciler.signs(view, link, target)
    ]
    signs.sort(key=lambda sign: sign.time.timestamp() if sign.time else 0)
    found = Governance(
        object=ObjectRef.of(target),
        loops=[loop for link in links for loop in _loops(view, link, target, path)],
        traces=signs[-_SIGNS:],
        pauses=pauses_around(view, [target]),
        assumptions=[_ASSUMED],
    )
    if path:
        _add_field(found, view, target, path)
        logs = (between.since_the_sync_before(view, link) for link in links)
        found.git_log = next(filter(None, logs), None)
    found.scope = scope_of_moment(view)
    return found


def of_the_deleted(view: Estate, deletion: Deletion, path: Path | None) -> Governance:
    return Governance(
        object=deletion.object,
        deletion=deletion,
        gone=True,
        field=format_path(path) if path else None,
        loops=[],
        traces=[],
        pauses=[],
        assumptions=[],
        scope=scope_of_moment(view),
    )


def _add_field(found: Governance, view: Estate, target: Observation, path: Path) -> None:
    value = get(target.object, path)
    found.field, found.value = format_path(path), FieldValue.of(value)
    found.managers = [_described(view, e.manager) for e in managed.holders_in(target.object, path)]
    found.meaning = view.registry.meanings(target.identity.group_kind, path, value)
    change = Edit(target, path, _changed(path, value))
    outlook, only_some = forecast(view, change), ""
    if outlook.gravest is Verdict.HOLDS and any(s.out_of_bounds for s in outlook.stances):
        outlook, only_some = outlook.out_of_bounds(), "only some values would, since "
    found.verdict, found.reason = outlook.verdict, only_some + outlook.reason
    found.warnings = outlook.warnings
    only_choice = isinstance(change.value, bool)
    found.switch = change.value if only_choice else None
    found.fixes = (fixes.for_edit if only_choice else fixes.for_field)(view, change)


def _changed(path: Path, value: object) -> object:
    """The change that `why` asks about: a switch thrown, a subtree removed, or any new value."""
    if isinstance(value, dict | list):
        return ABSENT
    if isinstance(value, bool):
        return not value
    return False if path[-1] in ("enabled", "suspend") else UNSPECIFIED


def _loops(view: Estate, first: Link, target: Observation, path: Path | None) -> list[Loop]:
    """A loop and each one above it, following the field to where it is declared."""
    chain, found = chain_from(view, first), []
    child: Observation | None = target
    for depth, link in enumerate(chain.links):
        if child is None:
            break
        declaration = view.declaration(link, child, path) if path else None
        activity = _UNTOLD
        if isinstance(link.reconciler, Declares):
            activity = link.reconciler.activity(view, link, child)
        if link.observation and gap_over(view, link.parent):
            activity = Activity(None, f"in a gap; as last seen, {activity.state}", activity.reverts)
        found.append(
            Loop(
                reconciler=ref_of(link),
                governs=ObjectRef.of(child),
                depth=depth,
                evidence=link.evidence,
                active=activity.active,
                state=activity.state,
                reverts=activity.reverts,
                declaration=declaration,
                end=chain.end if link is chain.links[-1] else None,
                root=chain.root if link is chain.links[-1] else None,
            )
        )
        path = parse_path(declaration.field) if declaration and declaration.field else None
        child = link.observation
    return found


def is_refused(edit: Edit) -> bool:
    obj = edit.target.object
    return any(is_immutable(obj, change) for change in diff(obj, edit.result))


def refusals(edit: Edit) -> Iterator[str]:
    current = get(edit.target.object, edit.path)
    if is_refused(edit):
        yield "This field is immutable: the API server refuses the edit."
    elif current and edit.value and type(current) is not type(edit.value):
        kinds = [_JSON_TYPES.get(type(value), "number") for value in (current, edit.value)]
        if kinds[0] != kinds[1] and not same_quantity(edit.path, edit.value, edit.value):
            yield f"The field holds a {kinds[0]}, and the edit writes a {kinds[1]}."


def _described(view: Estate, manager: str) -> str:
    program = view.registry.programs.known(manager)
    return f"{manager} ({program.title})" if program and program.title not in manager else manager
