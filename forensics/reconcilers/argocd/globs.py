"""Argo CD's patterns: a shell's, with `{a,b}` and backslash escapes."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

_ESCAPED = re.compile(r"\\([*?\[])")
# To a shell, braces without a comma are text or a range. To Argo CD they are one alternative.
_SINGLE = re.compile(r"(?<!\\)\{([^{},\\]*)\}")
# No name needs more, and compiling a pattern can take the square of its length.
_LONGEST, _LONGEST_ALTERNATIVE = 10_000, 1_000


def matches(pattern: str, text: str) -> bool:
    return any(fnmatchcase(text, alternative) for alternative in _alternatives(pattern))


@lru_cache(maxsize=256)
def _alternatives(pattern: str) -> tuple[str, ...]:
    found = _expanded(pattern) if len(pattern) <= _LONGEST else ()
    return tuple(one for one in found if len(one) <= _LONGEST_ALTERNATIVE)


def _expanded(pattern: str) -> tuple[str, ...]:
    if "{" not in pattern and "\\" not in pattern:
        return (pattern,)
    import bracex

    plain = _SINGLE.sub(r"\1", _ESCAPED.sub(r"[\1]", pattern))
    try:
        # The first character keeps an empty alternative, which names the core group.
        return tuple(found[1:] for found in bracex.expand(f" {plain}"))
    except (bracex.ExpansionLimitException, RecursionError):
        return ()
