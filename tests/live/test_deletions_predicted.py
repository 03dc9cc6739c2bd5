"""What `predict` says of deletions and prunes, against what Argo CD and Kubernetes then do."""

import pytest

from forensics.api.evidence import Where
from forensics.api.predict import predict
from tests.lab import claiming, eventually, scenes
from tests.lab.objects import (
    AUTO_SYNC,
    SELF_HEAL,
    application,
    config_map,
    deployment,
    manifest,
)
from tests.live.test_fixes import run
from tests.live.test_predictions import ask_for_sync, settle
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live

FINALIZER = "resources-finalizer.argocd.argoproj.io"
OPTIONS, TRACKING_ID = "argocd.argoproj.io/sync-options", "argocd.argoproj.io/tracking-id"
INSTANCE = "app.kubernetes.io/instance"
KEEPING = SELF_HEAL | {"prune": False}


def asked(lab, target, namespace, field=None, **change):
    where = Where(kubeconfig=lab.kubeconfig("recorder"))
    return predict(target, field, namespace=namespace, where=where, **change or {"remove": True})


def going(prediction, *kinds):
    found = (c.object for c in prediction.deletes if c.timing == "at-once")
    return {str(ref) for ref in found if not kinds or ref.kind in kinds}


def annotated(obj, key, value):
    return obj | {"metadata": obj["metadata"] | {"annotations": {key: value}}}


def names(lab, kind, namespace):
    found = (each["metadata"]["name"] for each in lab.list(kind, namespace))
    return {f"{kind}/{name}" for name in found if name != "kube-root-ca.crt"}


def fixes(lab, target, namespace):
    answer = forensics_json("predict", target, "--delete", "-n", namespace, env=lab.env())
    return {fix["kind"]: fix for fix in answer["fixes"]}


def test_what_comes_back_and_when(lab):
    policies = {"healed": SELF_HEAL, "automated": AUTO_SYNC, "dropped": KEEPING, "hook": SELF_HEAL}
    files = {f"{name}/it.yaml": config_map(name) for name in policies}
    files["hook/it.yaml"] = annotated(config_map("hook"), "argocd.argoproj.io/hook", "PostSync")
    files |= {f"{name}/other.yaml": config_map(f"{name}-other") for name in policies}
    repo, home = lab.repo("back", files), lab.namespace("back")
    lab.create(*(application(name, repo, name, home, how) for name, how in policies.items()))
    lab.apply(config_map("by-hand", home, mode="normal"), deployment("web", home))
    lab.synced(*policies)
    repo.commit({"dropped/it.yaml": None}, "Drop a ConfigMap")
    lab.refresh(*policies)
    # A revision that was never synced would have any drift start a sync.
    ask_for_sync(lab, "automated")
    settle(lab, list(policies))
    replicas = lab.until(lambda: lab.list("ReplicaSet", home), "a ReplicaSet")[0]["metadata"][
        "name"
    ]
    outcomes = {
        **dict.fromkeys(("cm/healed", "serviceaccount/default", f"rs/{replicas}"), "reverted"),
        **dict.fromkeys(("cm/automated", "cm/hook"), "on-next-sync"),
        **dict.fromkeys(("cm/dropped", "cm/by-hand"), "holds"),
    }

    def existing():
        found = lab.kubectl("-n", home, "get", "cm,sa,rs", "-o", "name").split()
        have = {name.partition("/")[2] for name in found}
        return {target for target in outcomes if target.partition("/")[2] in have}

    said = {target: asked(lab, target, home).verdict for target in outcomes}
    lab.kubectl("-n", home, "delete", *reversed(outcomes))
    eventually(lambda: "cm/healed" in existing(), "self-heal")
    settle(lab, list(policies))
    at_once = existing()
    for name in policies:
        ask_for_sync(lab, name)
    settle(lab, list(policies))
    later = existing()
    happened = {
        t: "reverted" if t in at_once else "on-next-sync" if t in later else "holds" for t in said
    }
    assert said == happened == outcomes


