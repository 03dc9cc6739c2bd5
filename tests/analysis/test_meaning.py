"""Values that mean the same, and edits that a person makes through a reconciler."""

import pytest

from forensics.kube.paths import parse_path
from forensics.kube.values import ABSENT
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.registry import BUILT_IN
from tests.support.objects import edited, manifest
from tests.support.stories import (
    APP_CONTROLLER,
    ENABLED,
    Deployed,
    Story,
    account,
    application_spec,
    by_applicationset,
    generated,
    settings,
    web,
)

AUTOMATED = "spec.syncPolicy.automated"
MODE = "data.mode"


@pytest.mark.parametrize(
    ("field", "a", "b", "equal"),
    [
        (ENABLED, ABSENT, True, True),
        (ENABLED, None, True, True),
        (ENABLED, ABSENT, False, False),
        (ENABLED, 1, True, False),
        (f"{AUTOMATED}.prune", ABSENT, False, True),
        (f"{AUTOMATED}.selfHeal", ABSENT, True, False),
        (AUTOMATED, {}, {"enabled": True, "allowEmpty": False}, True),
        (AUTOMATED, {}, ABSENT, False),
        (AUTOMATED, {"enabled": False, "prune": True}, ABSENT, True),
        (AUTOMATED, "on", ABSENT, False),
        ("spec.syncPolicy", {"automated": None}, ABSENT, True),
        ("spec.syncPolicy", {"automated": {}}, {}, False),
        ("spec.syncPolicy", {"retry": {"limit": 1}}, ABSENT, False),
        ("spec.source.directory.recurse", True, ABSENT, False),
    ],
)
def test_which_sync_policies_mean_the_same(field, a, b, equal):
    first, second = (BUILT_IN.normal(APPLICATION, parse_path(field), value) for value in (a, b))
    assert (repr(first) == repr(second)) is equal


def standalone(story, policy):
    spec = application_spec(policy)
    return story.create(manifest("argoproj.io/v1alpha1", "Application", "shop", spec=spec))


@pytest.mark.parametrize(
    ("policy", "edit", "undo", "field"),
    [
        ({"automated": {}}, {ENABLED: False}, {ENABLED: True}, ENABLED),
        ({"automated": {"enabled": True}}, {ENABLED: False}, {ENABLED: ABSENT}, ENABLED),
        ({"automated": {}}, {AUTOMATED: ABSENT}, {AUTOMATED: {"enabled": True}}, AUTOMATED),
        ({"retry": {}}, {AUTOMATED: {"prune": True}}, {ENABLED: False}, AUTOMATED),
    ],
)
def test_a_return_to_the_same_meaning_is_a_revert(policy, edit, undo, field):
    story = Story()
    app = standalone(story, policy)
    story.wait(30).set(app, edit)
    story.wait(30).set(app, undo, user="enforcer")
    found = story.explain(audit=True).reverts
    assert [(r.field, r.edit.user, r.revert.user) for r in found] == [(field, "alice", "enforcer")]


def test_a_move_between_two_spellings_is_no_revert():
    story = Story()
    _, app = generated(story, application_spec({"automated": {"selfHeal": True}}))
    story.set(app, {ENABLED: True})
    by_applicationset(story, app, {ENABLED: ABSENT})
    found = story.explain()
    assert not (found.reverts or found.overwrites or found.leads or found.held)


def test_an_edit_that_was_only_respelt_is_still_the_one_that_is_undone():
    story = Story()
    app = standalone(story, {"automated": {}})
    story.wait(30).set(app, {ENABLED: False})
    story.wait(30).set(app, {AUTOMATED: ABSENT}, user="bob")
    story.wait(30).set(app, {AUTOMATED: {"enabled": True}}, user="enforcer")
    found = story.explain(audit=True).reverts
    assert [(r.edit.user, r.revert.user) for r in found] == [("alice", "enforcer")]


@pytest.mark.parametrize(("manager", "reverts"), [("rollouts-controller", 0), ("kubectl-edit", 1)])
def test_an_empty_map_that_a_program_writes_out_is_no_edit(manager, reverts):
    story = Story()
    app = Deployed(story, web())
    story.set(app.target, {"spec.strategy": {}}, manager, account(manager))
    story.set(app.target, {"spec.strategy": ABSENT}, "argocd-controller")
    assert len(story.explain(audit=True).reverts) == reverts


class Released(Deployed):
    """At its second commit, which is bad."""

    def __init__(self):
        super().__init__(Story(), settings(mode="good"), policy={})
        self.first = self.revision
        self.commit({MODE: "bad"})

    def depart(self, mode="good", **request):
        """Admin has something else applied, and the Application goes on comparing with Git."""
        source, self.source = self.source, edited(self.source, {MODE: mode})
        self._head, self.revision = self.revision, request.pop("revision", self.revision)
        self._report = lambda changes: Deployed._report(
            self, {k: v for k, v in changes.items() if k != "status.sync"}
        )
        self.sync("admin", **request)
        del self._report
        self.source, self.revision = source, self._head
        self.compared("OutOfSync")

    def compared(self, state):
        status = {"status.sync": {"status": state, "revision": self.revision}}
        self.story.set(self.app, status, APP_CONTROLLER)
        self.story.wait(10)

    def found(self):
        found = self.story.explain()
        return [
            (kind, r.edit.user, r.mechanism, r.edited_by)
            for kind in ("reverts", "overwrites")
            for r in getattr(found, kind)
        ]


@pytest.mark.parametrize(
    "request_",
    [
        {"revision": "a" * 40},
        {"manifests": ["{}"]},
        {"source": application_spec()["source"] | {"helm": {"values": "mode: good"}}},
    ],
    ids=["rollback", "local", "older-parameters"],
)
def test_a_sync_that_departs_from_the_source_is_an_edit(request_):
    app = Released()
    app.depart(**request_)
    assert app.found() == []
    app.sync()
    assert app.found() == [("reverts", "admin", "auto-sync", None)]


@pytest.mark.parametrize(("user", "count"), [("admin", 0), ("bob", 1)])
def test_only_another_persons_sync_reverts_a_rollback(user, count):
    app = Released()
    app.depart(revision=app.first)
    app.sync(user)
    assert app.found() == [("reverts", "admin", "manual-sync", None)] * count


def test_a_release_overwrites_a_rollback():
    app = Released()
    app.depart(revision=app.first)
    app.commit({MODE: "better"})
    assert app.found() == [("overwrites", "admin", "auto-sync", None)]


def test_a_rollback_that_git_caught_up_with_is_the_sources_own_value():
    app = Released()
    app.depart(revision=app.first)
    app.revision = "c" * 40
    app.compared("Synced")
    app.commit({MODE: "better"})
    assert app.found() == []


def test_synced_after_a_local_sync_does_not_show_that_git_caught_up():
    app = Released()
    app.depart(manifests=["{}"])
    app.compared("Synced")
    app.commit({MODE: "better"})
    assert app.found() == [("overwrites", "admin", "auto-sync", None)]


def test_a_manual_sync_to_a_commit_not_yet_reported_is_no_edit():
    app = Released()
    app.source, app.revision = settings(mode="newer"), "c" * 40
    app.sync("admin", source=application_spec()["source"])
    app.commit({MODE: "bad"})
    assert app.found() == []
