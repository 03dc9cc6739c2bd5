"""Records clusters."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from forensics.api.plugins import installed
from forensics.errors import ClusterError, UsageError
from forensics.kube.identity import GroupKind
from forensics.kube.kinds import Kinds
from forensics.kube.quantities import parse_size
from forensics.kube.selectors import LabelSelector, checked_namespace
from forensics.kube.times import parse_duration
from forensics.recorder.listener import RecordListener
from forensics.recorder.pacing import paced
from forensics.recorder.session import Session
from forensics.recording import file
from forensics.recording.file import File
from forensics.recording.retention import Retention
from forensics.recording.writer import RecordingWriter
from forensics.results.recorder import RecorderStatus
from forensics.sources.cluster.config import Context, find_contexts
from forensics.sources.cluster.connection import connect
from forensics.sources.cluster.follower import Follower
from forensics.sources.cluster.plan import Choice
from forensics.sources.cluster.subscription import Subscription

__all__ = ["RecordListener", "record"]

_SMALLEST_SIZE = 500_000


def record(
    recording: File,
    *,
    contexts: Sequence[str] = (),
    kubeconfig: File | None = None,
    destinations: Mapping[str, str] | None = None,
    namespaces: Sequence[str] = (),
    apps: Sequence[str] = (),
    kinds: Sequence[str] = (),
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    selector: str | None = None,
    duration: str | None = None,
    once: bool = False,
    keep: str | None = None,
    max_size: str | None = None,
    listen: str | None = None,
    stop: threading.Event | None = None,
    listener: RecordListener | None = None,
    look_back: bool = True,
) -> RecorderStatus:
    """Watches clusters and adds what it sees to a recording, until `stop` is set or time is up.

    `destinations` maps an Application's destination, a name or a server, to one of `contexts`.
    With `look_back` it also stores what the API server remembers from before the start, and from
    each gap.
    """
    registry = installed()
    span, age, size = _limits(duration, keep, max_size, once=once)
    LabelSelector(selector or "")
    places = tuple(dict.fromkeys(map(checked_namespace, namespaces)))
    if str(recording) == "-":
        raise UsageError("A recording cannot go to standard output. Name a file.")
    found = find_contexts(contexts, kubeconfig)
    mapped = _destinations(destinations or {}, found)
    path, listener = Path(recording), listener or RecordListener()
    with paced(), ExitStack() as stack:
        followers = [
            stack.enter_context(closing(Follower(context, result)))
            for context, result in zip(found, connect(found), strict=True)
        ]
        served = (f.connection.discovery.kinds.values() for f in followers if f.connection)
        known = Kinds([*registry.known_kinds(), *(info for each in served for info in each)])
        choice = Choice(
            governors=tuple(
                Subscription(watch.kind, "", watch.label_selector, watch.field_selector)
                for watch in registry.watches()
            ),
            namespaces=places,
            kinds=_kinds(known, kinds),
            included=_kinds(known, include),
            excluded=_kinds(known, exclude),
            labels=(selector or "").strip(),
            apps=tuple(apps),
            app_kind=registry.app_kind,
        )
        endpoint = None
        if listen is not None:
            from forensics.recorder.endpoint import Endpoint

            endpoint = stack.enter_context(closing(Endpoint(listen)))
        db = stack.enter_context(file.writing(path, shared=True))
        # A long reader makes the log grow; this lets it shrink again.
        db.execute("PRAGMA journal_size_limit = 4194304")
        writer = RecordingWriter(db)
        retention = Retention(writer, age, size, listener.notice)
        session = Session(
            path,
            writer,
            registry,
            followers,
            choice,
            mapped,
            retention,
            listener,
            look_back=look_back,
        )
        if endpoint:
            endpoint.report(session.progress)
        status = session.run(stop or threading.Event(), span, once=once)
    if once and status.ready and not status.kinds:
        raise ClusterError(
            "No kind could be read, so the recording holds only what was refused. Name a "
            "namespace that this account may read with -n, or use another account."
        )
    return status.model_copy(update={"size_bytes": path.stat().st_size, "listening": None})


def _limits(
    duration: str | None, keep: str | None, max_size: str | None, *, once: bool
) -> tuple[int | None, int | None, int | None]:
    if once and duration is not None:
        raise UsageError("--once and --for both say when to stop. Give one of them.")
    span, age = (None if text is None else parse_duration(text) for text in (duration, keep))
    size = None if max_size is None else parse_size(max_size)
    if age == 0:
        raise UsageError(f"--keep {keep} would keep no history. Leave it out to keep all of it.")
    if size is not None and size < _SMALLEST_SIZE:
        raise UsageError(f"--max-size {max_size} is too small. Give at least 500k, with its unit.")
    return span, age, size


def _kinds(known: Kinds, words: Sequence[str]) -> tuple[GroupKind, ...]:
    return tuple(dict.fromkeys(info.kind for word in words for info in known.matching(word)))


def _destinations(given: Mapping[str, str], contexts: Sequence[Context]) -> dict[str, list[str]]:
    by_context: dict[str, list[str]] = {context.name: [] for context in contexts}
    for destination, context in given.items():
        if context not in by_context:
            raise UsageError(
                f"--destination names the context {context!r}, which is not being recorded. "
                f"Add it with --context, or choose from: {', '.join(by_context)}."
            )
        by_context[context].append(destination)
    return by_context
