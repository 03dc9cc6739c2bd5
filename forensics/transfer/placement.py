"""Decides which of a recording's clusters a file's evidence belongs to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cachetools import LRUCache

from forensics.evidence.observations import AuditWrite, Cluster, Evidence, Observation
from forensics.kube.identity import GroupKind
from forensics.kube.kinds import KindInfo
from forensics.recording.view import RecordingView

DEFAULT = Cluster("default")


def sharing_objects(
    view: RecordingView, evidence: Iterable[Evidence], *, by_name: bool
) -> str | None:
    """The cluster that has one of these UIDs or, failing that, the only one with these names."""
    tried: LRUCache[object, bool] = LRUCache(10_000)
    namesakes: set[str] = set()
    for mention in _mentions(view, evidence):
        if tried.get(mention):
            continue
        tried[mention] = True
        kind, namespace, name, uid = mention
        found = list(view.identities(kind=kind, namespace=namespace, name=name))
        if uid:
            found = [i for i in found if any(version.uid == uid for version in view.history(i))]
        if len(found) == 1:
            if uid:
                return found[0].cluster
            namesakes.add(found[0].cluster)
    return namesakes.pop() if by_name and len(namesakes) == 1 else None


def _mentions(
    view: RecordingView, evidence: Iterable[Evidence]
) -> Iterator[tuple[GroupKind, str, str, str]]:
    for piece in evidence:
        if isinstance(piece, Observation):
            identity = piece.identity
            yield identity.group_kind, identity.namespace, identity.name, piece.uid
        elif isinstance(piece, AuditWrite) and (
            info := view.kinds.by_resource(piece.group, piece.resource)
        ):
            yield info.kind, piece.namespace, piece.name, piece.uid


def cluster_of(piece: Evidence) -> str | None:
    if isinstance(piece, Observation):
        return piece.identity.cluster
    return None if isinstance(piece, Cluster | KindInfo) else piece.cluster


def moved(piece: Evidence, cluster: str) -> Evidence:
    """The same evidence in another cluster. An observation or a write is changed in place."""
    if isinstance(piece, Observation):
        piece.identity = piece.identity._replace(cluster=cluster)
    elif isinstance(piece, AuditWrite):
        piece.cluster = cluster
    elif not isinstance(piece, Cluster | KindInfo):
        return replace(piece, cluster=cluster)
    return piece
