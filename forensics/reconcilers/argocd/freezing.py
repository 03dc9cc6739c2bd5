"""How an Application is frozen, and what can sync it all the same."""

from collections.abc import Iterator
from dataclasses import replace

from forensics.kube.identity import Identity
from forensics.kube.values import ABSENT, dig
from forensics.reconcilers.argocd import remedies
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.provenance import generator_of
from forensics.reconcilers.argocd.reader import AUTOMATED, ENABLED, ArgoApp
from forensics.reconcilers.base import Edit, Remedy


def freeze(app: ArgoApp) -> Remedy | None:
    if roller := _rolled_by(app):
        # It starts its children's syncs whatever their policy says, but they count as automated.
        window = next(remedies.deny_window(app, "goes through"), None)
        effect = f"The RollingSync of {roller} waits at {app}, so its later steps wait too."
        return window and replace(window, side_effects=(*window.side_effects, effect))
    edit = Edit(app.observation, ENABLED, False)
    # Before 3.1 `enabled` is dropped, and the empty block that is left turns automated sync on.
    if app.at_least_3_1 is False or dig(app.object, *AUTOMATED) is None:
        edit = Edit(app.observation, AUTOMATED, ABSENT)
    effect = f"No commit reaches what {app} manages, and it heals nothing."
    return Remedy(f"Turn off automated sync of {app}", (edit,), (effect,), (app.identity,))


def despite(app: ArgoApp) -> Iterator[str]:
    if "operation" in app.object:
        yield f"The sync of {app} that is running now, and its retries."
    if dig(app.object, *AUTOMATED) is None and not _rolled_by(app):
        yield f"A commit that gives {app} an automated sync policy. It has none now."
    yield "A sync that a person or a pipeline asks for."


def _rolled_by(app: ArgoApp) -> Identity | None:
    parent = generator_of(app.view, app.observation)
    if parent and Generation(app.view, parent, app.observation).rolls(app.observation):
        return parent.identity
    return None
