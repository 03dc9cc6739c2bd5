"""Ways to set a field where no line does, or above a line that is shared. None is checked here."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from forensics.analysis.origins import proof
from forensics.analysis.origins.candidates import Line, is_data, key_words
from forensics.analysis.origins.rendering import Field, Probe
from forensics.analysis.patches import templates
from forensics.analysis.patches.revaluing import Proposal, changed_piece, revalued, spelt, written
from forensics.kube.images import split_image
from forensics.kube.lists import canonical
from forensics.kube.paths import Key, Path, format_pointer, get, position, put
from forensics.kube.values import ABSENT, Object, mappings, string
from forensics.kube.well_known import REPLICAS
from forensics.recipes import editing
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.positions import Malformed, load, parse
from forensics.recipes.recipe import Helm, Kustomize, Upcoming, kustomization_file
from forensics.recipes.repository import Unavailable

_REFERENCE = re.compile(r"\.Values((?:\.\w+)+)")
_BEFORE_VERSION = re.compile(_REFERENCE.pattern + r"\s*\|\s*default \$?\.Chart\.AppVersion")
_VERSION = ("appVersion",)
_MOST_REFERENCES, _MOST_NEIGHBOURS = 6, 4


class Additions:
    """`inputs` has just rendered `manifest`, in which `lines` decide the field."""

    def __init__(
        self,
        probe: Probe,
        upcoming: Upcoming,
        inputs: Inputs,
        manifest: Object,
        lines: Sequence[Line],
        wanted: Any,
    ) -> None:
        self._probe, self._upcoming, self._inputs = probe, upcoming, inputs
        self._manifest, self._lines, self._wanted = manifest, lines, wanted
        self._path, self._old = probe.field.path, probe.field.of(manifest)
        self._texts = {file: inputs.text(file) for file in list(inputs.read_files)}
        self._owner = File(upcoming.recipe.objects[0].version.identity)
        self._tools = []
        for plan in reversed(probe.recipe.plans):
            with suppress(Unavailable):
                self._tools.append(plan(inputs).tool)

    def in_values(self) -> Iterator[Proposal]:
        """In the values files that it names, the strongest first, else in its own object."""
        for tool in (tool for tool in self._tools if isinstance(tool, Helm)):
            named = [f for text in reversed(tool.values) for f in self._files_with(text)]
            places: list[tuple[File, Path]] = [(file, ()) for file in dict.fromkeys(named)]
            places += ((self._owner, path) for path in self._upcoming.values)
            places.append((tool.chart / "values.yaml", ()))
            for file, root in places:
                for settings in self._settings if file in self._texts else ():
                    with suppress(editing.Uneditable):
                        text = self._texts[file]
                        for path, value in settings.items():
                            text = editing.merge(text, (*root, *path), value)
                        yield {file: text}

    def in_manifests(self) -> Iterator[Proposal]:
        """In a document that declares or patches the object. A removal may take all of them."""
        cleared: dict[File, str] = {}
        for file, text in self._texts.items():
            if file.path and is_data(file.name) and (is_data(file.path) or "{{" not in text):
                for number in self._documents(text):
                    yield from written(file, text, self._path, self._wanted, number)
                    for one in written(file, cleared.get(file, text), self._path, ABSENT, number):
                        cleared |= one
        if self._wanted is ABSENT and cleared:
            yield cleared

    def in_overlays(self) -> Iterator[Proposal]:
        """In its kustomization, else in its own object."""
        for tool in (tool for tool in self._tools if isinstance(tool, Kustomize)):
            if file := kustomization_file(self._inputs, tool.folder):
                text = self._inputs.text(file)
                for key, entry in self._entries():
                    yield from self._listed(file, text, (key,), entry)
        for path in self._upcoming.patches:
            for entry in self._patches():
                yield from self._listed(self._owner, self._texts[self._owner], path, entry)

    def in_its_object(self, *, alone: bool) -> Iterator[Proposal]:
        """In the template that its reconciler makes every object from, or as an exception to it."""
        upcoming, text = self._upcoming, self._texts.get(self._owner, "")
        if upcoming.template and not alone:
            yield from written(self._owner, text, (*upcoming.template, *self._path), self._wanted)
        if upcoming.exception and alone:
            goal = put(self._manifest, self._path, self._wanted)
            if found := upcoming.exception(load(text), goal, self._path):
                yield from written(self._owner, text, *found)

    def in_templates(self) -> Iterator[Proposal]:
        path = _by_position(self._manifest, self._path)
        for file, text in self._texts.items():
            is_template = is_data(file.name) and not is_data(file.path)
            for blank in dict.fromkeys(templates.blanked(text)) if is_template else ():
                for number in self._documents(blank):
                    for edited in written(file, blank, path, self._wanted, number):
                        yield {file: templates.restored(text, blank, edited[file])}

    def _files_with(self, text: str) -> list[File]:
        charts = {file / ".." for file in self._texts if file.name == "Chart.yaml"}
        return [
            file
            for file, own in self._texts.items()
            if own == text
            and file.path
            and not (file.name == "values.yaml" and file / ".." in charts)
        ]

    def _documents(self, text: str) -> list[int]:
        """Those of its kind. A prefix, a suffix or a template may make the rest of its name."""
        kind, name = self._manifest.get("kind"), string(self._manifest, "metadata", "name")
        try:
            found = {n: root.value for n, root in enumerate(parse(text))}
        except Malformed:
            return []
        names = {
            n: string(obj, "metadata", "name")
            for n, obj in found.items()
            if isinstance(obj, dict) and obj.get("kind") == kind
        }
        alike = [n for n, own in names.items() if own in name or "~" in own or "$" in own]
        return sorted(alike, key=lambda n: names[n] != name)

    # Helm

    @cached_property
    def _settings(self) -> list[dict[Path, Any]]:
        """Each a guess at the values that would do it."""
        wanted = None if self._wanted is ABSENT else self._wanted
        found = [*self._overriding(), *self._beside(wanted), *self._referenced(wanted)]
        return list({repr(settings): settings for settings in found}.values())

    def _overriding(self) -> Iterator[dict[Path, Any]]:
        found = (m for text in self._texts.values() for m in _BEFORE_VERSION.finditer(text))
        instead = next((tuple(m[1][1:].split(".")) for m in found), ())
        lines = [x for x in self._lines if _is_value(x) or (instead and x.scalar.path == _VERSION)]
        for proposal in revalued(lines, self._old, self._wanted):
            settings: dict[Path, Any] = {}
            for file, text in proposal.items():
                old, new = load(self._texts[file]), load(text)
                for path, value in editing.differences(old, new):
                    # Helm replaces a list whole.
                    keys = path[: next((n for n, s in enumerate(path) if isinstance(s, int)), None)]
                    whole = value if keys == path else get(new, keys)
                    keys = instead if file.name == "Chart.yaml" else keys
                    settings[*self._subcharts(file), *keys] = None if whole is ABSENT else whole
            yield settings

    def _beside(self, wanted: Any) -> Iterator[dict[Path, Any]]:
        """Where a neighbouring field's value is set."""
        path = self._path
        depth = next(
            d for d in range(len(path))[::-1] if get(self._manifest, path[:d]) is not ABSENT
        )
        leaves = _leaves(get(self._manifest, path[:depth]), path[:depth])
        others = [(place, value) for place, value in leaves if place[-1] != "name"]
        for place, value in others[-_MOST_NEIGHBOURS:][::-1]:
            leaf = canonical(self._manifest, place)
            probe = replace(self._probe, field=Field(self._probe.field.identity, leaf))
            for line in proof.deciding(probe, self._inputs, value, thorough=False)[-1:]:
                own, ahead = line.scalar.path, len(leaf) - depth
                if _is_value(line):
                    root = self._subcharts(line.file)
                    yield {(*root, *own[:-ahead], *path[depth:]): wanted}
                    yield {(*root, *own[:-1], *_as_keys(path[depth:])): wanted}

    def _referenced(self, wanted: Any) -> Iterator[dict[Path, Any]]:
        """What a template reads under a name like the field's."""
        path, own = self._path, key_words(self._path)
        read = dict.fromkeys(
            (*self._subcharts(file), *found[1][1:].split("."))
            for file, text in self._texts.items()
            if not is_data(file.path)
            for found in _REFERENCE.finditer(text)
        )
        near = [keys for keys in read if own & key_words(keys)]
        near.sort(key=lambda keys: len(key_words(keys) - own) - 2 * len(key_words(keys) & own))
        for keys in near[:_MOST_REFERENCES]:
            last = key_words(keys[-1:])
            depth = max(
                (d + 1 for d in range(len(path)) if last & key_words(path[d : d + 1])), default=0
            )
            for rest in dict.fromkeys((path[depth:], _as_keys(path[depth:])) if depth else [()]):
                yield {(*keys, *rest): wanted}
            if isinstance(self._old, str) and isinstance(wanted, str):
                yield {keys: changed_piece(self._old, wanted)[1]}

    def _subcharts(self, file: File) -> Path:
        """The keys under which the top chart sets the values of the chart that a file is in."""
        for chart in (tool.chart for tool in self._tools if isinstance(tool, Helm)):
            if file.source == chart.source and file.path.startswith(chart.path):
                inside = file.path.removeprefix(chart.path).lstrip("/")
                return tuple(re.findall(r"(?:^|/)charts/([^/]+)", inside))
        return ()

    # Kustomize

    def _entries(self) -> Iterator[tuple[str, Object]]:
        path, wanted = self._path, self._wanted
        if path == REPLICAS and wanted is not ABSENT:
            for name in self._names():
                yield "replicas", {"name": name, "count": wanted}
        if path[-1] == "image" and isinstance(wanted, str) and self._old is not ABSENT:
            (old, _, _), (name, tag, digest) = split_image(spelt(self._old)), split_image(wanted)
            parts = {"newName": name != old and name, "newTag": tag, "digest": digest}
            yield "images", {"name": old} | {key: part for key, part in parts.items() if part}
        yield from (("patches", entry) for entry in self._patches())

    def _names(self) -> list[str]:
        """As it was first declared, and as it is rendered."""
        declared = (
            string(parse(text)[number].value, "metadata", "name")
            for file, text in self._texts.items()
            if file.path and is_data(file.name)
            for number in self._documents(text)
        )
        return list(dict.fromkeys([*declared, string(self._manifest, "metadata", "name")]))[-3:]

    def _patches(self) -> Iterator[Object]:
        """A strategic merge finds a list's item by its name, and so outlasts a reordering."""
        manifest, path, wanted = self._manifest, self._path, self._wanted
        kind, gone = manifest.get("kind"), wanted is ABSENT
        if gone:
            operation = {"op": "remove", "path": format_pointer(manifest, path)}
        else:
            depth = next(
                (d for d in range(1, len(path)) if get(manifest, path[:d]) is ABSENT), len(path)
            )
            new = get(put(manifest, path, wanted), path[:depth])
            verb = "add" if self._old is ABSENT else "replace"
            operation = {"op": verb, "path": format_pointer(manifest, path[:depth]), "value": new}
        for name in self._names():
            head = {
                "apiVersion": manifest.get("apiVersion"),
                "kind": kind,
                "metadata": {"name": name},
            }
            bodies: list[Any] = [[operation]]
            if not any(isinstance(step, int) for step in path):
                merged = put(head, path, None if gone else wanted)
                if gone and isinstance(path[-1], Key):
                    merged = put(head, (*path, "$patch"), "delete")
                bodies.insert(0, merged)
            for body in bodies:
                target = {"kind": kind, "name": re.escape(name).replace("\\-", "-")}
                yield {"target": target, "patch": editing.dump(body)}

    def _listed(self, file: File, text: str, path: Path, entry: Object) -> Iterator[Proposal]:
        """An entry of the same name is changed, and any other is added."""
        holder = get(load(text), path[:-1])
        items = mappings(holder, str(path[-1])) if isinstance(holder, dict) else []
        names = [item.get("name") for item in items]
        index = names.index(entry["name"]) if entry.get("name", ABSENT) in names else len(items)
        merged = (items[index] if index < len(items) else {}) | entry
        yield from written(file, text, path, [*items[:index], merged, *items[index + 1 :]])


def _is_value(line: Line) -> bool:
    return line.is_data and bool(line.file.path) and line.file.name != "Chart.yaml"


def _by_position(manifest: Object, path: Path) -> Path:
    """A container's name is often an action. The items of other lists may come from a loop."""
    steps = list(path)
    for depth, step in enumerate(path):
        if depth and path[depth - 1] == "containers":
            index = position(get(manifest, path[:depth]), step)
            steps[depth] = step if index is None else index
    return tuple(steps)


def _as_keys(path: Path) -> Path:
    """`[name=MODE].value` as a map has it: `MODE`."""
    if len(path) == 2 and isinstance(path[0], Key) and path[1] == "value":
        return (str(path[0].fields[0][1]),)
    return path


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if not isinstance(value, dict | list):
        yield path, value
        return
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(child, (*path, step))
