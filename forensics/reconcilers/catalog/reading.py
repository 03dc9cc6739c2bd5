"""Entries from YAML. A bad one is reported with its file, line and cause."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from forensics.errors import InputError
from forensics.reconcilers.catalog.entry import Entry

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_HINTS = {
    "cannot start": ", such as a tab or a backtick",
    "did not find expected key": ". Check the indentation, and quote text that starts with a brace",
}
_CAUSES = {
    "invalid-json-value": "this is no JSON value. Put a date in quotes",
    "model_type": "this should be a mapping of keys to values",
    "tuple_type": "this should be a list",
    "string_type": "this should be text, so put it in quotes",
}


@cache
def shipped() -> tuple[Entry, ...]:
    found = sorted((f for f in files(__package__).iterdir() if f.name.endswith(".yaml")), key=str)
    return tuple(e for f in found for e in entries(f.read_text("utf-8"), f.name, shipped=True))


def entries(text: str, name: str, *, shipped: bool = False) -> Iterator[Entry]:
    """One for each document of a file."""
    loader = _LOADER(text)
    try:
        while loader.check_node() and (node := loader.get_node()):
            _refuse_repeated_keys(node, set())
            if (document := loader.construct_document(node)) is not None:
                yield _entry(document, node, name, shipped=shipped)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = next((text for words, text in _HINTS.items() if words in str(error.problem)), "")
        cause = f"this is not YAML: {error.problem}{hint}"
        raise InputError(f"{name}, line {line}: {cause}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is not YAML: {str(error).splitlines()[0]}.") from error


def _refuse_repeated_keys(node: yaml.Node, seen: set[int]) -> None:
    if id(node) in seen or isinstance(node, yaml.ScalarNode):
        return
    seen.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                problem = f"the key {key.value} comes twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        children = [value for _, value in node.value]
    for child in children:
        _refuse_repeated_keys(child, seen)


def _entry(document: Any, node: yaml.Node, name: str, *, shipped: bool) -> Entry:
    try:
        return Entry.model_validate(document, context={"shipped": shipped})
    except ValidationError as error:
        # A misspelt key also leaves one missing, and is the better clue.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        place = [step for step in first["loc"] if step != "[key]"]
        path = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in place).lstrip(".")
        raise InputError(
            f"{name}, line {_line(node, place)}: {f'{path}: ' if path else ''}"
            f"{_cause(first).rstrip('.')}. `forensics schema catalog-entry` gives the form."
        ) from error


def _cause(error: ErrorDetails) -> str:
    if error["type"] == "extra_forbidden":
        parts = (schema := Entry.model_json_schema(), *schema["$defs"].values())
        keys = {key for part in parts for key in part.get("properties", ())}
        close = get_close_matches(str(error["loc"][-1]), keys - {error["loc"][-1]}, n=1)
        return "there is no such key here" + (f" (did you mean {close[0]}?)" if close else "")
    if error["type"] == "missing":
        return "this key is required"
    message = _CAUSES.get(error["type"], error["msg"].removeprefix("Value error, "))
    return message.replace("Input should", "it should").replace("String should", "it should")


def _line(node: yaml.Node, place: Sequence[str | int]) -> int:
    """Of the deepest part of a place that is there."""
    line = node.start_mark.line
    for step in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in [pair for pair in node.value if pair[0].value == str(step)]:
                line, node = key.start_mark.line, value
    return line + 1