def test_a_namespace_that_an_application_creates_comes_back(lab):
    repo = lab.repo("made", scenes.settings())
    lab.create(application("made", repo, "config", "made", options=["CreateNamespace=true"]))
    lab.synced("made")
    said, first = asked(lab, "ns/made", None), lab.value("ns/made", "metadata.uid")
    assert (said.verdict, str(said.by)) == ("reverted", "Application/made")
    assert "ConfigMap/settings" in going(said)
    lab.kubectl("delete", "ns/made", "--wait=false")
    eventually(lambda: lab.value("ns/made", "metadata.uid") not in (None, first), "another")


def test_an_application_takes_along_what_is_predicted(lab):
    files = {
        "app/web.yaml": deployment(),
        "app/plain.yaml": config_map("plain"),
        "app/spared.yaml": annotated(config_map("spared"), OPTIONS, "Delete=false"),
        "app/kept.yaml": annotated(config_map("kept"), "helm.sh/resource-policy", "keep"),
    }
    scenes.standalone(lab, "along", files)
    lab.until(lambda: lab.list("Pod", "along"), "a Pod")
    # No sync prunes an object with another's tracking-id, but it goes with the Application.
    lab.apply(annotated(config_map("copy", "along"), TRACKING_ID, "along:/ConfigMap:along/plain"))
    lab.until(lambda: len(lab.value("app/along", "status.resources")) > len(files), "the copy")
    assert asked(lab, "app/along", "argocd").deletes == []
    lab.merge("app/along", {"metadata": {"finalizers": [FINALIZER]}})

    def existing():
        kinds = "ConfigMap", "Deployment", "ReplicaSet", "Pod"
        return {name for kind in kinds for name in names(lab, kind, "along")}

    said, before = asked(lab, "app/along", "argocd"), existing()
    lab.kubectl("-n", "argocd", "delete", "app/along")
    assert said.verdict == "holds"
    assert before - going(said) == existing() == {"ConfigMap/spared", "ConfigMap/kept"}


def test_the_printed_fixes_keep_an_object_and_a_generated_application_deleted(lab):
    scenes.generated(lab, "fixed")
    pause = fixes(lab, "cm/settings", "fixed-staging")["pause"]
    run(lab, pause["commands"])
    settle(lab, ["fixed-staging"])
    assert lab.value("app/fixed-staging", "status.sync.status") == "OutOfSync"
    assert names(lab, "ConfigMap", "fixed-staging") == set()
    run(lab, pause["undo"])

    said = asked(lab, "app/fixed-prod", "argocd")
    assert (said.verdict, str(said.by)) == ("reverted", "ApplicationSet/fixed")
    assert going(said) == {"ConfigMap/settings"}
    first = lab.value("app/fixed-prod", "metadata.uid")
    lab.kubectl("-n", "argocd", "delete", "app/fixed-prod")
    eventually(lambda: lab.value("app/fixed-prod", "metadata.uid") not in (None, first), "another")
    lab.refresh("fixed-staging")
    with claiming():
        lab.synced("fixed-prod", "fixed-staging")

    lasting = fixes(lab, "app/fixed-prod", "argocd")["lasting"]
    assert lasting["checked"]
    run(lab, lasting["commands"])
    eventually(lambda: not lab.get("app/fixed-prod"), "the Application to go")
    lab.refresh("fixed", kind="applicationset")
    assert names(lab, "Application", "argocd") == {"Application/fixed-staging"}
    assert names(lab, "ConfigMap", "fixed-prod") == set()
    assert names(lab, "ConfigMap", "fixed-staging") == {"ConfigMap/settings"}


