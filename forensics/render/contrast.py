"""Two long values, each cut so that where they differ still shows."""

from forensics.render.terminal import value_text
from forensics.results.document import FieldValue

_LIMIT, _CONTEXT = 60, 16
_WHOLE = 1 << 30


def contrast(old: FieldValue | None, new: FieldValue | None) -> tuple[str, str]:
    texts = value_text(old, _WHOLE), value_text(new, _WHOLE)
    differing = (n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b)
    start = next(differing, 0) - _CONTEXT
    if max(map(len, texts)) <= _LIMIT or start <= len("..."):
        return value_text(old, _LIMIT), value_text(new, _LIMIT)
    first, second = (
        f"...{text[start:]}"
        if len(text) - start <= _LIMIT
        else f"...{text[start:][: _LIMIT - 6]}..."
        for text in texts
    )
    return first, second
