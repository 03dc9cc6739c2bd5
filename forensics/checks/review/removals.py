"""What a removal takes with it, who approved it, and which removals are really moves."""

from collections.abc import Iterator, Sequence

from forensics.checks.compare import compare
from forensics.checks.live import children
from forensics.checks.manifests import CRD, Manifest, defined_kind
from forensics.checks.verify.object_set import COMMON_KINDS
from forensics.checks.verify.pods import REPLICA_SET
from forensics.checks.verify.requirements import CLAIM
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.kube.identity import NAMESPACE, POD, GroupKind, Identity
from forensics.kube.values import Object, string
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.review import Move

_VOLUME = GroupKind("", "PersistentVolume")
_OWNED_KINDS = (
    *COMMON_KINDS,
    *(REPLICA_SET, POD, GroupKind("apps", "ControllerRevision")),
    GroupKind("discovery.k8s.io", "EndpointSlice"),
)


def collected(
    view: Estate, doomed: Observation, kinds: Sequence[GroupKind], *, orphan: bool
) -> list[Observation]:
    """Dependents among the common kinds and `kinds`, and the contents of a Namespace or a CRD."""
    searched = sorted({*_OWNED_KINDS, *kinds})
    found = {seen.identity: seen for seen in _contents(view, doomed, searched)}
    queue = [] if orphan or found else [doomed]
    while queue:
        owner = queue.pop()
        for kind in () if owner.identity.group_kind == POD else searched:
            for child in children(view, owner, kind):
                if child.identity not in found and child.identity != doomed.identity:
                    found[child.identity] = child
                    queue.append(child)
    for claim in [seen for seen in (doomed, *found.values()) if seen.identity.group_kind == CLAIM]:
        name = string(claim.object, "spec", "volumeName")
        volume = view.get(claim.identity.sibling(_VOLUME, name, "")).observation if name else None
        if volume and string(volume.object, "spec", "persistentVolumeReclaimPolicy") == "Delete":
            found[volume.identity] = volume
    return list(found.values())


def _contents(
    view: Estate, doomed: Observation, kinds: Sequence[GroupKind]
) -> Iterator[Observation]:
    cluster = doomed.identity.cluster
    if doomed.identity.group_kind == CRD:
        yield from view.find(defined_kind(doomed.object), cluster=cluster)
    elif doomed.identity.group_kind == NAMESPACE:
        for kind in (kind for kind in kinds if view.kinds.info(kind).namespaced):
            yield from view.find(kind, cluster=cluster, namespace=doomed.identity.name)


def approved(view: Estate, given: Sequence[str], candidates: Sequence[Identity]) -> set[Identity]:
    """Each word must name exactly one candidate, so that an approval never covers a surprise."""
    chosen = set()
    for word in given:
        kind, *place = word.split("/")
        if len(place) not in (1, 2) or not all((kind, *place)):
            raise UsageError(
                f"--approve-removal {word!r} is not KIND/NAME or KIND/NAMESPACE/NAME. "
                "Name each object on its own."
            )
        named = [
            c
            for c in candidates
            if [c.namespace, c.name][-len(place) :] == place and _is_called(view, c, kind.lower())
        ]
        if len(named) != 1:
            choices = ", ".join(approval_word(c) for c in (named or candidates)[:8]) or "none"
            problem = "more than one removal" if named else "nothing that this sync would remove"
            raise UsageError(f"--approve-removal {word} names {problem}. Candidates: {choices}.")
        chosen.add(named[0])
    return chosen


def approval_word(identity: Identity) -> str:
    return "/".join(filter(None, (str(identity.group_kind), identity.namespace, identity.name)))


def _is_called(view: Estate, identity: Identity, word: str) -> bool:
    name, _, group = word.partition(".")
    return name in view.kinds.info(identity.group_kind).names and group in ("", identity.group)


def moves(added: Sequence[Manifest], removed: dict[Identity, Observation | None]) -> list[Move]:
    """The same name in another namespace, or much the same content under another name."""
    namesakes = {(i.group_kind, i.name) for i in removed} & {
        (m.identity.group_kind, m.identity.name) for m in added
    }
    pairs = []
    for new, manifest in added:
        for old, live in removed.items():
            if old.group_kind != new.group_kind:
                continue
            moved = (old.group_kind, old.name) in namesakes or (
                new.group_kind,
                new.name,
            ) in namesakes
            if old.name == new.name or not moved:
                likeness = _likeness(manifest, live.object) if live else 0
                if moved or likeness >= 0.5:
                    pairs.append((not moved, -likeness, old, new))
    found, taken = [], set[Identity]()
    for renamed, _, old, new in sorted(pairs):
        if not {old, new} & taken:
            taken |= {old, new}
            found.append(
                Move(
                    kind="rename" if renamed else "namespace-move",
                    removed=ObjectRef.of(removed[old] or old),
                    added=ObjectRef.of(new),
                )
            )
    return found


def _likeness(manifest: Object, live: Object) -> float:
    """The share of authored fields that match. Labels that spell the name say nothing."""
    found = compare({key: value for key, value in manifest.items() if key != "metadata"}, live)
    names = string(live, "metadata", "name"), string(manifest, "metadata", "name")
    differing = [
        change
        for change in found.differences
        if not (isinstance(change.old, str) and change.old.replace(*names) == change.new)
    ]
    return 1 - len(differing) / len(found.compared) if found.compared else 0
