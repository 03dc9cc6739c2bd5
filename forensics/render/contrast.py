"""How every output puts values side by side. `kube/contrast.py` finds where they differ."""

from collections.abc import Callable

from forensics.kube import contrast as raw
from forensics.render.terminal import value_text
from forensics.results.document import FieldValue


def contrast(*values: FieldValue | None) -> list[str]:
    """Each value, cut so that where it differs from the others still shows."""
    texts = iter(raw.apart(*(value.raw for value in values if value)))
    return [next(texts) if value else value_text(None) for value in values]


def itemised(old: FieldValue | None, new: FieldValue | None) -> str | None:
    """The items or lines that differ, where the values have such parts."""
    return raw.itemised(old.raw, new.raw) if old and new else None


def change_text(
    old: FieldValue | None,
    new: FieldValue | None,
    arrow: str = "->",
    quote: Callable[[str], str] = str,
) -> str:
    """Such as `1 -> 2`, or `-"--quiet" +"--verbose"` for a list."""
    parts = itemised(old, new)
    return quote(parts) if parts else f" {arrow} ".join(map(quote, contrast(old, new)))


def from_to(
    old: FieldValue | None, new: FieldValue | None, quote: Callable[[str], str] = str
) -> str:
    """The same, as it reads after "changed the field"."""
    parts = itemised(old, new)
    return f"({quote(parts)})" if parts else "from {} to {}".format(*map(quote, contrast(old, new)))
