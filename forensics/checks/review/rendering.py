"""An Application's manifests at the reviewed revision, made from clones by its own recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from forensics.analysis.origins.unknowable import knowable_manifests
from forensics.errors import UsageError
from forensics.kube.definitions import CRD
from forensics.kube.identity import GroupKind
from forensics.kube.values import Object, dig, string, strings
from forensics.recipes.inputs import Tree
from forensics.recipes.recipe import Plain, Workshop, inputs_of
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.argocd.reader import ArgoApp, repository, source_specs
from forensics.reconcilers.argocd.recipe import recipe


@dataclass(frozen=True)
class Proposal:
    """What is to be synced."""

    objects: Sequence[Object]
    revision: str
    notes: Sequence[str] = ()
    #: Whether the objects were rendered here, as against given.
    rendered: bool = False
    #: Why some source's objects are lacking.
    failures: Sequence[str] = ()
    #: What renders here at the revision that Argo CD last compared; None if that is not known.
    control: Sequence[Object] | None = None


def revisions_of(app: ArgoApp, revision: str) -> list[str]:
    """One for each source. One commit serves sources that all follow one branch."""
    sources, words = source_specs(app.spec), revision.split(",")
    places = {(repository(s), string(s, "targetRevision")) for s in sources}
    return words * len(sources) if len(words) == len(places) == 1 else words


def render(app: ArgoApp, revision: str, workshop: Workshop) -> Proposal:
    words, count = revisions_of(app, revision), len(source_specs(app.spec))
    if len(words) != count:
        now = f" It last compared {','.join(app.revisions)}." if app.revisions else ""
        raise UsageError(
            f"{app} has {count} source{'s' * (count > 1)}. Give --revision one for each, in "
            f"their order, with commas.{now}"
        )
    objects, failures = rendered(app, [word.lower() for word in words], workshop)
    control, notes = None, []
    if app.revisions and not failures:
        control, faults = rendered(app, app.revisions, workshop)
        if faults:
            control = None
            notes.append(f"The rendering could not be held against Argo CD's own. {faults[0]}")
    return Proposal(objects, ",".join(words), notes, True, failures, control)


def rendered(
    app: ArgoApp, revisions: Sequence[str], workshop: Workshop
) -> tuple[list[Object], list[str]]:
    """The manifests, and why any source gave none. Each stands or fails alone."""
    if "Plugin" in (string(app.status, "sourceType"), *strings(app.status, "sourceTypes")):
        return [], [f"A plugin renders {app}, and none is run."]
    # A chart may be given the revision, which Argo CD spells out.
    asked = recipe(app, revisions)
    found = zip(asked.checkouts, inputs_of(asked, workshop).trees, strict=True)
    whole = {wanted.revision: tree.commit for wanted, tree in found if isinstance(tree, Tree)}
    made = recipe(app, [whole.get(revision, revision) for revision in revisions])
    inputs, sources = inputs_of(made, workshop), source_specs(app.spec)
    skips_crds = all(dig(s, "helm", "skipCrds") for s in sources if not s.get("ref"))
    objects: list[Object] = []
    failures = []
    for plan in made.plans:
        try:
            tool = plan(inputs).tool
            if isinstance(tool, Plain) and tool.omitted:
                raise Unavailable(f"{tool.omitted[0]} is Jsonnet, which is not rendered.")
            part = knowable_manifests(workshop, replace(made, plans=(plan,)), inputs)
            if skips_crds and any(GroupKind.of(obj) == CRD for obj in part):
                raise Unavailable("It renders CRDs, and skipCrds is not applied.")
            objects += [obj for obj in part if _is_manifest(obj)]
        except Unavailable as error:
            failures.append(str(error))
    return objects, list(dict.fromkeys(failures))


def _is_manifest(obj: Object) -> bool:
    """Other YAML may lie beside the manifests, but half of one is an error."""
    if not obj.keys() & {"apiVersion", "kind", "metadata"}:
        return False
    name = string(obj, "metadata", "name") or string(obj, "metadata", "generateName")
    placed = isinstance(dig(obj, "metadata", "namespace") or "", str)
    if not (name and placed and string(obj, "apiVersion") and string(obj, "kind")):
        raise Unavailable("A manifest's apiVersion, kind, name or namespace is missing or no text.")
    return True
