"""Edits that a person makes through real Argo CD, by having it sync something other than Git."""

import json

import pytest

from tests.lab.incidents.incident import record
from tests.lab.objects import AUTO_SYNC, application, config_map
from tests.lab.scenes import settings
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live


def test_each_departure_is_an_edit_until_git_catches_up(lab, tmp_path):
    local = tmp_path / "local"
    local.mkdir()
    (local / "settings.json").write_text(json.dumps(config_map("settings", mode="local")))

    def play(lab, recording):
        def argocd(user, verb, *options, mode):
            lab.argocd("app", verb, "shop", *options, user=user)
            lab.wait("cm/settings", "data.mode", mode, "shop")
            lab.refresh("shop")

        repo = lab.repo("shop", settings("good"))
        good = repo.head()
        lab.apply(application("shop", repo, "config", lab.namespace("shop"), automated=None))
        argocd("bob", "sync", mode="good")
        with recording():
            repo.commit(settings("bad"))
            argocd("bob", "sync", mode="bad")
            argocd("alice", "sync", "--revision", good, mode="good")
            argocd("bob", "sync", mode="bad")
            argocd("alice", "sync", "--local", str(local), mode="local")
            argocd("bob", "sync", mode="bad")
            argocd("alice", "rollback", "0", mode="good")
            lab.merge("application/shop", {"spec": {"syncPolicy": {"automated": AUTO_SYNC}}})
            lab.wait("cm/settings", "data.mode", "bad", "shop")
            lab.synced("shop")
            lab.merge("application/shop", {"spec": {"syncPolicy": None}})
            argocd("alice", "rollback", "0", mode="good")
            caught_up = repo.revert()
            lab.refresh("shop")
            lab.synced("shop", revision=caught_up)
            repo.commit(settings("better"))
            argocd("bob", "sync", mode="better")

    path, audit_log = record(lab, play, tmp_path)
    for more in ((), ("--with", audit_log)):
        found = forensics_json("explain", path, "cm/settings", *more)
        assert [
            (each["edit"]["user"], each["edit"]["value"]["value"], each["mechanism"])
            for each in found["reverts"]
        ] == [
            ("alice", "good", "manual-sync"),
            ("alice", "local", "manual-sync"),
            ("alice", "good", "auto-sync"),
        ]
        assert not (found["overwrites"] or found["leads"])
