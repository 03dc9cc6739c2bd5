"""Real KEDA and prometheus-operator, under Argo CD and by themselves: `make test-operators`."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from forensics.kube.paths import get, parse_path
from forensics.kube.values import ABSENT
from tests.lab import claiming, scenes, stays
from tests.lab.incidents.incident import Incident, fought, named, record, reverted
from tests.lab.objects import deployment
from tests.lab.operators import OperatorLab, prometheus, scaled_object
from tests.live.test_fixes import pause_of, printed_fixes, run
from tests.support.cli import forensics_json
from tests.support.objects import edited

pytestmark = [pytest.mark.live, pytest.mark.operators]

SHOP, REPLICAS, SET = "shop", "spec.replicas", "sts/prometheus-main"
APP, SCALED, SCALER = "Application/shop", "ScaledObject/web", "HorizontalPodAutoscaler/keda-hpa-web"
PROMETHEUS = "Prometheus/main"
IMAGE = "spec.template.spec.containers[name=prometheus].image"
#: Longer than KEDA's polling interval and cooldown together, and than the autoscaler's period.
QUIET = 8


@pytest.fixture(scope="module")
def running_lab(tmp_path_factory):
    with OperatorLab(tmp_path_factory.mktemp("operators")) as lab:
        yield lab


@dataclass(frozen=True)
class Scene:
    manifests: Callable
    #: The object whose replicas show that it has settled, and how many there then are.
    workload: str
    replicas: int

    def set_up(self, lab, in_git):
        files = {f"app/{each['kind']}.yaml": each for each in self.manifests()}
        repo = scenes.standalone(lab, SHOP, files) if in_git else None
        if not in_git:
            lab.apply(*files.values(), flags=["-n", lab.namespace(SHOP)])
        self.settle(lab)
        return repo, files

    def settle(self, lab):
        lab.wait(self.workload, REPLICAS, self.replicas, SHOP)
        if self.workload != SET:
            lab.until(lambda: _reports(lab, SCALER, "ScalingActive"), "KEDA's autoscaler")
            lab.until(lambda: _reports(lab, SCALED, "Active"), "KEDA to report on its trigger")


def _reports(lab, target, type):
    conditions = lab.value(target, "status.conditions", SHOP) or []
    return any(c["type"] == type and c["status"] != "Unknown" for c in conditions)


BUSY = Scene(lambda: [deployment(replicas=None), scaled_object(True, 2)], "deploy/web", 2)
IDLE = Scene(lambda: [deployment(replicas=None), scaled_object(False, 0)], "deploy/web", 0)
MONITORED = Scene(lambda: [prometheus()], SET, 1)


@dataclass(frozen=True)
class Case:
    scene: Scene
    target: str
    field: str
    value: object
    verdict: str = "reverted"
    by: str | None = None

    @property
    def predicting(self):
        return "predict", self.target, self.field, "--to", json.dumps(self.value), "-n", SHOP

    def stored(self, lab):
        return get(lab.get(self.target, SHOP), parse_path(self.field))

    def make(self, lab):
        if self.field == REPLICAS:
            lab.kubectl("-n", SHOP, "scale", self.target, f"--replicas={self.value}")
        else:
            kind = "strategic" if "[name=" in self.field else "merge"
            lab.patch(self.target, edited({}, {self.field: self.value}), SHOP, type=kind)


UNDONE = {
    "keda-to-zero": Case(BUSY, "deploy/web", REPLICAS, 0, by=SCALED),
    "keda-below-minimum": Case(BUSY, "deploy/web", REPLICAS, 1, by=SCALER),
    "keda-above-maximum": Case(BUSY, "deploy/web", REPLICAS, 8, by=SCALER),
    "keda-idle": Case(IDLE, "deploy/web", REPLICAS, 3, by=SCALED),
    "keda-autoscaler": Case(BUSY, "hpa/keda-hpa-web", "spec.maxReplicas", 20, by=SCALED),
    "prometheus-to-zero": Case(MONITORED, SET, REPLICAS, 0, by=PROMETHEUS),
    "prometheus-image": Case(MONITORED, SET, IMAGE, "example.com/prometheus:hotfix", by=PROMETHEUS),
}
RESTARTED = 'spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]'
ADDED = "spec.template.spec.containers[name=prometheus].env[name=DEBUG].value"
OTHERS = {
    "keda-within-bounds": Case(BUSY, "deploy/web", REPLICAS, 4, "holds"),
    "keda-other-field": Case(BUSY, "deploy/web", "spec.minReadySeconds", 4, "holds"),
    "keda-added-label": Case(
        BUSY, "hpa/keda-hpa-web", "metadata.labels.ticket", "a", "on-next-sync", SCALED
    ),
    "prometheus-added-variable": Case(MONITORED, SET, ADDED, "1", by=PROMETHEUS),
    "prometheus-added-label": Case(MONITORED, SET, "metadata.labels.ticket", "a", "holds"),
    "prometheus-restart": Case(MONITORED, SET, RESTARTED, "2026-01-01T00:00:00Z", "holds"),
    "prometheus-history": Case(
        MONITORED, SET, "spec.revisionHistoryLimit", 3, "on-next-sync", PROMETHEUS
    ),
    "prometheus-secret": Case(
        MONITORED, "secret/prometheus-main", 'data["prometheus.yaml.gz"]', "eA==", by=PROMETHEUS
    ),
}
each_undone = pytest.mark.parametrize("case", UNDONE.values(), ids=UNDONE)
with_and_without_git = pytest.mark.parametrize("in_git", [True, False], ids=["git", "by-hand"])


@claiming()
def holds(lab, case, in_git):
    lab.until(lambda: case.stored(lab) == case.value, "the value")
    if in_git:
        lab.refresh(SHOP)
    stays(lambda: case.stored(lab) == case.value, "the edit holds", QUIET)
    assert forensics_json(*case.predicting, env=lab.env())["verdict"] == "holds"


def configuration(lab):
    return [
        (each["spec"], {k: v for k, v in marks.items() if not k.startswith("argocd.")})
        for kind in ("Application", "AppProject", "ScaledObject", "Prometheus")
        for each in lab.list(kind)
        for marks in [each["metadata"].get("annotations", {})]
    ]


@pytest.mark.parametrize("case", (UNDONE | OTHERS).values(), ids=UNDONE | OTHERS)
def test_predictions(lab, case):
    case.scene.set_up(lab, in_git=False)
    original, answer = case.stored(lab), forensics_json(*case.predicting, env=lab.env())
    assert (answer["verdict"], answer["by"] and named(answer["by"])) == (case.verdict, case.by)
    case.make(lab)
    with claiming():
        if case.verdict == "reverted":
            lab.until(lambda: case.stored(lab) != case.value, "the edit to be undone")
            assert case.stored(lab) == original or case.by == SCALER
        else:
            stays(lambda: case.stored(lab) == case.value, "the edit holds", QUIET)


@with_and_without_git
@each_undone
def test_the_pause_holds_and_its_undo_leaves_the_first_state(lab, case, in_git):
    case.scene.set_up(lab, in_git)
    original, before = case.stored(lab), configuration(lab)
    pause = pause_of(printed_fixes(lab, case.predicting))
    run(lab, pause["commands"])
    holds(lab, case, in_git)
    run(lab, pause["undo"])
    with claiming():
        lab.until(lambda: case.stored(lab) == original, "the first value")
        case.scene.settle(lab)
    stays(lambda: case.stored(lab) == original, "the first value stays", QUIET)
    assert configuration(lab) == before


@each_undone
def test_the_lasting_fix_holds_and_its_undo_leaves_the_first_state(lab, case):
    case.scene.set_up(lab, in_git=False)
    original, before = case.stored(lab), configuration(lab)
    # Where the pause is the lasting change too, it is printed once.
    fix = printed_fixes(lab, case.predicting)[-1]
    run(lab, fix["commands"])
    holds(lab, case, in_git=False)
    run(lab, fix["undo"])
    with claiming():
        lab.until(lambda: case.stored(lab) == original, "the first value")
    stays(lambda: case.stored(lab) == original, "the first value stays", QUIET)
    assert configuration(lab) == before


def commit(lab, repo, files, kind, changes):
    name = f"app/{kind}.yaml"
    scenes.release(lab, repo, SHOP, {name: edited(files[name], changes)}, "Follow the fix")


@each_undone
def test_the_lasting_fix_holds_once_it_is_committed(lab, case):
    repo, files = case.scene.set_up(lab, in_git=True)
    (fix,) = [fix for fix in printed_fixes(lab, case.predicting) if fix["kind"] == "lasting"]
    kind, steps = re.fullmatch(r"Commit it to .*: in (\w+)/\w+, (.*)", fix["summary"]).groups()
    settings = (re.fullmatch(r"set (\S+) to (.*)", step) for step in steps.split(", and "))
    commit(lab, repo, files, kind, {found[1]: json.loads(found[2]) for found in settings})
    if any("make the edit" in effect for effect in fix["sideEffects"]):
        case.make(lab)
    holds(lab, case, in_git=True)


def check(path, audit_log, play, *expected):
    Incident(play, expected).check(forensics_json("explain", path), audited=False)
    with_log = forensics_json("explain", path, "--with", audit_log)
    Incident(play, expected).check(with_log, audited=True)


def test_explains_reverts_with_chains_up_to_the_application(lab, tmp_path):
    names = "keda-to-zero", "keda-below-minimum", "keda-autoscaler", "prometheus-to-zero"

    def play(lab, recording):
        Scene(lambda: BUSY.manifests() + MONITORED.manifests(), "deploy/web", 2).set_up(lab, True)
        MONITORED.settle(lab)
        with recording():
            for case in map(UNDONE.get, names):
                original = case.stored(lab)
                case.make(lab)
                lab.until(lambda c=case, o=original: c.stored(lab) == o, "the revert")
                stays(lambda c=case, o=original: c.stored(lab) == o, "the revert stays", 3)

    check(
        *record(lab, play, tmp_path),
        play,
        reverted("Deployment/web", REPLICAS, "autoscaler", SCALED, APP),
        reverted("Deployment/web", REPLICAS, "autoscaler", SCALER, SCALED, APP),
        reverted(SCALER, "spec.maxReplicas", "owner", SCALED, APP),
        reverted("StatefulSet/prometheus-main", REPLICAS, "owner", PROMETHEUS, APP),
    )


def test_a_fight_with_self_heal_ends_once_replicas_is_out_of_git(lab, tmp_path):
    files = {"app/Deployment.yaml": deployment(replicas=2)}
    repo = scenes.standalone(lab, SHOP, files)

    def play(lab, recording):
        with recording():
            repo.commit({"app/ScaledObject.yaml": scaled_object(False, 0)})
            lab.refresh(SHOP)
            lab.until(lambda: lab.value("deploy/web", "metadata.generation", SHOP) >= 5, "4 rounds")

    path, audit_log = record(lab, play, tmp_path)
    check(path, audit_log, play, fought("Deployment/web", REPLICAS, APP, SCALED))
    fixes = forensics_json("explain", path)["fights"][0]["fixes"]
    assert "remove spec.replicas from Deployment/web" in fixes[-1]["summary"]
    commit(lab, repo, files, "Deployment", {REPLICAS: ABSENT})
    holds(lab, Case(IDLE, "deploy/web", REPLICAS, 0), in_git=True)
