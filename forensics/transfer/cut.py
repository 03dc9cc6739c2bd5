"""The part of a recording that concerns some Applications, a namespace or a span of time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from forensics.analysis.walk import belonging, breadth_first, parents_ever
from forensics.evidence.horizons import Horizon
from forensics.evidence.observations import (
    AuditWrite,
    Coverage,
    EventType,
    Evidence,
    Gap,
    Observation,
    Source,
)
from forensics.evidence.query import Query, Window
from forensics.kube.identity import NAMESPACE, Identity
from forensics.kube.references import references
from forensics.kube.selectors import LabelSelector
from forensics.kube.times import Time, format_time
from forensics.reconcilers.estate import Estate


def cut_out(
    view: Estate, query: Query, stored: Callable[[Identity], Iterable[Observation]]
) -> Iterator[Evidence]:
    """All but clusters and kinds. `stored` gives every sighting of an object, as it was stored."""
    window, named = query.window, [*map(str, query.objects or ())]
    named += [f"namespace {query.namespace}"] if query.namespace else []
    part = (", ".join(named),) if named else ()
    spans: Iterable[Coverage | Gap] = chain(view.coverage(), view.gaps())
    for span in spans:
        start = span.start if window.since is None else max(span.start, window.since)
        end = span.end if window.until is None else min(span.end, window.until)
        if start > end:
            continue
        if isinstance(span, Coverage):
            # An object that is not in the part must read as not recorded, never as absent.
            narrowing = span.narrowing._replace(exports=span.narrowing.exports + part)
            yield replace(span, start=start, end=end, narrowing=narrowing)
        else:
            yield replace(span, start=start, end=end)
    yield from _horizons(view, window, part)
    everything = list(dict.fromkeys(chain(view.identities(), view.audited())))
    kept = _related(view, query, everything) if query.narrows_objects else None
    oldest: dict[str, Time] = {}
    for identity in everything:
        if kept is None or identity in kept:
            state = _state_at_cut(view, window, identity)
            if state and state.source is Source.AUDIT:
                oldest[identity.cluster] = min(
                    state.moment, oldest.get(identity.cluster, state.moment)
                )
            for piece in _in_span(view, window, identity, state, stored(identity)):
                yield _restarted(piece, window)
    for cluster, start in oldest.items():
        reason = "cut by export, which kept only each object's last version"
        yield Gap(cluster, None, "", start, window.since or start, reason)


def _horizons(view: Estate, window: Window, part: tuple[str, ...]) -> Iterator[Horizon]:
    """None claims more than the part holds."""

    def inside(time: Time | None) -> Time | None:
        return None if time is None else max(time, window.since or 0)

    for horizon in view.horizons():
        until = horizon.until or 0
        if not window.overlaps(horizon.first or until, until):
            continue
        whole = until in window
        yield replace(
            horizon,
            narrowing=horizon.narrowing._replace(exports=horizon.narrowing.exports + part),
            since=inside(horizon.since) if whole else None,
            whole_from=inside(horizon.whole_from) if whole else None,
            first=inside(horizon.first),
        )


def _state_at_cut(view: Estate, window: Window, identity: Identity) -> Observation | None:
    """An Event is history and not state, so it has none."""
    earlier = [
        version for version in view.history(identity) if not Window(window.since).admits(version)
    ]
    if not earlier or identity.kind == "Event":
        return None
    last = earlier[-1]
    if last.out_of_sight:
        return None
    if last.recalled:
        return replace(last, source=Source.LIST, type=EventType.ADDED)
    if last.time is None or (last.source is Source.AUDIT and not last.derived):
        return last
    # As a recorder that started at the cut would have listed it.
    since = window.since or last.moment
    return replace(last, source=Source.LIST, type=EventType.ADDED, time=since, moment=since)


def _in_span(
    view: Estate,
    window: Window,
    identity: Identity,
    state: Observation | None,
    sightings: Iterable[Observation],
) -> Iterator[Observation | AuditWrite]:
    history = view.history(identity)
    # The history's times decide, because a watch and an audit log saw each version at two.
    inside = list(filter(window.admits, history))
    if history and not (inside or state) and _stands_for_the_past(view, window, history[0]):
        inside = [history[0]]
    wanted, known = set(map(_key, inside)), set(map(_key, history))
    if state and state.source is Source.LIST:
        yield state
    elif state:
        wanted.add(_key(state))
    offset = view.clock_offset(identity.cluster) or 0
    for seen in sightings:
        if _key(seen) in wanted or (_key(seen) not in known and seen.moment + offset in window):
            yield seen
    made = {version.resource_version for version in inside} - {""}
    for write in view.writes(identity):
        if write.resource_version in made or write.completed + offset in window:
            yield write
        elif (
            state
            and state.source is Source.AUDIT
            and write.resource_version == state.resource_version
        ):
            # It shows that the log has no write between that version and the next.
            yield replace(write, request=None)


def _stands_for_the_past(view: Estate, window: Window, first: Observation) -> bool:
    """A part that ends before the recorder started needs the objects that it only listed."""
    listed = any(horizon.until == first.time for horizon in view.horizons())
    return listed and (first.created or 0) in Window(until=window.until)


def _restarted(piece: Observation | AuditWrite, window: Window) -> Observation | AuditWrite:
    """One origin's versions are read in stored order, so a later part cannot share the whole's."""
    if window.since is None or isinstance(piece, AuditWrite):
        return piece
    return replace(piece, origin=f"{piece.origin}, from {format_time(window.since)}")


def _key(version: Observation) -> tuple[str, object, bool]:
    return version.uid, version.resource_version or version.content_hash, version.gone


def _related(view: Estate, query: Query, everything: list[Identity]) -> set[Identity]:
    objects = [identity for identity in everything if identity.kind != "Event"]
    roots = query.objects or ()
    chosen = belonging(view, roots, objects) if roots else set(objects)
    if query.namespace:
        chosen = {i for i in chosen if query.namespace in (i.namespace, _namespace_named(i))}
    kept = set(
        breadth_first((*chosen, *roots), lambda i: (x.parent for x in parents_ever(view, i)))
    )
    kept |= set(_settings(view, kept))
    subjects = {(i.cluster, i.kind, i.namespace, i.name) for i in kept}
    for event in everything:
        if event.kind == "Event":
            about = [r for v in view.history(event)[:1] for r in references(v.object)]
            if any((event.cluster, *subject) in subjects for subject in about) or (
                not roots and event.namespace == query.namespace
            ):
                kept.add(event)
    return kept


def _namespace_named(identity: Identity) -> str | None:
    return identity.name if identity.group_kind == NAMESPACE else None


def _settings(view: Estate, kept: set[Identity]) -> Iterator[Identity]:
    """What reconcilers consult without owning: their configuration, and projects."""
    for watch in view.registry.watches():
        name = watch.field_selector.partition("metadata.name=")[2] or None
        if name or watch.label_selector:
            labels = LabelSelector(watch.label_selector)
            for identity in view.identities(kind=watch.kind, name=name):
                if any(labels.matches(version.labels) for version in view.history(identity)):
                    yield identity
    watched = {watch.kind for watch in view.registry.watches()}
    parents = (v for i in kept if i.group_kind in watched for v in view.history(i))
    named = {identity for version in parents for identity in view.registry.consulted(version)}
    yield from (identity for identity in named if view.history(identity))
