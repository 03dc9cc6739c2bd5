"""Which commit a patch is made against: the tip of what a reconciler follows."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeAlias

from forensics.recipes.inputs import Tree
from forensics.recipes.recipe import Checkout, Workshop
from forensics.recipes.repository import Unavailable, address


class Branch(NamedTuple):
    url: str
    #: As the reconciler has it.
    name: str
    tip: Tree
    synced: Tree
    #: It is a tag or a commit, which a push does not move.
    pinned: bool
    #: Whether the clone has anything of that name.
    known: bool

    def is_same(self, other: "Branch") -> bool:
        """HEAD is any branch that is at its commit."""
        named = self.name == other.name or "HEAD" in (self.name, other.name)
        if self.tip.clone is not other.tip.clone or self.pinned != other.pinned:
            return False
        return self.name == other.name or (named and self.tip.commit == other.tip.commit)

    def may_be(self, url: str, name: str) -> bool:
        return address(url) == address(self.url) and _short(name) in (self.name, "HEAD")


class Patched(NamedTuple):
    """The new text of files on one branch."""

    branch: Branch
    files: Mapping[str, str]


#: A branch, or the note that says why there is none.
Sought: TypeAlias = Branch | str


class Branches:
    def __init__(self, workshop: Workshop, seen: Callable[[], Iterable[Checkout]]) -> None:
        """`seen` gives commits that were read somewhere, by which a clone can be recognised."""
        self._workshop, self._seen = workshop, cache(lambda: list(seen()))
        self._known: dict[tuple[Checkout, str], Sought] = {}

    def of(self, synced: Checkout, name: str) -> Sought:
        if (synced, name) not in self._known:
            try:
                self._known[synced, name] = self._find(synced, _short(name))
            except Unavailable as error:
                self._known[synced, name] = str(error)
        return self._known[synced, name]

    def _find(self, wanted: Checkout, name: str) -> Branch:
        synced = self._tree(wanted, name)
        clone, commit = synced.clone, synced.commit
        tip = clone.resolve(name)
        is_tag = name.startswith("refs/tags/") or clone.resolve(f"refs/tags/{name}")
        pinned = bool(is_tag) or (len(name) > 6 and (tip or commit).startswith(name))
        with suppress(Unavailable):
            if tip and not clone.descends(tip, commit) and clone.descends(commit, tip):
                tip = commit
        return Branch(wanted.url, name, Tree(clone, tip or commit), synced, pinned, bool(tip))

    def _tree(self, wanted: Checkout, name: str) -> Tree:
        """With no commit to go by, a clone's remotes may not tell that it is the one."""
        try:
            return self._workshop.checkout(wanted._replace(revision=wanted.revision or name))
        except Unavailable:
            for other in self._seen() if _short(wanted.revision) in ("", name) else ():
                with suppress(Unavailable):
                    clone = self._workshop.checkout(other).clone
                    if address(other.url) == address(wanted.url) and (tip := clone.resolve(name)):
                        return Tree(clone, tip)
            raise


def _short(name: str) -> str:
    return name.removeprefix("refs/heads/")
