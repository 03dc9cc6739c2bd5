"""What a recipe renders, and what that has in one field."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from forensics.kube.identity import SECRET, GroupKind, Identity
from forensics.kube.paths import Path, get
from forensics.kube.quantities import same_quantity
from forensics.kube.string_data import with_string_data
from forensics.kube.values import ABSENT, Object, mapping, mappings, same, string
from forensics.recipes.inputs import Inputs
from forensics.recipes.positions import Malformed, embedded, parse, read
from forensics.recipes.recipe import Build, Computed, Plain, Recipe, Workshop
from forensics.recipes.repository import Unavailable

_SEPARATOR = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
# What Kustomize appends to the name of a generated ConfigMap or Secret.
_HASH = re.compile(r"-[245-9bcdfghkmt]{10}$")
#: What is appended to a candidate line. It may turn up in the object's own name.
MARK = "zq{}z"
_MARK = re.compile("-" + MARK.format(r"\d+"))


def manifests(workshop: Workshop, recipe: Recipe, inputs: Inputs) -> list[Object]:
    """Every object that a recipe renders. Raises `Unavailable`."""
    return [obj for plan in recipe.plans for obj in _built(workshop, plan, inputs, "")]


def stem(name: str) -> str:
    """What a generated object's name keeps when its content changes."""
    return _HASH.sub("-", name)


def _built(
    workshop: Workshop, plan: Callable[[Inputs], Build], inputs: Inputs, word: str
) -> Iterator[Object]:
    """Only documents that have the word are parsed."""
    build = plan(inputs)
    tool = build.tool
    if isinstance(tool, Computed):
        yield from tool.objects(workshop)
        return
    texts = tool.texts if isinstance(tool, Plain) else [workshop.run(tool, inputs)]
    for document in (part for text in texts for part in _SEPARATOR.split(text) if word in part):
        try:
            nodes = parse(build.substitute(document) if build.substitute else document)
        except Malformed:
            raise Unavailable("A manifest is not valid YAML at that revision.") from None
        for value in (node.value for node in nodes if isinstance(node.value, dict)):
            is_list = string(value, "kind").endswith("List") and "items" in value
            for obj in mappings(value, "items") if is_list else [value]:
                own = mapping(obj, "metadata")
                added = {k: mapping(own, k) | mapping(build.metadata, k) for k in build.metadata}
                yield obj | {"metadata": own | added} if added else obj


@dataclass(frozen=True)
class Field:
    """With no path, it stands for whether the object is there."""

    identity: Identity
    path: Path
    #: The live object, where a position in the path means that item, wherever it stands.
    guide: Object | None = None
    #: The live value is a Secret's token, wherever it lies, and so compares with no rendering.
    opaque: bool = False

    @property
    def is_secret(self) -> bool:
        return self.opaque or (self.identity.group_kind == SECRET and bool(self.path))

    def pick(self, objects: list[Object]) -> Object | None:
        own = self.identity
        kin = [
            obj
            for obj in reversed(objects)
            if GroupKind.of(obj) == own.group_kind
            and (not own.namespace or string(obj, "metadata", "namespace") in ("", own.namespace))
        ]
        names = [_MARK.sub("", string(obj, "metadata", "name")) for obj in kin]
        if own.name in names:
            return kin[names.index(own.name)]
        stems, wanted = list(map(stem, names)), stem(own.name)
        return kin[stems.index(wanted)] if stems.count(wanted) == 1 else None

    def of(self, obj: Object | None) -> Any:
        if obj is None or not self.path:
            return ABSENT if obj is None else True
        if self.is_secret:
            obj = with_string_data(obj)
        value = _follow(obj, self.guide, self.path) if self.guide else read(obj, self.path)
        return ABSENT if value is None else value

    def same(self, a: Any, b: Any) -> bool:
        return _covers(self.path, a, b) and _covers(self.path, b, a)

    def explains(self, rendered: Any, live: Any) -> bool:
        """The API server adds defaults, and leaves some empty values out."""
        if live is ABSENT:
            return not rendered
        return _covers(self.path, rendered, live)


def _covers(path: Path, part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(
            _covers((*path, key), value, whole[key]) if key in whole else not value
            for key, value in part.items()
        )
    if isinstance(part, list) and isinstance(whole, list) and len(part) == len(whole):
        return all(_covers(path, a, b) for a, b in zip(part, whole, strict=True))
    return same(part, whole) or same_quantity(path, part, whole)


def _follow(value: Any, guide: Any, path: Path) -> Any:
    if not path:
        return value
    value, guide = (
        inner.value if isinstance(side, str) and (inner := embedded(side)) else side
        for side in (value, guide)
    )
    step, rest, model = path[0], path[1:], get(guide, path[:1])
    if not (isinstance(step, int) and isinstance(value, list)):
        return _follow(get(value, (step,)), model, rest)

    def label(item: Any) -> Any:
        """All of an item but the way onward."""
        if isinstance(item, dict) and rest:
            return item.get("name") or {k: v for k, v in item.items() if k != rest[0]}
        return item

    alike = [item for item in value[step : step + 1] + value if same(label(item), label(model))]
    if not alike and not (isinstance(model, dict) and "name" in model):
        alike = value[step : step + 1]
    found = (_follow(item, model, rest) for item in alike)
    return next((result for result in found if result is not ABSENT), ABSENT)


@dataclass(frozen=True)
class Probe:
    """Reads one field from whatever a recipe renders."""

    workshop: Workshop
    recipe: Recipe
    field: Field

    def manifest(self, inputs: Inputs) -> Object | None:
        """Raises `Unavailable` only if no source that does render has the object."""
        failure = None
        for plan in reversed(self.recipe.plans):
            try:
                objects = list(_built(self.workshop, plan, inputs, self.field.identity.kind))
            except Unavailable as error:
                failure = error
                continue
            if found := self.field.pick(objects):
                return found
        if failure:
            raise failure
        return None

    def value(self, inputs: Inputs) -> Any:
        return self.field.of(self.manifest(inputs))
