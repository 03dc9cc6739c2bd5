"""What an ApplicationSet declares for one field of one child.

Literals, list parameters and plain `if` tests are resolved. Anything else is left unevaluated.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, format_path, get, put, within
from forensics.kube.tokens import with_masked_urls
from forensics.kube.values import (
    ABSENT,
    Object,
    dig,
    mapping,
    mappings,
    merge_patch,
    show,
    string,
    without_empties,
)
from forensics.reconcilers.argocd.embedded import embedded_yaml
from forensics.reconcilers.argocd.generators import merging, plain
from forensics.reconcilers.argocd.generators.plain import UnevaluatedError
from forensics.reconcilers.argocd.generators.templates import with_texts
from forensics.reconcilers.argocd.kinds import RESOURCES_FINALIZER
from forensics.reconcilers.argocd.reader import AUTOMATED, ENABLED, is_automated
from forensics.results.causes import Declaration
from forensics.results.document import FieldValue

_TEMPLATE = ("spec", "template")


@dataclass(frozen=True, slots=True)
class Element:
    """One set of parameters, with the place in the ApplicationSet where each is written."""

    generator: Path
    parameters: Object
    places: dict[str, Path]


@dataclass(frozen=True, slots=True)
class Declared:
    declaration: Declaration
    #: The field of the ApplicationSet to change, where changing one field would do.
    place: Path | None = None
    #: Whether that field reaches every child.
    shared: bool = True


def declared(parent: Observation, child: Observation, path: Path) -> Declared:
    spec = mapping(parent.object, "spec")
    go, element = spec.get("goTemplate") is True, _element(parent, child)
    base = _from_template(parent, element, path, go)
    if path == ("metadata", "finalizers") and merging.gets_default_finalizer(
        spec, spec.get("template")
    ):
        description = "the controller's default, unless preserveResourcesOnDeletion is set"
        update = {"value": FieldValue.of([RESOURCES_FINALIZER]), "description": description}
        base = replace(base, declaration=base.declaration.model_copy(update=update))
    patch = string(spec, "templatePatch")
    if not patch or path == ("spec", "project"):
        return base
    try:
        merged = embedded_yaml(_render(patch, element, go))
    except UnevaluatedError:
        merged = None
    if merged is None:
        leaf = next(step for step in reversed(path) if isinstance(step, str))
        if leaf not in patch and not re.search(r"range|toYaml|toJson", patch):
            return base
        return Declared(_unevaluated("templatePatch", ("spec", "templatePatch"), patch))
    if (value := _patched(merged, base, path)) is None:
        return base
    declaration = Declaration(
        source="templatePatch",
        field="spec.templatePatch",
        description="spec.templatePatch",
        value=value,
    )
    return Declared(declaration)


def turns_on(automated: Any) -> bool:
    return is_automated(put({}, AUTOMATED, automated))


def under_rolling_sync(
    found: Declared, wanted: FieldValue | None, path: Path, *, removes: bool
) -> Declared:
    """`found` once RollingSync has turned off the `automated` block that is `wanted`.

    Up to 3.2 it `removes` the block. Later versions set `enabled: false` in one that is on.
    """
    value = found.declaration.value
    if not removes and path[:-1] == AUTOMATED and path[-1] != "enabled":
        return found
    if removes and within(path, AUTOMATED):
        value = FieldValue.of(ABSENT)
    elif wanted is None:
        value = None
    elif value and (removes or turns_on(wanted.raw)):
        field, off = (AUTOMATED, ABSENT) if removes else (ENABLED, False)
        value = FieldValue.of(put(value.raw, field[len(path) :], off))
    description = "spec.strategy: RollingSync turns automated sync off in every child"
    return Declared(
        Declaration(
            source="RollingSync", field="spec.strategy", description=description, value=value
        )
    )


def names_child(parent: Observation, child: Observation) -> bool:
    return _element(parent, child) is not None


def rendered(text: str, parameters: Object, go: bool) -> str | None:
    try:
        return _render(text, Element((), parameters, {}), go)
    except UnevaluatedError:
        return None


def inputs(parent: Observation) -> str:
    """The generators that supply parameters, with the repository of each that reads one."""
    found = []
    for name, spec in generator_specs(parent):
        paths = [string(e, "path") for key in ("files", "directories") for e in mappings(spec, key)]
        where = ", ".join(filter(None, (with_masked_urls(string(spec, "repoURL")), *paths)))
        found.append(f"the {name} generator" + (f" ({where})" if where else ""))
    return " or ".join(dict.fromkeys(found))


def files(parent: Observation) -> list[str]:
    """The files that its Git generators read parameters from, as patterns."""
    entries = (entry for _, spec in generator_specs(parent) for entry in mappings(spec, "files"))
    return [string(entry, "path") for entry in entries if not entry.get("exclude")]


def generator_specs(parent: Observation) -> Iterator[tuple[str, Any]]:
    """Each generator's kind and settings. A matrix or a merge stands for those inside it."""
    for place, kind in _generators(parent.object):
        generator = get(parent.object, place)
        nested = [item for g in mappings(generator, "generators") for item in g.items()]
        yield from nested or [(kind, generator)]


