"""Why a reconciler wrote what it did."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum

from forensics.results.document import Document, FieldValue, ObjectRef

WHOLE_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
#: Whole or abbreviated.
COMMIT = re.compile(r"[0-9a-f]{7,64}")


_GIT_URL = re.compile(r"\.git\b|\bgit(://|@)")


class Root(StrEnum):
    """What the top of a chain reads, where nothing owns or tracks it."""

    GIT = "git"
    #: A source that is not known to be Git, such as a chart repository.
    SOURCE = "source"
    NOTHING = "nothing"


class Mechanism(StrEnum):
    APPLICATIONSET = "applicationset"
    SELF_HEAL = "self-heal"
    AUTO_SYNC = "auto-sync"
    MANUAL_SYNC = "manual-sync"
    AUTOSCALER = "autoscaler"
    OWNER = "owner"
    OPERATOR = "operator"
    FLUX = "flux"
    HELM = "helm"
    #: Of a deletion: its source no longer declares it, or it went with its owner or Application.
    PRUNE = "prune"
    CASCADE = "cascade"
    CONTROLLER = "controller"
    CLIENT = "client"
    UNKNOWN = "unknown"


class Action(StrEnum):
    """What a reconciler was doing when it wrote."""

    APPLY = "apply"
    INSTALL = "install"
    UPGRADE = "upgrade"
    ROLLBACK = "rollback"
    UNINSTALL = "uninstall"
    DRIFT_CORRECTION = "drift-correction"


class SourceRef(Document):
    """A repository that a reconciler reads."""

    url: str | None = None
    """Null if only `holder` would tell, and it was not seen."""
    path: str | None = None
    target: str | None = None
    """As written: a branch, say."""
    revision: str | None = None
    """As last resolved."""
    holder: ObjectRef | None = None
    """The object that stands for the repository, where one does."""

    @property
    def place(self) -> str:
        return self.url or str(self.holder or "")

    @property
    def is_git(self) -> bool:
        """As far as its holder or its address shows."""
        held = self.holder is not None and self.holder.kind == "GitRepository"
        return held or bool(_GIT_URL.search(self.url or ""))

    def __str__(self) -> str:
        revision = short_revision(self.revision or "")
        at = self.target or revision
        at += f" ({revision})" if revision not in ("", at) else ""
        place = f"{self.holder} ({self.url})" if self.holder and self.url else self.place
        return ", ".join(
            filter(None, (place, self.path and f"path {self.path}", at and f"at {at}"))
        )


def short_revision(revision: str) -> str:
    return revision[:7] if WHOLE_COMMIT.fullmatch(revision) else revision


def commit_of(revision: str) -> str:
    """Flux writes a revision as `main@sha1:COMMIT`."""
    return revision.rpartition(":")[2]


def short_commits(revisions: str) -> str:
    """Of revisions joined by commas. Flux's `main@sha1:...` loses its branch; a tag stays whole."""
    pairs = ((each, commit_of(each)) for each in revisions.split(","))
    return ",".join(
        commit[:7] if WHOLE_COMMIT.fullmatch(commit) else each for each, commit in pairs
    )


def git_log(old: Sequence[str], new: Sequence[str], *, backwards: bool = False) -> str | None:
    """The command that lists the commits between two revisions, for the first source that moved."""
    for pair in zip(old, new, strict=False):
        start, end = map(commit_of, pair)
        if start != end and WHOLE_COMMIT.fullmatch(start) and WHOLE_COMMIT.fullmatch(end):
            return f"git log --stat {start[:7]}{'...' if backwards else '..'}{end[:7]}"
    return None


class Declaration(Document):
    """Where a reconciler gets a field's value from."""

    source: str
    """`template`, `generator`, `templatePatch`, `RollingSync`, `git`, `spec` or `release`."""
    description: str
    field: str | None = None
    """The reconciler's own field that holds the value, if one does."""
    expression: str | None = None
    """The template text as written, where it is not a literal."""
    evaluated: bool = True
    value: FieldValue | None = None
    """Null if the objects do not show it."""
    sources: list[SourceRef] = []
    """For `git`, the repositories that the reconciler reads."""
    files: list[str] = []
    """Where no line is known: the values files in order, the overlay, or a generator's files."""


class Confidence(StrEnum):
    PROVEN = "proven"
    INFERRED = "inferred"
    UNKNOWN = "unknown"


def weakest(levels: Iterable[Confidence]) -> Confidence:
    return max(levels, key=list(Confidence).index)


class Setting(Document):
    """A field of a cluster object that goes into a rendering, such as a Helm parameter."""

    object: ObjectRef
    field: str


class Place(Document):
    """A line in Git, or else a setting."""

    repository: str | None = None
    file: str | None = None
    line: int | None = None
    setting: Setting | None = None
    value: FieldValue | None = None
    """What the field would be if this decided it. Null for a part, and for a Secret."""


class Origin(Document):
    """The line in Git that decides a value, and the commit that last changed that value."""

    repository: str | None = None
    revision: str | None = None
    file: str | None = None
    line: int | None = None
    commit: str | None = None
    author: str | None = None
    email: str | None = None
    time: datetime | None = None
    subject: str | None = None
    confidence: Confidence = Confidence.UNKNOWN
    reason: str | None = None
    """Why it is not proven, or has no line."""
    value: FieldValue | None = None
    """What the source renders. Null for a Secret."""
    via: list[Setting] = []
    """The settings between the line and the field, the nearest to the field first."""
    parts: list[Place] = []
    """The other lines that the value is made of."""
    overrides: list[Place] = []
    """What would decide the field without this line, the strongest first."""
    declared: "Origin | None" = None
    """Where the source renders another value than the live one: the origin of that."""
    notes: list[str] = []

    @property
    def place(self) -> str:
        """Of one that has a file."""
        doubt = "" if self.confidence is Confidence.PROVEN else f" ({self.confidence.value})"
        return f"{self.file}:{self.line}{f' of {self.repository}' * bool(self.repository)}{doubt}"
