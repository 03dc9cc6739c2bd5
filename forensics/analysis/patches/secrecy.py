"""Which lines of a file a patch must not show."""

import re
from collections.abc import Iterable, Iterator

from forensics.analysis.origins.candidates import texts
from forensics.evidence.secrets import SecretTokens, mask_credentials
from forensics.kube.identity import SECRET, GroupKind
from forensics.kube.tokens import token_key
from forensics.kube.values import Object, mapping
from forensics.recipes.positions import Malformed, Scalar, parse, read, scalars

_SENSITIVE = re.compile(
    r"(?i)(passw(or)?d|passphrase|token|secret|(api|private|secret|access)[-_]?key)$"
)
_SECRET_KIND = re.compile(r"""^\s*["']?kind["']?\s*:\s*["']?Secret\b""", re.MULTILINE)
_DATA = ("data", "stringData")
_SHORTEST_PART = 6


def values_of(objects: Iterable[Object]) -> set[str]:
    """Each line of each Secret's values, encoded and not."""
    secrets = (obj for obj in objects if GroupKind.of(obj) == SECRET)
    found = texts([mapping(obj, key) for obj in secrets for key in _DATA])
    return {line.strip() for text in found for line in text.splitlines()} - {""}


def hidden_rows(text: str, values: set[str]) -> set[int]:
    """Counted from 0. `values` are those of the Secrets that are rendered from this file."""
    rows, lines = set(), text.split("\n")
    choice = "|".join(map(re.escape, values)) or "(?!)"
    pattern = re.compile(rf"(?<![^\W_])(?:{choice})(?![^\W_])")
    for row, line in enumerate(lines):
        raw = line.encode(errors="replace")
        if pattern.search(line) or mask_credentials(raw) != raw:
            rows.add(row)
    try:
        for scalar in _secret_scalars(text, values):
            first, node = scalar.line(text) - 1, scalar.node
            span = (scalar.outer.text if scalar.outer else text)[node.start : node.end]
            rows.update(range(first, first + span.rstrip().count("\n") + 1))
    except Malformed:
        start = 0
        for document in re.split(r"^(?=---)", text, flags=re.MULTILINE):
            if _SECRET_KIND.search(document):
                rows.update(range(start + 1, start + document.count("\n") + 1))
                rows.update([start] * (not document.startswith("---")))
            start += document.count("\n")
    return rows


def _secret_scalars(text: str, values: set[str]) -> Iterator[Scalar]:
    """In a Secret or its generator, under a telling name, or a part of a Secret's value."""
    roots, tokens = parse(text), SecretTokens()
    scrubbed = [tokens.scrub(root.value) for root in roots]
    for scalar in (scalar for scalar in scalars(text) if scalar.text):
        path, root = scalar.path, roots[scalar.document].value
        holders = (path[:n] for n, step in enumerate(path) if step in _DATA)
        name = path[-1] if path else ""
        if name == "value":
            name = read(root, (*path[:-1], "name"))
        if (
            any(read(root, (*holder, "kind")) == SECRET.kind for holder in holders)
            or token_key(read(scrubbed[scalar.document], path))
            or ("secretGenerator" in path and "literals" in path)
            or (len(scalar.text) >= _SHORTEST_PART and any(scalar.text in v for v in values))
            or (isinstance(scalar.node.value, str) and _SENSITIVE.search(str(name)))
        ):
            yield scalar
