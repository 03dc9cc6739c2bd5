"""What Argo CD's repo server does with one source of an Application."""

import re
from collections.abc import Callable, Iterator, Sequence
from glob import has_magic
from typing import NamedTuple

import orjson

from forensics.kube.identity import Identity
from forensics.kube.images import split_image
from forensics.kube.values import Object, mapping, mappings, merge_patch, string, strings
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.recipe import (
    Build,
    Checkout,
    Helm,
    Kustomize,
    Plain,
    kustomization_file,
    read_mapping,
)
from forensics.recipes.repository import Elsewhere, Missing, Unavailable
from forensics.reconcilers.argocd import globs
from forensics.reconcilers.argocd.reader import source_specs
from forensics.sandbox import limited

_TOOLS = ("helm", "kustomize", "directory", "plugin")
_JSONNET = ".jsonnet"
_SKIP = "+argocd:skip-file-rendering"
_VARIABLE = re.compile(r"\$(?:(\$)|\{(\w+)\}|(\w+))")
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Context(NamedTuple):
    app: Identity
    instance: str
    #: Each source's checkout; None for a chart from a Helm repository.
    places: Sequence[int | None]
    checkouts: Sequence[Checkout]


def plan(context: Context, index: int, inputs: Inputs) -> Build:
    return _Source(context, index, inputs).build()


