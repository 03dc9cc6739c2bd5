"""The open handle on the evidence: a view, and the reconcilers that it is read with."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.evidence.wrapper import ViewWrapper
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, within
from forensics.reconcilers.base import (
    Claim,
    Declares,
    Deletes,
    Edit,
    Interprets,
    Inventory,
    Link,
    Lists,
    Proxy,
    Reading,
    Syncs,
    Write,
    origin,
)
from forensics.reconcilers.registry import Registry
from forensics.results.causes import Declaration, SourceRef
from forensics.results.status import Health, Sync

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


class Estate(ViewWrapper):
    def __init__(self, view: View, registry: Registry) -> None:
        super().__init__(view)
        self.registry = registry

    def ask(self, question: Callable[["Estate"], _Answer]) -> _Answer:
        """The answer, after a `prefetch`, whose rules the question must follow."""
        self.prefetch(question)
        return question(self)

    def ask_each(
        self, question: Callable[["Estate", _Item], _Answer], items: Sequence[_Item]
    ) -> list[_Answer]:
        """The same, for questions that do not depend on each other."""

        def about(item: _Item, view: Estate) -> _Answer:
            return question(view, item)

        self.prefetch(*(partial(about, item) for item in items))
        return [question(self, item) for item in items]

    def at_write(self, version: Observation) -> "Estate":
        """For a write that has only bounds, their end: its cause was there by then."""
        end = version.bounds.latest if version.bounds and not version.gone else None
        return self.at(max(version.moment, end or 0), nearest=True)

    def links(self, child: Observation) -> list[Link]:
        """Every tie from an object upwards, including stale ones and rival claims."""
        rivals = (link for r in self.registry.having(Lists) for link in r.contenders(self, child))
        return _distinct([*self._marked(child), *rivals])

    def governors(self, child: Observation, path: Path | None = None) -> list[Link]:
        """The ties to what governs one field or, without a path, the object as a whole."""
        return [link for link in _distinct(self._marked(child, path or ())) if link.governs]

    def loops(self, child: Observation) -> list[Link]:
        """The ties to whatever governs any of an object's fields."""
        return [link for link in _distinct(self._marked(child)) if link.governs]

    def members(self, parent: Observation) -> Iterator[Identity]:
        for reconciler in self.registry.having(Lists, parent.identity.group_kind):
            yield from reconciler.members(self, parent)

    def inventory(self, parent: Observation) -> Inventory:
        """The members that it keeps in place, as against those that it only runs."""
        syncs = self._syncing(parent)
        return syncs.inventory(self, parent) if syncs else Inventory(list(self.members(parent)))

    def reading(self, parent: Observation) -> Reading:
        """Its sync and health, which are unknown for a kind that reports none."""
        syncs = self._syncing(parent)
        return syncs.read(self, parent) if syncs else Reading(Sync.UNKNOWN, Health.UNKNOWN)

    def compared_with(self, parent: Observation) -> Identity | None:
        """Another object on whose status the reading depends."""
        syncs = self._syncing(parent)
        return syncs.compared_with(self, parent) if syncs else None

    def sources(self, parent: Observation) -> list[SourceRef]:
        syncs = self._syncing(parent)
        return list(syncs.sources(self, parent)) if syncs else []

    def origin(self, link: Link) -> str:
        """In words, where the link's parent reads its objects from."""
        return origin(link.parent, self.sources(link.observation) if link.observation else ())

    def delivery(self, parent: Observation) -> str | None:
        """Whether a reconciler has applied its source's latest revision."""
        syncs = self._syncing(parent)
        return syncs.progress(self, parent) if syncs else None

    def declaration(self, link: Link, child: Observation, path: Path) -> Declaration | None:
        """Where the parent gets a field's value from, if it declares the field."""
        own = link.reconciler
        return own.declaration(self, link, child, path) if isinstance(own, Declares) else None

    def adopted(self, claim: Claim, edit: Write, write: Write) -> bool | None:
        """Whether an edit was committed before the claimed write replaced it."""
        own = claim.link.reconciler
        return isinstance(own, Declares) and own.adopted(self, claim, edit, write)

    def deleted(self, link: Link, last: Observation) -> bool | None:
        """Whether the parent itself deleted an object; None if the evidence cannot tell."""
        own = link.reconciler
        return own.deleted(self, link, last) if isinstance(own, Deletes) else None

    def person(self, write: Write) -> tuple[str, str] | None:
        """The person who made a write through a reconciler's server, and that server's name."""
        return next(
            filter(None, (r.person(self, write) for r in self.registry.having(Proxy))), None
        )

    def effective(self, edit: Edit) -> tuple[Edit, list[str]]:
        """The edit that does what this one means to, and a warning if that is another."""
        for reconciler in self.registry.having(Interprets, edit.target.identity.group_kind):
            if found := reconciler.effective(self, edit):
                return found[0], [found[1]]
        return edit, []

    def _syncing(self, parent: Observation) -> Syncs | None:
        return self.registry.syncing(parent.identity.group_kind)

    def _marked(self, child: Observation, path: Path | None = None) -> Iterator[Link]:
        found = [
            link
            for reconciler in self.registry.asked_about(child)
            if path is None or within(path, reconciler.profile.scope)
            for link in reconciler.links(self, child)
        ]
        if len(found) > 1:
            # A program's tie to one of its objects says more than its bare mark or name.
            better = {link.reconciler.name for link in found if link.is_object}
            found = [x for x in found if not (x.is_program and x.reconciler.name in better)]
            found.sort(key=_narrowness)
        return (x for x in found if path is None or x.part is None or (path and x.part(path)))


def _narrowness(link: Link) -> tuple[bool, bool, bool]:
    """What makes the whole object comes first, and a program that no object stands for last."""
    return link.is_program, bool(link.part), bool(link.reconciler.profile.scope)


def _distinct(found: Iterable[Link]) -> list[Link]:
    """One tie a parent: the first reconciler to recognise it knows it best."""
    by_parent: dict[tuple[Identity, str], Link] = {}
    for link in found:
        by_parent.setdefault((link.parent, link.uid), link)
    return list(by_parent.values())
