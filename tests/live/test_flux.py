"""`predict` against what real Flux then does, and its fixes run through a shell as printed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytest

from tests.lab import claiming, dig
from tests.lab import flux_scenes as scenes
from tests.lab.flux_scenes import CORRECTING, PREFIX
from tests.lab.incidents.flux import LIVE_IMAGE, two_kustomizations
from tests.lab.incidents.incident import named, record
from tests.lab.objects import autoscaler, config_map, deployment
from tests.lab.scenes import IMAGE, nested
from tests.live.test_fixes import printed_fixes, run
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

REPLICAS = "spec.replicas"


def predicting(target, field, value, namespace, *flags):
    return "predict", target, field, "--to", json.dumps(value), "-n", namespace, *flags


def predicted(lab, target, field, value, namespace, *flags):
    answer = forensics_json(*predicting(target, field, value, namespace, *flags), env=lab.env())
    return answer["verdict"], answer["by"] and named(answer["by"])


def marked(obj, section, key, value):
    return obj | {"metadata": obj["metadata"] | {section: {f"{PREFIX}/{key}": value}}}


def test_predicts_what_a_kustomization_keeps(flux):
    name, ssa = "kept", f"{PREFIX}/ssa"
    # By object: the key that is edited, a command that comes first, and whether the edit holds.
    edits = {
        "declared": ("mode", "", False),
        "added": ("extra", "", False),
        "labelled": ("mode", f"label {PREFIX}/reconcile=disabled", True),
        "told-to-ignore": ("mode", f"annotate {ssa}=Ignore", True),
        "told-to-merge": ("extra", f"annotate {ssa}=Merge", True),
        "seeded-by-hand": ("mode", f"annotate {ssa}=IfNotPresent", False),
        "seeded": ("mode", "", True),
        "ignored": ("mode", "", True),
        "ignored-added": ("extra", "", False),
        "left-behind": ("mode", "", True),
    }
    files = {f"app/{each}.yaml": config_map(each, name, mode="normal") for each in edits}
    files["app/seeded.yaml"] = marked(files["app/seeded.yaml"], "labels", "ssa", "IfNotPresent")
    rule = {"paths": ["/data/mode", "/data/extra"], "target": {"name": "ignored.*"}}
    repo = scenes.kustomized(flux, name, files, prune=False, ignore=[rule])
    revision = flux.push(repo, {"app/left-behind.yaml": None})
    flux.wait(f"ks/{name}", "status.lastAppliedRevision", revision)

    said = {}
    for each, (key, first, _) in edits.items():
        if first:
            verb, mark = first.split()
            flux.kubectl("-n", name, verb, f"cm/{each}", mark)
        said[each] = predicted(flux, f"cm/{each}", f"data.{key}", "edited", name)
        flux.patch(f"cm/{each}", {"data": {key: "edited"}}, name)
    flux.reconcile(f"ks/{name}", f"ks/{name}")

    held = {x: flux.value(f"cm/{x}", ("data", edits[x][0]), name) == "edited" for x in edits}
    assert held == {each: holds for each, (*_, holds) in edits.items()}
    answers = {True: ("holds", None), False: ("reverted", f"Kustomization/{name}")}
    assert said == {each: answers[holds] for each, holds in held.items()}


def test_predicts_that_an_omitted_count_stays_only_if_it_is_scaled(flux):
    scenes.kustomized(flux, "count", scenes.workload("count", replicas=None))
    ask = partial(predicted, flux, "deploy/web", REPLICAS, 5, "count")
    assert ask() == ("holds", None)
    assert ask("--field-manager", "kubectl-patch") == ("reverted", "Kustomization/count")
    flux.kubectl("-n", "count", "scale", "deploy/web", "--replicas=5")
    flux.reconcile("ks/count")
    assert flux.value("deploy/web", REPLICAS, "count") == 5
    flux.patch("deploy/web", nested(REPLICAS, 4), "count")
    flux.reconcile("ks/count")
    assert flux.value("deploy/web", REPLICAS, "count") == 1


@pytest.mark.parametrize(
    ("name", "broken", "reason"),
    [
        ("unbuilt", "kind: [", "BuildFailed"),
        ("refused", deployment("bad", "refused", replicas=-1), "ReconciliationFailed"),
    ],
    ids=["build", "dry-run"],
)
def test_predicts_that_a_failing_kustomization_waits_for_a_good_commit(flux, name, broken, reason):
    repo = scenes.kustomized(flux, name)
    flux.push(repo, {"app/bad.yaml": broken})
    flux.until(lambda: flux.condition(f"ks/{name}", "Ready")["reason"] == reason, "the failure")
    flux.reconcile(f"ks/{name}")
    answer = predicted(flux, "cm/settings", "data.mode", "edited", name)
    assert answer == ("on-next-sync", f"Kustomization/{name}")
    flux.patch("cm/settings", nested("data.mode", "edited"), name)
    flux.reconcile(f"ks/{name}")
    assert flux.value("cm/settings", "data.mode", name) == "edited"
    flux.push(repo, {"app/bad.yaml": None})
    with claiming():
        flux.wait("cm/settings", "data.mode", "normal", name)


def test_predicts_what_a_helm_release_keeps_and_for_how_long(flux):
    name, by = "chart", "HelmRelease/chart"
    upgrade = {"timeout": "2s", "remediation": {"remediateLastFailure": True}}
    scenes.released(flux, name, driftDetection=CORRECTING, upgrade=upgrade)

    def tried(target, field, value):
        answer = predicted(flux, target, field, value, name)
        flux.patch(target, nested(field, value), name)
        flux.reconcile(by)
        return *answer, flux.value(target, field, name)

    assert tried("deploy/web", REPLICAS, 5) == ("reverted", by, 2)
    assert tried("cm/settings", "data.extra", "added") == ("holds", None, "added")
    flux.kubectl(
        "-n", name, "label", "cm/settings", "helm.toolkit.fluxcd.io/driftDetection=disabled"
    )
    assert tried("cm/settings", "data.mode", "edited") == ("on-next-sync", by, "edited")

    flux.merge(by, nested("spec.values.replicas", 3))
    flux.until(lambda: flux.condition(by, "Stalled"), "the upgrade to fail")
    assert flux.value("cm/settings", "data.mode", name) == "normal"
    assert tried("deploy/web", REPLICAS, 5) == ("on-next-sync", by, 5)


@dataclass(frozen=True)
class Case:
    scene: Callable
    target: str
    field: str
    value: object
    #: Part of the pause's commands.
    uses: str
    #: The commit that the lasting fix asks for, given the scene's name, and part of its summary.
    commit: Callable | None = None
    names: str = "path ./app"
    live_field: str | None = None

    def place(self, name):
        """The object and its namespace."""
        return (f"ks/{name}", "flux-system") if self.target == "ks" else (self.target, name)


def autoscaled(lab, name):
    files = scenes.workload(name, replicas=None) | {"app/scaler.yaml": autoscaler("web", name)}
    repo = scenes.kustomized(lab, name, files)
    lab.wait("deploy/web", REPLICAS, 3, name)
    return repo


def committed_bounds(name):
    return {"app/scaler.yaml": autoscaler("web", name, least=2)}


def committed_values(detection):
    def files(name):
        release = scenes.helm_release(name, driftDetection=detection, values={"replicas": 5})
        return {f"root/{name}.yaml": release}

    return files


managed = partial(scenes.kustomized, managed=True)
IGNORING = CORRECTING | {"ignore": [{"paths": ["/spec/paused"]}]}
CASES = {
    "plain": Case(
        *(scenes.kustomized, "deploy/web", IMAGE, "registry.example.com/web:fix", "reconcile"),
        partial(scenes.workload, image="web:fix"),
        live_field=LIVE_IMAGE,
    ),
    "managed": Case(
        *(managed, "cm/settings", "data.mode", "paused", "reconcile"),
        partial(scenes.workload, mode="paused"),
    ),
    "added": Case(
        *(managed, "cm/settings", "data.extra", "on", "--field-manager=flux-client-side-apply"),
        lambda name: {"app/settings.yaml": config_map("settings", name, mode="normal", extra="on")},
    ),
    "suspend": Case(
        *(managed, "ks", "spec.suspend", True, "suspend kustomization"),
        lambda name: {f"root/{name}.yaml": scenes.kustomization(name, name, "app", suspend=True)},
        "path ./root",
    ),
    "scaler": Case(autoscaled, "deploy/web", REPLICAS, 2, "--replicas=2"),
    "release": Case(
        partial(scenes.released, driftDetection=CORRECTING),
        *("deploy/web", REPLICAS, 5, "/spec/driftDetection/ignore"),
        names="values of HelmRelease/release so",
    ),
    "managed-release": Case(
        partial(scenes.released, managed=True, driftDetection=CORRECTING),
        *("deploy/web", REPLICAS, 5, "--field-manager=flux-client-side-apply"),
        committed_values(CORRECTING),
        "path ./root",
    ),
    "declared-rules": Case(
        partial(scenes.released, managed=True, driftDetection=IGNORING),
        *("deploy/web", REPLICAS, 5, "suspend helmrelease"),
        committed_values(IGNORING),
        "path ./root",
    ),
}


def reconcile_all(lab):
    """From the root down."""
    for kind in ("Kustomization", "HelmRelease"):
        names = sorted((each["metadata"]["name"] for each in lab.list(kind)), reverse=True)
        lab.reconcile(*(f"{kind}/{name}" for name in names))


def state(lab, name):
    """What people and sources decide about the scene's objects."""
    kinds = dict.fromkeys(["ConfigMap", "Deployment", "HorizontalPodAutoscaler"], name)
    kinds |= dict.fromkeys(["Kustomization", "HelmRelease"], "flux-system")
    noise = "reconcile.fluxcd.io/", "deployment.kubernetes.io/"
    return {
        (kind, each["metadata"]["name"]): (
            each.get("spec") or each.get("data"),
            {
                k: v
                for k, v in (dig(each, "metadata.annotations") or {}).items()
                if not k.startswith(noise)
            },
        )
        for kind, namespace in kinds.items()
        for each in lab.list(kind, namespace)
    }


