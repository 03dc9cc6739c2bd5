"""Pauses made by hand on real Argo CD: found, weighed, and lifted by name."""

import pytest

from tests.lab import scenes
from tests.lab.scenes import nested
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

APPS = ("shop-prod", "shop-staging", "solo")


def specs(lab):
    kinds = ("AppProject", "ApplicationSet", "Application")
    return {each["metadata"]["name"]: each["spec"] for kind in kinds for each in lab.list(kind)}


def test_pauses_made_by_hand_are_found_and_lifted(lab, tmp_path):
    scenes.three_loops(lab, "shop")
    scenes.standalone(lab, "solo", scenes.web())
    assert forensics_json("pauses", env=lab.env())["pauses"] == []
    lab.refresh("shop", kind="applicationset")  # The controller then pads its generators.
    began = specs(lab)

    rule = {"name": "shop-prod", "jsonPointers": ["/spec/syncPolicy/automated"]}
    lab.patch("appset/shop", nested("spec.ignoreApplicationDifferences", [rule]), "argocd")
    lab.refresh("shop", kind="applicationset")
    scenes.turn_off(lab, "shop-prod")
    lab.argocd("app", "set", "solo", "--sync-policy", "none", user="bob")
    window = ("--kind", "deny", "--schedule", "* * * * *", "--duration", "1h")
    lab.argocd("proj", "windows", "add", "default", *window, "--applications", "shop-staging")
    lab.refresh(*APPS)
    lab.patch("cm/settings", {"data": {"mode": "paused", "extra": "kept"}}, "shop-prod")
    lab.patch("deploy/web", nested("spec.replicas", 3), "solo")

    found = forensics_json("pauses", "--fail-on", "unmarked", env=lab.env(), status=1)["pauses"]
    wipes = {each["object"]["name"]: [w["field"] for w in each["wipes"]] for each in found}
    assert wipes == {"shop-prod": ["data.mode"], "shop-staging": [], "solo": ["spec.replicas"]}
    assert [(each["kind"], bool(each["since"])) for each in found] == [("by-hand", True)] * 3

    assert "nothing to run" in forensics("pauses", "-o", "sh", env=lab.env(), status=2).stderr
    lifting = forensics("pauses", *APPS, "-o", "sh", env=lab.env())
    assert "data.mode" in lifting.stderr
    (tmp_path / "lift.sh").write_text(lifting.stdout)
    for _ in range(2):
        lab.run("sh", tmp_path / "lift.sh")
    assert specs(lab) == began
    lab.wait("cm/settings", "data", {"mode": "normal", "extra": "kept"}, "shop-prod")
    lab.wait("deploy/web", "spec.replicas", 1, "solo")
    assert forensics_json("pauses", env=lab.env())["pauses"] == []