def _patched(patch: Object, base: Declared, path: Path) -> FieldValue | None:
    """The value after the patch, or None if the patch leaves this field alone."""
    if any(get(patch, path[:depth]) is None for depth in range(1, len(path) + 1)):
        return FieldValue.of(ABSENT)
    value = get(patch, path)
    if value is ABSENT:
        return None
    under = base.declaration.value
    return FieldValue.of(merge_patch(under.raw, value) if under else value)


def _from_template(parent: Observation, element: Element | None, path: Path, go: bool) -> Declared:
    source, place = "template", (*_TEMPLATE, *path)
    generators = [element.generator] if element else [g for g, _ in _generators(parent.object)]
    for generator in generators:
        override = (*generator, "template", *path)
        # The controller writes empty generator templates back into the ApplicationSet.
        if without_empties(get(parent.object, override)) is not ABSENT:
            if element is None and len(generators) > 1:
                return Declared(_unevaluated("generator", override, get(parent.object, override)))
            source, place = "generator", override
    written = get(parent.object, place)
    if source == "generator":
        written = merging.overridden(get(parent.object, (*_TEMPLATE, *path)), written)
    around = get(parent.object, place[:-1])
    if written is ABSENT and isinstance(around, dict) and any("{{" in name for name in around):
        return Declared(_unevaluated(source, place[:-1], around))
    try:
        value = with_texts(written, lambda text: _render(text, element, go))
    except UnevaluatedError:
        return Declared(_unevaluated(source, place, written))
    field, expression = format_path(place), None
    description = (
        field if written is not ABSENT else f"the template, which has no {format_path(path)}"
    )
    if isinstance(written, str) and written != value and element:
        pieces = plain.actions(written)
        expression, used = written, pieces[1::2]
        origins = [p for name in used if (p := element.places.get(name.removeprefix(".")))]
        description = f"{field} is {written}"
        description += f", filled from {', '.join(map(format_path, origins))}" if origins else ""
        if len(origins) == 1 and len(pieces) == 3 and not any(pieces[::2]):
            source, place, field = "generator", origins[0], format_path(origins[0])
    declaration = Declaration(
        source=source,
        field=field,
        description=description,
        expression=expression,
        value=FieldValue.of(value),
    )
    return Declared(declaration, place, shared="elements" not in place or "matrix" in place)


def _unevaluated(source: str, place: Path, written: Any) -> Declaration:
    text = written if isinstance(written, str) else show(written)
    return Declaration(
        source=source,
        field=format_path(place),
        description=f"{format_path(place)} (unevaluated): {text}",
        expression=text,
        evaluated=False,
    )


def _generators(parent: Object) -> Iterator[tuple[Path, str]]:
    for number, generator in enumerate(mappings(parent, "spec", "generators")):
        for kind in generator.keys() - {"selector"}:
            yield ("spec", "generators", number, kind), kind


@lru_cache(maxsize=16)
def _elements_by_name(parent: Observation) -> dict[str, Element]:
    """The list element from which each child is made, found by rendering the name."""
    obj = parent.object
    found: dict[str, Element] = {}
    go = dig(obj, "spec", "goTemplate") is True
    for generator, kind in _generators(obj):
        own = get(obj, (*generator, "template", "metadata", "name"))
        name = own if own and isinstance(own, str) else string(obj, *_TEMPLATE, "metadata", "name")
        for element in _elements(obj, generator, kind):
            try:
                found.setdefault(_render(name, element, go), element)
            except UnevaluatedError:
                break
    return found


def _element(parent: Observation, child: Observation) -> Element | None:
    return _elements_by_name(parent).get(child.identity.name)


def _elements(obj: Object, generator: Path, kind: str) -> list[Element]:
    if kind == "list":
        items = get(obj, (*generator, "elements"))
        return [
            Element(generator, item, {name: (*generator, "elements", n, name) for name in item})
            for n, item in enumerate(items if isinstance(items, list) else ())
            if isinstance(item, dict)
        ]
    if kind == "matrix":
        first, second = (
            _elements(obj, (*generator, "generators", n, "list"), "list") for n in (0, 1)
        )
        return [
            Element(generator, merging.combined(a.parameters, b.parameters), b.places | a.places)
            for a in first
            for b in second
        ]
    return []


def _render(text: str, element: Element | None, go: bool) -> str:
    if element is None and "{{" in text:
        raise UnevaluatedError
    return plain.filled(text, element.parameters if element else {}, go)
