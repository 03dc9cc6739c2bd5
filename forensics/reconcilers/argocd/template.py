"""What an ApplicationSet declares for one field of one child.

Literals, list parameters and plain `if` tests are resolved. Anything else is left unevaluated.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, format_path, get
from forensics.kube.values import (
    ABSENT,
    Object,
    dig,
    mapping,
    mappings,
    show,
    string,
    without_empties,
)
from forensics.reconcilers.argocd.embedded import embedded_yaml
from forensics.reconcilers.argocd.reader import AUTOMATED
from forensics.results.causes import Declaration
from forensics.results.document import FieldValue

_ACTION = re.compile(r"(?:\s*\{\{-\s|\{\{)\s*(.*?)\s*(?:\s-\}\}\s*|\}\})", re.DOTALL)
_PARAMETER = re.compile(r"\.[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_TEST = re.compile(rf'(?:(eq|ne) )?({_PARAMETER.pattern})(?: "([^"\\]*)")?')
_TEMPLATE = ("spec", "template")


class _UnevaluatedError(Exception):
    pass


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
    rolling = dig(spec, "strategy", "type") == "RollingSync"
    if rolling and path in (AUTOMATED, (*AUTOMATED, "enabled")):
        description = "spec.strategy: RollingSync turns automated sync off in every child"
        return Declared(
            Declaration(source="RollingSync", field="spec.strategy", description=description)
        )
    base = _from_template(parent, element, path, go)
    patch = string(spec, "templatePatch")
    if not patch or path == ("spec", "project"):
        return base
    try:
        rendered = embedded_yaml(_render(patch, element, go))
    except _UnevaluatedError:
        rendered = None
    if rendered is None:
        leaf = next(step for step in reversed(path) if isinstance(step, str))
        if leaf not in patch and not re.search(r"range|toYaml|toJson", patch):
            return base
        return Declared(_unevaluated("templatePatch", ("spec", "templatePatch"), patch))
    if (value := _patched(rendered, base, path)) is None:
        return base
    declaration = Declaration(
        source="templatePatch",
        field="spec.templatePatch",
        description="spec.templatePatch",
        value=value,
    )
    return Declared(declaration)


def inputs(parent: Observation) -> str:
    """The generators that supply parameters, with the repository of each that reads one."""
    found = []
    for place, kind in _generators(parent.object):
        generator = get(parent.object, place)
        nested = [item for g in mappings(generator, "generators") for item in g.items()]
        for name, spec in nested or [(kind, generator)]:
            paths = [
                string(e, "path") for key in ("files", "directories") for e in mappings(spec, key)
            ]
            where = ", ".join(filter(None, (string(spec, "repoURL"), *paths)))
            found.append(f"the {name} generator" + (f" ({where})" if where else ""))
    return " or ".join(dict.fromkeys(found))


def _patched(patch: Object, base: Declared, path: Path) -> FieldValue | None:
    """The value after the patch, or None if the patch leaves this field alone."""
    if any(get(patch, path[:depth]) is None for depth in range(1, len(path) + 1)):
        return FieldValue.of(ABSENT)
    value = get(patch, path)
    if value is ABSENT:
        return None
    under = base.declaration.value
    return FieldValue.of(_merge(under.raw, value) if under else value)


def _merge(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    merged = {**under, **{name: _merge(under.get(name), value) for name, value in over.items()}}
    return {name: value for name, value in merged.items() if value is not None}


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
        written = _merge(get(parent.object, (*_TEMPLATE, *path)), without_empties(written))
    around = get(parent.object, place[:-1])
    if written is ABSENT and isinstance(around, dict) and any("{{" in name for name in around):
        return Declared(_unevaluated(source, place[:-1], around))
    try:
        value = _render_value(written, element, go)
    except _UnevaluatedError:
        return Declared(_unevaluated(source, place, written))
    field, expression = format_path(place), None
    description = (
        field if written is not ABSENT else f"the template, which has no {format_path(path)}"
    )
    if isinstance(written, str) and written != value and element:
        expression, used = written, _ACTION.findall(written)
        origins = [p for name in used if (p := element.places.get(name.removeprefix(".")))]
        description = f"{field} is {written}"
        description += f", filled from {', '.join(map(format_path, origins))}" if origins else ""
        if len(origins) == 1 and _ACTION.fullmatch(written):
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


def _element(parent: Observation, child: Observation) -> Element | None:
    """The list element from which a child was made, found by rendering the name."""
    obj = parent.object
    go = dig(obj, "spec", "goTemplate") is True
    for generator, kind in _generators(obj):
        own = get(obj, (*generator, "template", "metadata", "name"))
        name = own if own and isinstance(own, str) else string(obj, *_TEMPLATE, "metadata", "name")
        for element in _elements(obj, generator, kind):
            try:
                if _render(name, element, go) == child.identity.name:
                    return element
            except _UnevaluatedError:
                break
    return None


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
            Element(generator, b.parameters | a.parameters, b.places | a.places)
            for a in first
            for b in second
        ]
    return []


def _render_value(value: Any, element: Element | None, go: bool) -> Any:
    if isinstance(value, str):
        return _render(value, element, go)
    if isinstance(value, list):
        return [_render_value(item, element, go) for item in value]
    if isinstance(value, dict):
        return {_render(k, element, go): _render_value(v, element, go) for k, v in value.items()}
    return value


def _render(text: str, element: Element | None, go: bool) -> str:
    if "{{" not in text:
        return text
    if element is None:
        raise _UnevaluatedError
    output, taken = [], [True]
    for number, piece in enumerate(_ACTION.split(text)):
        if number % 2 == 0:
            output += [piece] if all(taken) else []
        elif go and piece.startswith("if "):
            taken.append(_test(piece.removeprefix("if "), element))
        elif go and piece == "else" and len(taken) > 1:
            taken[-1] = not taken[-1]
        elif go and piece == "end" and len(taken) > 1:
            taken.pop()
        elif go and not _PARAMETER.fullmatch(piece):
            raise _UnevaluatedError
        elif all(taken):
            value = _parameter(piece, element)
            if value is None or isinstance(value, dict | list) or "{{" in str(value):
                raise _UnevaluatedError
            output.append(value if isinstance(value, str) else show(value))
    return "".join(output)


def _parameter(name: str, element: Element) -> Any:
    return element.parameters.get(name, dig(element.parameters, *name.lstrip(".").split(".")))


def _test(condition: str, element: Element) -> bool:
    match = _TEST.fullmatch(condition)
    if not match or (match[1] is None) != (match[3] is None):
        raise _UnevaluatedError
    value = _parameter(match[2], element)
    return bool(value) if match[1] is None else (value == match[3]) == (match[1] == "eq")
