"""From a reconciler up to the root of whatever governs it."""

from dataclasses import dataclass

from forensics.reconcilers.base import Link
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef


@dataclass(frozen=True, slots=True)
class Chain:
    links: list[Link]
    #: Why it goes no higher.
    end: str

    @property
    def refs(self) -> list[ObjectRef]:
        return [ref_of(link) for link in self.links if link.is_object]


def ref_of(link: Link) -> ObjectRef:
    return ObjectRef.of(link.parent, link.uid)


def chain_from(view: Estate, first: Link) -> Chain:
    links = [first]
    while (top := links[-1].observation) is not None:
        above = next(iter(view.governors(top)), None)
        if above is None:
            sources = " and ".join(map(str, view.sources(top)))
            reads = f"; it reads {sources}" if sources else ""
            return Chain(links, f"nothing owns or tracks {top.identity}{reads}")
        if any(above.parent == link.parent for link in links):
            whom = "itself" if above.parent == top.identity else f"{top.identity} in turn"
            return Chain(links, f"{above.parent} manages {whom}")
        links.append(above)
    last = links[-1]
    if not last.is_object:
        return Chain(
            links, f"release {last.parent.name} acts only when someone runs {last.reconciler.name}"
        )
    return Chain(links, f"{last.parent} is {last.presence.value}, so what is above it is unknown")
