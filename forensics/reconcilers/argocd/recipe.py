"""Which revisions an Application's objects came from, and the recipe for each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from forensics.evidence.observations import Observation
from forensics.evidence.versions import LONGEST_WALK, backwards
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.kube.tokens import maybe_same
from forensics.kube.values import Object, mapping, mappings, string, without_empties
from forensics.recipes.recipe import Checkout, Given, Recipe, Upcoming
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.argocd import builds, operations
from forensics.reconcilers.argocd.reader import ArgoApp, repository, source_specs

_SOURCES = ("source", "sources")
_FIELDS: tuple[Path, ...] = (
    *(("spec", key) for key in (*_SOURCES, "sourceHydrator")),
    ("spec", "destination", "namespace"),
)


def recipes(app: ArgoApp, child: Identity, revisions: Sequence[str]) -> Iterator[Recipe]:
    if revisions:
        state = mapping(app.status, "operationState")
        # A rollback brings its own sources.
        asked = mapping(app.object, "operation", "sync"), mapping(state, "operation", "sync")
        own = (sync for sync in asked if operations.revisions(sync) == tuple(revisions))
        yield recipe(_with_sources(app, next(own, {})), revisions)
        return
    for holder, synced in _synced(app, child):
        if synced:
            yield recipe(_with_sources(app, holder), synced)


def past(app: ArgoApp) -> Iterator[Recipe]:
    for entry in reversed(mappings(app.status, "history")):
        yield recipe(_with_sources(app, entry), operations.revisions(entry))


def recipe(app: ArgoApp, revisions: Sequence[str]) -> Recipe:
    """`revisions` has one for each source."""
    sources = source_specs(app.spec)
    wanted = [
        None if source.get("chart") else Checkout(repository(source), revision)
        for source, revision in zip(sources, [*revisions, *[""] * len(sources)], strict=False)
    ]
    checkouts = tuple(dict.fromkeys(filter(None, wanted)))
    places = [checkouts.index(checkout) if checkout else None for checkout in wanted]
    context = builds.Context(app.identity, app.instance_name, places, checkouts)
    return Recipe(
        checkouts,
        (Given(app.observation, _FIELDS),),
        tuple(
            partial(builds.plan, context, index)
            for index, source in enumerate(sources)
            if source.get("path") or source.get("chart") or not source.get("ref")
        ),
    )


def upcoming(app: ArgoApp) -> Upcoming:
    if app.hydrator:
        raise Unavailable(f"The hydrator of {app.identity} overwrites the branch that is synced.")
    sources = source_specs(app.spec)
    compared = source_specs(mapping(app.status, "sync", "comparedTo"))
    urls = [[repository(source) for source in side] for side in (sources, compared)]
    own = recipe(app, app.revisions if urls[1] in (urls[0], [""]) else ())
    targets: dict[Checkout, str] = {}
    values: list[Path] = []
    patches: list[Path] = []
    for index, source in enumerate(sources):
        known = app.revisions[index : index + 1]
        for checkout in own.checkouts:
            if checkout.url == urls[0][index] and checkout.revision in (*known, ""):
                targets.setdefault(checkout, string(source, "targetRevision") or "HEAD")
        if source.get("path") or source.get("chart"):
            place = ("spec", "sources", index) if app.spec.get("sources") else ("spec", "source")
            helm = mapping(source, "helm")
            as_text = helm.get("values") and helm.get("valuesObject") is None
            values.append((*place, "helm", "values" if as_text else "valuesObject"))
            patches += [(*place, "kustomize", "patches")] * (not helm)
    return Upcoming(own, tuple(targets[c] for c in own.checkouts), tuple(values), tuple(patches))


def _synced(app: ArgoApp, child: Identity) -> Iterator[tuple[Object, tuple[str, ...]]]:
    """A commit that changes no object starts no sync, so the comparison may be the newest."""
    if app.status_of(child) == "Synced":
        yield mapping(app.status, "sync", "comparedTo"), app.revisions
    if pending := mapping(app.object, "operation", "sync"):
        yield pending, operations.revisions(pending)
    if (sync := app.last_sync) and not sync.dry_run and not sync.local:
        result = sync.result_for(child)
        if result or sync.may_have_written(child):
            yield mapping(sync.state, "syncResult"), sync.revisions
            if result and sync.phase == "Succeeded" and not pending:
                return
    for entry in mappings(app.status, "history")[-1:]:
        yield entry, operations.revisions(entry)


def _with_sources(app: ArgoApp, holder: Object) -> ArgoApp:
    """The Application as it was when it had the sources that a sync recorded."""
    wanted = without_empties(source_specs(holder))
    if app.hydrator or not any(string(source, "repoURL") for source in source_specs(holder)):
        return app

    def fits(version: Observation) -> bool:
        return maybe_same(without_empties(source_specs(mapping(version.object, "spec"))), wanted)

    if fits(app.observation):
        return app
    earlier = backwards(app.view, app.identity, app.observation.moment)
    if found := next(filter(fits, islice(earlier, LONGEST_WALK)), None):
        return ArgoApp(app.view, found)
    spec = {key: value for key, value in app.spec.items() if key not in _SOURCES}
    spec |= {key: holder[key] for key in _SOURCES if key in holder}
    return ArgoApp(app.view, replace(app.observation, body=app.object | {"spec": spec}))
