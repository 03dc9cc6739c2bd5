"""Each kind of sync loop on real controllers, and each printed fix, run as printed and undone.

The loops of one test run side by side, since self-heal waits longer every round.
"""

import re
import time

import pytest
import yaml

from tests.lab import claiming, eventually, flux_scenes, stays
from tests.lab import loop_scenes as loops
from tests.lab.incidents.incident import named, record
from tests.lab.objects import application, application_set, config_map, deployment
from tests.lab.scenes import IMAGE
from tests.live.test_fixes import configuration, run
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

REFRESH = "argocd.argoproj.io/refresh"


def loops_in(path, audit_log):
    """By the name of the reconciler. The audit log changes no field and no cause."""
    answers = [forensics_json("explain", path, *more) for more in ((), ("--with", audit_log))]
    alone, logged = (
        {(x["id"], named(x["object"]), x["field"], x["cause"]) for x in answer["syncLoops"]}
        for answer in answers
    )
    assert alone == logged
    assert answers[0]["fights"] == []
    found = {loop["reconciler"]["name"]: loop for loop in answers[0]["syncLoops"]}
    assert len(found) == len(alone)
    return found


def causes(found):
    return {name: (named(x["object"]), x["field"], x["cause"]) for name, x in found.items()}


def runnable(path, loop):
    """Its fixes that have commands, once each command is seen on a line of the text."""
    parent = loop["reconciler"]
    text = forensics("explain", path, named(parent), "-n", parent["namespace"], "-v").stdout
    fixes = [fix for fix in loop["fixes"] if fix["commands"]]
    for fix in fixes:
        assert fix["checked"]
        assert set(fix["commands"] + fix["undo"]) <= {line.strip() for line in text.splitlines()}
    return fixes


def advice(loop):
    return loop["fixes"][-1]["summary"]


def render_again(lab, app):
    lab.merge(f"app/{app}", {"metadata": {"annotations": {REFRESH: "hard"}}})
    lab.wait(f"app/{app}", ("metadata", "annotations", REFRESH), None)


def sync_status(lab, app):
    return lab.value(f"app/{app}", "status.sync.status")


def test_the_loops_of_argo_cd_and_their_fixes(lab, tmp_path):
    files = {"mirror/web.yaml": deployment(), "roles/role.yaml": loops.aggregated_role("readers")}
    files |= loops.chart_of(loops.secret()) | {"sweep/job.yaml": loops.finished_job("sweep")}
    repo = lab.repo("loops", files)
    loops.mirror_images(lab, "mirror", deployment())
    template = application("{{.name}}", repo, "mirror", "mirror")
    folders = {"roles": "roles", "dice": "chart", "sweep": "sweep"}
    apps = [application(name, repo, path, lab.namespace(name)) for name, path in folders.items()]

    def play(lab, recording):
        with recording("--include", "secret", "--include", "job", "--include", "clusterrole"):
            lab.apply(application_set("mirrors", template, [{"name": "mirror"}]), *apps)
            lab.synced("dice")
            for times in (1, 2, 3):
                render_again(lab, "dice")
                lab.until(lambda times=times: loops.healed(lab, "dice", times), "a new password")
            for name in ("mirror", "roles", "sweep"):
                lab.until(
                    lambda name=name: loops.healed(lab, name, 3), f"three self-heals of {name}"
                )

    path, audit_log = record(lab, play, tmp_path)
    found = loops_in(path, audit_log)
    assert causes(found) == {
        "mirror": ("Deployment/web", IMAGE, "admission"),
        "dice": ("Secret/login", loops.SECRET_KEY, "unstable-render"),
        "roles": ("ClusterRole/readers", "rules", "another-writer"),
        "sweep": ("Job/sweep", None, "another-writer"),
    }
    password = lab.value("secret/login", loops.SECRET_KEY, "dice")
    assert password not in forensics("explain", path, "-o", "json").stdout
    [entry] = forensics_json("status", "mirror", env=lab.env())["entries"]
    assert [(x["field"], x["cause"]) for x in entry["outOfSync"]] == [(IMAGE, None)]
    assert entry["selfHeals"] >= 3

    first, number = configuration(lab), 0
    [pause] = runnable(path, found["sweep"])
    run(lab, pause["commands"])
    with claiming():
        lab.wait("app/sweep", "operation", None)
        lab.until(lambda: not lab.get("job/sweep", "sweep"), "the Job to expire")
        lab.refresh("sweep")
    stays(lambda: not lab.value("app/sweep", "operation"), "no sync of sweep")
    assert not lab.get("job/sweep", "sweep")
    run(lab, pause["undo"])
    for name in ("mirror", "roles", "dice"):
        for fix in runnable(path, found[name]):
            number += 1
            run(lab, fix["commands"])
            compares = "compare-options" in fix["commands"][-1]
            if compares and fix["kind"] == "lasting":
                _refresh_as_advised(lab, fix)
            _argo_cd_settles(lab, name)
            if compares:
                image = f"web:1.{number}"
                repo.commit({"mirror/web.yaml": deployment(image=image)})
                _argo_cd_releases(lab, image)
            run(lab, fix["undo"])
            _argo_cd_differs(lab, name)
    assert number == 5
    assert configuration(lab) == first

    assert "remove spec.ttlSecondsAfterFinished" in advice(found["sweep"])
    assert "remove rules from ClusterRole/readers" in advice(found["roles"])
    assert "render the same each time" in advice(found["dice"])
    assert "in a form that admission leaves alone" in advice(found["mirror"])
    mirrored = yaml.safe_dump(deployment()).replace("registry.example.com/", loops.MIRRORED)
    revision = repo.commit(
        loops.chart_of(loops.secret(password))
        | {"sweep/job.yaml": loops.finished_job("sweep", ttl=None), "mirror/web.yaml": mirrored}
        | {"roles/role.yaml": loops.aggregated_role("readers", declared=False)}
    )
    with claiming():
        lab.refresh(*found)
        lab.synced(*found, revision=revision)
    stays(lambda: all(sync_status(lab, name) == "Synced" for name in found), "all is Synced", 4)


