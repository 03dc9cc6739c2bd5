"""Kubernetes quantities, which the API server stores in a form of its own choosing."""

import re
from fractions import Fraction
from typing import Any

from forensics.errors import UsageError
from forensics.kube import schema
from forensics.kube.paths import Path

_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40}))(?:[eE]([+-]?[0-9]{1,2})|([KMGTPE]i|[numkMGTPE])?)"
)
_FACTORS = {
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
    **{letter: Fraction(1000) ** power for power, letter in enumerate("num kMGTPE", -3)},
}
_SIZE = re.compile(r"([0-9.]+) ?([KMGT]?)(I?)B?")


def quantity(value: Any) -> Fraction | None:
    match = _QUANTITY.fullmatch(str(value)) if type(value) in (str, int, float) else None
    if not match:
        return None
    factor = Fraction(10) ** int(match[2]) if match[2] else _FACTORS[match[3] or " "]
    return Fraction(match[1]) * factor


def parse_size(text: str) -> int:
    """Bytes, also as people type them: `500mb`, `2 GiB`."""
    if match := _SIZE.fullmatch(text.upper()):
        number, unit, binary = match.groups()
        size = quantity(number + (f"{unit}i" if binary else unit.replace("K", "k")))
        if size is not None:
            return round(size)
    raise UsageError(f"{text!r} is not a size. Write one such as 500M or 2Gi.")


def same_quantity(path: Path, a: Any, b: Any) -> bool:
    """Only where the field is a quantity: in an environment variable, `1000m` is not `1`."""
    parent, name = ("", "", *path)[-2:]
    is_one = parent in schema.QUANTITY_MAPS or (name in schema.QUANTITY_FIELDS and parent != "data")
    if not (is_one or (parent, name) == ("target", "value")):
        return False
    amount = quantity(a)
    return amount is not None and amount == quantity(b)
