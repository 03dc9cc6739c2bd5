"""Whose past a live question needs. A recording has all of it already."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from forensics.analysis.chains import chain_from
from forensics.analysis.walk import members_ever
from forensics.evidence.observations import Access, Observation
from forensics.evidence.query import Query
from forensics.kube.identity import SECRET, WORKLOAD_KINDS, GroupKind, Identity
from forensics.kube.paths import Path
from forensics.reconcilers.estate import Estate

#: Looks back that one question may make, beyond those on `searched_kinds`.
_LOOKS = 100
#: From this many objects of one kind in one namespace, one look at the kind costs less.
_BY_KIND = 10


def searched_kinds(view: Estate) -> list[GroupKind]:
    """The kinds that are listed, where a live question names no object."""
    # A cluster cannot be asked what an object owns, so the usual kinds are listed to find out.
    return list(dict.fromkeys((*view.registry.whole_kinds(), *WORKLOAD_KINDS)))


def kinds_note(view: Estate) -> str:
    """Call it last. It leaves out the kinds that the cluster turned out not to have."""
    served = {span.kind for span in view.coverage() if span.access is not Access.NOT_SERVED}
    served |= {horizon.kind for horizon in view.horizons()}
    kinds = ", ".join(kind.kind for kind in searched_kinds(view) if kind in served)
    return f"Beyond what reconcilers list, only these kinds were searched: {kinds}."


def recall_with_chain(
    view: Estate, target: Observation, path: Path | None = None
) -> list[Identity]:
    """Has the view fetch the past of an object and of all above it. Returns the latter."""
    above = view.ask(lambda v: _above(v, target, path))
    view.recall([target.identity, *above], asked=[target.identity])
    # What stood above a parent that has gone shows only once that parent is recalled.
    while target.gone and (more := _above_the_gone(view, [target.identity, *above])):
        view.recall(more)
        above += more
    return above


def _above_the_gone(view: Estate, known: list[Identity]) -> list[Identity]:
    gone = (last for each in known for last in view.history(each)[-1:] if last.gone)
    found = dict.fromkeys(parent for last in gone for parent in _above(view, last))
    return [parent for parent in found if parent not in known]


def _above(view: Estate, target: Observation, path: Path | None = None) -> list[Identity]:
    first = view.governors(target, path) if path else view.loops(target)
    if target.gone:
        first = view.links(target)
    links = [link for start in first for link in chain_from(view, start).links]
    if target.gone:
        then = view.at(target.moment, nearest=True)
        links += [link for start in then.links(target) for link in chain_from(then, start).links]
    return [link.parent for link in links if link.is_object]


@dataclass
class Recall:
    """A bounded look back on many objects."""

    view: Estate
    #: Those that the question is about, and whose past was asked for.
    objects: dict[Identity, None] = field(default_factory=dict)
    skipped: set[Identity] = field(default_factory=set)
    _looks: int = 0
    _placed: bool = False
    _whole: set[tuple[GroupKind, str]] = field(default_factory=set)

    def below(self, roots: Iterable[Identity], depth: int | None = None) -> None:
        """The roots, and whatever they listed in any version that is remembered."""
        level, down = list(roots), 0
        while level := self._named([each for each in level if each not in self.objects]):
            self.objects |= dict.fromkeys(level)
            if down == depth:
                break
            level, down = self._members(level), down + 1

    def place(self, query: Query) -> None:
        """The searched kinds in a namespace or in all, and whatever a reconciler lists there."""
        view, kinds = self.view, searched_kinds(self.view)
        view.recall_kinds(kinds, query.namespace)
        self._whole |= {(kind, query.namespace or "") for kind in kinds}
        self._placed = True
        found = (each for kind in kinds for each in view.identities(kind=kind))
        self.objects |= dict.fromkeys(filter(query.in_place, found))
        listings = view.ask_each(lambda v, kind: v.find(kind), view.registry.sync_kinds())
        parents = [
            parent.identity
            for listing in listings
            for parent in listing
            if any(map(query.in_place, view.members(parent)))
        ]
        listed = self._members(self._named(parents))
        others = [m for m in listed if query.in_place(m) and m not in self.objects]
        self.objects |= dict.fromkeys(self._named(others))

    def chains(self) -> None:
        """What stands above each object that changed. Without it no write could be attributed."""
        view = self.view
        changed = [each for each in view.identities(changed=True) if each in self.objects]
        above = view.ask_each(lambda v, each: _above(v, v.history(each)[-1]), changed)
        self._looks = 0
        self._named([parent for chain in above for parent in chain if parent not in self.objects])

    @property
    def notes(self) -> list[str]:
        notes = [kinds_note(self.view)] * self._placed
        if self.skipped:
            notes.append(
                f"It did not look back on {len(self.skipped):,} of the objects, as that would take "
                "too many requests. Ask about fewer, or run `forensics record now.rec --once`."
            )
        return notes

    def _members(self, parents: Sequence[Identity]) -> list[Identity]:
        listed = self.view.ask_each(lambda v, each: list(members_ever(v, each)), parents)
        return [member for members in listed for member in members]

    def _named(self, identities: Sequence[Identity]) -> list[Identity]:
        """Returns those that the bound allowed."""
        wanted = list(dict.fromkeys(identities))
        places = Counter((each.group_kind, each.namespace) for each in wanted)
        for (kind, namespace), size in places.items():
            many = size >= _BY_KIND and kind != SECRET
            if many and not self._has(kind, namespace) and self._may_look():
                self.view.recall_kinds([kind], namespace)
                self._whole.add((kind, namespace))
        single = [each for each in wanted if not self._has(each.group_kind, each.namespace)]
        allowed = [each for each in single if self._may_look()]
        self.skipped.update(single[len(allowed) :])
        self.view.ask_each(lambda v, identity: v.get(identity), allowed)
        self.view.recall(allowed)
        return [each for each in wanted if each not in self.skipped]

    def _has(self, kind: GroupKind, namespace: str) -> bool:
        return not self._whole.isdisjoint({(kind, namespace), (kind, "")})

    def _may_look(self) -> bool:
        self._looks += 1
        return self._looks <= _LOOKS
