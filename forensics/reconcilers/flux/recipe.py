"""Which revisions a Kustomization's or a HelmRelease's objects came from, and their recipes."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from forensics.evidence.versions import recent
from forensics.evidence.view import Presence
from forensics.kube.identity import CONFIG_MAP, Identity
from forensics.kube.times import Time
from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.recipes.recipe import Checkout, Given, Recipe, Upcoming
from forensics.reconcilers.flux import builds
from forensics.reconcilers.flux.reader import FluxObject

_KUSTOMIZATION = (
    *("path", "targetNamespace", "namePrefix", "nameSuffix", "patches", "images", "components"),
    *("ignoreMissingComponents", "postBuild", "commonMetadata"),
)
_RELEASE = (
    *("chart", "releaseName", "targetNamespace", "values", "valuesFrom", "postRenderers"),
    "commonMetadata",
)
# Under `reconcileStrategy: Revision`, a chart's version ends in the start of the commit.
_BUILT_FROM = re.compile(r"\+([0-9a-f]{12})(?:\.\d+)?$")
_UNBUMPED = "Flux packages a chart again only when the version in Chart.yaml changes."


def recipes(parent: FluxObject, revisions: Sequence[str]) -> Iterator[Recipe]:
    targeted = any(entry.get("targetPath") for entry in mappings(parent.spec, "valuesFrom"))
    for version, revision in [(parent, revisions[0])] if revisions else _applied(parent):
        yield recipe(version, revision)
        if targeted:
            yield recipe(version, revision, reversed=True)


def upcoming(parent: FluxObject) -> Iterator[Upcoming]:
    revision = parent.attempted or parent.applied
    # A GitRepository with no `ref` reads master.
    target = next((source.target for source in parent.sources("")), None) or "master"
    for own in recipes(parent, [revision]):
        targets = (target,) * len(own.checkouts)
        if parent.runs_helm:
            packaged = _UNBUMPED * (_UNBUMPED in own.caveats)
            yield Upcoming(own, targets, values=(("spec", "values"),), packaged=packaged)
        else:
            yield Upcoming(own, targets, patches=(("spec", "patches"),))


def _applied(parent: FluxObject) -> Iterator[tuple[FluxObject, str]]:
    settled = _as_observed(parent)
    if parent.applied:
        yield settled, parent.applied
    # A run that fails, or is not over, has still written.
    if parent.attempted and (parent.attempted != parent.applied or settled is not parent):
        yield parent, parent.attempted


def recipe(parent: FluxObject, revision: str, *, reversed: bool = False) -> Recipe:
    """`revision` is as its status gives it: for a HelmRelease, the chart's version."""
    source = next(iter(parent.sources(revision)), None)
    in_git = bool(source and source.holder and source.holder.kind == "GitRepository")
    commit, caveats = re.split("[:/]", revision)[-1], []
    if parent.runs_helm and in_git:
        commit = _chart_commit(parent, revision)
        caveats += [_UNBUMPED] * (not _BUILT_FROM.search(revision))
    references = mappings(parent.spec, "valuesFrom")
    references += mappings(parent.spec, "postBuild", "substituteFrom")
    maps, unseen = _referenced(parent, references)
    fields = _RELEASE if parent.runs_helm else _KUSTOMIZATION
    remote = "" if in_git else str(source.holder if source else "an unknown source")
    context = builds.Context(parent.identity, remote, not unseen, reversed)
    return Recipe(
        (Checkout(source.url or "", commit),) if source and in_git else (),
        (Given(parent.observation, tuple(("spec", key) for key in fields)), *maps),
        (partial(builds.release if parent.runs_helm else builds.kustomization, context),),
        doubts=tuple(unseen) if parent.runs_helm else (),
        caveats=(*caveats, *unseen),
    )


def _as_observed(parent: FluxObject) -> FluxObject:
    """The version whose spec it last acted on, which while suspended is not the newest."""
    observed = dig(parent.status, "observedGeneration")
    if observed == parent.observation.generation:
        return parent
    versions = (v for v in recent(parent.view, parent.observation) if v.generation == observed)
    return next((FluxObject(parent.view, version) for version in versions), parent)


def _chart_commit(release: FluxObject, version: str) -> str:
    if found := _BUILT_FROM.search(version):
        return found[1]
    chart = release.artifact_source
    for seen in release.view.history(chart) if chart else ():
        status = mapping(seen.object, "status")
        if string(status, "artifact", "revision") == version:
            read = string(status, "observedSourceArtifactRevision") or _offered(
                release, seen.moment
            )
            return re.split("[:/]", read)[-1]
    return ""


def _offered(release: FluxObject, moment: Time) -> str:
    """The revision that its GitRepository had then."""
    holder = release.sources("")[0].holder
    seen = holder and release.view.at(moment, nearest=True).get(holder.identity).last_seen
    return string(seen.object, "status", "artifact", "revision") if seen else ""


def _referenced(parent: FluxObject, references: list[Object]) -> tuple[list[Given], list[str]]:
    """The ConfigMaps that it takes values from, and a note for each thing that cannot be read."""
    maps: dict[Identity, Given] = {}
    unseen = []
    for reference in references:
        kind, name = string(reference, "kind"), string(reference, "name")
        takes = f"{parent.identity} also takes values from {kind}/{name}"
        if kind != CONFIG_MAP.kind:
            unseen.append(f"{takes}, which is never read.")
            continue
        found = parent.view.get(parent.identity.sibling(CONFIG_MAP, name))
        if found.last_seen:
            maps[found.last_seen.identity] = Given(found.last_seen, (("data",),))
        elif not (found.presence is Presence.ABSENT and reference.get("optional")):
            unseen.append(f"{takes}, which is {found.presence.value}.")
    return list(maps.values()), unseen
