"""What the analysis may ask of a clone."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple, Protocol

from forensics.evidence.credentials import without_credentials

_URL = re.compile(r"(?:[a-z+]+://(?:[^/]*@)?([^/:]*)(?::\d*)?|(?:[^/]*@)?([^/:]+):)?/*(.*)", re.S)


class Unavailable(Exception):
    """Something cannot be read or rendered. The message is a note that quotes no file's content."""


class Missing(Unavailable):
    """A revision does not have the path that is to be rendered."""


class Elsewhere(Unavailable):
    """What is to be rendered is not in Git. Every file of a clone that goes into it was read."""


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    email: str
    time: datetime | None
    committed: datetime | None
    subject: str
    #: A shallow clone lacks its parents, and `parents` is empty.
    cut: bool


class Entry(NamedTuple):
    #: With symbolic links followed.
    path: str
    is_folder: bool
    id: str


class FileChange(NamedTuple):
    path: str
    #: The blobs' IDs; None where there is no file.
    old: str | None
    new: str | None


class Clone(Protocol):
    """Paths are relative to the root, which is "". Any method may raise `Unavailable`."""

    @property
    def folder(self) -> str: ...

    def resolve(self, revision: str) -> str | None:
        """The commit that a hash, a hash's start, a branch, a tag or HEAD names."""

    def commit(self, id: str) -> Commit: ...

    def descends(self, commit: str, ancestor: str) -> bool:
        """A commit descends from itself too."""

    def entry(self, commit: str, path: str) -> Entry | None: ...

    def names(self, folder: Entry) -> list[str]: ...

    def blob(self, id: str) -> bytes: ...

    def changes(self, old: str, new: str, within: Collection[str]) -> Iterator[FileChange]:
        """The files that differ in these folders, whose parents must be listed, or in one gone."""

    def renames(self, old: str, new: str) -> Mapping[str, str]:
        """The old path of each file that was renamed."""


def address(url: str) -> str:
    """One spelling for the https, ssh and scp forms of a repository's URL."""
    found = _URL.fullmatch(without_credentials(url.strip()).lower())
    assert found
    return f"{found[1] or found[2] or ''}/{found[3].rstrip('/').removesuffix('.git')}"
