"""The part of a recording that `replay` and `report` are about, and its findings."""

from forensics.analysis.findings.explain import explain
from forensics.analysis.writes.timeline import Selection
from forensics.api.evidence import Moment, span
from forensics.api.targets import recorded_in, resolve_recorded
from forensics.kube.identity import EVENT, Identity
from forensics.kube.times import format_time
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.findings import Explanation


def select(
    archive: Estate,
    target: str | None,
    namespace: str | None,
    cluster: str | None,
    since: Moment | None,
    until: Moment | None,
) -> tuple[Selection, Explanation]:
    """An object or a namespace comes with whatever governs it, since the cause lies there."""
    start, end = span(archive, since, until)
    if target:
        chosen = resolve_recorded(archive, target, namespace, cluster)
        searched = f"{chosen[0]} and what governs it"
    else:
        chosen = recorded_in(archive, namespace, cluster)
        searched = f"namespace {namespace} and what governs it" if namespace else "all objects"
        searched += f" in cluster {cluster}" if cluster else ""
    narrowed = bool(target or namespace or cluster)
    if narrowed:
        chosen = _with_governors(archive, chosen)
    findings = explain(archive, identities=chosen if narrowed else None, since=start, until=end)
    findings.searched = searched + "".join(
        f" {word} {format_time(moment, 'seconds')}"
        for word, moment in (("since", start), ("until", end))
        if moment is not None
    )
    return Selection(chosen, start, end), findings


def _with_governors(archive: Estate, chosen: list[Identity]) -> list[Identity]:
    found, pending = dict.fromkeys(chosen), list(chosen)
    while pending:
        identity = pending.pop()
        if identity.group_kind in CHATTER:
            continue
        found |= dict.fromkeys(event.identity for event in archive.referrers(identity, EVENT))
        distinct = {(v.uid, v.content_hash): v for v in archive.history(identity)}
        for version in distinct.values():
            for link in archive.at(version.moment, nearest=True).links(version):
                if link.observation and link.parent not in found:
                    found[link.parent] = None
                    pending.append(link.parent)
    return list(found)