class _Source:
    def __init__(self, context: Context, index: int, inputs: Inputs) -> None:
        self._context, self._inputs, self._place = context, inputs, context.places[index]
        spec = mapping(inputs.object(context.app), "spec")
        self._sources, self._namespace = (
            source_specs(spec),
            string(spec, "destination", "namespace"),
        )
        self._source = self._sources[index]
        self._path = string(self._source, "path").lstrip("/")

    def build(self) -> Build:
        inputs = self._inputs
        if self._place is None:
            self._values(mapping(self._source, "helm"))
            chart = string(self._source, "chart")
            raise Elsewhere(
                f"The chart {chart} is remote, and nothing is downloaded. To have it rendered, "
                "run `helm pull --untar` on it and commit the result."
            )
        folder = inputs.then(File(self._place) / self._path)
        if not inputs.is_folder(folder):
            raise Missing(f"There is no folder {folder.path} at that revision.")
        source = self._source
        for name in ".argocd-source.yaml", f".argocd-source-{self._context.instance}.yaml":
            if inputs.is_file(folder / name):
                source = merge_patch(source, read_mapping(inputs, folder / name))
        tool = next((tool for tool in _TOOLS if isinstance(source.get(tool), dict)), None)
        if tool == "plugin":
            raise Unavailable(f"A plugin renders {folder.path or '.'}, and none is run.")
        if tool == "helm" or (not tool and inputs.is_file(folder / "Chart.yaml")):
            return Build(self._helm(folder, mapping(source, "helm")))
        if tool in (None, "kustomize") and (own := kustomization_file(inputs, folder)):
            options = mapping(source, "kustomize")
            return Build(
                Kustomize(folder, self._edited(folder, read_mapping(inputs, own), options))
            )
        files = list(self._directory(folder, mapping(source, "directory")))
        omitted = [file.path for file in files if file.name.endswith(_JSONNET)]
        texts = (inputs.text(file) for file in files if file.path not in omitted)
        return Build(Plain([text for text in texts if _SKIP not in text], omitted))

    def _directory(self, folder: File, options: Object) -> Iterator[File]:
        inputs, include, exclude = (
            self._inputs,
            *(string(options, k) for k in ("include", "exclude")),
        )
        for file in inputs.walk(folder) if options.get("recurse") else inputs.children(folder):
            relative = file.path.removeprefix(folder.path).lstrip("/")
            if not file.name.endswith((".yaml", ".yml", ".json", _JSONNET)) or not inputs.is_file(
                file
            ):
                continue
            wanted = not include or globs.matches(include, relative)
            wanted &= not (exclude and globs.matches(exclude, relative))
            if wanted:
                yield file

    # Helm

    def _helm(self, chart: File, options: Object) -> Helm:
        values, parameters = self._values(options), {}
        for given in mappings(options, "parameters"):
            value = self._expand(string(given, "value"))
            if not (value.startswith("{") and value.endswith("}")):
                value = re.sub(r"(?<!\\),", r"\\,", value)
            flag = "set-string" if given.get("forceString") else "set"
            parameters[flag, string(given, "name")] = value
        for given in mappings(options, "fileParameters"):
            file = self._inputs.then(self._file(string(given, "path")))
            parameters["set-file", string(given, "name")] = self._inputs.text(file)
        return Helm(
            chart,
            string(options, "releaseName") or self._context.app.name,
            string(options, "namespace") or self._namespace,
            values,
            [(*key, value) for key, value in parameters.items()],
            kube_version=string(options, "kubeVersion"),
            api_versions=strings(options, "apiVersions"),
        )

    def _values(self, options: Object) -> list[str]:
        inputs, names = self._inputs, strings(options, "valueFiles")
        named = [self._file(name) for name in names if self._place is not None or name[:1] == "$"]
        files: list[File] = []
        for file in named:
            if has_magic(file.path):
                files += (match for match in self._matches(file) if match not in named)
            elif inputs.is_file(file := inputs.then(file)):
                files.append(file)
            elif not (options.get("ignoreMissingValueFiles") or inputs.is_past(file)):
                raise Missing(f"There is no values file {file.path} at that revision.")
        texts = [inputs.text(file) for file in dict.fromkeys(files)]
        if options.get("valuesObject") is not None:
            return [*texts, orjson.dumps(options["valuesObject"]).decode()]
        return [*texts, *filter(None, [string(options, "values")])]

    def _file(self, name: str) -> File:
        if re.match(r"\w+://", name):
            raise Unavailable("A values file is a URL, and nothing is fetched. Commit the file.")
        first, _, rest = name.partition("/")
        for source, place in zip(self._sources, self._context.places, strict=True):
            if source.get("ref") and first == f"${source['ref']}" and place is not None:
                return File(place) / self._expand(rest).lstrip("/")
        if self._place is None:
            raise Unavailable(f"No source of {self._context.app} is called {first}.")
        root, name = File(self._place), self._expand(name)
        return root / name.lstrip("/") if name.startswith("/") else root / self._path / name

    def _matches(self, pattern: File) -> list[File]:
        fixed = re.split(r"[*?\[]", pattern.path)[0].rpartition("/")[0]
        parts = re.findall(r"\*\*/?|\[\w[\w-]*\]|.", pattern.path, re.DOTALL)
        regex = "".join(_GLOB.get(p) or (p if len(p) > 1 else re.escape(p)) for p in parts)
        below = list(self._inputs.walk(File(pattern.source, fixed)))
        try:
            named = set(limited.matching(regex, [file.path for file in below]))
        except limited.Invalid:
            raise Unavailable(f"{pattern.path} is no pattern.") from None
        except limited.Unevaluated as why:
            raise Unavailable(f"The pattern {pattern.path} is unevaluated: {why}.") from None
        return [file for file in below if file.path in named]

    # Kustomize

    def _edited(self, folder: File, own: Object, options: Object) -> Object:
        """As the repo server's `kustomize edit` commands leave it."""
        own |= {k: options[k] for k in ("namePrefix", "nameSuffix", "namespace") if options.get(k)}
        for image in strings(options, "images"):
            own["images"] = _with_image(mappings(own, "images"), self._expand(image))
        for given in mappings(options, "replicas"):
            name, count = given.get("name"), str(given.get("count"))
            others = [entry for entry in mappings(own, "replicas") if entry.get("name") != name]
            own["replicas"] = [*others, {"name": name, "count": count.isdecimal() and int(count)}]
        labels = _each(mapping(options, "commonLabels"), self._expand)
        if labels and options.get("labelWithoutSelector"):
            added = {
                "pairs": labels,
                "includeTemplates": bool(options.get("labelIncludeTemplates")),
            }
            own["labels"] = [*mappings(own, "labels"), added]
        elif labels:
            own["commonLabels"] = mapping(own, "commonLabels") | labels
        expand = self._expand if options.get("commonAnnotationsEnvsubst") else str
        if annotations := _each(mapping(options, "commonAnnotations"), expand):
            own["commonAnnotations"] = mapping(own, "commonAnnotations") | annotations
        if patches := mappings(options, "patches"):
            own["patches"] = [*mappings(own, "patches"), *patches]
        for name in strings(options, "components"):
            skipped = options.get("ignoreMissingComponents") or self._inputs.is_past(folder)
            if not skipped or self._inputs.is_folder(folder / name):
                own["components"] = list(dict.fromkeys([*strings(own, "components"), name]))
        return own

    def _expand(self, text: str) -> str:
        """Argo CD's build environment."""
        place = self._place
        revision = "" if place is None else self._context.checkouts[place].revision
        known = {
            "NAME": self._context.instance,
            "NAMESPACE": self._namespace,
            "REVISION": revision,
            "REVISION_SHORT": revision[:7],
            "REVISION_SHORT_8": revision[:8],
            "SOURCE_PATH": string(self._source, "path"),
            "SOURCE_REPO_URL": string(self._source, "repoURL"),
            "SOURCE_TARGET_REVISION": string(self._source, "targetRevision"),
        }
        variables = {f"ARGOCD_APP_{name}": value for name, value in known.items()}
        return _VARIABLE.sub(lambda m: m[1] or variables.get(m[2] or m[3], ""), text)


def _each(values: Object, change: Callable[[str], str]) -> Object:
    return {key: change(str(value)) for key, value in values.items()}


def _with_image(images: list[Object], argument: str) -> list[Object]:
    """`kustomize edit set image`, in which `*` keeps what was there."""
    old, image = argument.split("=", 1) if "=" in argument else ("", argument)
    new, tag, digest = split_image(image)
    name = old or new
    before = next((image for image in images if image.get("name") == name), {})
    given = {"newName": old and new, "newTag": tag, "digest": digest}
    parts = {key: before.get(key) if part == "*" else part for key, part in given.items()}
    entry = {"name": name} | {key: part for key, part in parts.items() if part}
    kept = [image for image in images if image is not before]
    return sorted([*kept, entry], key=lambda image: string(image, "name"))
