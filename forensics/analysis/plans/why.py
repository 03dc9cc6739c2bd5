"""What governs an object or a field now, and what would become of an edit."""

from collections.abc import Iterator

from forensics.analysis.chains import chain_from, ref_of
from forensics.analysis.plans import fixes
from forensics.analysis.plans.pauses import pauses_around
from forensics.analysis.plans.predict import forecast
from forensics.analysis.scope import scope_of_moment
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube import managed
from forensics.kube.diff import diff
from forensics.kube.immutable import is_immutable
from forensics.kube.paths import Path, format_path, get, parse_path
from forensics.kube.quantities import same_quantity
from forensics.kube.times import maybe_datetime
from forensics.kube.values import ABSENT
from forensics.reconcilers import managers
from forensics.reconcilers.base import Edit, Link
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.governance import Governance, Loop, Prediction, Sign, Standpoint, Verdict

_SIGNS = 6
_JSON_TYPES = {str: "string", bool: "boolean", list: "list", dict: "map"}
_ASSUMED = "Controllers run with their default flags."
_NOT_CHECKED = "The edit passes validation and admission, and no unsynced commit is waiting."


def prediction(view: Estate, edit: Edit) -> Prediction:
    outlook = forecast(view, edit)
    first = outlook.answers[0] if outlook.answers else None
    acts = first and first.link and outlook.verdict in (Verdict.REVERTED, Verdict.ON_NEXT_SYNC)
    _, caveats = view.effective(edit)
    found = Prediction(
        verdict=outlook.verdict,
        by=ref_of(first.link) if acts and first and first.link and first.link.is_object else None,
        object=ObjectRef.of(edit.target),
        field=format_path(edit.path),
        current=FieldValue.of(get(edit.target.object, edit.path)),
        proposed=FieldValue.of(edit.value),
        reason=outlook.reason,
        when=(first and first.stance.when) or None,
        command=(first and first.stance.command) or None,
        loops=[
            Standpoint(
                reconciler=ref_of(a.link) if a.link else None,
                verdict=a.stance.verdict,
                reason=a.stance.reason,
                when=a.stance.when or None,
            )
            for a in outlook.answers
        ],
        warnings=[
            *caveats,
            *_refusals(edit),
            *(w for a in outlook.answers for w in a.stance.warnings),
        ],
        fixes=[] if _is_refused(edit) else fixes.for_edit(view, edit),
        assumptions=[_ASSUMED, _NOT_CHECKED],
    )
    if found.verdict is Verdict.HOLDS and (unread := _unread(view, edit.target, edit.path)):
        found.verdict, found.reason = Verdict.UNKNOWN, unread
    found.scope = scope_of_moment(view)
    return found


def governance(view: Estate, target: Observation, path: Path | None) -> Governance:
    links = view.governors(target, path) if path else view.loops(target)
    signs = [trace for link in links for trace in link.reconciler.traces(view, link, target)]
    signs.sort(key=lambda trace: trace.time or 0)
    found = Governance(
        object=ObjectRef.of(target),
        loops=[loop for link in links for loop in _loops(view, link, target, path)],
        traces=[
            Sign(time=maybe_datetime(t.time), description=t.description) for t in signs[-_SIGNS:]
        ],
        pauses=pauses_around(view, [target]),
        assumptions=[_ASSUMED],
    )
    if path:
        value = get(target.object, path)
        kind = target.identity.group_kind
        found.field, found.value = format_path(path), FieldValue.of(value)
        found.managers = [_described(e.manager) for e in managed.holders_in(target.object, path)]
        found.meaning = registry.meanings(kind, path, value)
        change = Edit(target, path, _another(value, is_switch=path[-1] in ("enabled", "suspend")))
        outlook = forecast(view, change)
        bounded = outlook.verdict is Verdict.HOLDS and type(value) is int
        if bounded:
            # One more may be allowed where many more is not.
            change = Edit(target, path, value + 1_000_000)
            outlook = forecast(view, change)
        found.verdict, found.reason = outlook.verdict, outlook.reason
        if bounded and outlook.verdict is not Verdict.HOLDS:
            found.reason = f"only some values would, since {outlook.reason}"
        if outlook.verdict is Verdict.HOLDS and (unread := _unread(view, target, path)):
            found.verdict, found.reason = Verdict.UNKNOWN, unread
        found.warnings = [w for answer in outlook.answers for w in answer.stance.warnings]
        only_choice = isinstance(change.value, bool)
        found.fixes = (fixes.for_edit if only_choice else fixes.for_field)(view, change)
    found.scope = scope_of_moment(view)
    return found


def _loops(view: Estate, first: Link, target: Observation, path: Path | None) -> list[Loop]:
    """A loop and each one above it, following the field to where it is declared."""
    chain, found = chain_from(view, first), []
    child: Observation | None = target
    for depth, link in enumerate(chain.links):
        if child is None:
            break
        declaration = link.reconciler.declaration(view, link, child, path) if path else None
        activity = link.reconciler.activity(view, link, child)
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


def _another(value: object, *, is_switch: bool) -> object:
    """Some other value, to ask what becomes of an edit when the user has named none."""
    if isinstance(value, int):
        return not value if isinstance(value, bool) else value + 1
    if isinstance(value, dict | list):
        return ABSENT
    return False if is_switch else "another value"


def _described(manager: str) -> str:
    program = managers.known(manager)
    return f"{manager} ({program.name})" if program and program.name not in manager else manager


def _unread(view: Estate, target: Observation, path: Path) -> str | None:
    """A loop that only its own object reveals may hide behind a forbidden list."""
    for reconciler in view.registry.reconcilers:
        if reconciler.profile.scope and reconciler.profile.scope == path:
            for watch in reconciler.profile.watches:
                if view.referrers(target.identity, watch.kind).presence is Presence.FORBIDDEN:
                    return (
                        f"a {watch.kind.kind} may govern this field, and listing them is forbidden"
                    )
    return None
