"""Which of its Applications a changed ApplicationSet still generates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from forensics.checks.review.generating import Generators, Output
from forensics.evidence.observations import Observation
from forensics.kube.values import string
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.regeneration import still_given

_RENAMING = re.compile(r"""metadata["']?:.*\bname["']?:""", re.DOTALL)


class Fate(NamedTuple):
    #: None if that cannot be told.
    generated: bool | None
    doubt: str = ""


def fates(
    generators: Generators,
    before: Generation,
    now: Generation,
    output: Output,
    apps: Sequence[Observation],
) -> list[Fate]:
    """`output` is of `now`."""
    manifest, name = now.parent.object, now.parent.identity.name
    if output.unknown:
        ask = f"Give what `argocd appset generate` prints for it with --generated {name}=FILE."
        guesses = _by_names(generators, before, now, apps)
        return [
            Fate(app.identity.name in output.applications or given, f"{output.unknown} {ask}")
            for app, given in zip(apps, guesses, strict=True)
        ]
    found = [Fate(app.identity.name in output.applications) for app in apps]
    if name in generators.given:
        if generators.follows(manifest) and generators.output(manifest).unknown:
            stale = (
                "`argocd appset generate` lists it, but reads the branch as it is, and the commit "
                "may take away what gives it."
            )
            guesses = _by_names(generators, now, now, apps)
            pairs = zip(found, guesses, strict=True)
            found = [Fate(None, stale) if f.generated and not g else f for f, g in pairs]
    elif generators.reads_elsewhere(manifest) and before.deletes:
        had = generators.output(before.parent.object, before=True)
        stale = "The clone does not give it before the change either. Run `git fetch` in it."
        for number, app in enumerate(apps):
            if not (
                found[number].generated or had.unknown or app.identity.name in had.applications
            ):
                found[number] = Fate(None, stale)
    return found


def _by_names(
    generators: Generators, before: Generation, now: Generation, apps: Sequence[Observation]
) -> list[bool | None]:
    """From the patterns of names, where the Applications themselves cannot be made."""
    patches = [string(side.parent.object, "spec", "templatePatch") for side in (before, now)]
    renames = any(map(_RENAMING.search, patches))
    if renames and patches[0] != patches[1]:
        return [None] * len(apps)
    if generators.blind(now.parent.object) and not generators.workshop.chosen:
        return list(still_given(before, now, apps))
    view, old = now.view, before.parent
    with suppress(Unavailable):
        old = generators.with_lists(old, before=True)
    try:
        new = generators.with_lists(now.parent)
    except Unavailable:
        return [given and None for given in still_given(before, now, apps)]
    return list(still_given(Generation(view, old, apps[0]), Generation(view, new, apps[0]), apps))
