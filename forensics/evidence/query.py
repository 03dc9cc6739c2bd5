"""Which part of the evidence a question is about."""

from dataclasses import dataclass
from enum import Enum

from forensics.evidence.observations import Observation, Source
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path
from forensics.kube.times import Time, format_time


@dataclass(frozen=True, slots=True)
class Window:
    """Both ends belong to it. None is open."""

    since: Time | None = None
    until: Time | None = None

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None

    def __contains__(self, moment: Time) -> bool:
        return self.overlaps(moment, moment)

    def __str__(self) -> str:
        ends = ("since", self.since), ("until", self.until)
        return " ".join(f"{word} {format_time(t, 'seconds')}" for word, t in ends if t is not None)

    def overlaps(self, start: Time, end: Time) -> bool:
        since, until = self.since, self.until
        return (since is None or since <= end) and (until is None or start <= until)

    def admits(self, version: Observation) -> bool:
        """A recalled write belongs to every window in which it may lie."""
        written = version.bounds and version.source is Source.WATCH
        latest = (version.deadline or self.since) if written else None
        return self.overlaps(version.moment, max(version.moment, latest or 0))

    def widened(self, by: int) -> "Window":
        since, until = self.since, self.until
        return Window(None if since is None else since - by, None if until is None else until + by)


ALWAYS = Window()


class Related(Enum):
    """What is taken in besides the objects themselves."""

    NOTHING = ""
    #: Whatever ever governed them, and the Events about all of these: where a cause lies.
    GOVERNORS = "what governs it"
    #: Along the ownership ties of one moment.
    ABOVE = "above"
    BELOW = "below"
    AROUND = "above and below"


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    #: None is every object in `namespace` and `cluster`.
    objects: tuple[Identity, ...] | None = None
    namespace: str | None = None
    cluster: str | None = None
    labels: str = ""
    #: What to call the objects, where a question is only about some kinds.
    subject: str = ""
    related: Related = Related.NOTHING
    #: How many ties away a related object may be.
    depth: int | None = None
    field: Path = ()
    window: Window = ALWAYS
    #: Of each field's writes in the window, only so many of the latest.
    latest: int | None = None

    @property
    def narrows_objects(self) -> bool:
        return self.objects is not None or bool(self.namespace or self.cluster)

    def in_place(self, identity: Identity) -> bool:
        namespace, cluster = identity.namespace, identity.cluster
        return self.namespace in (None, namespace) and self.cluster in (None, cluster)

    def __str__(self) -> str:
        """What an answer says that it searched."""
        named = str(self.objects[0]) if self.objects else ""
        namespace = f"namespace {self.namespace}" if self.namespace else ""
        place = (namespace or "every namespace") + (f" of {self.cluster}" if self.cluster else "")
        cluster = f"in cluster {self.cluster}" if self.cluster else ""
        if self.subject:
            words = [self.subject, "in", place, self.labels and f"with the labels {self.labels}"]
        elif self.related is Related.NOTHING:
            field = f"{format_path(self.field)} of" if self.field else ""
            words = [field, named or "all objects", namespace and f"in {namespace}", cluster]
            words.append(str(self.window))
        elif self.related is Related.GOVERNORS:
            what = named or namespace
            words = [f"{what} and {self.related.value}" if what else "all objects"]
            words += ["" if named else cluster, str(self.window)]
        else:
            what = f"what is {self.related.value} {named}" if named else place
            words = [what if self.depth is None else f"{what}, to depth {self.depth}"]
        return " ".join(filter(None, words))
