"""From a reconciler up to the root of whatever governs it."""

from dataclasses import dataclass, replace

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Presence
from forensics.kube.identity import Identity
from forensics.reconcilers import endings
from forensics.reconcilers.base import Link
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Root, SourceRef
from forensics.results.document import ObjectRef
from forensics.results.graph import EdgeKind

#: How many reconcilers a change is followed up through.
TALLEST_CHAIN = 6


@dataclass(frozen=True, slots=True)
class Chain:
    links: list[Link]
    #: Why it goes no higher.
    end: str
    root: Root | None = None

    @property
    def refs(self) -> list[ObjectRef]:
        return [ref_of(link) for link in self.links if link.is_object]


def ref_of(link: Link) -> ObjectRef:
    return ObjectRef.of(link.parent, link.uid)


def end_at(top: Identity, place: str) -> tuple[str, Root]:
    """The end of a chain that reaches its root, with a value's own line for the root's sources."""
    return f"{_unowned(top)}; the value is from {place}", Root.GIT


def _unowned(top: Identity) -> str:
    return f"nothing owns or tracks {top}"


def _rooted(links: list[Link], top: Identity, sources: list[SourceRef]) -> Chain:
    if not (named := " and ".join(map(str, sources))):
        return Chain(links, _unowned(top), Root.NOTHING)
    root = Root.GIT if any(source.is_git for source in sources) else Root.SOURCE
    return Chain(links, f"{_unowned(top)}; it reads {named}", root)


def _went(view: Estate, version: Observation) -> Observation | None:
    if view.moment is None or (view.live and not view.horizons()):
        return None
    return endings.ending(view, version.identity, version.uid, view.moment)


def _dead_owner(view: Estate, child: Observation) -> Link | None:
    for link in view.links(child):
        if link.relation is EdgeKind.DANGLING_OWNER and (
            went := endings.ending(view, link.parent, link.uid, child.moment)
        ):
            return replace(link, observation=went, presence=Presence.FOUND)
    return None


def chain_from(view: Estate, first: Link) -> Chain:
    links = [first]
    while (top := links[-1].observation) is not None:
        above = next(iter(view.governors(top)), None)
        if above is None and (went := _went(view, top)):
            # What it went with, or belonged to, may be gone as well.
            view = view.at(went.moment - STREAM_SKEW, nearest=True)
            above = next(iter(view.governors(went)), None) or _dead_owner(view, went)
        if above is None:
            return _rooted(links, top.identity, view.sources(top))
        if any(above.parent == link.parent for link in links):
            whom = "itself" if above.parent == top.identity else f"{top.identity} in turn"
            return Chain(links, f"{above.parent} manages {whom}")
        links.append(above)
    last = links[-1]
    if last.is_program:
        return Chain(links, f"no object stands for {last.parent.name}")
    if not last.is_object:
        return Chain(
            links, f"release {last.parent.name} acts only when someone runs {last.reconciler.name}"
        )
    return Chain(links, f"{last.parent} is {last.presence.value}, so what is above it is unknown")
