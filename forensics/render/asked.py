"""The question that was asked, and the commands that ask the next one of the same evidence."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from forensics.kube.kinds import Kinds
from forensics.kube.tokens import contains_token
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.fixes import Fix

_PLAIN_WORD = re.compile(r"(?!(?:true|false|null)$)[A-Za-z][\w./:@-]*", re.ASCII)
_LONGEST_VALUE = 120


@dataclass(frozen=True, kw_only=True)
class Asked:
    """Each method gives a line for a POSIX shell, or "" if none would run as it is printed."""

    #: `explain`, which takes its recording first, or a command that takes `--from`.
    command: str = "explain"
    recording: str | None = None
    #: Whether the question named an object, and one of its fields.
    target: bool = False
    one_field: bool = False
    #: The flags that choose the evidence, which every command takes.
    evidence: Sequence[str] = ()
    repos: Sequence[str] = ()
    #: The flags that only this command takes, such as `--since`.
    own: Sequence[str] = ()
    redacted: bool = False
    #: A command that must run first.
    after: str = ""
    kinds: Kinds = field(default_factory=Kinds)

    def again(
        self, ref: ObjectRef, field: str | None, several: bool, *, verbose: bool = False
    ) -> str:
        """The same question, about one object or field."""
        words = [*self._naming(ref, field, several), *self.own, *["--redact"] * self.redacted]
        if self.command == "explain":
            words = [self.recording or "REC", *words]
        else:
            words += self._source()
        return self._line(self.command, *words, *self._flags(), *["-v"] * verbose)

    def fix(
        self, ref: ObjectRef, field: str, value: FieldValue, several: bool, fixes: Sequence[Fix]
    ) -> str:
        if self.redacted or contains_token(value.value) or len(to := _to(value)) > _LONGEST_VALUE:
            return ""
        target, *rest = self._naming(ref, None, several)
        change = ["--to", to] if value.present else ["--remove"]
        # Given a clone that yields no patch, `fix` fails.
        flags = self._flags() if any(fix.patch for fix in fixes) else self.evidence
        return self._line("fix", target, field, *change, *rest, *self._source(), *flags)

    def log(self, ref: ObjectRef, field: str | None, several: bool) -> str:
        words = [*self._naming(ref, field, several), *["--redact"] * self.redacted]
        flags = ["--until" if word == "--at" else word for word in self._flags()]
        return self._line("log", *words, *self._source(), *flags)

    def _naming(self, ref: ObjectRef, field: str | None, several: bool) -> list[str]:
        kind = ref.identity.group_kind
        word = next(iter(self.kinds.info(kind).short_names), str(kind).lower())
        return [
            f"{word}/{ref.name}",
            *([field] if field else []),
            *(["-n", ref.namespace] if ref.namespace else []),
            *(["--cluster", ref.cluster] if several else []),
        ]

    def _source(self) -> list[str]:
        return ["--from", self.recording] if self.recording else []

    def _flags(self) -> list[str]:
        return [*self.evidence, *(word for repo in self.repos for word in ("--repo", repo))]

    def _line(self, *words: str) -> str:
        line = shlex.join(["forensics", *words])
        if not line.isprintable():
            return ""
        piped = "  # with the same input" * any(map(_is_a_stream, words))
        return f"{self.after} && " * bool(self.after) + line + piped


def _to(value: FieldValue) -> str:
    """As `--to` reads it: anything that is not JSON is a string."""
    if isinstance(value.value, str) and _PLAIN_WORD.fullmatch(value.value):
        return value.value
    text = json.dumps(value.value, separators=(",", ":"), ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value.value, separators=(",", ":"))


def _is_a_stream(word: str) -> bool:
    return word in ("-", "/dev/stdin") or word.startswith(("/dev/fd/", "/proc/self/fd/"))
