"""The part of a recording that concerns some Applications, a namespace or a span of time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from forensics.evidence.observations import (
    AuditWrite,
    Coverage,
    EventType,
    Evidence,
    Gap,
    Observation,
    Source,
)
from forensics.kube.identity import NAMESPACE, Identity
from forensics.kube.references import references
from forensics.kube.selectors import LabelSelector
from forensics.kube.times import Time, format_time
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN as registry


@dataclass(frozen=True, slots=True)
class Cut:
    since: Time | None = None
    until: Time | None = None
    namespace: str | None = None
    #: Objects to keep with all that they govern.
    roots: Sequence[Identity] = ()

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None or bool(self.narrowing)

    @property
    def narrowing(self) -> str:
        named = [
            *map(str, self.roots),
            *([f"namespace {self.namespace}"] if self.namespace else ()),
        ]
        return f"exported for {', '.join(named)}" if named else ""

    def is_before(self, moment: Time) -> bool:
        return self.since is not None and moment < self.since

    def spans(self, moment: Time) -> bool:
        return not self.is_before(moment) and (self.until is None or moment <= self.until)


def cut_out(
    archive: Estate, cut: Cut, stored: Callable[[Identity], Iterable[Observation]]
) -> Iterator[Evidence]:
    """All but clusters and kinds. `stored` gives every sighting of an object, as it was stored."""
    spans: Iterable[Coverage | Gap] = chain(archive.coverage(), archive.gaps())
    for span in spans:
        start = span.start if cut.since is None else max(span.start, cut.since)
        end = span.end if cut.until is None else min(span.end, cut.until)
        if start > end:
            continue
        if isinstance(span, Coverage):
            # An object that is not in the part must read as not recorded, never as absent.
            selector = "; ".join(filter(None, (span.selector, cut.narrowing)))
            yield replace(span, start=start, end=end, selector=selector)
        else:
            yield replace(span, start=start, end=end)
    everything = list(dict.fromkeys(chain(archive.identities(), archive.audited())))
    kept = _related(archive, cut, everything) if cut.narrowing else None
    oldest: dict[str, Time] = {}
    for identity in everything:
        if kept is None or identity in kept:
            state = _state_at_cut(archive, cut, identity)
            if state and state.source is Source.AUDIT:
                oldest[identity.cluster] = min(
                    state.moment, oldest.get(identity.cluster, state.moment)
                )
            for piece in _in_span(archive, cut, identity, state, stored(identity)):
                yield _restarted(piece, cut)
    for cluster, start in oldest.items():
        reason = "cut by export, which kept only each object's last version"
        yield Gap(cluster, None, "", start, cut.since or start, reason)


def _state_at_cut(archive: Estate, cut: Cut, identity: Identity) -> Observation | None:
    """An Event is history and not state, so it has none."""
    earlier = [version for version in archive.history(identity) if cut.is_before(version.moment)]
    if not earlier or identity.kind == "Event":
        return None
    last = earlier[-1]
    if last.gone or last.type is EventType.LEFT:
        return None
    if last.time is None or (last.source is Source.AUDIT and not last.derived):
        return last
    # As a recorder that started at the cut would have listed it.
    since = cut.since or last.moment
    return replace(last, source=Source.LIST, type=EventType.ADDED, time=since, moment=since)


def _in_span(
    archive: Estate,
    cut: Cut,
    identity: Identity,
    state: Observation | None,
    sightings: Iterable[Observation],
) -> Iterator[Observation | AuditWrite]:
    history = archive.history(identity)
    # The history's times decide, because a watch and an audit log saw each version at two.
    inside = [version for version in history if cut.spans(version.moment)]
    wanted, known = set(map(_key, inside)), set(map(_key, history))
    if state and state.source is Source.LIST:
        yield state
    elif state:
        wanted.add(_key(state))
    offset = archive.clock_offset(identity.cluster) or 0
    for seen in sightings:
        if _key(seen) in wanted or (_key(seen) not in known and cut.spans(seen.moment + offset)):
            yield seen
    made = {version.resource_version for version in inside} - {""}
    for write in archive.writes(identity):
        if write.resource_version in made or cut.spans(write.completed + offset):
            yield write
        elif (
            state
            and state.source is Source.AUDIT
            and write.resource_version == state.resource_version
        ):
            # It shows that the log has no write between that version and the next.
            yield replace(write, request=None)


def _restarted(piece: Observation | AuditWrite, cut: Cut) -> Observation | AuditWrite:
    """One origin's versions are read in stored order, so a later part cannot share the whole's."""
    if cut.since is None or isinstance(piece, AuditWrite):
        return piece
    return replace(piece, origin=f"{piece.origin}, from {format_time(cut.since)}")


def _key(version: Observation) -> tuple[str, object, bool]:
    return version.uid, version.resource_version or version.content_hash, version.gone


def _related(archive: Estate, cut: Cut, everything: list[Identity]) -> set[Identity]:
    objects = [identity for identity in everything if identity.kind != "Event"]
    chosen = set(objects)
    if cut.roots:
        children = defaultdict(set)
        for identity in objects:
            for parent in _parents(archive, identity):
                children[parent].add(identity)
        chosen = _reach(cut.roots, lambda i: children[i] | _members(archive, i))
    if cut.namespace:
        chosen = {i for i in chosen if cut.namespace in (i.namespace, _namespace_named(i))}
    kept = _reach({*chosen, *cut.roots}, lambda identity: _parents(archive, identity))
    kept |= set(_settings(archive, kept))
    subjects = {(i.cluster, i.kind, i.namespace, i.name) for i in kept}
    for event in everything:
        if event.kind == "Event":
            about = [r for v in archive.history(event)[:1] for r in references(v.object)]
            if any((event.cluster, *subject) in subjects for subject in about) or (
                not cut.roots and event.namespace == cut.namespace
            ):
                kept.add(event)
    return kept


def _namespace_named(identity: Identity) -> str | None:
    return identity.name if identity.group_kind == NAMESPACE else None


def _reach(start: Iterable[Identity], step: Callable[[Identity], set[Identity]]) -> set[Identity]:
    reached = set(start)
    waiting = list(reached)
    while waiting:
        fresh = step(waiting.pop()) - reached
        reached |= fresh
        waiting += fresh
    return reached


def _parents(archive: Estate, identity: Identity) -> set[Identity]:
    history = archive.history(identity)
    distinct = {version.content_hash: version for version in history}.values()
    views = [(archive.at(v.moment, nearest=True), v) for v in distinct]
    # A parent such as an autoscaler may have come after the object's last change.
    views += [(archive, version) for version in history[-1:]]
    return {link.parent for view, version in views for link in view.links(version)}


def _members(archive: Estate, identity: Identity) -> set[Identity]:
    return {
        member
        for version in archive.history(identity)
        for member in archive.at(version.moment, nearest=True).members(version)
    }


def _settings(archive: Estate, kept: set[Identity]) -> Iterator[Identity]:
    """What reconcilers consult without owning: their configuration, and projects."""
    for watch in registry.watches():
        name = watch.field_selector.partition("metadata.name=")[2] or None
        if name or watch.label_selector:
            labels = LabelSelector(watch.label_selector)
            for identity in archive.identities(kind=watch.kind, name=name):
                if any(labels.matches(version.labels) for version in archive.history(identity)):
                    yield identity
    watched = {watch.kind for watch in registry.watches()}
    parents = (v for i in kept if i.group_kind in watched for v in archive.history(i))
    named = {identity for version in parents for identity in registry.consulted(version)}
    yield from (identity for identity in named if archive.history(identity))
