"""Names the person behind a write that came through the Argo CD UI, CLI or API."""

import re
from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import EVENT, Identity
from forensics.kube.values import string
from forensics.reconcilers import events
from forensics.reconcilers.argocd.kinds import APPLICATION, SERVER_MANAGER
from forensics.reconcilers.base import Write
from forensics.results.governance import Sign

_REASONS = ("ResourceUpdated", "ResourceDeleted", "ResourceCreated", "ResourceActionRan")
_ACTION = re.compile(r"(.+?) ((?:updated|deleted|created|patched|ran action) .*)", re.DOTALL)


def person(view: View, write: Write, app: Identity | None) -> str | None:
    """`app` is the Application that manages the written object, if one does."""
    target = write.after.identity
    deletion = not write.path and write.before is not None
    tied: set[str] = set()
    close: set[str] = set()
    if target.group_kind == APPLICATION:
        wanted = "deleted application" if deletion else "updated application spec"
        wanted = "created application" if write.before is None else wanted
        for event, user, action in _actions(view, target, write.after):
            if action == wanted:
                # The Event cites the version that the server read before it wrote.
                cited = string(event.object, "involvedObject", "resourceVersion")
                is_tied = write.before is not None and cited == write.before.resource_version
                (tied if is_tied or deletion else close).add(user)
    for _, user, action in _actions(view, app, write.after) if app else ():
        if _concerns(action, target) and action.startswith("deleted") == deletion:
            (tied if deletion else close).add(user)
    # A nearby Event picks among people, but does not show that the server made this write.
    users = tied or (close if write.manager else set())
    return users.pop() if len(users) == 1 else None


def signs(view: View, app: Identity, target: Identity) -> Iterator[Sign]:
    for event in view.referrers(app, EVENT):
        found = _action(event)
        own = app == target and found and found[1] == "updated application spec"
        if own or (found and _concerns(found[1], target)):
            yield events.sign(event, app)


def _concerns(action: str, target: Identity) -> bool:
    kind = f"resource {target.group}/{target.kind}"
    return action.endswith((f"{kind} '{target.name}'", f"{kind}/{target.name}"))


def _actions(
    view: View, app: Identity, version: Observation
) -> Iterator[tuple[Observation, str, str]]:
    for event in events.during(view, app, version, *_REASONS):
        if found := _action(event):
            yield event, *found


def _action(event: Observation) -> tuple[str, str] | None:
    match = _ACTION.fullmatch(events.message(event))
    if not match or string(event.object, "source", "component") != SERVER_MANAGER:
        return None
    return None if match[1] == "Unknown user" else (match[1], match[2])
