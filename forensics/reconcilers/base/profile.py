"""What a reconciler tells the layers that do not know it. All of it is data."""

from dataclasses import dataclass, field, replace

from forensics.kube.identity import GroupKind
from forensics.kube.kinds import KindInfo
from forensics.kube.paths import Path


@dataclass(frozen=True, slots=True)
class Watch:
    """A kind to record for a reconciler's sake, narrowed where only a few objects matter."""

    kind: GroupKind
    short_names: tuple[str, ...] = ()
    label_selector: str = ""
    field_selector: str = ""

    @property
    def info(self) -> KindInfo:
        return KindInfo.guess(self.kind, *self.short_names)


@dataclass(frozen=True, slots=True)
class ParentKind(Watch):
    """The kind of a reconciler's own objects."""

    #: Field managers that write nothing but bookkeeping on it.
    bookkeepers: tuple[str, ...] = ()
    generation_counts_status: bool = False
    #: The one kind of object that it makes, if that is another reconciler's.
    generates: GroupKind | None = None
    plural: str | None = None
    namespaced: bool = True
    #: The keys of its spec that decide what it declares, as against when it acts.
    inputs: tuple[str, ...] = ()

    @property
    def info(self) -> KindInfo:
        guess = KindInfo.guess(self.kind, *self.short_names, namespaced=self.namespaced)
        return replace(guess, plural=self.plural or guess.plural)


@dataclass(frozen=True, slots=True)
class Profile:
    #: None where any kind may be the parent, or no object is.
    parent: ParentKind | None = None
    #: The field managers that it writes as, and words that its accounts' names contain.
    managers: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    #: The other kinds that its rules read.
    watches: tuple[Watch, ...] = ()
    #: The only part of an object that it governs; () is all of it.
    scope: Path = ()
    #: Fields that it maintains and whose changes are never findings; None stands for any kind.
    bookkeeping: dict[GroupKind | None, tuple[Path, ...]] = field(default_factory=dict)
    #: Fields that mark an object as its own. Two reconcilers swapping them is no fight of its own.
    marks: tuple[Path, ...] = ()
    #: The domain of its annotations, which redaction must leave in working order.
    domains: tuple[str, ...] = ()
    #: For each of its ConfigMaps and Secrets, the prefixes of the keys that findings rest on.
    settings: dict[str, tuple[str, ...]] = field(default_factory=dict)
