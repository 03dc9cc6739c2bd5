"""Flux's Kustomizations and HelmReleases. Each revert here waits for its interval."""

import time

from tests.lab import FluxLab
from tests.lab import flux_scenes as scenes
from tests.lab.incidents.incident import fought, incident, overwritten, reverted
from tests.lab.objects import config_map
from tests.lab.scenes import IMAGE, nested, set_image

INTERVAL = "20s"
LIVE_IMAGE = "spec.template.spec.containers.0.image"
SHOP = ["Kustomization/shop", "Kustomization/shop-root"]
RESTARTED = 'spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]'


def _after_a_run(lab, target):
    """So that what follows has most of an interval to stand for."""
    lab.reconcile(target)
    time.sleep(2.5)  # Longer than the lag that the product allows between two kinds' streams.


def _proven(explanation):
    """But for a removal or a deletion, whose writer only the audit log names."""
    for each in [*explanation["reverts"], *explanation["overwrites"]]:
        editor = each["edit"]["manager"] or each["edit"]["user"]
        nameless = each["revert"]["managerInferred"] or not editor
        removes = each["field"] is None or not each["revert"]["value"]["present"]
        assert each["confidence"] == ("inferred" if removes and nameless else "proven")
    assert all(each["confidence"] == "proven" for each in explanation["fights"])
    assert explanation["leads"] == []


def _took_over(explanation):
    _proven(explanation)
    for each in explanation["reverts"]:
        assert each["lastedSeconds"] > 2
        assert any("first took the field over" in line for line in each["evidence"])


@incident(
    reverted("Kustomization/shop", "spec.suspend", "flux", SHOP[1]),
    reverted("Deployment/web", IMAGE, "flux", *SHOP),
    title="Flux resumes a Kustomization that kubectl suspended",
    commands=(
        "predict ks/shop spec.suspend --to true --from {}",
        "why deploy/web spec.replicas -n shop --from {}",
    ),
    also=_took_over,
    lab=FluxLab,
)
def flux_suspend_undone(lab, recording):
    """alice suspends a Kustomization with kubectl patch, and deploys a hotfix. But shop-root
    applies that Kustomization, and removes whatever kubectl added to it. So it resumes, and takes
    the hotfix off. `flux suspend` would have stuck.
    """
    scenes.kustomized(lab, "shop", managed=True, interval=INTERVAL)
    with recording():
        _after_a_run(lab, "ks/shop-root")
        lab.patch("ks/shop", nested("spec.suspend", True))
        set_image(lab, "shop", "web:1.0-hotfix")
        lab.wait("deploy/web", LIVE_IMAGE, "registry.example.com/web:1.0", "shop")
        lab.ready(*SHOP)


def _corrected_then_upgraded(explanation):
    _proven(explanation)
    [revert], [overwrite] = explanation["reverts"], explanation["overwrites"]
    assert (revert["action"], revert["revision"]) == ("drift-correction", "1.0.0")
    assert (overwrite["action"], overwrite["revision"]) == ("upgrade", "1.1.0")


@incident(
    reverted("Deployment/web", "spec.replicas", "flux", "HelmRelease/billing"),
    overwritten("Deployment/web", IMAGE, "flux", "HelmRelease/billing"),
    title="A HelmRelease corrects drift, and its upgrade overwrites a hotfix",
    commands=("predict deploy/web spec.replicas --to 5 -n billing --from {}", "status --from {}"),
    also=_corrected_then_upgraded,
    lab=FluxLab,
)
def flux_helm_drift(lab, recording):
    """alice scales a Deployment, and its HelmRelease corrects the drift at its next interval. Her
    hotfix image stays, as drift detection ignores images, until a new chart is released.
    """
    rule = {"paths": ["/spec/template/spec/containers/0/image"], "target": {"kind": "Deployment"}}
    detection = scenes.CORRECTING | {"ignore": [rule]}
    repo = scenes.released(lab, "billing", interval=INTERVAL, driftDetection=detection)
    with recording():
        _after_a_run(lab, "hr/billing")
        set_image(lab, "billing", "web:1.0-hotfix")
        lab.kubectl("-n", "billing", "scale", "deploy/web", "--replicas=5")
        lab.wait("deploy/web", "spec.replicas", 2, "billing")
        _after_a_run(lab, "hr/billing")
        lab.push(repo, scenes.chart("1.1.0", "web:1.1"), "Release 1.1")
        lab.wait("deploy/web", LIVE_IMAGE, "registry.example.com/web:1.1", "billing")
        lab.ready("hr/billing")