@pytest.mark.parametrize(("name", "case"), CASES.items(), ids=CASES)
def test_the_printed_fixes_hold_and_the_undo_leaves_the_first_state(flux, name, case):
    repo = case.scene(flux, name)
    target, namespace = case.place(name)

    def value():
        return flux.value(target, case.live_field or case.field, namespace)

    first = state(flux, name)
    pause, lasting = printed_fixes(flux, predicting(target, case.field, case.value, namespace))
    assert case.uses in "\n".join(pause["commands"])
    assert pause["checked"] != ("the edit is lost" in pause["summary"])
    with claiming():
        run(flux, pause["commands"])
        reconcile_all(flux)
        assert value() == case.value

        run(flux, pause["undo"])
        assert state(flux, name) == first
        reconcile_all(flux)
        assert state(flux, name) == first

        assert (case.names in lasting["summary"], lasting["commands"]) == (True, [])
        follow(flux, repo, name, case)
        flux.until(lambda: value() == case.value, "the lasting fix to arrive")
        reconcile_all(flux)
        assert value() == case.value


def follow(lab, repo, name, case):
    """Does what the lasting fix says."""
    if case.scene is autoscaled:
        lab.push(repo, committed_bounds(name))
        lab.wait("hpa/web", "spec.minReplicas", case.value, name)
        # There are no metrics here that would bring it down to its new minimum.
        lab.kubectl("-n", name, "scale", "deploy/web", f"--replicas={case.value}")
    elif case.commit:
        lab.push(repo, case.commit(name))
    else:
        lab.patch(f"hr/{name}", nested("spec.values.replicas", case.value))


