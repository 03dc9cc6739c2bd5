"""What governs an object or a field now, and what would become of an edit."""

from collections.abc import Iterator

from forensics.analysis.chains import chain_from, ref_of
from forensics.analysis.plans import fixes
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
from forensics.reconcilers import managers
from forensics.reconcilers.base import UNSPECIFIED, Activity, Declares, Edit, Link, Stance
from forensics.reconcilers.estate import Estate
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.governance import Governance, Loop, Prediction, Standpoint, Verdict

_SIGNS = 6
_UNTOLD = Activity(None, "it does not say when it acts", "unknown")
_JSON_TYPES = {str: "string", bool: "boolean", list: "list", dict: "map"}
_ASSUMED = "Controllers run with their default flags."
_NOT_CHECKED = "The edit passes validation and admission, and no unsynced commit is waiting."


def prediction(view: Estate, edit: Edit) -> Prediction:
    outlook = forecast(view, edit)
    stances = [_doubted(s, outlook.gap) for s in outlook.stances]
    first = stances[0] if stances else Stance(Verdict.HOLDS, "")
    actor = first.link if outlook.verdict in (Verdict.REVERTED, Verdict.ON_NEXT_SYNC) else None
    _, caveats = view.effective(edit)
    return Prediction(
        verdict=outlook.verdict,
        by=ref_of(actor) if actor and actor.is_object else None,
        object=ObjectRef.of(edit.target),
        field=format_path(edit.path),
        current=FieldValue.of(get(edit.target.object, edit.path)),
        proposed=FieldValue.of(edit.value),
        reason=outlook.reason,
        when=first.when or None,
        command=first.command or None,
        loops=[
            Standpoint(
                reconciler=ref_of(stance.link) if stance.link else None,
                verdict=stance.verdict,
                reason=stance.reason,
                when=stance.when or None,
            )
            for stance in stances
        ],
        warnings=[*caveats, *_refusals(edit), *outlook.warnings],
        fixes=[] if _is_refused(edit) else fixes.for_edit(view, edit),
        assumptions=[_ASSUMED, _NOT_CHECKED],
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
    found.scope = scope_of_moment(view)
    return found


def _add_field(found: Governance, view: Estate, target: Observation, path: Path) -> None:
    value = get(target.object, path)
    found.field, found.value = format_path(path), FieldValue.of(value)
    found.managers = [_described(e.manager) for e in managed.holders_in(target.object, path)]
    found.meaning = view.registry.meanings(target.identity.group_kind, path, value)
    change = Edit(target, path, _changed(path, value))
    outlook, only_some = forecast(view, change), ""
    if outlook.gravest is Verdict.HOLDS and any(s.out_of_bounds for s in outlook.stances):
        outlook, only_some = outlook.out_of_bounds(), "only some values would, since "
    found.verdict, found.reason = outlook.verdict, only_some + outlook.reason
    found.warnings = outlook.warnings
    only_choice = isinstance(change.value, bool)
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
            )
        )
        path = parse_path(declaration.field) if declaration and declaration.field else None
        child = link.observation
    return found


def _is_refused(edit: Edit) -> bool:
    obj = edit.target.object
    return any(is_immutable(obj, change) for change in diff(obj, edit.result))


def _refusals(edit: Edit) -> Iterator[str]:
    current = get(edit.target.object, edit.path)
    if _is_refused(edit):
        yield "This field is immutable: the API server refuses the edit."
    elif current and edit.value and type(current) is not type(edit.value):
        kinds = [_JSON_TYPES.get(type(value), "number") for value in (current, edit.value)]
        if kinds[0] != kinds[1] and not same_quantity(edit.path, edit.value, edit.value):
            yield f"The field holds a {kinds[0]}, and the edit writes a {kinds[1]}."


def _described(manager: str) -> str:
    program = managers.known(manager)
    return f"{manager} ({program.name})" if program and program.name not in manager else manager