@incident(
    reverted("Deployment/web", "spec.replicas", "flux", "Kustomization/blog"),
    reverted("Deployment/web", RESTARTED, "flux", "Kustomization/blog"),
    reverted("Deployment/web", "metadata.labels.ticket", "flux", "Kustomization/blog"),
    reverted("ConfigMap/settings", None, "flux", "Kustomization/blog"),
    also=_proven,
    lab=FluxLab,
)
def flux_drift(lab, recording):
    """alice scales, restarts and labels a Deployment, and deletes a ConfigMap. All is undone."""
    scenes.kustomized(lab, "blog", interval=INTERVAL)
    with recording():
        _after_a_run(lab, "ks/blog")
        for command in ("scale --replicas=5 deploy/web", "rollout restart deploy/web"):
            lab.kubectl("-n", "blog", *command.split())
        lab.kubectl("-n", "blog", "label", "deploy/web", "ticket=INC-7")
        lab.kubectl("-n", "blog", "delete", "cm/settings")
        lab.wait("deploy/web", "spec.replicas", 2, "blog")
        lab.ready("ks/blog")


def _nothing(explanation):
    assert explanation["leads"] == []


@incident(also=_nothing, lab=FluxLab)
def flux_hotfix_committed(lab, recording):
    """alice commits her hotfix in time, so the next release replaces Flux's own value. That release
    also prunes a ConfigMap, which a later commit brings back.
    """
    repo = scenes.kustomized(lab, "wiki")

    def release(files):
        lab.wait("ks/wiki", "status.lastAppliedRevision", lab.push(repo, files))
        _after_a_run(lab, "ks/wiki")

    with recording():
        set_image(lab, "wiki", "web:1.0-hotfix")
        release(scenes.workload("wiki", image="web:1.0-hotfix"))
        release(scenes.workload("wiki", image="web:1.1") | {"app/settings.yaml": None})
        release(scenes.workload("wiki", image="web:1.1"))


@incident(also=_nothing, lab=FluxLab)
def flux_helm_hotfix_committed(lab, recording):
    """A chart gets alice's hotfix. Its upgrade has nothing to write, so kubectl still holds the
    image when the next chart replaces it.
    """
    repo = scenes.released(lab, "news")
    with recording():
        set_image(lab, "news", "web:1.0-hotfix")
        for version, image in ("1.0.1", "web:1.0-hotfix"), ("1.1.0", "web:1.1"):
            time.sleep(2.5)  # An upgrade that began just before an edit may have passed it by.
            lab.push(repo, scenes.chart(version, image))
            lab.wait("hr/news", "status.history.0.chartVersion", version)
            lab.ready("hr/news")


def _rolled_back(explanation):
    _proven(explanation)
    [overwrite] = explanation["overwrites"]
    assert (overwrite["action"], overwrite["revision"]) == ("rollback", "1.0.0")


@incident(
    overwritten("Deployment/web", IMAGE, "flux", "HelmRelease/mail"), also=_rolled_back, lab=FluxLab
)
def flux_helm_rollback(lab, recording):
    """An upgrade times out, and its rollback replaces the hotfix that alice made meanwhile."""
    upgrade = {"timeout": "8s", "remediation": {"remediateLastFailure": True}}
    repo = scenes.released(lab, "mail", upgrade=upgrade)
    with recording():
        lab.push(repo, scenes.chart("1.1.0", "web:1.1"))
        lab.wait("deploy/web", LIVE_IMAGE, "registry.example.com/web:1.1", "mail")
        set_image(lab, "mail", "web:1.1-hotfix")
        lab.until(lambda: lab.condition("hr/mail", "Stalled"), "the release to stall")


def two_kustomizations(lab, name):
    """NAME-a and NAME-b declare one ConfigMap, each with its own letter."""
    files = {f"{x}/settings.yaml": config_map("settings", name, mode=x) for x in "ab"}
    files["a/own.yaml"], files["b/own.yaml"] = (config_map(f"of-{x}", name) for x in "ab")
    both = (scenes.kustomization(f"{name}-{x}", name, x) for x in "ab")
    return scenes.deployed(lab, name, files, *both)


@incident(
    fought("ConfigMap/settings", "data.mode", "Kustomization/docs-a", "Kustomization/docs-b"),
    also=_proven,
    lab=FluxLab,
)
def flux_fight(lab, recording):
    """Two Kustomizations declare one ConfigMap, and write as one field manager."""
    two_kustomizations(lab, "docs")
    lab.reconcile("ks/docs-b")
    with recording():
        lab.reconcile(*["ks/docs-a", "ks/docs-b"] * 3)