@claiming()
def _refresh_as_advised(lab, fix):
    lab.until(
        lambda: "ServerSideDiff" in str(lab.value("app/mirror", "metadata.annotations")),
        "the template",
    )
    run(lab, re.findall("`(argocd app get .*)`", " ".join(fix["sideEffects"])))


@claiming()
def _argo_cd_settles(lab, app):
    lab.wait(f"app/{app}", "status.sync.status", "Synced", timeout=30)
    lab.synced(app)
    before = lab.value(f"app/{app}", "status.operationState")
    render_again(lab, app)
    assert (sync_status(lab, app), lab.value(f"app/{app}", "operation")) == ("Synced", None)
    assert lab.value(f"app/{app}", "status.operationState") == before


@claiming()
def _argo_cd_releases(lab, image):
    lab.refresh("mirror")
    lab.wait(
        "deploy/web", "spec.template.spec.containers.0.image", loops.MIRRORED + image, "mirror"
    )
    lab.synced("mirror")


def _argo_cd_differs(lab, app):
    before = lab.value(f"app/{app}", "status.operationState.startedAt")

    def differs():
        render_again(lab, app)
        healing = lab.value(f"app/{app}", "status.operationState.startedAt") != before
        return healing or sync_status(lab, app) == "OutOfSync"

    eventually(differs, f"{app} to differ again", 30)


def _creates_a_job(event):
    made = event.get("responseStatus", {}).get("code") == 201
    return made and event["objectRef"]["resource"] == "jobs" and "dryRun" not in event["requestURI"]


def test_the_loops_of_flux_and_their_fixes(flux, tmp_path):
    settings = config_map("settings", "stamped", mode="normal")
    loops.stamp_config_maps(flux, "stamped", settings)
    repos = {
        name: flux_scenes.kustomized(flux, name, {"app/object.yaml": obj})
        for name, obj in (
            ("stamped", settings),
            ("roles", loops.aggregated_role("readers")),
            ("sweep", loops.finished_job("sweep", ttl=1)),
        )
    }
    release = flux_scenes.helm_release("charted", driftDetection=flux_scenes.CORRECTING)
    flux.namespace("charted")
    flux.repo("charted", loops.chart_of(*loops.aggregated_role("viewers")))
    # It finds drift again as soon as it has corrected it, and so never comes to be ready.
    flux.apply(release)
    flux.wait("hr/charted", "status.history.0.status", "deployed")
    parents = {name: f"ks/{name}" for name in repos} | {"charted": "hr/charted"}

    def writes(name):
        """Whether a run stores anything."""
        target = {"stamped": "cm/settings", "roles": "clusterrole/readers"}
        target = (target | {"sweep": "job/sweep", "charted": "clusterrole/viewers"})[name]
        if name == "sweep" and flux.value(target, "spec.ttlSecondsAfterFinished", name):
            flux.until(lambda: not flux.get(target, name), "the Job to expire")
        elif "clusterrole" in target:
            flux.until(
                lambda: "services" not in str(flux.value(target, "rules")), "the rule to be dropped"
            )
        before, mark = flux.value(target, "metadata.resourceVersion", name), flux.audit_mark()
        flux.reconcile(parents[name])
        if name == "sweep":  # The Job may be gone again by now.
            return any(map(_creates_a_job, flux.audit(mark)))
        return flux.value(target, "metadata.resourceVersion", name) != before

    def play(flux, recording):
        with recording("--include", "job", "--include", "clusterrole"):
            for _ in range(4):
                assert [name for name in parents if not writes(name)] == []
                time.sleep(1)  # managedFields does not show a second write within a second.

    path, audit_log = record(flux, play, tmp_path)
    found = loops_in(path, audit_log)
    assert causes(found) == {
        "stamped": ("ConfigMap/settings", "data.stamp", "admission"),
        "roles": ("ClusterRole/readers", "rules", "another-writer"),
        "charted": ("ClusterRole/viewers", "rules", "another-writer"),
        "sweep": ("Job/sweep", None, "another-writer"),
    }
    for name, parent in parents.items():
        [fix], first = runnable(path, found[name]), flux.value(parent, "spec")
        run(flux, fix["commands"])
        with claiming():
            flux.reconcile(parent)
            assert not writes(name), name
            run(flux, fix["undo"])
            assert flux.value(parent, "spec") == first
            assert writes(name), name

    assert "remove spec.ttlSecondsAfterFinished" in advice(found["sweep"])
    assert "remove rules" in advice(found["roles"])
    mended = loops.finished_job("sweep", ttl=None), loops.aggregated_role("readers", declared=False)
    for name, obj in zip(("sweep", "roles"), mended, strict=True):
        revision = flux.push(repos[name], {"app/object.yaml": obj})
        with claiming():
            flux.wait(parents[name], "status.lastAppliedRevision", revision)
            flux.reconcile(parents[name])
            assert not writes(name), name