def test_why_leads_to_the_source_and_lifts_each_pause(flux):
    managed(flux, "lifted")
    first = state(flux, "lifted")
    flux.run("flux", "suspend", "kustomization", "lifted")
    flux.kubectl("-n", "lifted", "label", "cm/settings", f"{PREFIX}/reconcile=disabled")
    flux.patch("cm/settings", nested("data.mode", "edited"), "lifted")
    asking = "why", "cm/settings", "data.mode", "-n", "lifted"
    text = "".join(forensics(*asking, "-v", env=flux.env()).stdout.split())
    for each in ("Kustomization/lifted-root", "git.example.com/lifted.git", "./app"):
        assert each in text
    pauses = forensics_json(*asking, env=flux.env())["pauses"]
    assert [pause["object"]["kind"] for pause in pauses] == ["ConfigMap", "Kustomization"]
    run(flux, [command for pause in pauses for command in pause["undo"]])
    reconcile_all(flux)
    assert state(flux, "lifted") == first


def test_the_advice_ends_a_fight_between_two_kustomizations_and_deletes_nothing(flux, tmp_path):
    repo = two_kustomizations(flux, "rival")
    uid = flux.value("cm/settings", "metadata.uid", "rival")

    def play(lab, recording):
        with recording():
            lab.reconcile(*["ks/rival-a", "ks/rival-b"] * 3)

    [fight] = forensics_json("explain", record(flux, play, tmp_path)[0])["fights"]
    [fix] = fight["fixes"]
    assert "path ./b" in fix["summary"]
    assert fix["summary"].endswith("remove ConfigMap/settings")
    *before, after = " ".join(fix["sideEffects"]).split("`")[1::2]
    run(flux, before)
    flux.push(repo, {"b/settings.yaml": None})
    run(flux, [after])
    for each in ("ks/rival-b", "ks/rival-a", "ks/rival-b"):
        flux.reconcile(each)
        settings = flux.get("cm/settings", "rival")
        assert (dig(settings, "metadata.uid"), settings["data"]) == (uid, {"mode": "a"})


def test_why_looks_back_on_a_revert_that_nothing_recorded(flux):
    scenes.kustomized(flux, "unseen")
    flux.patch("cm/settings", nested("data.mode", "debug"), "unseen")
    flux.reconcile("ks/unseen")
    [found] = forensics_json("why", "cm/settings", "-n", "unseen", env=flux.env())["reverts"]
    assert (found["field"], found["edit"]["manager"]) == ("data.mode", "kubectl-patch")
    assert (found["mechanism"], found["confidence"]) == ("flux", "proven")
    assert list(map(named, found["chain"])) == ["Kustomization/unseen"]
