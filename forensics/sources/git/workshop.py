"""The clones that a command was given, matched to sources, and the programs that render them."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from forensics.errors import UsageError
from forensics.recipes.inputs import Inputs, Tree
from forensics.recipes.recipe import Checkout, Helm, Kustomize
from forensics.recipes.repository import Unavailable, address
from forensics.results.causes import COMMIT, short_revision
from forensics.sources.git import helm, kustomize
from forensics.sources.git.programs import Job, Programs
from forensics.sources.git.roots import root_of

if TYPE_CHECKING:
    from forensics.sources.git.clone import GitClone


_MOST_COMMITS = 5000


class LocalWorkshop:
    def __init__(self, folders: Sequence[Path] = ()) -> None:
        """With no folder, it has the clone that the command runs in, if there is one."""
        self.chosen, self.programs = bool(folders), Programs()
        self.clones = [_open(folder) for folder in folders] or _around_here()

    def close(self) -> None:
        for clone in self.clones:
            clone.close()

    def checkout(self, wanted: Checkout) -> Tree:
        url, revision = wanted
        named = [c for c in self.clones if address(url) in map(address, c.remotes.values())]
        # Any repository may have a branch called main, but only the right one has the hash.
        for clone in [*named, *self.clones] if COMMIT.fullmatch(revision) else named:
            if commit := clone.resolve(revision):
                return Tree(clone, commit)
        source, short = url or "its repository", short_revision(revision)
        if not revision:
            raise Unavailable(f"The evidence does not show which revision of {source} was synced.")
        if named:
            folder = named[0].folder
            raise Unavailable(f"{folder} lacks revision {short}. Run `{_fetch(named[0])}`.")
        command = f"git clone -- {shlex.quote(url) if url else 'URL'}"
        note = f"No clone has revision {short} of {source}. Run `{command}`, and add it with --repo"
        if self.chosen and len(self.clones) == 1:
            # Its remote may be a mirror or a fork.
            note += f" or, if this is a clone of it, `{_fetch(self.clones[0])}`"
        raise Unavailable(f"{note}.")

    def gather(self, tool: Kustomize | Helm, inputs: Inputs) -> None:
        _job(tool, inputs)

    def authors(self, revision: str) -> Iterator[tuple[str, str]]:
        for clone in self.clones:
            pending = list(filter(None, [clone.resolve(revision)]))
            seen = set(pending)
            while pending and len(seen) <= _MOST_COMMITS:
                commit = clone.commit(pending.pop(0))
                yield commit.author, commit.email
                pending += (parent for parent in commit.parents if parent not in seen)
                seen.update(commit.parents)

    def run(self, tool: Kustomize | Helm, inputs: Inputs) -> str:
        rendered = self.programs.run(_job(tool, inputs))
        for overlay in tool.overlays if isinstance(tool, Helm) else ():
            rendered = self.programs.run(kustomize.overlay_job(overlay, rendered))
        return rendered


def _job(tool: Kustomize | Helm, inputs: Inputs) -> Job:
    return kustomize.job(tool, inputs) if isinstance(tool, Kustomize) else helm.job(tool, inputs)


def _fetch(clone: "GitClone") -> str:
    return f"git -C {shlex.quote(clone.folder)} fetch --all{' --unshallow' * bool(clone.shallow)}"


def _open(folder: Path) -> "GitClone":
    from forensics.sources.git.clone import GitClone

    try:
        root = root_of(folder) if folder.is_dir() else None
        if root:
            return GitClone(str(root))
    except Exception as error:  # The library has a class of its own for each way to be odd.
        raise UsageError(
            f"The clone at {folder} cannot be read ({type(error).__name__}). Clone it again."
        ) from None
    raise UsageError(f"{folder} is no Git clone. Give --repo a folder that `git clone` made.")


def _around_here() -> list["GitClone"]:
    try:
        return [_open(Path.cwd())] if root_of(Path.cwd()) else []
    except (UsageError, OSError):
        return []
