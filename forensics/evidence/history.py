"""Puts one object's versions in order, whichever sources they came from."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from forensics.evidence.dating import date
from forensics.evidence.observations import AuditWrite, EventType, Observation, Source
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube import resource_versions
from forensics.kube.identity import SECRET
from forensics.kube.paths import put
from forensics.kube.times import SECOND, Time
from forensics.kube.tokens import incomparable
from forensics.kube.values import Object, dig, mapping
from forensics.kube.well_known import REPLICAS

_STREAMED = (Source.WATCH, Source.LIST)
_RANK = {Source.WATCH: 0, Source.LIST: 1, Source.AUDIT: 2, Source.DUMP: 3}


def assemble(
    observations: Sequence[Observation], writes: Sequence[AuditWrite] = (), clock_offset: int = 0
) -> list[Observation]:
    """One entry a version, oldest first. `observations` come in stored order, and are used up."""
    incarnations = [
        _in_order(_merged(group, clock_offset)) for group in _incarnations(observations)
    ]
    incarnations.sort(key=lambda run: (run[0].created or run[0].moment, _number(run[0]) or 0))
    history: list[Observation] = []
    for run, following in zip(incarnations, [*incarnations[1:], None], strict=False):
        if writes:
            run = _with_deletion(_with_partial_responses(run, writes), writes, following)  # noqa: PLW2901
        history += run
    date(history)
    latest = 0
    for version in history:
        if version.source is Source.AUDIT and version.time is not None:
            version.moment = version.time = version.time + clock_offset
        latest = version.moment = max(latest, version.moment)
    return history


def ordered(a: Observation, b: Observation) -> bool:
    """Whether the evidence says which of two versions came first."""
    return (
        _one_stream([a, b])
        or None not in (_number(a), _number(b))
        or (None not in (a.generation, b.generation) and a.generation != b.generation)
        or None not in (a.time, b.time)
    )


def creations(version: Observation, writes: Sequence[AuditWrite]) -> list[AuditWrite]:
    """The requests that created something in the second in which an incarnation began."""
    born = version.created
    if born is None:
        return []
    return [
        w for w in writes if w.code == 201 and born <= w.completed and w.received < born + SECOND
    ]


def same_incarnation(a: Observation, b: Observation) -> bool:
    if a.uid and b.uid:
        return a.uid == b.uid
    return a.created == b.created or None in (a.created, b.created)


def _incarnations(observations: Sequence[Observation]) -> list[list[Observation]]:
    groups: list[list[Observation]] = []
    by_uid: dict[str, list[Observation]] = {}
    for version in observations:
        if version.uid:
            by_uid.setdefault(version.uid, []).append(version)
    groups += by_uid.values()
    for version in observations:
        if not version.uid:
            group = next((g for g in groups if same_incarnation(g[0], version)), None)
            if group is None:
                groups.append([version])
            else:
                group.append(version)
    return groups


def _merged(versions: list[Observation], clock_offset: int) -> list[Observation]:
    """The best sighting of each version, with the fullest body."""
    streamed = {v.resource_version for v in versions if v.source in _STREAMED and v.time}
    if len(streamed) == len(versions):
        return versions
    deletions = {v.resource_version for v in versions if v.type is EventType.DELETED}
    recalled = [v for v in versions if v.recalled and v.source is Source.WATCH]
    explained = {(v.type, v.recalled_at) for v in recalled}
    looked_back = {(v.resource_version, v.recalled_at) for v in recalled}
    sightings: dict[object, list[Observation]] = {}
    for version in sorted(versions, key=lambda v: v.source not in _STREAMED):
        key: object = version.resource_version or id(version)
        if recalled and _is_superseded(version, explained):
            continue
        if version.type not in (EventType.ADDED, EventType.MODIFIED):
            key = key, version.type
        elif version.time is not None and (key, version.time) in looked_back:
            pass
        elif version.source is Source.LIST and _is_rekeyed(version, sightings.get(key, ())):
            # Each run has its own key for tokens, so it needs its own starting point.
            key = key, version.origin
        elif version.source is Source.AUDIT and key in deletions and key not in sightings:
            continue
        sightings.setdefault(key, []).append(version)
    merged = []
    for group in sightings.values():
        if len(group) == 1:
            merged += group
            continue
        best = min(group, key=lambda v: (v.time is None, _RANK[v.source]))
        # A list has a time, but only an event says that nothing lies unseen before it.
        event = next((v for v in group if v.recalled and v.source is Source.WATCH), None)
        if event and best.source is not Source.WATCH:
            best = replace(event, listed_at=best.time if best.source is Source.LIST else None)
        fullest = (
            best if best.has_managed_fields else max(group, key=lambda v: v.has_managed_fields)
        )
        best = _logged_earlier(best, group, clock_offset) or best
        merged.append(
            replace(best, body=fullest.body, has_managed_fields=fullest.has_managed_fields)
        )
    return merged


def _is_rekeyed(listed: Observation, earlier: Sequence[Observation]) -> bool:
    if listed.identity.group_kind == SECRET:
        return True
    return any(v.source in _STREAMED and incomparable(listed.object, v.object) for v in earlier)


def _is_superseded(seen: Observation, recalled: set[tuple[EventType, Time | None]]) -> bool:
    """A list found the object missing, and a look back shows how it went."""
    if seen.type is EventType.VANISHED:
        return any(event is EventType.DELETED for event, _ in recalled)
    return (
        seen.type is EventType.LEFT and seen.time is not None and (seen.type, seen.time) in recalled
    )


def _logged_earlier(
    seen: Observation, sightings: list[Observation], clock_offset: int
) -> Observation | None:
    """A list shows a version that may be much older, and the log says when that was written."""
    if seen.type is not EventType.ADDED or seen.time is None:
        return None
    limit = seen.time - clock_offset - STREAM_SKEW
    logged = (v for v in sightings if v.source is Source.AUDIT and v.moment < limit)
    return min(logged, key=lambda v: v.moment, default=None)


def _in_order(versions: list[Observation]) -> list[Observation]:
    # Parts of one stream may have been imported out of order, which sets its times back.
    # What a recorder recalled is stored after the list that it led up to.
    as_stored = _one_stream(versions) and not any(v.recalled_at for v in versions)
    if as_stored and not any(map(_goes_back, pairwise(versions))):
        return versions
    generations = all(v.generation is not None for v in versions)
    numbers = all(_number(v) is not None for v in versions)
    return sorted(
        versions,
        key=lambda v: (
            v.gone,
            v.generation if generations else 0,
            _number(v) if numbers else 0,
            v.moment,
        ),
    )


def _goes_back(pair: tuple[Observation, Observation]) -> bool:
    a, b = pair
    return b.moment < a.moment and (_number(b) or 0) <= (_number(a) or 0)


def _one_stream(versions: list[Observation]) -> bool:
    return all(v.source in _STREAMED and v.origin == versions[0].origin for v in versions)


def _number(version: Observation | AuditWrite) -> int | None:
    return resource_versions.number(version.resource_version)


def _with_partial_responses(
    run: list[Observation], writes: Sequence[AuditWrite]
) -> list[Observation]:
    """Adds the versions that the log shows only as a Scale or as metadata."""
    seen = {version.resource_version for version in run}
    partial = [
        (number, write)
        for write in writes
        if write.partial_response
        and write.resource_version not in seen
        and write.uid in ("", run[0].uid)
        and (number := _number(write)) is not None
    ]
    if not partial or any(_number(version) is None for version in run):
        return run
    partial.sort(key=lambda pair: pair[0])
    pending = [next(group) for _, group in groupby(partial, key=lambda pair: pair[0])]
    filled: list[Observation] = []
    for version, following in pairwise([*run, None]):
        assert version is not None
        filled.append(version)
        low, high = _number(version) or 0, _number(following) if following else None
        for number, write in pending:
            between = low < number and (high is None or number < high) and not version.gone
            if between and (obj := _patched(filled[-1].object, write)):
                filled.append(_derived(version, obj, write, EventType.MODIFIED))
    return filled


def _patched(obj: Object, write: AuditWrite) -> Object | None:
    response = write.partial_response or {}
    if response.get("kind") == "PartialObjectMetadata":
        return {**obj, "metadata": mapping(response, "metadata")}
    if response.get("kind") != "Scale" or dig(obj, "spec", "replicas") is None:
        return None
    scaled = put(obj, REPLICAS, dig(response, "spec", "replicas") or 0)
    if isinstance(generation := dig(obj, "metadata", "generation"), int) and scaled != obj:
        scaled = put(scaled, ("metadata", "generation"), generation + 1)
    stamped: Object = put(scaled, ("metadata", "resourceVersion"), write.resource_version)
    return stamped


def _with_deletion(
    run: list[Observation], writes: Sequence[AuditWrite], following: list[Observation] | None
) -> list[Observation]:
    """Ends an incarnation that the log shows was deleted, where no watch saw it go."""
    last = run[-1]
    if last.gone:
        return run
    born = _birth(last, writes) or 0
    reborn = _birth(following[0], writes) if following else None
    requests = [
        write
        for write in writes
        if write.verb == "delete"
        and (
            write.uid == last.uid
            if write.uid
            else born < write.completed and (reborn is None or write.received < reborn)
        )
    ]
    metadata = mapping(last.object, "metadata")
    waiting = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds")
    confirmed = any(dig(w.partial_response, "kind") == "Status" for w in requests)
    if not requests or (waiting and not confirmed and not following):
        return run
    return [*run, _derived(last, last.object, requests[-1], EventType.DELETED)]


def _birth(version: Observation, writes: Sequence[AuditWrite]) -> Time | None:
    """creationTimestamp is cut to the second, in which the last incarnation may have gone too."""
    if version.created is None:
        return None
    made = creations(version, writes)
    return made[-1].completed if made else version.created + SECOND


def _derived(base: Observation, obj: Object, write: AuditWrite, type: EventType) -> Observation:
    version = Observation.of(
        obj, cluster=base.identity.cluster, source=Source.AUDIT, type=type, time=write.completed
    )
    return replace(version, identity=base.identity, derived=True, has_managed_fields=False)
