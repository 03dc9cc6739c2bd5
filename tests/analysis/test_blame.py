import pytest

from forensics.api.blame import blame
from forensics.api.explain import explain
from forensics.errors import UsageError
from forensics.render.blame import write_blame
from tests.support.answers import printed, shipped, where
from tests.support.objects import config_map

ENABLED = "spec.syncPolicy.automated.enabled"


def test_history_has_the_writers_that_managed_fields_forgot():
    found = blame("app/payments-prod", ENABLED, where=where(shipped("who-did-it")))
    edits = [(w.user, w.manager, w.value.value) for w in found.history if w.forgotten]
    assert edits == [("alice", "kubectl-patch", False), ("bob", "kubectl-patch", False)]
    (field,) = found.fields
    assert [holder.manager for holder in field.holders] == ["argocd-applicationset-controller"]
    assert "alice (kubectl-patch), gone from managedFields" in printed(write_blame, found)


def test_at_an_earlier_moment_the_person_holds_the_field():
    recording = shipped("who-did-it")
    edit = explain(recording).reverts[0].edit
    found = blame("app/payments-prod", where=where(recording, at=edit.time))
    (line,) = (line for line in printed(write_blame, found).splitlines() if "  enabled:" in line)
    assert "false" in line
    assert f"# alice (kubectl-patch) {edit.time:%H:%M:%S}" in line
    assert found.history[-1].resource_version == edit.resource_version


def test_a_field_whose_write_was_not_seen_gets_only_a_bound_on_its_time():
    found = blame("app/payments-prod", "spec.project", where=where(shipped("who-did-it")))
    assert found.fields[0].last_write is None
    assert "# argocd-applicationset-controller <=" in printed(write_blame, found)
    assert [(write.action, write.manager) for write in found.history] == [("first seen", None)]


def test_items_of_one_list_have_their_own_managers():
    env = "spec.template.spec.containers[0].env"
    found = blame("deploy/web", env, where=where(shipped("self-heal")))
    held = {f.field.split("env")[1]: [h.manager for h in f.holders] for f in found.fields}
    assert held["[name=DEBUG].value"] == ["kubectl-set"]
    assert held["[name=LOG_LEVEL].value"] == ["argocd-controller"]


def test_a_removed_field_and_a_deleted_object_keep_their_history(story):
    found = blame("app/billing-prod", ENABLED, where=where(shipped("null-is-not-false")))
    assert f"{ENABLED} is absent" in printed(write_blame, found)
    assert [write.value.raw for write in found.history if write.manager == "kubectl-patch"] == [
        False,
        None,
    ]

    story.delete(story.create(config_map("a", mode="x")))
    gone = blame("cm/a", "data.mode", where=story.where())
    assert gone.deleted
    assert [write.action for write in gone.history] == ["created", "deleted"]


def test_a_mistyped_field_lists_its_neighbours():
    with pytest.raises(UsageError, match=r"never had the field spec\.replcas.*replicas"):
        blame("deploy/web", "spec.replcas", where=where(shipped("self-heal")))