@pytest.mark.parametrize("method", ["annotation", "label"])
def test_which_marks_get_an_object_pruned(lab, method):
    lab.configure({"application.resourceTrackingMethod": method})
    home = f"by-{method}"
    scenes.standalone(lab, home, scenes.settings())
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "settings"}
    owner["uid"] = lab.value("cm/settings", "metadata.uid", home)
    label = "labels", INSTANCE, home

    def tracked(name):
        return "annotations", TRACKING_ID, f"{home}:/ConfigMap:{home}/{name}"

    def mark(name):
        return label if method == "label" else tracked(name)

    # By object: its metadata at first, and the mark that it is given.
    rows = {
        "labelled": ({}, label),
        "annotated": ({}, tracked("annotated")),
        "copied": ({}, tracked("settings")),
        "owned": ({"ownerReferences": [owner]}, mark("owned")),
        "spared": ({"annotations": {OPTIONS: "Prune=false"}}, mark("spared")),
    }
    said = set()
    for name, (metadata, _) in rows.items():
        obj = config_map(name, home, mode="normal")
        lab.apply(obj | {"metadata": obj["metadata"] | metadata})
    for name, (_, (section, key, value)) in rows.items():
        answer = asked(lab, f"cm/{name}", home, f'metadata.{section}["{key}"]', to=value)
        assert answer.verdict == ("reverted" if answer.deletes else "holds")
        assert answer.deletes or answer.warnings or (method, name) == ("label", "annotated")
        said |= going(answer)
    before = names(lab, "ConfigMap", home)
    for name, (_, (section, key, value)) in reversed(rows.items()):
        lab.merge(f"cm/{name}", {"metadata": {section: {key: value}}}, home)
    eventually(lambda: names(lab, "ConfigMap", home) != before, "a prune")
    lab.refresh(home)
    pruned = {"ConfigMap/labelled" if method == "label" else "ConfigMap/annotated"}
    assert said == before - names(lab, "ConfigMap", home) == pruned


def test_edits_that_set_off_a_waiting_prune_or_the_garbage_collector(lab):
    files = scenes.settings() | {"config/old.yaml": config_map("old")}
    repo = scenes.standalone(lab, "waiting", files, automated=KEEPING)
    lab.create(config_map("orphan", "waiting", mode="normal"))
    repo.commit({"config/old.yaml": None}, "Drop a ConfigMap")
    lab.refresh("waiting")
    gone = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings", "uid": "an-earlier-one"}]
    edits = [
        ("app/waiting", "argocd", "spec.syncPolicy.automated.prune", True, "ConfigMap/old"),
        ("cm/orphan", "waiting", "metadata.ownerReferences", gone, "ConfigMap/orphan"),
    ]
    for target, namespace, field, value, lost in edits:
        assert going(asked(lab, target, namespace, field, to=value)) == {lost}
        assert lost in names(lab, "ConfigMap", "waiting")
        lab.merge(target, scenes.nested(field, value), namespace)
        lab.refresh("waiting")  # Turning prune on does not make it compare again.
        eventually(
            lambda lost=lost: lost not in names(lab, "ConfigMap", "waiting"), f"{lost} to go"
        )
    assert names(lab, "ConfigMap", "waiting") == {"ConfigMap/settings"}


def test_unlabelling_a_cluster_secret_deletes_its_application(lab):
    secret = manifest("v1", "Secret", "here", "argocd")
    secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster", "tier": "prod"}
    secret["stringData"] = {"name": "here", "server": "https://kubernetes.default.svc"}
    lab.create(secret)
    repo = lab.repo("fleet", {"config/README": "Nothing to deploy.\n"})
    parent = scenes.application_set("fleet", application("on-{{.name}}", repo, "config", "x"), [])
    parent["spec"]["generators"] = [{"clusters": {"selector": {"matchLabels": {"tier": "prod"}}}}]
    lab.create(parent)
    lab.until(lambda: lab.get("app/on-here"), "the Application")
    assert asked(lab, "secret/here", "argocd", "metadata.labels.team", to="shop").deletes == []
    said = asked(lab, "secret/here", "argocd", "metadata.labels.tier")
    assert going(said) == {"Application/on-here"}
    lab.kubectl("-n", "argocd", "label", "secret/here", "tier-")
    eventually(
        lambda: (
            lab.value("app/on-here", "metadata.deletionTimestamp") or not lab.get("app/on-here")
        ),
        "the Application to go",
    )
