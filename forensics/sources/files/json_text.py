"""JSON documents, one a line or run together, and the entries of arrays of any length."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from typing import Any

import orjson

from forensics.kube.values import Object
from forensics.sources.files.containers import CRI
from forensics.sources.files.embedded import decoded, find_end
from forensics.sources.files.envelope import Emptied, Envelope, LogLine, Parsed
from forensics.sources.files.faults import MAX_DOCUMENT, CutOff, FileFault, too_deep, too_large
from forensics.sources.files.pasted import LOG_PREFIX, NOISE, NOISE_REASON
from forensics.sources.files.tally import Tally
from forensics.sources.files.text import Text
from forensics.sources.files.wrappings import is_open

_WINDOW = 1 << 18
_SPACE = re.compile(r"\s*")
_BETWEEN = re.compile(r"[\s,\x1e\ufeff]*")
_SEPARATOR = re.compile(r"(?:---|#.*)$", re.MULTILINE)
# What can be left where a text ends in the middle of a word, a number or an escape.
_STUMP = re.compile(
    r"(?:t(?:ru?)?|f(?:a(?:ls?)?)?|n(?:ul?)?|[-.]|[eE][+-]?|\\?u[\da-fA-F]{0,4}|\\)?\s*\Z"
)
STARTS_JSON = re.compile(r'\x1e?(?:\{\s*(?:["}\u201c]|\Z)|\[\s*(?:[\[{"\]]|\Z))')
_DEEPEST_LIST = 8
_OWN_KEYS = frozenset(("apiVersion", "kind", "metadata", "auditID"))


class JsonText:
    def __init__(
        self, text: Text, blocks: Iterator[str], tally: Tally, *, wrapped: bool = False
    ) -> None:
        """With `wrapped`, a long list at any depth of a log store's export is taken apart."""
        self._wrapped, self._taken_out = wrapped, 0
        self._source, self._blocks, self._tally = text, blocks, tally
        self._text, self._at, self._line, self._ended = "", 0, 1, False

    def documents(self) -> Iterator[Parsed]:
        #: The line of the last document, if it had only one. Such documents make a log.
        logged_at = None
        while first := self._next(_BETWEEN):
            line = self._line
            if first != "{" and logged_at and self._is_log_line():
                logged_at = line
                yield Parsed(line, self._log_line())
                continue
            if first != "{" and self._skip_noise():
                continue
            if line != logged_at and (whole := self._whole_line()):
                logged_at = line
                yield whole
                continue
            try:
                yield from self._in_pieces()
            except CutOff:
                if logged_at is None or "\n" in self._text[self._at :].strip() or self._line > line:
                    raise
                self._tally.cut_off("in", line)
                return
            logged_at = line if self._line == line else None
        if self._source.cut:
            if logged_at is None:
                raise CutOff
            self._tally.cut_off("after", logged_at)

    def _is_log_line(self) -> bool:
        """Whether a line is something else that the API server printed, or has a prefix."""
        if not self._tally.holds_audit_log or STARTS_JSON.match(self._text, self._at):
            return False
        return bool(CRI.match(self._text, self._at)) or not LOG_PREFIX.match(self._text, self._at)

    def _log_line(self) -> LogLine:
        while (end := self._text.find("\n", self._at)) < 0 and not self._ended:
            self._fill_more()
        start, self._at = self._at, len(self._text) if end < 0 else end
        return LogLine(self._text[start : self._at])

    def _skip_noise(self) -> bool:
        found = LOG_PREFIX.match(self._text, self._at) or _SEPARATOR.match(self._text, self._at)
        if found:
            self._at = found.end()
        elif found := NOISE.match(self._text[self._at : self._at + 4096]):
            self._at += found.end()
            self._tally.skip(NOISE_REASON)
        return found is not None

    def _whole_line(self) -> Parsed | None:
        end = self._text.find("\n", self._at, self._at + _WINDOW)
        if end < 0:
            return None
        if (value := decoded(self._text[self._at : end])) is None:
            return None
        self._at = end
        return Parsed(self._line, value)

    def _in_pieces(self) -> Iterator[Parsed]:
        first = self._text[self._at]
        if first == "[":
            yield from self._entries(lambda entries: entries, 0)
            yield Parsed(self._line, [])
            return
        if first != "{":
            raise self._invalid("a document should start here", self._at)
        envelope, size, taken_out = Envelope(self._line), 0, self._taken_out
        for key in self._keys():
            if self._next() == "[" and envelope.streams(key):
                envelope.members[key] = []
                for _ in self._parts("]"):
                    yield from envelope.entry(key, self._line, self._value()[0])
            else:
                size += yield from self._member(envelope.members, key, lambda whole: whole, 0)
                if size > MAX_DOCUMENT:
                    raise too_large(envelope.line)
        if self._taken_out > taken_out:
            envelope.members = Emptied(envelope.members)
        yield from envelope.close()

    def _member(
        self, members: Object, key: str, wrap: Callable[[Any], Any], depth: int
    ) -> Generator[Parsed, None, int]:
        """Adds the value here to `members`, and gives its size."""
        self._next()
        if members.keys() & _OWN_KEYS or key == "items" or not is_open(key):
            members[key], size = self._value()
        else:
            header = {"columns": members["columns"]} if "columns" in members else {}
            members[key], size = yield from self._thinned(lambda v: wrap({**header, key: v}), depth)
        return len(key) + size

    def _thinned(
        self, wrap: Callable[[Any], Any], depth: int
    ) -> Generator[Parsed, None, tuple[Any, int]]:
        """The value here and its size. A long one's lists come out first, each entry wrapped."""
        opening, line = self._next(), self._line
        if not self._wrapped or opening not in ("[", "{") or depth > _DEEPEST_LIST:
            return self._value()
        if (end := self._end()) is not None:
            return self._read_to(end)
        if opening == "[":
            self._taken_out += 1
            yield from self._entries(wrap, depth)
            return [], 0
        members: Object = {}
        size, taken_out = 0, self._taken_out
        for key in self._keys():
            size += yield from self._member(members, key, wrap, depth + 1)
            if size > MAX_DOCUMENT:
                raise too_large(line)
        return Emptied(members) if self._taken_out > taken_out else members, size

    def _entries(self, wrap: Callable[[Any], Any], depth: int) -> Iterator[Parsed]:
        for _ in self._parts("]"):
            line = self._line
            value, _ = yield from self._thinned(lambda entry: wrap([entry]), depth + 1)
            entry = wrap([value])
            emptied = isinstance(value, Emptied) and isinstance(entry, dict)
            yield Parsed(line, Emptied(entry) if emptied else entry)

    def _keys(self) -> Iterator[str]:
        """Stops before each value of the object that opens here."""
        for _ in self._parts("}"):
            if self._next() != '"':
                raise self._invalid("a key in double quotes is missing", self._at)
            key = self._value()[0]
            if self._next() != ":":
                raise self._invalid("a colon is missing", self._at)
            self._at += 1
            yield key

    def _parts(self, closing: str) -> Iterator[None]:
        """Stops before each part of the array or object that opens here."""
        self._at += 1
        while self._next() != closing:
            yield
            following = self._next()
            if following == ",":
                self._at += 1
            elif following != closing:
                raise self._invalid("a comma is missing", self._at)
        self._at += 1

    def _value(self) -> tuple[Any, int]:
        while (end := self._end()) is None:
            self._fill_more()
        return self._read_to(end)

    def _end(self) -> int | None:
        """Where the value here ends. None if that is beyond the text at hand."""
        try:
            end: int = find_end(self._text, self._at)[1]
        except RecursionError:
            raise too_deep(self._line) from None
        except json.JSONDecodeError as error:
            at = len(self._text) if error.msg.startswith("Unterminated") else error.pos
            if self._ended or not _STUMP.match(self._text, at):
                raise self._invalid(error.msg.removesuffix(" at").lower(), at) from None
            return None
        return end if self._ended or not _STUMP.match(self._text, end) else None

    def _fill_more(self) -> None:
        held = len(self._text) - self._at
        if held > MAX_DOCUMENT:
            raise too_large(self._line)
        self._fill(min(held * 4, MAX_DOCUMENT) + 1)

    def _read_to(self, end: int) -> tuple[Any, int]:
        raw = self._text[self._at : end].encode()
        if len(raw) > MAX_DOCUMENT:
            raise too_large(self._line)
        try:
            value = orjson.loads(raw)
        except orjson.JSONDecodeError as error:
            problem = "it has NaN, a number out of range or half a character"
            raise self._invalid(problem, self._at + error.pos) from None
        self._advance(end)
        return value, len(raw)

    def _next(self, skipped: re.Pattern[str] = _SPACE) -> str:
        """Moves to the next character that counts, and gives it; "" at the end."""
        while True:
            found = skipped.match(self._text, self._at)
            assert found is not None
            if self._ended and found.end() == len(self._text):
                self._at = found.end()
                return ""
            self._advance(found.end())
            if self._ended or len(self._text) - self._at >= _WINDOW:
                return self._text[self._at]
            self._fill(2 * _WINDOW)

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _fill(self, size: int) -> None:
        parts = [self._text[self._at :]]
        held = len(parts[0])
        while held < size and not self._ended:
            block = next(self._blocks, None)
            self._ended = block is None
            parts.append(block or "")
            held += len(parts[-1])
        self._text, self._at = "".join(parts), 0

    def _invalid(self, problem: str, at: int) -> FileFault:
        if self._ended and _STUMP.match(self._text, at):
            return CutOff()
        line = self._line + self._text.count("\n", self._at, at)
        if self._text[at : at + 1] == "\n":
            problem = "it ends inside a string, as a line that was cut or wrapped does"
        elif self._text[at : at + 1] in ("\xa0", "\u201c", "\u201d"):
            problem = "it has a no-break space or a curly quote, as text from a web page does"
        return FileFault(f"is not valid JSON: {problem}. Mend or remove that line.", line)
