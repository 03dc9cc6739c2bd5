"""Gathers what a postmortem needs around the findings."""

import hashlib
from collections import Counter

from forensics.analysis.graph.gather import below, incident_graph
from forensics.analysis.graph.incident import chains_of
from forensics.analysis.plans.pauses import pauses_around
from forensics.analysis.timeline import timeline
from forensics.analysis.walk import selected
from forensics.evidence.query import ALWAYS, Query
from forensics.kube.identity import Identity
from forensics.kube.times import maybe_datetime
from forensics.kube.tokens import without_tokens
from forensics.kube.values import canonical_json
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.postmortem import Digest, Postmortem, Reach, Revision


def postmortem(view: Estate, query: Query, findings: Explanation) -> Postmortem:
    view = view.at(query.window.until)
    chains = [chain for chain, _ in chains_of(findings)]
    involved = {ref.identity for chain in chains for ref in chain}
    for others in (findings.never_took_effect, findings.leads, findings.held):
        involved |= {finding.object.identity for finding in others}
    narrowed = Query(objects=tuple(involved), window=query.window)
    steps = timeline(view, narrowed, findings, noise=False)[0].steps
    governing = {info.kind for info in view.registry.known_kinds()}
    may_pause = involved | {i for i in selected(view, query) if i.group_kind in governing}
    roots = {chain[-1].identity: chain[-1] for chain in chains if len(chain) > 1}
    # What a deleted object was reading explains nothing, unless it was above a finding.
    readers = involved - {found.object.identity for found in findings.deletions}
    readers |= {ref.identity for chain in chains for ref in chain[1:]}
    return Postmortem(
        narrowed=query.narrows_objects or query.window != ALWAYS,
        findings=findings,
        timeline=steps,
        graph=incident_graph(view, findings),
        reach=[reach for root in roots.values() if (reach := _reach(view, root))],
        revisions=[r for identity in sorted(readers) for r in _revisions(view, identity, query)],
        pauses=pauses_around(
            view, filter(None, (view.get(i).last_seen for i in sorted(may_pause)))
        ),
        digest=digest(view),
    )


def _reach(view: Estate, root: ObjectRef) -> Reach | None:
    top = view.get(root.identity).last_seen
    if top is None:
        return None
    kinds = Counter(node.kind for node in below(view, top))
    return Reach(root=ObjectRef.of(top), governs=dict(sorted(kinds.items())))


def _revisions(view: Estate, identity: Identity, query: Query) -> list[Revision]:
    """Each revision as it appeared. Of those before the window, only the last counts."""
    found: list[Revision] = []
    current: list[object] = []
    for version in view.history(identity):
        if query.window.until is not None and version.moment > query.window.until:
            break
        sources = view.at(version.moment, nearest=True).sources(version)
        fresh = [source for source in sources if source.revision and source not in current]
        if not fresh:
            continue
        if query.window.since is not None and version.moment <= query.window.since:
            found, fresh = [], sources
        current = list(sources)
        found += [
            Revision(
                reader=ObjectRef.of(version),
                repository=source.place,
                path=source.path or None,
                target=source.target or None,
                revision=source.revision or None,
                first_seen=maybe_datetime(version.time),
            )
            for source in fresh
        ]
    return found


def digest(view: Estate) -> Digest:
    """The same for the same evidence, whether it is a recording or the files it came from."""
    sha, census = hashlib.sha256(), view.census()
    for identity in sorted({*view.identities(), *view.audited()}):
        for version in view.history(identity):
            entry = [version.type.value, version.time, version.object]
            sha.update(without_tokens(canonical_json(entry)) + b"\n")
        for write in view.writes(identity):
            request = [write.audit_id, write.verb, write.user, write.user_agent, write.completed]
            sha.update(without_tokens(canonical_json([*request, write.request])) + b"\n")
    return Digest(
        sha256=sha.hexdigest(),
        sources=dict(sorted(census.sources.items())),
        kinds={
            str(kind): count
            for kind, count in sorted(census.kinds.items(), key=lambda k: str(k[0]))
        },
    )
