"""A maintenance window under Flux: pauses prepared ahead, run and lifted in any order."""

import random

import pytest

from tests.lab import claiming
from tests.lab.flux_scenes import (
    CORRECTING,
    chart,
    deployed,
    helm_release,
    kustomization,
    kustomized,
    workload,
)
from tests.lab.objects import config_map
from tests.live.scripts import lifting, overlapping, prepare, reasons_for, run, specs
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live

RELEASE, FIXED, SIBLING = "window", "window-fixed", "window-sibling"
FROZEN = [f"window-{number}" for number in range(11)]
KINDS = "Kustomization", "HelmRelease"


def settings(mode):
    return {"app/settings.yaml": config_map("settings", mode=mode)}


def test_twelve_freezes_and_two_fixes(flux):
    names, order = [*FROZEN, FIXED, SIBLING], random.Random(16)
    children = [
        kustomization(name, RELEASE, "app", targetNamespace=flux.namespace(name)) for name in names
    ]
    # Git declares this one's `suspend`, so the root has to be kept from it.
    children[0]["spec"]["suspend"] = False
    release = helm_release(RELEASE, driftDetection=CORRECTING)
    repo = deployed(flux, RELEASE, settings("normal") | chart(), *children, release, managed=True)
    before = specs(flux, *KINDS)

    def modes(*namespaces):
        return {flux.value("cm/settings", "data.mode", name) for name in namespaces}

    def reconcile():
        flux.reconcile(f"Kustomization/{RELEASE}-root", f"HelmRelease/{RELEASE}")
        flux.reconcile(*(f"Kustomization/{name}" for name in names))

    asked = [("freeze", f"hr/{RELEASE}"), *(("freeze", f"ks/{name}") for name in FROZEN)]
    asked.append(("fix", "cm/settings", "data.mode", "--to", "hotfix", "-n", FIXED))
    asked.append(("fix", f"ks/{FROZEN[0]}", "spec.suspend", "--to", "true"))
    reasons = reasons_for(asked)
    scripts = overlapping(
        lambda each: prepare(flux, *each[0], "--reason", each[1]), zip(asked, reasons, strict=True)
    )
    overlapping(lambda script: run(flux, script), order.sample(scripts, len(scripts)))
    run(flux, scripts[0])

    with claiming():
        for name in (*FROZEN, RELEASE):
            flux.patch("cm/settings", {"data": {"mode": "hotfix"}}, name)
        flux.push(repo, settings("released"))
        reconcile()
        flux.wait("cm/settings", "data.mode", "released", SIBLING)
        flux.patch("cm/settings", {"data": {"mode": "hotfix"}}, SIBLING)
        reconcile()
        assert modes(SIBLING) == {"released"}
        assert modes(*FROZEN, FIXED, RELEASE) == {"hotfix"}
        listed = forensics_json("pauses", env=flux.env())["pauses"]
        assert sorted(each["reason"] for each in listed) == sorted(reasons)

        *lifts, last = lifting(flux, reasons, order)
        overlapping(lambda script: run(flux, script), lifts)
        reconcile()
        assert modes(*FROZEN[1:], FIXED) == {"released"}
        assert modes(FROZEN[0]) == {"hotfix"}, "its fix still needs what its freeze did"
        run(flux, last)
        run(flux, lifts[0])
        reconcile()
        assert modes(FROZEN[0]) == {"released"}
        flux.wait("cm/settings", "data.mode", "normal", RELEASE)
    assert specs(flux, *KINDS) == before
    assert forensics_json("pauses", env=flux.env())["pauses"] == []


def test_edits_that_flux_leaves_alone_in_another_form(flux):
    kustomized(flux, "forms", workload("forms", replicas=None))

    def own():
        """An earlier test's namespace may still be on its way out."""
        found = specs(flux, "Kustomization", "Deployment")
        return {key: spec for key, spec in found.items() if "forms" in key}

    before = own()
    edits = {"spec.replicas": "0", "spec.template.spec.containers[name=app].env[name=A].value": "x"}

    def fix(edit):
        run(flux, prepare(flux, "fix", "deploy/web", edit[0], "--to", edit[1], "-n", "forms"))

    overlapping(fix, edits.items())
    with claiming():
        flux.reconcile("Kustomization/forms")
        assert flux.value("deploy/web", "spec.replicas", "forms") == 0
        assert flux.value("deploy/web", "spec.template.spec.containers.0.env.0.value", "forms")
        run(flux, prepare(flux, "pauses"))
        flux.reconcile("Kustomization/forms")
    # The count needed no pause, so it has no mark and stays.
    before["Deployment", "forms", "web"][0]["replicas"] = 0
    assert own() == before
