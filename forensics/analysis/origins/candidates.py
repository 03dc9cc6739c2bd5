"""The lines that may decide a value, in groups from the likeliest to the least likely."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from forensics.analysis.origins.rendering import Field
from forensics.kube.paths import Key, Path
from forensics.kube.quantities import same_quantity
from forensics.recipes import editing
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.positions import RAW, Malformed, Node, Scalar, parse, read, scalars
from forensics.recipes.recipe import KUSTOMIZATION_NAMES

# A change to one of these finds another source, or none. It decides no value.
_ADDRESSES = ("apiVersion", "kind", "repoURL", "targetRevision", "valueFiles", "valuesFiles")
_VERSIONS = (("version",), ("appVersion",))
_WIDTH = re.compile(r"(indent|trunc) +$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_VAGUE = {"spec", "template", "value", "name", "data", "metadata", "container", "env"}


class Line(NamedTuple):
    """One value as it is written."""

    file: File
    scalar: Scalar
    #: The whole file.
    source: str

    @property
    def number(self) -> int:
        return self.scalar.line(self.source)

    @property
    def is_data(self) -> bool:
        """False for a word in a template or another text, which has no path."""
        return self.scalar.node.style != RAW


def is_data(path: str) -> bool:
    named = path.endswith((".yaml", ".yml", ".json", *KUSTOMIZATION_NAMES))
    return not path or (named and "templates" not in path.split("/"))


def texts(value: Any) -> list[str]:
    """How a value's leaves may be written."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in texts(item)]
    if not isinstance(value, str):
        return [json.dumps(value)]
    with suppress(ValueError):
        if (decoded := base64.b64decode(value, validate=True).decode()).strip().isprintable():
            return list(dict.fromkeys((value, decoded)))
    return [value]


def with_values(values: Mapping[Line, Any]) -> dict[File, str]:
    """The new text of each file, once these lines have these values."""
    files: dict[File, list[Line]] = defaultdict(list)
    for line in values:
        files[line.file].append(line)
    return {
        file: editing.replace(own[0].source, [(line.scalar, values[line]) for line in own])
        for file, own in files.items()
    }


class Candidates:
    """Among the files that were read through `inputs`."""

    def __init__(self, inputs: Inputs, field: Field, value: Any) -> None:
        self._field, self._value, self._texts = field, value, set(texts(value))
        self._words = key_words(field.path) - _VAGUE
        self._data: list[Line] = []
        self._others: dict[File, str] = {}
        for file, content in inputs.read_files.items():
            if b"\0" in content or file.name.endswith((".md", ".schema.json", "NOTES.txt")):
                continue
            source = content.decode(errors="surrogateescape")
            found = None
            with suppress(Malformed):
                # A folder of plain manifests may be called templates too.
                if is_data(file.path) or (is_data(file.name) and "{{" not in source):
                    found = [Line(file, scalar, source) for scalar in scalars(source)]
            self._data += (x for x in found or () if not _is_address(x))
            if found is None or not any(node.members or node.items for node in parse(source)):
                self._others[file] = source

    def equal(self) -> list[Line]:
        def fits(node: Node) -> bool:
            if node.text in self._texts or texts(node.value)[0] in self._texts:
                return True
            return same_quantity(self._field.path, node.value, self._value)

        return self._ranked([line for line in self._data if fits(line.scalar.node)])

    def parts(self) -> list[Line]:
        """Such as a tag, `MODE=safe` or `${REPLICAS:=2}`."""
        whole, equal = "\n".join(self._texts), set(self.equal())

        def fits(text: str) -> bool:
            pieces = [text] if "\n" in text else re.split(r"[=@}]|:-?", text)
            return any(_has(whole, piece.strip("\"' \n")) for piece in pieces)

        found = [x for x in self._data if x not in equal and fits(x.scalar.text)]
        # A chart's name may also name a container, and then its mark hides the field.
        return self._ranked([x for x in found if not _describes_chart(x)] or found)

    def words(self) -> list[Line]:
        """In templates and other texts: the value itself, else a line of it, else a part."""
        found = []
        lines = {line.strip() for text in self._texts for line in text.splitlines()}
        parts = {part for line in lines for part in re.split(r"[-:/@ ]", line) if len(part) > 2}
        for needles in lines, parts:
            longest = sorted(filter(_WORD.search, needles), key=lambda text: (-len(text), text))[
                :20
            ]
            choice = "|".join(map(re.escape, longest))
            pattern = re.compile(rf"(?<![\w.$])(?:{choice})(?![\w.]|:\s)")
            for file, source in self._others.items() if longest else ():
                for match in pattern.finditer(source):
                    if not _WIDTH.search(source, max(match.start() - 12, 0), match.start()):
                        node = Node(*match.span(), match[0], match[0], RAW)
                        found.append(Line(file, Scalar(0, (), node), source))
            if found:
                break
        return found

    def settings(self) -> list[Line]:
        """Whatever a template may compute the value from."""
        found = (x for x in self._data if x.file.name != "Chart.yaml" and "\n" not in x.scalar.text)
        ranked = self._ranked([x for x in found if x.scalar.node.value is not None])
        # An expression only passes on what it reads.
        return sorted(ranked, key=lambda line: "{{" in line.scalar.text)

    def likeness(self, line: Line) -> int:
        """How many words the line's keys share with the field."""
        path = line.scalar.path
        item = read(parse(line.source)[line.scalar.document].value, path[:-1])
        label = item.get("name") if isinstance(item, dict) and path[-1] == "value" else None
        return len(self._words & key_words((*path, str(label or ""))))

    def _ranked(self, lines: list[Line]) -> list[Line]:
        return sorted(lines, key=lambda line: -len(self._words & key_words(line.scalar.path)))


def _is_address(line: Line) -> bool:
    keys = [step for step in line.scalar.path if isinstance(step, str)]
    if line.file.name in KUSTOMIZATION_NAMES and keys in (["resources"], ["components"], ["bases"]):
        return True
    if not line.file.path:
        if keys[1:2] in (["generators"], ["template"], ["templatePatch"]):
            return keys[-2:] in (["git", "repoURL"], ["git", "revision"])
        return keys[-1] in _ADDRESSES and not {"values", "valuesObject", "data"} & set(keys)
    return len(line.scalar.path) == 1 and line.scalar.path[0] in _ADDRESSES[:2]


def _describes_chart(line: Line) -> bool:
    return line.file.name == "Chart.yaml" and line.scalar.path not in _VERSIONS


def _has(whole: str, piece: str) -> bool:
    if not piece or piece not in whole:
        return False
    return bool(re.search(rf"(?<![^\W_v])(?<!\d\.){re.escape(piece)}(?!\d)", whole))


def key_words(path: Path) -> set[str]:
    def names() -> Iterator[str]:
        for step in path:
            if isinstance(step, Key):
                yield from (str(value) for _, value in step.fields)
            elif isinstance(step, str):
                yield step

    return {word.lower().removesuffix("s") for name in names() for word in _WORD.findall(name)}
