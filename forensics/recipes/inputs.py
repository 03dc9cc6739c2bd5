"""Everything that one rendering reads: trees at commits, cluster objects, and replaced files."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import orjson

from forensics.kube.identity import Identity
from forensics.kube.values import Object
from forensics.recipes.positions import load
from forensics.recipes.repository import Clone, Entry, Unavailable

_MOST_FILES, _DEEPEST = 20_000, 64


class File(NamedTuple):
    """A path in one of a recipe's checkouts or, with no path, one of its objects as JSON."""

    source: int | Identity
    path: str = ""

    def __truediv__(self, relative: str) -> "File":
        path = posixpath.normpath(posixpath.join(self.path, relative))
        if path.startswith("/") or path.split("/")[0] == ".." or "\0" in path:
            raise Unavailable(f"A path in {self.path or '.'} leads out of the repository.")
        return File(self.source, "" if path == "." else path)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


class Tree(NamedTuple):
    clone: Clone
    commit: str
    #: For an earlier commit than the recipe's: what paths were called before, the newest first.
    renames: tuple[Mapping[str, str], ...] | None = None

    def follows(self, other: "Tree") -> bool:
        """It follows itself too."""
        return self.clone is other.clone and self.clone.descends(self.commit, other.commit)


@dataclass(frozen=True, eq=False)
class Inputs:
    #: One for each checkout: its tree, or the note that says why there is none.
    trees: tuple[Tree | str, ...]
    objects: Mapping[Identity, Object]
    replaced: Mapping[File, bytes] = field(default_factory=dict)
    #: What has been read through this instance, in order, and every path that was looked at.
    read_files: dict[File, bytes] = field(default_factory=dict, init=False)
    sought: set[File] = field(default_factory=set, init=False)

    def replacing(self, files: Mapping[File, str]) -> "Inputs":
        encoded = {file: text.encode(errors="surrogateescape") for file, text in files.items()}
        return replace(self, replaced={**self.replaced, **encoded})

    def with_tree(self, source: int, tree: Tree | str) -> "Inputs":
        return replace(self, trees=(*self.trees[:source], tree, *self.trees[source + 1 :]))

    def tree(self, source: int | Identity) -> Tree:
        assert isinstance(source, int)
        if isinstance(tree := self.trees[source], str):
            raise Unavailable(tree)
        return tree

    def is_past(self, file: File) -> bool:
        """Whether its tree is older than the recipe, which may name files that came later."""
        return self.tree(file.source).renames is not None

    def then(self, file: File) -> File:
        """A path that the recipe names, as it was called at this commit."""
        for renames in self.tree(file.source).renames or ():
            file = File(file.source, renames.get(file.path, file.path))
        return file

    def is_file(self, file: File) -> bool:
        entry = self._entry(file)
        return not entry.is_folder if entry else file in self.replaced

    def is_folder(self, file: File) -> bool:
        entry = self._entry(file)
        return entry is not None and entry.is_folder

    def children(self, folder: File) -> list[File]:
        entry = self._entry(folder)
        names = self.tree(folder.source).clone.names(entry) if entry and entry.is_folder else []
        added = (f for f in self.replaced if f.path and f / ".." == folder)
        return sorted({*(folder / name for name in names), *added}, key=lambda file: file.path)

    def walk(self, folder: File) -> Iterator[File]:
        """Every file below a folder, in the order of their paths."""
        pending, seen = self.children(folder)[::-1], 0
        while pending:
            file, seen = pending.pop(), seen + 1
            if seen > _MOST_FILES or file.path.count("/") > _DEEPEST:
                raise Unavailable(f"{folder.path or '.'} has too many files, or links in a loop.")
            if self.is_folder(file):
                pending += reversed(self.children(file))
            elif self.is_file(file):
                yield file

    def read(self, file: File) -> bytes:
        entry = self._entry(file) if isinstance(file.source, int) else None
        file = File(file.source, entry.path) if entry else file
        if file in self.replaced:
            content = self.replaced[file]
        elif isinstance(file.source, Identity):
            content = orjson.dumps(self.objects[file.source], option=orjson.OPT_INDENT_2)
        elif entry and not entry.is_folder:
            content = self.tree(file.source).clone.blob(entry.id)
        else:
            raise Unavailable(f"There is no file {file.path} at that revision.")
        self.read_files[file] = content
        return content

    def text(self, file: File) -> str:
        return self.read(file).decode(errors="surrogateescape")

    def object(self, identity: Identity) -> Object:
        found: Object = load(self.text(File(identity)))
        return found

    def _entry(self, file: File) -> Entry | None:
        self.sought.add(file)
        tree = self.tree(file.source)
        return tree.clone.entry(tree.commit, file.path)
