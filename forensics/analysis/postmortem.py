"""Gathers what a postmortem needs around the findings."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from forensics.analysis.graph.gather import below, incident_graph
from forensics.analysis.plans.pauses import pauses_around
from forensics.analysis.writes.timeline import Selection, timeline
from forensics.kube.identity import Identity
from forensics.kube.times import maybe_datetime
from forensics.kube.tokens import without_tokens
from forensics.kube.values import canonical_json
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.results.document import ObjectRef
from forensics.results.findings import Explanation
from forensics.results.postmortem import Digest, Postmortem, Reach, Revision


def postmortem(archive: Estate, selection: Selection, findings: Explanation) -> Postmortem:
    view = archive.at(selection.until)
    chains = list(_chains(findings))
    involved = {ref.identity for chain in chains for ref in chain}
    for others in (findings.never_took_effect, findings.leads, findings.held):
        involved |= {finding.object.identity for finding in others}
    narrowed = replace(selection, identities=sorted(involved))
    steps = timeline(archive, narrowed, findings, noise=False)[0].steps
    governing = {info.kind for info in registry.known_kinds()}
    may_pause = involved | {i for i in selection.identities if i.group_kind in governing}
    roots = {chain[-1].identity: chain[-1] for chain in chains if len(chain) > 1}
    return Postmortem(
        findings=findings,
        timeline=steps,
        graph=incident_graph(view, findings),
        reach=[reach for root in roots.values() if (reach := _reach(view, archive, root))],
        revisions=[
            r for identity in sorted(involved) for r in _revisions(archive, identity, selection)
        ],
        pauses=pauses_around(
            view, filter(None, (view.get(i).observation for i in sorted(may_pause)))
        ),
        digest=digest(archive),
    )


def _chains(findings: Explanation) -> Iterator[list[ObjectRef]]:
    """Each finding's object, then what stands above it."""
    for revert in (*findings.reverts, *findings.overwrites):
        yield [revert.object, *revert.chain]
    for fight in findings.fights:
        yield from ([fight.object, *chain] for chain in fight.chains)


def _reach(view: Estate, archive: Estate, root: ObjectRef) -> Reach | None:
    top = view.get(root.identity).observation
    if top is None:
        return None
    kinds = Counter(node.kind for node in below(view, archive, top))
    return Reach(root=ObjectRef.of(top), governs=dict(sorted(kinds.items())))


def _revisions(archive: Estate, identity: Identity, selection: Selection) -> list[Revision]:
    """Each revision as it appeared. Of those before the window, only the last counts."""
    found: list[Revision] = []
    current: list[object] = []
    for version in archive.history(identity):
        if selection.until is not None and version.moment > selection.until:
            break
        sources = archive.at(version.moment).sources(version)
        fresh = [source for source in sources if source.revision and source not in current]
        if not fresh:
            continue
        if selection.since is not None and version.moment <= selection.since:
            found, fresh = [], sources
        current = list(sources)
        found += [
            Revision(
                reader=ObjectRef.of(version),
                repository=source.url,
                path=source.path or None,
                target=source.target or None,
                revision=source.revision or None,
                first_seen=maybe_datetime(version.time),
            )
            for source in fresh
        ]
    return found


def digest(archive: Estate) -> Digest:
    """The same for the same evidence, whether it is a recording or the files it came from."""
    sha, census = hashlib.sha256(), archive.census()
    for identity in sorted({*archive.identities(), *archive.audited()}):
        for version in archive.history(identity):
            entry = [version.type.value, version.time, version.object]
            sha.update(without_tokens(canonical_json(entry)) + b"\n")
        for write in archive.writes(identity):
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
