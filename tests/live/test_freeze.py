"""A maintenance window under Argo CD: pauses prepared ahead, run and lifted in any order."""

import random

import pytest

from tests.lab import claiming, scenes, stays
from tests.lab.objects import application, application_set
from tests.live.edits import ROLLING
from tests.live.scripts import lifting, overlapping, prepare, reasons_for, run, specs
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live

FROZEN = [f"shop-{number}" for number in range(12)]
FIXED, SIBLING = "shop-fixed", "shop-sibling"
KINDS = "AppProject", "ApplicationSet", "Application"


def mode(lab, name):
    return lab.value("cm/settings", "data.mode", name)


def configuration(lab):
    # A refresh of an ApplicationSet fills in empty defaults, and a sync takes them out again.
    sets = (each["metadata"]["name"] for each in lab.list("ApplicationSet"))
    lab.refresh(*sets, kind="applicationset")
    return specs(lab, *KINDS)


def test_twelve_freezes_and_two_fixes(lab):
    names, order = [*FROZEN, FIXED, SIBLING], random.Random(16)
    repo = lab.repo("shop", scenes.settings())
    template = application("{{.name}}", repo, "config", "{{.name}}")
    # Git declares the list that the freezes add to, so the root has to be paused too.
    rules = [{"jsonPointers": ["/spec/info"]}]
    elements = [{"name": lab.namespace(name)} for name in names]
    shop = application_set("shop", template, elements, ignoreApplicationDifferences=rules)
    repo.commit({"root/set.yaml": shop}, "Add the ApplicationSet")
    lab.apply(application("root", repo, "root", "argocd"))
    lab.synced("root", *names)
    before = configuration(lab)

    asked = [("freeze", f"app/{name}") for name in FROZEN]
    asked.append(("fix", "cm/settings", "data.mode", "--to", "hotfix", "-n", FIXED))
    asked.append(("fix", f"app/{FROZEN[0]}", scenes.ENABLED, "--to", "false"))
    reasons = reasons_for(asked)
    scripts = overlapping(
        lambda each: prepare(lab, *each[0], "--reason", each[1]), zip(asked, reasons, strict=True)
    )
    overlapping(lambda script: run(lab, script), order.sample(scripts, len(scripts)))
    run(lab, scripts[0])
    listed = forensics_json("pauses", env=lab.env())["pauses"]
    assert sorted((each["reason"], each["by"]) for each in listed) == sorted(
        (reason, "alice") for reason in reasons
    )

    with claiming():
        for name in FROZEN:
            lab.merge("cm/settings", {"data": {"mode": "hotfix"}}, name)
        shop["metadata"]["labels"] = {"release": "2"}
        revision = repo.commit(scenes.settings("released") | {"root/set.yaml": shop}, "Release")
        lab.refresh("root", *names)
        lab.synced("root", FIXED, SIBLING, revision=revision)
        lab.wait("appset/shop", "metadata.labels.release", "2")
        lab.wait("cm/settings", "data.mode", "released", SIBLING)
        scenes.undone(lab, "cm/settings", "data.mode", "hotfix", SIBLING)
        scenes.undone(lab, f"app/{SIBLING}", scenes.ENABLED, False)
        stays(lambda: {mode(lab, name) for name in (*FROZEN, FIXED)} == {"hotfix"}, "edits hold")

        *lifts, last = lifting(lab, reasons, order)
        overlapping(lambda script: run(lab, script), lifts)
        for name in (*FROZEN[1:], FIXED):
            lab.wait("cm/settings", "data.mode", "released", name)
        assert mode(lab, FROZEN[0]) == "hotfix", "its fix still needs what its freeze did"
        run(lab, last)
        run(lab, lifts[0])
        lab.wait("cm/settings", "data.mode", "released", FROZEN[0])
    assert configuration(lab) == before
    assert forensics_json("pauses", env=lab.env())["pauses"] == []


def test_a_freeze_under_a_rolling_sync(lab):
    repo = scenes.generated(lab, "video", **ROLLING)
    before = configuration(lab)
    run(lab, prepare(lab, "freeze", "app/video-prod", "--reason", "CHG-1"))
    with claiming():
        repo.commit(scenes.settings("released"), "Release")
        lab.refresh(*scenes.children("video"))
        lab.wait("cm/settings", "data.mode", "released", "video-staging")
        said = "status.operationState.message"
        lab.until(lambda: "sync window" in lab.value("app/video-prod", said), "its sync to wait")
        assert mode(lab, "video-prod") == "normal"
        run(lab, prepare(lab, "pauses"))
        lab.refresh("video-prod")
        lab.wait("cm/settings", "data.mode", "released", "video-prod")
    assert configuration(lab) == before
