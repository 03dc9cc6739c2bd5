"""The files for one `kustomize build`.

Kustomize has no switch against fetching, so every reference is followed here first, and it is
given its own configuration only as it was read here.
"""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from forensics.kube.values import Object
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.positions import Malformed, embedded, parse
from forensics.recipes.recipe import Kustomize, kustomization_file, read_mapping
from forensics.recipes.repository import Unavailable
from forensics.sources.git.programs import Job

_REMOTE = re.compile(r"(?i)\s*(git::|gh:|https?:|[a-z][a-z0-9+.-]*://|[\w-]+@|github\.com[/:])")
_DEEPEST = 50
_BASES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_CHARTS = ("helmcharts", "helmchartinflationgenerator")
_GENERATORS = ("configmapgenerator", "secretgenerator")
_WITH_PATH = ("patches", "patchesjson6902", "replacements", "openapi")
_FILES = ("crds", "configurations", "envs", "env", "path", "targetfilepath")
# Each item is a file, or else the patch itself.
_FILES_OR_PATCHES = ("patchesstrategicmerge", "paths")


def job(tool: Kustomize, inputs: Inputs) -> Job:
    gathered = _Gathered(inputs)
    gathered.kustomization(tool.folder, tool.kustomization, 0)
    arguments = ["--load-restrictor=LoadRestrictionsNone"] * tool.unrestricted
    files = {f"source/{file.path}": text for file, text in gathered.files.items()}
    return Job("kustomize", [*arguments, f"./source/{tool.folder.path}"], files, tool.folder.path)


def overlay_job(overlay: Object, manifests: str) -> Job:
    """For inline patches and images alone."""
    patches = [{k: p[k] for k in ("patch", "target") if k in p} for p in _maps(overlay, "patches")]
    own = {"resources": ["all.yaml"], "patches": patches, "images": _maps(overlay, "images")}
    files = {"kustomization.yaml": orjson.dumps(own), "all.yaml": manifests.encode()}
    return Job("kustomize", ["."], files, "the chart's output")


class _Gathered:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self.files: dict[File, bytes] = {}
        self._folders: set[File] = set()

    def kustomization(self, folder: File, content: Object, depth: int) -> None:
        self._folders.add(folder)
        self.files[folder / "kustomization.yaml"] = orjson.dumps(content)
        if any(_values(content, *_CHARTS)):
            raise Unavailable(
                f"{folder.path or '.'} inflates a Helm chart, which is not done here. To render "
                "it, run `kustomize build --enable-helm` on it."
            )
        for name in _strings(content, *_BASES):
            target = self._local(folder, name)
            if not self._inputs.is_folder(target):
                self._copy(target)
            elif target not in self._folders:
                own = kustomization_file(self._inputs, target)
                if own is None or depth > _DEEPEST:
                    raise Unavailable(f"{target.path} has no kustomization at that revision.")
                self.kustomization(target, read_mapping(self._inputs, own), depth + 1)
        self._references(folder, content)
        for name in _strings(content, *_PLUGINS):
            self._plugin(folder, name)

    def _references(self, folder: File, content: Object) -> None:
        names = list(_strings(content, *_FILES))
        names += (name.split("=", 1)[-1] for name in _strings(content, "files"))
        names += (n for n in _strings(content, *_FILES_OR_PATCHES) if not _is_inline(n))
        names += (n for entry in _maps(content, *_WITH_PATH) for n in _strings(entry, "path"))
        names += _strings(content, "patches")
        for name in filter(None, names):
            self._copy(self._local(folder, name))
        for generator in _maps(content, *_GENERATORS):
            self._references(folder, generator)

    def _plugin(self, folder: File, name: str) -> None:
        """Only the configuration of a built-in one, in a file or inline."""
        file = None if _is_inline(name) else self._local(folder, name)
        try:
            text = name if file is None else self._inputs.text(file)
            configs = [node.value for node in parse(text) if node.value is not None]
        except (Malformed, Unavailable):
            configs = [None]
        for config in configs:
            kinds = list(_strings(config, "kind"))
            foreign = list(_strings(config, "apiversion")) != ["builtin"]
            if foreign or any(kind.startswith("Helm") or kind.endswith("List") for kind in kinds):
                raise Unavailable(f"{folder.path or '.'} uses a plugin, and none is run.")
            self._references(folder, config)
        if file:
            self.files[file] = b"\n---\n".join(map(orjson.dumps, configs))

    def _local(self, folder: File, name: str) -> File:
        if _REMOTE.match(name):
            raise Unavailable(
                f"{folder.path or '.'} has a remote base or file, and nothing is fetched. To have "
                "it rendered, run `kustomize localize` on it and commit the result."
            )
        return folder / name

    def _copy(self, file: File) -> None:
        self.files.setdefault(file, self._inputs.read(file))


def _is_inline(text: str) -> bool:
    found = None if _REMOTE.match(text) or text.startswith(("/", ".")) else embedded(text)
    return found is not None and any(_strings(found.value, "kind")) and "/../" not in text


def _values(content: Any, *keys: str) -> Iterator[Any]:
    """Go matches a key in any case."""
    for key, value in content.items() if isinstance(content, dict) else ():
        if key.casefold() in keys:
            yield from value if isinstance(value, list) else [value]


def _strings(content: Any, *keys: str) -> Iterator[str]:
    return (value for value in _values(content, *keys) if isinstance(value, str))


def _maps(content: Any, *keys: str) -> list[Object]:
    return [value for value in _values(content, *keys) if isinstance(value, dict)]
