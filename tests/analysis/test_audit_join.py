"""What an audit log adds to the versions, and what it must not."""

import pytest

from forensics.kube.values import ABSENT
from tests.support.answers import summary
from tests.support.examples import scale
from tests.support.objects import edited
from tests.support.stories import (
    ARGO,
    ENABLED,
    Deployed,
    Story,
    by_applicationset,
    generated,
    settings,
    web,
)


def test_a_borrowed_manager_is_not_believed(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    story.wait(5)
    story.set(app.target, {"data.mode": "normal"}, ARGO, "bob", agent="kubectl")
    assert summary(story.explain()) == [("reverts", "data.mode", "unknown", [], "unknown")]
    (revert,) = story.explain(audit=True).reverts
    assert (revert.mechanism, revert.revert.user) == ("client", "bob")


@pytest.mark.parametrize("minutes", [0, 7, -7])
def test_only_the_audit_log_tells_two_users_of_one_manager_apart(minutes):
    story = Story(clock_offset=minutes * 60_000_000)
    name = story.create(settings(mode="normal"))
    story.set(name, {"data.mode": "debug"})
    story.set(name, {"data.mode": "normal"}, user="bob")
    assert summary(story.explain()) == []
    (revert,) = story.explain(audit=True).reverts
    assert (revert.edit.user, revert.revert.user) == ("alice", "bob")


def test_a_log_whose_own_times_are_shifted_is_lined_up(story):
    name = story.create(settings(mode="normal"))
    for user, mode, pause in (("alice", "a", 1.3), ("bob", "normal", 2.9), ("alice", "b", 1.7)):
        story.wait(pause)
        story.set(name, {"data.mode": mode}, user=user)
    for request in story.requests:
        request.received, request.completed = (
            t + 200_000_000 for t in (request.received, request.completed)
        )
    (revert,) = story.explain(audit=True).reverts
    assert (revert.edit.user, revert.revert.user) == ("alice", "bob")


def test_a_log_of_a_like_incident_at_another_time_names_nobody(story):
    _, child = generated(story)
    for user in ("alice", "bob"):
        story.wait(200)
        before = len(story.observations), len(story.requests)
        story.set(child, {ENABLED: False}, user=user)
        by_applicationset(story, child, {ENABLED: True})
    story.observations = story.observations[:2] + story.observations[before[0] :]
    story.requests = story.requests[: before[1]]
    (revert,) = story.explain(audit=True).reverts
    assert revert.edit.user is None


def test_where_two_requests_fit_nobody_is_named(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    story.set(app.target, {"data.mode": "debug"}, user="bob")
    app.heal()
    (revert,) = story.explain(audit=True).reverts
    assert revert.edit.user is None
    assert "alice and bob both fit" in " ".join(revert.unknown)


def test_a_log_without_bodies_gives_a_lead_and_no_field(story):
    _, child = generated(story)
    story.set(child, {ENABLED: False})
    by_applicationset(story, child, {ENABLED: True})
    story.observations.clear()
    found = story.explain(audit=True)
    (lead,) = found.leads
    assert (found.reverts, lead.field, lead.writes[0].user) == ([], None, "alice")


def test_a_log_without_bodies_shows_two_controllers_taking_turns(story):
    app = Deployed(story, web(1))
    for _ in range(2):
        scale(story, app.target, 3)
        app.heal()
    story.observations.clear()
    (lead,) = story.explain(audit=True).leads
    assert "took 4 turns" in lead.summary


def test_a_logged_deletion_needs_no_user_agent(story):
    app = Deployed(story, settings(mode="normal"))
    story.delete(app.target)
    story.requests[-1].user_agent = ""
    app.heal()
    assert [revert.edit.user for revert in story.explain(audit=True).reverts] == ["alice"]


def test_a_write_to_managed_fields_alone_does_not_take_the_request_of_the_second_before(story):
    """A first `kubectl apply --server-side` goes on to take over what client-side applies held."""
    name = story.create(settings(a="1", b="1"), "helm", "bob")
    story.at(10.9).set(name, {"data.a": "2"}, "kubectl")
    obj = story.at(11.1).objects[name]
    story._log(obj, "patch", "kubectl", "alice", "kubectl", "")
    own = obj["metadata"]["managedFields"][-1] | {"fieldsV1": {"f:data": {"f:a": {}, "f:b": {}}}}
    story.wait(0.004).add(
        edited(obj, {"metadata.managedFields": [own], "metadata.resourceVersion": ABSENT})
    )
    story.at(20).set(name, {"data.a": "1"}, "k9s", "carol")
    assert [found.edit.user for found in story.explain(audit=True).reverts] == ["alice"]
