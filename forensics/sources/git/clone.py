"""One clone, read through its object store. Its work tree, index and hooks are never touched."""

import posixpath
import re
import shlex
import stat
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from dulwich import errors, objects
from dulwich.repo import Repo

from forensics.recipes.repository import Commit, Entry, FileChange, Unavailable
from forensics.results.causes import COMMIT

_LARGEST = 64 << 20
_MOST_LINKS = 40
_PERSON = re.compile(r"(.*?) ?<(.*)>", re.DOTALL)
_DAMAGE = (
    *(OSError, ValueError, AssertionError, zlib.error),
    *(errors.FileFormatException, errors.ChecksumMismatch, errors.ApplyDeltaError),
)
#: Each name's mode and ID.
_Listing = dict[str, tuple[int, str]]


class GitClone:
    def __init__(self, folder: str) -> None:
        self.folder, self._repo = folder, Repo(folder)
        self._git = f"git -C {shlex.quote(folder)}"
        self._commit = lru_cache(4096)(self._read_commit)
        self._listing = lru_cache(1024)(self._read_tree)
        self._blob = lru_cache(512)(self._read_blob)

    def close(self) -> None:
        self._repo.close()

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Each remote's URL, by name."""
        config, found = self._repo.get_config(), {}
        for section in config.sections():
            if len(section) == 2 and section[0].lower() == b"remote":
                with suppress(KeyError):
                    found[_text(section[1])] = _text(config.get(section, b"url"))
        return found

    @cached_property
    def shallow(self) -> set[str]:
        return {id.decode() for id in self._repo.get_shallow()}

    def resolve(self, revision: str) -> str | None:
        """A branch is taken as its remote has it, since that is what a reconciler reads."""
        ids: list[Any] = []
        if COMMIT.fullmatch(revision) and len(revision) in (40, 64):
            ids = [revision.encode()]
        elif COMMIT.fullmatch(revision):
            ids = list(islice(self._repo.object_store.iter_prefix(revision.encode()), 2))
        if len(ids) != 1:
            places = [f"refs/remotes/{name}/" for name in self.remotes]
            places += "refs/heads/", "refs/tags/", ""
            ids = [self._ref(place + revision) for place in places]
        for id in filter(None, ids):
            with suppress(KeyError, *_DAMAGE):
                found = self._repo.object_store[id]
                while isinstance(found, objects.Tag):
                    found = self._repo.object_store[found.object[1]]
                if isinstance(found, objects.Commit):
                    return str(id.decode() if found.id == id else found.id.decode())
        return None

    def commit(self, id: str) -> Commit:
        return self._commit(id)[0]

    def descends(self, commit: str, ancestor: str) -> bool:
        pending, seen = [commit], {commit}
        while pending and ancestor not in seen:
            parents = set(self.commit(pending.pop(0)).parents) - seen
            pending += parents
            seen |= parents
        return ancestor in seen

    def entry(self, commit: str, path: str) -> Entry | None:
        root = here = Entry("", True, self._commit(commit)[1])
        names, links = [name for name in path.split("/") if name], 0
        while names:
            name = names.pop(0)
            if not here.is_folder or name not in (listing := self._listing(here.id)):
                return None
            (mode, id), inner = listing[name], posixpath.join(here.path, name)
            if objects.S_ISGITLINK(mode):
                raise Unavailable(
                    f"{inner} is a submodule, which is not followed. To see its history, run "
                    f"`{self._git} log --submodule -p -- {shlex.quote(inner)}`."
                )
            if not stat.S_ISLNK(mode):
                here = Entry(inner, stat.S_ISDIR(mode), id)
                continue
            target = posixpath.normpath(posixpath.join(here.path, _text(self.blob(id))))
            if target.split("/")[0] in ("", "..") or (links := links + 1) > _MOST_LINKS:
                raise Unavailable(f"The link {inner} leads out of the repository, or in a loop.")
            here, names = root, [name for name in target.split("/") if name != "."] + names
        return here

    def names(self, folder: Entry) -> list[str]:
        return list(self._listing(folder.id))

    def blob(self, id: str) -> bytes:
        return self._blob(id)

    def changes(self, old: str, new: str, within: Collection[str]) -> Iterator[FileChange]:
        pending: list[tuple[str, str | None, str | None]]
        pending = [("", self._commit(old)[1], self._commit(new)[1])]
        while pending:
            folder, *ids = pending.pop()
            if ids[0] == ids[1]:
                continue
            before, after = (self._listing(id) if id else {} for id in ids)
            for name in sorted({name for name, _ in before.items() ^ after.items()}):
                path = posixpath.join(folder, name)
                sides = [side.get(name, (0, "")) for side in (before, after)]
                trees = [id if stat.S_ISDIR(mode) else None for mode, id in sides]
                blobs = [id if stat.S_ISREG(m) or stat.S_ISLNK(m) else None for m, id in sides]
                if blobs[0] != blobs[1]:
                    yield FileChange(path, *blobs)
                if path in within or trees[1] is None:
                    pending.append((path, trees[0], trees[1]))

    def renames(self, old: str, new: str) -> Mapping[str, str]:
        from dulwich.diff_tree import CHANGE_RENAME, RenameDetector

        trees: list[Any] = [self._commit(id)[1].encode() for id in (old, new)]
        detector = RenameDetector(self._repo.object_store, rename_threshold=50)
        try:
            found = detector.changes_with_renames(*trees)
        except (KeyError, *_DAMAGE):
            raise self._incomplete() from None
        return {
            _text(change.new.path): _text(change.old.path)
            for change in found
            if change.type == CHANGE_RENAME and change.old and change.new
        }

    def _ref(self, name: str) -> bytes | None:
        encoded: Any = name.encode(errors="replace")
        if ".." in name or not (name == "HEAD" or name.startswith("refs/")):
            return None
        try:
            return self._repo.refs[encoded]
        except (KeyError, errors.RefFormatError, *_DAMAGE):
            return None

    def _object(self, id: str, kind: type[objects.ShaFile]) -> Any:
        key: Any = id.encode()
        try:
            number, raw = self._repo.object_store.get_raw(key)
            if number != kind.type_num:
                raise KeyError(id)
            if len(raw) > _LARGEST:
                raise Unavailable(f"A file in {self.folder} is past the limit of 64 MiB.")
            if kind is objects.Blob:
                return raw
            return kind.from_raw_string(number, raw, key, object_format=self._repo.object_format)
        except (KeyError, *_DAMAGE):
            raise self._incomplete() from None

    def _incomplete(self) -> Unavailable:
        return Unavailable(
            f"{self.folder} is a partial or damaged clone, and nothing is fetched. Run "
            f"`{self._git} fetch --refetch --no-filter`."
        )

    def _read_blob(self, id: str) -> bytes:
        return bytes(self._object(id, objects.Blob))

    def _read_tree(self, id: str) -> _Listing:
        return {
            _text(name): (mode, child.decode())
            for name, mode, child in self._object(id, objects.Tree).iteritems(name_order=True)
            if name not in (b"", b".", b"..") and b"/" not in name and b"\\" not in name
        }

    def _read_commit(self, id: str) -> tuple[Commit, str]:
        """With its tree."""
        raw, cut = self._object(id, objects.Commit), id in self.shallow
        author = _text(raw.author or b"")
        name, email = found.groups() if (found := _PERSON.fullmatch(author)) else (author, "")
        parents = () if cut else tuple(parent.decode() for parent in raw.parents)
        subject = _text(raw.message or b"").strip().partition("\n")[0].strip()
        times = _time(raw.author_time), _time(raw.commit_time)
        return Commit(id, parents, name, email, *times, subject, cut), raw.tree.decode()


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _time(seconds: int) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, OSError, TypeError, ValueError):
        return None
