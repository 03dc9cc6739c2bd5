"""What one sync does in several writes, and deletions that controllers make."""

import pytest

from forensics.kube.values import ABSENT
from tests.support.objects import edited, held
from tests.support.remembering import recalled
from tests.support.stories import APP_CONTROLLER, ARGO, Deployed, Story, account, settings

TTL = "system:serviceaccount:kube-system:ttl-after-finished-controller"


class Stepwise(Deployed):
    """Its next sync runs `steps` in place of an apply."""

    steps = None

    def _apply(self):
        steps, self.steps = self.steps or super()._apply, None
        steps()


@pytest.mark.parametrize("looks_back", [False, True])
def test_a_field_that_a_sync_takes_over_and_then_removes_was_not_its_own(looks_back):
    story = Story()
    app = Stepwise(story, settings(mode="normal"))
    story.set(app.target, {"data.extra": "1"}, "kubectl-client-side-apply")
    story.set(app.target, {"metadata.annotations.seen": "1"}, "watcher", account("watcher"))
    story.wait(60)

    def migrate():
        story.wait(3)
        taken = story.objects[app.target]
        taken = held(taken, ARGO, {"f:data": {"f:mode": {}, "f:extra": {}}})
        del taken["metadata"]["resourceVersion"]
        taken["metadata"]["managedFields"] = [
            taken["metadata"]["managedFields"][-1] | {"operation": "Apply"}
        ]
        story.add(taken).wait(3).set(app.target, {"data.extra": ABSENT, "data.v": "2"}, ARGO)

    app.steps = migrate
    app.sync(syncOptions=["ServerSideApply=true"])
    story.observations = [_without_last_applied(seen) for seen in story.observations]
    found = recalled(story).explain() if looks_back else story.explain(audit=True)
    assert [(r.field, r.mechanism) for r in found.reverts] == [("data.extra", "auto-sync")]


def test_a_hotfix_that_a_sync_came_to_share_was_committed():
    """Such an apply leaves no time, so a look back cannot tell which sync made it."""
    story = Story()
    app = Stepwise(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    story.wait(60)

    def share():
        shared = held(story.objects[app.target], ARGO, {"f:data": {"f:mode": {}}})
        del shared["metadata"]["resourceVersion"]
        shared["metadata"]["managedFields"][-1]["operation"] = "Apply"
        story.add(shared)

    app.steps = share
    app.sync(syncOptions=["ServerSideApply=true"])
    app.steps = lambda: story.set(app.target, {"data.mode": "quiet"}, ARGO)
    app.commit({"data.mode": "quiet"})
    story.observations = [_without_last_applied(seen) for seen in story.observations]
    assert recalled(story).explain().overwrites == []


def _without_last_applied(seen):
    field = 'metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]'
    seen.body = edited(seen.object, {field: ABSENT})
    return seen


@pytest.mark.parametrize(
    "mark", [("helm.sh/hook", "pre-upgrade"), ("argocd.argoproj.io/hook", "PreSync")]
)
@pytest.mark.parametrize("seconds", [1, 30])
@pytest.mark.parametrize("audit", [False, True])
def test_a_hook_that_a_sync_makes_anew_loses_its_edit(mark, seconds, audit):
    story = Story()
    hook = edited(settings(mode="normal"), {"metadata.annotations": dict([mark])})
    app = Stepwise(story, hook)
    story.set(app.target, {"data.mode": "debug"})
    story.wait(60)

    def replace():
        story.delete(app.target, account(APP_CONTROLLER), APP_CONTROLLER)
        story.wait(seconds)
        app._apply()

    app.steps = replace
    app.sync()
    assert [r.field for r in story.explain(audit=audit).reverts] == ["data.mode"]


@pytest.mark.parametrize("audit", [False, True])
@pytest.mark.parametrize(
    ("user", "agent"),
    [(TTL, "kube-controller-manager"), ("system:serviceaccount:ops:tidy", "tidy")],
)
def test_what_a_program_deletes_and_self_heal_makes_again_came_back(audit, user, agent):
    story = Story()
    app = Deployed(story, settings(mode="normal"))
    story.delete(app.target, user, agent)
    story.wait(3)
    app.heal()
    found = story.explain(audit=audit).reverts
    assert [(r.field, r.edit.user) for r in found] == [(None, user if audit else None)]
