"""The open handle on the evidence: a view, and the reconcilers that it is read with."""

from collections.abc import Iterable, Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.evidence.wrapper import ViewWrapper
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, within
from forensics.reconcilers.base import Edit, Link, SourceRef, Write
from forensics.reconcilers.registry import Registry
from forensics.results.causes import Declaration


class Estate(ViewWrapper):
    def __init__(self, view: View, registry: Registry) -> None:
        super().__init__(view)
        self.registry = registry

    def links(self, child: Observation) -> list[Link]:
        """Every tie from an object upwards, including stale ones and rival claims."""
        rivals = (link for r in self.registry.reconcilers for link in r.contenders(self, child))
        return _distinct([*self._marked(child), *rivals])

    def governors(self, child: Observation, path: Path | None = None) -> list[Link]:
        """The ties to what governs one field or, without a path, the object as a whole."""
        return [link for link in _distinct(self._marked(child, path or ())) if link.governs]

    def loops(self, child: Observation) -> list[Link]:
        """The ties to whatever governs any of an object's fields."""
        return [link for link in _distinct(self._marked(child)) if link.governs]

    def members(self, parent: Observation) -> Iterator[Identity]:
        for reconciler in self.registry.reconcilers:
            yield from reconciler.members(self, parent)

    def sources(self, parent: Observation) -> list[SourceRef]:
        return [source for r in self.registry.reconcilers for source in r.sources(self, parent)]

    def declaration(self, link: Link, child: Observation, path: Path) -> Declaration | None:
        """Where the parent gets a field's value from, if it declares the field."""
        return link.reconciler.declaration(self, link, child, path)

    def deleted(self, link: Link, last: Observation) -> bool | None:
        """Whether the parent itself deleted an object; None if the evidence cannot tell."""
        return link.reconciler.deleted(self, link, last)

    def person(self, write: Write) -> tuple[str, str] | None:
        """The person who made a write through a reconciler's server, and that server's name."""
        return next(filter(None, (r.person(self, write) for r in self.registry.reconcilers)), None)

    def delivery(self, parent: Observation) -> str | None:
        """Whether a reconciler has applied its source's latest revision."""
        answers = (r.delivery(self, parent) for r in self.registry.reconcilers)
        return next(filter(None, answers), None)

    def effective(self, edit: Edit) -> tuple[Edit, list[str]]:
        """The edit that does what this one means to, and a warning if that is another."""
        found = next(
            filter(None, (r.effective(self, edit) for r in self.registry.reconcilers)), None
        )
        return (found[0], [found[1]]) if found else (edit, [])

    def _marked(self, child: Observation, path: Path | None = None) -> Iterator[Link]:
        for reconciler in self.registry.reconcilers:
            if path is None or within(path, reconciler.profile.scope):
                yield from reconciler.links(self, child)


def _distinct(found: Iterable[Link]) -> list[Link]:
    """One tie a parent: the first reconciler to recognise it knows it best."""
    by_parent: dict[tuple[Identity, str], Link] = {}
    for link in found:
        by_parent.setdefault((link.parent, link.uid), link)
    return list(by_parent.values())
