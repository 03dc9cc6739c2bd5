"""What every numbered cause of a report can say of itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten
from typing import ClassVar, NamedTuple

from forensics.render import markdown as md
from forensics.render.origins import commit_text, doubts
from forensics.render.report.names import Names
from forensics.render.terminal import located
from forensics.results.causes import Origin, weakest
from forensics.results.deletions import Deletion
from forensics.results.document import ObjectRef
from forensics.results.explanation import Explanation, Finding
from forensics.results.findings import Confidence, FieldWrite

#: How many of one sort of thing a summary lists.
SUMMARISED = 5
_LONGEST_REASON = 260


class Role(NamedTuple):
    """What the timeline concludes of a write, in Markdown."""

    object: ObjectRef
    write: FieldWrite
    text: str


class Cause(ABC):
    #: Opens the list of the objects that causes of this sort hit, which `{}` counts.
    harm: ClassVar[str] = "A change did not hold on {}"
    number = 0
    names = Names()

    @property
    @abstractmethod
    def findings(self) -> Sequence[Finding]: ...

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def sentence(self) -> str:
        """For the summary."""

    @abstractmethod
    def reasons(self) -> Iterator[str]:
        """Why it happened, in a few sentences without their full stops."""

    @abstractmethod
    def alone(self) -> Explanation:
        """Its findings, for ranking."""

    @abstractmethod
    def paragraphs(self) -> Iterator[str]: ...

    @abstractmethod
    def roles(self) -> Iterator[Role]: ...

    @property
    def confidence(self) -> Confidence:
        return weakest(finding.confidence for finding in self.findings)

    @property
    def verdict(self) -> str:
        return f"(cause {self.number}, {self.confidence})"


def subject(ref: ObjectRef, field: str | None) -> str:
    return Names().of(ref, field)


def reason(prose: str) -> str:
    """For the page, where the appendix has all of it."""
    return md.with_code(shorten(prose, _LONGEST_REASON, placeholder=" …").removesuffix("."))


def commit_reasons(origins: Iterable[Origin | None], label: str = "The commit") -> list[str]:
    told = [commit_text(origin) for origin in origins if origin and origin.commit]
    return [f"{label} is {md.code(text)}" for text in told[:1]]


def field_of(finding: Finding) -> str | None:
    return None if isinstance(finding, Deletion) else finding.field


def origin_lines(
    git_log: str | None, origins: Iterable[Origin | None], label: str = "Commit"
) -> Iterator[str]:
    """Other people's words stand in code spans, where nothing links or notifies."""
    known = list(filter(None, origins))
    lines = dict.fromkeys(
        f"{label}: {md.code(commit_text(x))}"
        + (f", for {md.code(f'{x.file}:{x.line}')}." if x.file else ".")
        for x in known
        if x.commit
    )
    yield from list(lines)[:SUMMARISED]
    yield from (f"Its origin is {md.text(text)}" for text in doubts(*known)[:SUMMARISED])
    if git_log and not lines:
        yield f"The commits between the two syncs: {md.code(git_log)}."


def chain_lines(chain: Sequence[ObjectRef], end: str | None) -> Iterator[str]:
    refs = (
        md.code(located(ref)) + (f" (UID {md.code(ref.uid)})" if ref.uid else "") for ref in chain
    )
    if chain:
        yield f"Chain: {', managed by '.join(refs)}."
    if end:
        yield f"The chain ends because {md.text(end)}."
