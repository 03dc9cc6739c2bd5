"""What an answer rests on, and what it could not see. Silence is not health."""

from forensics.evidence.holes import describe_holes
from forensics.evidence.observations import Access
from forensics.evidence.query import ALWAYS, Window
from forensics.evidence.view import View
from forensics.kube.identity import SECRET, GroupKind
from forensics.kube.times import maybe_datetime, to_datetime
from forensics.results.document import GapSpan, Scope


def scope_of_moment(view: View) -> Scope:
    """For a question about one moment. Call it last: a live view learns its holes by asking."""
    moment = view.moment
    scope = _scope(view, Window(moment, moment))
    scope.start = scope.end = maybe_datetime(moment)
    if not view.live and not view.coverage():
        scope.notes.append("Imported files do not say what they left out: other objects may exist.")
    return scope


def scope_of_history(view: View, window: Window = ALWAYS) -> Scope:
    census, scope = view.census(), _scope(view, window)
    scope.start, scope.end = maybe_datetime(census.start), maybe_datetime(census.end)
    scope.observations, scope.objects = census.observations, sum(census.kinds.values())
    scope.audit_writes = census.audit_writes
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


def _narrowing(view: View) -> list[str]:
    """The kinds that were never followed in full."""
    watched = [span for span in view.coverage() if span.access is Access.WATCHED]
    whole = {span.kind for span in watched if not (span.namespace or span.narrowing)}
    notes = []
    if watched and SECRET not in whole:
        notes.append("Not all Secrets were recorded: `record --include secret` adds them.")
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


def _scope(view: View, window: Window) -> Scope:
    clusters = [cluster.name for cluster in view.clusters()]
    holes = [
        span
        for span in view.coverage()
        if span.access in (Access.FORBIDDEN, Access.UNREACHABLE)
        and (view.live or window.overlaps(span.start, span.end))
    ]
    return Scope(
        clusters=clusters,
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
