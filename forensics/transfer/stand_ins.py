"""Consistent stand-ins for private words, and finding those words inside other text."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterable

EMAIL = r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w-])"
_RUN = re.compile(r"[^\W_]+")
_IN_A_WORD = re.compile(r"[\w-]")
# Set aside for benchmarks and for documentation, so never anyone's address.
_FIRST_V4, _FIRST_V6 = ipaddress.ip_address("198.18.0.0"), ipaddress.ip_address("2001:db8::")


class StandIns:
    """Numbered in the order they are met, so that nothing can be worked back from one."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def word(self, sort: str, original: str) -> str:
        return f"{sort}-{self._number(sort, original)}"

    def host(self, original: str) -> str:
        return self.address(original) or f"{self.word('host', original.lower())}.invalid"

    def address(self, text: str) -> str | None:
        """None if the text is no IP address."""
        try:
            address = ipaddress.ip_address(text)
        except ValueError:
            return None
        if address.is_unspecified:
            return text
        first = _FIRST_V4 if address.version == 4 else _FIRST_V6
        return str(first + self._number("address", str(address)))

    def _number(self, sort: str, original: str) -> int:
        numbers = self._numbers[sort]
        return numbers.setdefault(original, len(numbers) + 1)


class Phrases:
    """Finds any of very many phrases in one pass, by the first run of letters in each."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_run: dict[str, list[tuple[int, str]]] = {}
        for phrase in sorted(phrases, key=len, reverse=True):
            if run := _RUN.search(phrase):
                self._by_run.setdefault(run[0], []).append((run.start(), phrase))

    def spans(self, text: str, *, whole_words: bool) -> Iterable[tuple[int, int]]:
        """With `whole_words`, a phrase that a hyphen or underscore joins to more is not found."""
        for run in _RUN.finditer(text) if self._by_run else ():
            for lead, phrase in self._by_run.get(run[0], ()):
                start, end = run.start() - lead, run.start() - lead + len(phrase)
                if start < 0 or not text.startswith(phrase, start):
                    continue
                neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
                if not (
                    _IN_A_WORD.search(neighbours)
                    if whole_words
                    else phrase[-1].isalnum() and text[end : end + 1].isalnum()
                ):
                    yield start, end
                    break
