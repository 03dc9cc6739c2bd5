"""What Flux's controllers do with a source."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import orjson

from forensics.kube.identity import CONFIG_MAP, Identity
from forensics.kube.values import Object, dig, mapping, mappings, string, strings
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.recipe import Build, Helm, Kustomize, Plain, kustomization_file, read_mapping
from forensics.recipes.repository import Missing, Unavailable
from forensics.reconcilers.flux.reader import release_of

# What source-controller leaves out of an artifact by default.
_EXCLUDED = (
    *(".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml"),
    *(".sops.yaml", ".flux.yaml"),
)
_VARIABLE = re.compile(r"\$\$(?=\{)|\$\{([A-Za-z_]\w*)(?::?[=-]([^{}]*))?\}")
_DISABLED = re.compile(r"^    kustomize\.toolkit\.fluxcd\.io/substitute: disabled$", re.MULTILINE)
_DEEPEST = 64


class Context(NamedTuple):
    parent: Identity
    #: Its source, if that is no Git repository.
    remote: str
    #: Whether everything that it takes values from could be read.
    complete: bool
    #: Tries the other order of `spec.values` and `targetPath`.
    reversed: bool = False


def kustomization(context: Context, inputs: Inputs) -> Build:
    spec = mapping(inputs.object(context.parent), "spec")
    if context.remote:
        raise Unavailable(f"{context.parent} reads {context.remote}, which is not Git.")
    folder = inputs.then(File(0) / string(spec, "path").lstrip("/"))
    if not inputs.is_folder(folder):
        raise Missing(f"There is no folder {folder.path} at that revision.")
    if file := kustomization_file(inputs, folder):
        own = read_mapping(inputs, file)
    elif found := [
        f"./{f.path.removeprefix(folder.path).lstrip('/')}" for f in _scan(inputs, folder)
    ]:
        own = {"resources": found}
    else:
        return Build(Plain([]))
    renamed = {
        "targetNamespace": "namespace",
        "namePrefix": "namePrefix",
        "nameSuffix": "nameSuffix",
    }
    own |= {name: spec[key] for key, name in renamed.items() if spec.get(key)}
    if patches := mappings(spec, "patches"):
        own["patches"] = [*mappings(own, "patches"), *patches]
    for name in strings(spec, "components"):
        skipped = spec.get("ignoreMissingComponents") or inputs.is_past(folder)
        if not skipped or inputs.is_folder(folder / name):
            own["components"] = [*strings(own, "components"), name]
    for image in mappings(spec, "images"):
        own["images"] = _with_image(mappings(own, "images"), image)
    variables: Object = {}
    for reference in mappings(spec, "postBuild", "substituteFrom"):
        variables |= _data(context, inputs, reference)
    variables |= mapping(spec, "postBuild", "substitute")
    substitute = partial(_substituted, variables, context.complete) if variables else None
    return Build(Kustomize(folder, own, True), substitute, mapping(spec, "commonMetadata"))


def release(context: Context, inputs: Inputs) -> Build:
    values, parameters, parent = [], [], context.parent
    spec = mapping(inputs.object(parent), "spec")
    chart = mapping(spec, "chart", "spec")
    names = [] if context.remote else strings(chart, "valuesFiles")
    for file in (inputs.then(File(0) / name.lstrip("/")) for name in names):
        if inputs.is_file(file):
            values.append(inputs.text(file))
        elif not (chart.get("ignoreMissingValuesFiles") or inputs.is_past(file)):
            raise Missing(f"There is no values file {file.path} at that revision.")
    defaults = not values
    for reference in mappings(spec, "valuesFrom"):
        key = string(reference, "valuesKey") or "values.yaml"
        text, target = _data(context, inputs, reference).get(key), string(reference, "targetPath")
        if target and _is_inline(context, mapping(spec, "values"), target):
            continue
        if isinstance(text, str) and target:
            quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
            parameters.append(
                ("set-string", target, text[1:-1]) if quoted else ("set", target, text)
            )
        elif isinstance(text, str):
            values.append(text)
    values.append(orjson.dumps(mapping(spec, "values")).decode())
    if context.remote:
        raise Unavailable(
            f"The chart comes from {context.remote}, and nothing is downloaded. To have it "
            "rendered, run `helm pull --untar` on it and commit the result."
        )
    tool = Helm(
        inputs.then(File(0) / string(chart, "chart").lstrip("/")),
        *release_of(parent, spec),
        values,
        parameters,
        defaults,
        overlays=[mapping(entry, "kustomize") for entry in mappings(spec, "postRenderers")],
    )
    return Build(tool, metadata=mapping(spec, "commonMetadata"))


def _is_inline(context: Context, values: Object, target: str) -> bool:
    """Whether `spec.values` wins over a `targetPath`.

    It does for a top-level key. Below that, it depends on which maps the controller's merge shares.
    """
    keys = target.split(".")
    return dig(values, *keys) is not None and (len(keys) == 1) != context.reversed


def _scan(inputs: Inputs, folder: File) -> Iterator[File]:
    """The resources of the kustomization that it makes for a folder that has none."""
    if folder.path.count("/") > _DEEPEST:
        raise Unavailable("The links in that folder form a loop.")
    for child in inputs.children(folder):
        if child.name in _EXCLUDED:
            continue
        if inputs.is_folder(child):
            yield from [child] if kustomization_file(inputs, child) else _scan(inputs, child)
        elif child.name.endswith((".yaml", ".yml")):
            yield child


def _with_image(images: list[Object], image: Object) -> list[Object]:
    old = next((entry for entry in images if entry.get("name") == image.get("name")), None)
    if old is None:
        return [*images, image]
    pinned = image.get("newTag") or image.get("digest")
    kept = {k: v for k, v in old.items() if not (pinned and k in ("newTag", "digest"))}
    new = kept | {key: value for key, value in image.items() if value}
    return [new if entry is old else entry for entry in images]


def _data(context: Context, inputs: Inputs, reference: Object) -> Object:
    identity = context.parent.sibling(CONFIG_MAP, string(reference, "name"))
    given = reference.get("kind") == CONFIG_MAP.kind and identity in inputs.objects
    return mapping(inputs.object(identity), "data") if given else {}


def _substituted(variables: Object, complete: bool, document: str) -> str:
    """A variable that may be set out of sight stays as written, and so do string functions."""

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name is None:
            return "$"
        if name not in variables and not complete:
            return found[0]
        return str(variables.get(name, "")).replace("\n", "") or default or ""

    return document if _DISABLED.search(document) else _VARIABLE.sub(value, document)
