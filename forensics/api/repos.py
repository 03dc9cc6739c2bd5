"""Opens the clones that a command may read. Without one, nothing about origins is imported."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from forensics.api.evidence import Where
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.results.document import Document
from forensics.sources.git.roots import root_of

if TYPE_CHECKING:
    from forensics.analysis.origins.findings import Origins
    from forensics.analysis.origins.tracing import Tracer
    from forensics.sources.git.workshop import LocalWorkshop

_Result = TypeVar("_Result", bound=Document)


def open_workshop(repos: Sequence[File] = ()) -> closing["LocalWorkshop"]:
    from forensics.sources.git.workshop import LocalWorkshop

    return closing(LocalWorkshop([Path(repo).expanduser() for repo in _each(repos)]))


@contextmanager
def open_repos(repos: Sequence[File] = ()) -> Iterator["Tracer | None"]:
    """With none named, the clone that the command runs in; None if there is none either."""
    if not (repos or _in_a_clone()):
        yield None
        return
    from forensics.analysis.origins.tracing import Tracer

    with open_workshop(repos) as workshop:
        yield Tracer(workshop) if workshop.clones else None


def origins(
    tracer: "Tracer", view: Estate, where: Where | None, repos: Sequence[File]
) -> "Origins":
    from forensics.analysis.origins.findings import Origins

    where = where or Where()
    flags = ["--from", os.fspath(where.recording)] if where.recording else []
    clones = (word for repo in _each(repos) for word in ("--repo", os.fspath(repo)))
    return Origins(tracer, view, [*flags, *where.flags(), *clones])


def shared(answer: _Result, tracer: "Tracer | None", redact: bool) -> _Result:
    if not redact:
        return answer
    from forensics.transfer.people import without_people

    def authors(revision: str) -> Iterator[tuple[str, str]]:
        with suppress(Unavailable):
            yield from tracer.workshop.authors(revision) if tracer else ()

    return without_people(answer, authors)


def _each(repos: Sequence[File]) -> Sequence[File]:
    return [repos] if isinstance(repos, str | Path) else repos


def _in_a_clone() -> bool:
    with suppress(OSError):
        return root_of(Path.cwd()) is not None
    return False
