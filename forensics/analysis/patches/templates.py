"""With its actions blanked out, a chart's template is YAML with the same offsets."""

import re
from collections.abc import Iterator

from forensics.recipes import editing

_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_ONLY_ACTIONS = re.compile(r"^( *)\0([\0 ]*\r?)$", re.MULTILINE)
_OPENS, _ENDS = re.compile(r"\{\{-?\s*(?:if|with|range)\b"), re.compile(r"\{\{-?\s*end\b")
_DEPTHS = (0, 1, 1000)


def blanked(text: str) -> Iterator[str]:
    """First with the rows under a condition as comments, so that nothing is added among them."""
    blank = _ACTION.sub(lambda found: re.sub(r"[^\r\n]", "\0", found[0]), text)
    blank = _ONLY_ACTIONS.sub(r"\1#\2", blank).replace("\0", "~")
    for deepest in _DEPTHS:
        rows, depth = [], 0
        for own, row in zip(text.split("\n"), blank.split("\n"), strict=True):
            rows.append(re.sub(r"\S", "#", row, count=1) if depth > deepest else row)
            depth += len(_OPENS.findall(own)) - len(_ENDS.findall(own))
        yield "\n".join(rows)


def restored(text: str, blank: str, edited: str) -> str:
    """The template with the change that was made to its blanked form."""
    head, tail = editing.common_ends(blank, edited)
    return text[:head] + edited[head : len(edited) - tail] + text[len(text) - tail :]
