"""The rows of a template that gives YAML, but is none itself."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_ROW = re.compile(r"^( *(?:- +)*)([\w./-]+|\"[^\"\n]*\"):(?: +(\S.*?))?[ \r]*$", re.MULTILINE)


class Row(NamedTuple):
    #: The keys above it and its own, which stay the same when other rows come and go.
    label: str
    key: tuple[int, int]
    value: tuple[int, int]


def rows(text: str) -> Iterator[Row]:
    """Those that give a key a value with no action in it."""
    above: list[tuple[int, str]] = []
    seen: Counter[str] = Counter()
    for row in _ROW.finditer(text):
        margin, key, value = row.groups()
        depth = len(margin)
        # A list item's first row stands half a step out, and names the item.
        while above and above[-1][0] >= 2 * depth - ("-" in margin):
            above.pop()
        if "-" in margin:
            above.append((2 * depth - 1, value if key == "name" and value else "-"))
        above.append((2 * depth, key))
        label = ".".join(name for _, name in above)
        seen[label] += 1
        if value and "{{" not in value and not value.startswith(("|", ">", "#")):
            yield Row(label + f" ({seen[label]})" * (seen[label] > 1), row.span(2), row.span(3))
