"""What an answer rests on, and what it could not see. Silence is not health."""

from collections.abc import Sequence

from forensics.evidence.holes import describe_holes
from forensics.evidence.horizons import Horizon, Limit
from forensics.evidence.observations import Access, Observation
from forensics.evidence.query import ALWAYS, Window
from forensics.evidence.view import View
from forensics.kube.identity import SECRET, GroupKind, Identity
from forensics.kube.times import maybe_datetime, to_datetime
from forensics.kube.tokens import TOKEN
from forensics.kube.values import show
from forensics.results.document import SECRETS_LEFT_OUT, GapSpan, HorizonSpan, Scope

_LIMITS = {
    Limit.CREATION: "it was created then",
    Limit.CACHE: "the API server's watch cache begins there, as it keeps only the latest events",
    Limit.COMPACTION: "older versions have been compacted, and have left the watch cache",
    Limit.BOUND: "reading further would take too many requests",
    Limit.REFUSAL: "the API server answered {}",
    Limit.EXPIRY: "an Event keeps only its first and its last time, until it expires",
    Limit.RESUMED: "what came before was already recorded",
}


def scope_of_moment(view: View) -> Scope:
    """For a question about one moment. Call it last: a live view learns its holes by asking."""
    moment = view.moment
    scope = _scope(view, Window(moment, moment))
    scope.start = scope.end = maybe_datetime(moment)
    census = None if view.live else view.census()
    if census and view.horizons() and (moment or 0) < (census.start or 0):
        scope.notes.append(
            "This moment is before the recorder started. Objects are placed by the whole seconds "
            "in their managedFields, and one that was not recalled is shown as it was first listed."
        )
    elif census:
        scope.horizons, scope.notes = [], []
    if not view.live and not view.coverage():
        scope.notes.append("Imported files do not say what they left out: other objects may exist.")
    return scope


def scope_of_history(view: View, window: Window = ALWAYS) -> Scope:
    census, scope = view.census(), _scope(view, window)
    scope.start, scope.end = maybe_datetime(census.start), maybe_datetime(census.end)
    scope.observations, scope.objects = census.observations, sum(census.kinds.values())
    scope.audit_writes = census.audit_writes
    if view.live:
        return scope
    if census.sources.get("dump"):
        scope.notes.append(
            "Dumps show single moments, and forensics cannot see between them: a change that was "
            "made and undone there leaves no trace. A recording or an audit log would show it."
        )
    if census.untimed:
        scope.notes.append(f"No time is known for {census.untimed} of the observations.")
    if census.without_managed_fields and census.sources.get("dump"):
        scope.notes.append(
            f"managedFields, which name the writers, are missing from "
            f"{census.without_managed_fields} of the observations. Save objects with "
            "--show-managed-fields."
        )
    if census.audit_writes and not census.observations:
        scope.notes.append(
            "The audit log has no bodies, so it shows who wrote an object but not which field."
        )
    if census.sources.get("watch") and not view.coverage():
        scope.notes.append("An imported stream does not say which kinds or spans it missed.")
    scope.notes += _narrowing(view)
    return scope


def is_rekeyed(versions: Sequence[Observation]) -> bool:
    """Whether an object was written to, and has hidden values under more than one key."""
    by_origin = {version.origin: version for version in versions}
    if len(by_origin) < 2 or (
        versions[0].resource_version and len({v.resource_version for v in versions}) < 2
    ):
        return False
    return len({key for v in by_origin.values() for key in TOKEN.findall(show(v.object))}) > 1


def rekeying_notes(objects: Sequence[Identity]) -> list[str]:
    if not objects:
        return []
    named = ", ".join(map(str, objects[:3])) + f" and {len(objects) - 3:,} more" * (
        len(objects) > 3
    )
    return [
        f"The secret values of {named} cannot be compared across a restart of the recorder, or "
        "between imports, since each has its own key. A change there may not be shown."
    ]


def _narrowing(view: View) -> list[str]:
    """The kinds that were never followed in full."""
    watched = [span for span in view.coverage() if span.access is Access.WATCHED]
    whole = {span.kind for span in watched if not (span.namespace or span.narrowing)}
    notes = []
    if watched and SECRET not in whole:
        notes.append(SECRETS_LEFT_OUT)
    apps = {", ".join(span.narrowing.apps) for span in watched} - {""}
    notes += [f"Only what belongs to {names} was recorded." for names in sorted(apps)]
    parts = {part for span in watched for part in span.narrowing.exports}
    notes += [f"This is only a part, exported for {part}." for part in sorted(parts)]
    told = {SECRET, *whole, *(span.kind for span in watched if span.narrowing.apps)}
    limits: dict[GroupKind, set[str]] = {}
    for span in watched:
        if span.kind not in told:
            recorded = span.narrowing._replace(exports=())
            words = (
                span.namespace and f"in namespace {span.namespace}",
                f"matching {recorded}" if recorded else "",
            )
            limits.setdefault(span.kind, set()).add(" ".join(filter(None, words)))
    kinds: dict[str, list[str]] = {}
    for kind, found in limits.items():
        if "" not in found:
            kinds.setdefault(" or ".join(sorted(found)), []).append(kind.kind)
    return notes + [
        f"Of {f'{len(names)} kinds' if len(names) > 3 else ', '.join(sorted(names))}, only "
        f"objects {limit} were recorded."
        for limit, names in sorted(kinds.items())
    ]


def _reach(horizon: Horizon) -> HorizonSpan:
    return HorizonSpan(
        cluster=horizon.cluster,
        kind=str(horizon.kind),
        namespace=horizon.namespace or None,
        name=horizon.name or None,
        since=maybe_datetime(horizon.since),
        versions=horizon.versions,
        limit=horizon.limit,
        reason=_LIMITS[horizon.limit].format(horizon.cause),
        until=maybe_datetime(horizon.until),
        narrowing=str(horizon.narrowing) or None,
    )


def _refusals(horizons: Sequence[Horizon]) -> list[str]:
    """One line, however many there were."""
    refused = [horizon for horizon in horizons if horizon.limit is Limit.REFUSAL]
    if not refused:
        return []
    kinds = ", ".join(sorted({horizon.kind.kind for horizon in refused}))
    return [f"It cannot look back on {kinds}: {_reach(refused[0]).reason}."]


def _scope(view: View, window: Window) -> Scope:
    clusters = [cluster.name for cluster in view.clusters()]
    holes = [
        span
        for span in view.coverage()
        if span.access in (Access.FORBIDDEN, Access.UNREACHABLE)
        and (view.live or window.overlaps(span.start, span.end))
    ]
    horizons = [h for h in view.horizons() if h.until is None or h.until >= (window.since or 0)]
    return Scope(
        clusters=clusters,
        horizons=[_reach(horizon) for horizon in horizons],
        notes=_refusals(horizons),
        holes=describe_holes(holes, fleet=len(clusters) > 1),
        gaps=[
            GapSpan(
                cluster=gap.cluster,
                kind=str(gap.kind) if gap.kind else None,
                namespace=gap.namespace or None,
                start=to_datetime(gap.start),
                end=to_datetime(gap.end),
                reason=gap.reason,
            )
            for gap in view.gaps()
            if window.overlaps(gap.start, gap.end)
        ],
    )
