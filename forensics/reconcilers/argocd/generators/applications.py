"""What each generator of an ApplicationSet gives, or why that cannot be told."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forensics.kube.paths import put
from forensics.kube.values import (
    ABSENT,
    Object,
    mapping,
    mappings,
    merge_patch,
    show,
    string,
    strings,
)
from forensics.recipes.inputs import Inputs
from forensics.recipes.positions import Malformed, load
from forensics.recipes.recipe import Checkout, Workshop
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.argocd.generators import merging
from forensics.reconcilers.argocd.generators.parameters import Parameters, checkout, kind_of
from forensics.reconcilers.argocd.generators.templates import Templates
from forensics.reconcilers.argocd.kinds import RESOURCES_FINALIZER

_METADATA = ("name", "labels", "annotations", "finalizers")


class Generated(NamedTuple):
    """The share of one item of `spec.generators`."""

    kind: str
    applications: Sequence[Object] = ()
    #: A sentence, if it cannot be told. Any child that no other generator gives is then at risk.
    unknown: str | None = None


def checkouts(manifest: Object) -> tuple[Checkout, ...]:
    """What its Git generators read, each with its revision as it is written."""

    def within(spec: Object) -> Iterator[Checkout]:
        for generator in mappings(spec, "generators"):
            if git := mapping(generator, "git"):
                yield checkout(git)
            yield from within(mapping(generator, "matrix"))

    found = within(mapping(manifest, "spec"))
    return tuple(dict.fromkeys(c for c in found if "{{" not in c.url + c.revision))


def generate(manifest: Object, inputs: Inputs, workshop: Workshop) -> list[Generated]:
    """`inputs` has a tree, or a note, for each of `checkouts(manifest)`.

    The Applications are as the template gives them, before RollingSync, ignore rules and
    preserved fields.
    """
    spec, shares = mapping(manifest, "spec"), []
    for number, generator in enumerate(mappings(spec, "generators")):
        try:
            found = of_generator(manifest, number, inputs, workshop, checkouts(manifest))
            shares.append(Generated(kind_of(generator), found))
        except Unavailable as error:
            shares.append(Generated(kind_of(generator), unknown=str(error)))
    names = Counter(name_of(app) for share in shares for app in share.applications)
    twice = "It gives one name to two Applications, which the controller refuses."
    return [
        Generated(share.kind, unknown=twice)
        if any(names[name_of(app)] > 1 for app in share.applications)
        else share
        for share in shares
    ]


def name_of(application: Object) -> str:
    return string(application, "metadata", "name")


def of_generator(
    manifest: Object, number: int, inputs: Inputs, workshop: Workshop, read: Sequence[Checkout]
) -> list[Object]:
    """`read` says what each of the inputs' trees stands for. Raises `Unavailable`."""
    spec = mapping(manifest, "spec")
    generator = next(iter(mappings(spec, "generators")[number:]), {})
    parameters = Parameters(Templates(spec, workshop), inputs, read)
    sets = parameters.of(generator)
    own = mapping(generator, kind_of(generator), "template")
    template = merging.overridden(mapping(spec, "template"), own)
    metadata = {k: v for k, v in mapping(template, "metadata").items() if k in _METADATA}
    if merging.gets_default_finalizer(spec, template):
        metadata["finalizers"] = [RESOURCES_FINALIZER]
    body = merge_patch({}, {"metadata": metadata, "spec": mapping(template, "spec")})
    namespace = string(manifest, "metadata", "namespace") or ABSENT
    return [
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
        | put(_patched(app, patch), ("metadata", "namespace"), namespace)
        for app, patch in parameters.templates.fill([body, string(spec, "templatePatch")], sets)
    ]


def _patched(app: Object, text: str) -> Object:
    try:
        patch = load(text) or {}
    except Malformed:
        patch = None
    if not isinstance(patch, dict):
        raise Unavailable("The templatePatch does not give a YAML mapping.")
    if any(f'"${word}' in show(patch) for word in ('patch"', "retainKeys", "deleteFrom", "setEl")):
        raise Unavailable("The templatePatch has a strategic merge directive.")
    result: Object = merge_patch(app, patch)
    if added := strings(patch, "metadata", "finalizers"):
        merged = dict.fromkeys((*added, *strings(app, "metadata", "finalizers")))
        result = put(result, ("metadata", "finalizers"), list(merged))
    project = mapping(app, "spec").get("project", ABSENT)
    return dict(put(result, ("spec", "project"), project))
