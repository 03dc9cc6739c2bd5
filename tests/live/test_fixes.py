"""The printed fixes, run through a shell exactly as printed, and then undone.

Once a fix has run, it may be why a controller does nothing. So each later wait is a claim.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.lab import claiming, dig, eventually, scenes, stays
from tests.lab.incidents.incident import record
from tests.lab.objects import autoscaler, config_map, manifest
from tests.lab.scenes import ENABLED, undone
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

RECONCILERS = ["AppProject", "ApplicationSet", "Application", "HorizontalPodAutoscaler"]


@dataclass(frozen=True)
class Case:
    scene: Callable
    target: str
    namespace: str
    field: str
    value: object
    #: The same field of this object, as (target, namespace), must stay protected.
    sibling: tuple[str, str]


def self_healing(lab, name):
    for each in scenes.children(name):
        scenes.standalone(lab, each, scenes.web())


def autoscaled(lab, name):
    for each in scenes.children(name):
        files = scenes.web(replicas=None) | {"web/autoscaler.yaml": autoscaler()}
        scenes.standalone(lab, each, files)
        lab.wait("deploy/web", "spec.replicas", 3, each)


def on_child(scene):
    return Case(scene, "app/shop-prod", "argocd", ENABLED, False, ("app/shop-staging", "argocd"))


def on_workload(scene, target, field, value):
    return Case(scene, target, "shop-prod", field, value, (target, "shop-staging"))


CASES = {
    "applicationset": on_child(scenes.generated),
    "three-loops-child": on_child(scenes.three_loops),
    "three-loops-workload": on_workload(scenes.three_loops, "cm/settings", "data.mode", "paused"),
    "app-of-apps-child": on_child(scenes.app_of_apps),
    "app-of-apps-workload": on_workload(scenes.app_of_apps, "cm/settings", "data.mode", "paused"),
    "self-heal": on_workload(self_healing, "deploy/web", "spec.replicas", 2),
    "autoscaler": on_workload(autoscaled, "deploy/web", "spec.replicas", 1),
}


def printed_fixes(lab, args, fixes_in=lambda answer: answer["fixes"]):
    """The fixes in the JSON, once each of their commands is seen on a line of the text."""
    fixes = fixes_in(forensics_json(*args, env=lab.env()))
    lines = [line.strip() for line in forensics(*args, "-v", env=lab.env()).stdout.splitlines()]
    for fix in fixes:
        assert set(fix["commands"] + fix["undo"]) <= set(lines)
    return fixes


def run(lab, commands):
    assert commands
    for command in commands:
        lab.shell(command)


def pause_of(fixes):
    pause = next(fix for fix in fixes if fix["kind"] == "pause")
    assert pause["checked"]
    return pause


def names(lab, kind):
    return [each["metadata"]["name"] for each in lab.list(kind)]


def configuration(lab):
    # The first refresh of an ApplicationSet fills in empty defaults, which are no change.
    lab.refresh(*names(lab, "ApplicationSet"), kind="applicationset")
    return {
        (kind, each["metadata"].get("namespace"), each["metadata"]["name"]): each["spec"]
        for kind in RECONCILERS
        for each in lab.list(kind)
    }


@claiming()
def holds_through_a_refresh(lab, condition):
    apps, sets = names(lab, "Application"), names(lab, "ApplicationSet")
    # Longer than the autoscaler's period, and than any self-heal that is backing off.
    heals = max(scenes.self_heals(lab, app) for app in apps)
    backoff = 2 * 3 ** (heals - 1) if heals else 0
    lab.refresh(*sets, kind="applicationset")
    lab.refresh(*apps)
    stays(condition, "the edit holds", seconds=backoff + 3)


@claiming()
def prove(lab, case, pause, while_paused=lambda: None):
    def value():
        return lab.value(case.target, case.field, case.namespace)

    original, before = value(), configuration(lab)
    run(lab, pause["commands"])
    holds_through_a_refresh(lab, lambda: value() == case.value)
    while_paused()

    changed = [key for key, spec in configuration(lab).items() if spec != before.get(key)]
    assert not [key for key in changed if "shop-staging" in key]
    sibling, namespace = case.sibling
    assert lab.value(sibling, case.field, namespace) == original
    undone(lab, sibling, case.field, case.value, namespace)

    run(lab, pause["undo"])
    lab.wait(case.target, case.field, original, case.namespace)
    assert configuration(lab) == before


def predicting(case):
    value = json.dumps(case.value)
    return "predict", case.target, case.field, "--to", value, "-n", case.namespace


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_pause_that_predict_prints(lab, case):
    def survives_a_full_sync():
        assert forensics_json(*predicting(case), env=lab.env())["verdict"] == "holds"
        for app in ("shop-root", "shop-prod"):
            if lab.get(f"app/{app}"):
                lab.argocd("app", "sync", app)
        assert lab.value(case.target, case.field, case.namespace) == case.value

    case.scene(lab, "shop")
    prove(lab, case, pause_of(printed_fixes(lab, predicting(case))), survives_a_full_sync)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_pause_that_explain_prints(lab, case, tmp_path):
    def play(lab, recording):
        case.scene(lab, "shop")
        with recording():
            undone(lab, case.target, case.field, case.value, case.namespace)
            lab.synced(*names(lab, "Application"))

    path, _ = record(lab, play, tmp_path)
    fixes = printed_fixes(lab, ["explain", path], lambda answer: answer["reverts"][-1]["fixes"])
    prove(lab, case, pause_of(fixes))


def test_a_pause_keeps_the_rules_that_were_there(lab):
    rules = [{"name": "shop-staging", "jsonPointers": ["/spec/info"]}]
    case = CASES["applicationset"]
    scenes.generated(lab, "shop", ignoreApplicationDifferences=rules)

    def rule_is_kept():
        assert rules[0] in lab.value("appset/shop", "spec.ignoreApplicationDifferences")

    prove(lab, case, pause_of(printed_fixes(lab, predicting(case))), rule_is_kept)


def test_a_pause_holds_where_git_declares_the_list_of_rules(lab):
    case = CASES["three-loops-child"]
    scenes.three_loops(lab, "shop", ignoreApplicationDifferences=[{"jsonPointers": ["/spec/info"]}])
    prove(lab, case, pause_of(printed_fixes(lab, predicting(case))))


def test_the_lasting_fix_changes_exactly_its_blast_radius(lab):
    scenes.generated(lab, "shop")
    scenes.standalone(lab, "blog", scenes.settings())
    fixes = printed_fixes(lab, predicting(CASES["applicationset"]))
    lasting = next(fix for fix in fixes if fix["kind"] == "lasting")

    def turned_off():
        apps = lab.list("Application")
        return {each["metadata"]["name"] for each in apps if dig(each, ENABLED) is False}

    run(lab, lasting["commands"])
    with claiming():
        lab.refresh("shop", kind="applicationset")
    radius = {each["name"] for each in lasting["blastRadius"] if each["kind"] == "Application"}
    assert turned_off() == radius == set(scenes.children("shop"))
    run(lab, lasting["undo"])
    eventually(lambda: not turned_off(), "automated sync to be on again")


def test_the_fix_for_an_autoscaler_fight_ends_it(lab, tmp_path):
    repo = scenes.standalone(lab, "shop", scenes.web())

    def play(lab, recording):
        with recording():
            scenes.start_autoscaler_fight(lab, "shop")

    path, _ = record(lab, play, tmp_path)
    fixes = printed_fixes(lab, ["explain", path], lambda answer: answer["fights"][0]["fixes"])
    fix, before = next(fix for fix in fixes if fix["commands"]), configuration(lab)
    run(lab, fix["commands"])
    with claiming():
        lab.wait("deploy/web", "spec.replicas", 3, "shop")
        lab.refresh("shop")
        lab.synced("shop")  # so no self-heal is waiting for its turn
        mark = lab.audit_mark()
        scenes.release(lab, repo, "shop", scenes.web("web:1.1"), "Release 1.1")
        written = [e for e in lab.audit(mark) if dig(e, "responseObject.kind") == "Deployment"]
        assert {dig(event, "responseObject.spec.replicas") for event in written} == {3}
        run(lab, fix["undo"])
        assert configuration(lab) == before


def test_explain_says_that_the_edit_has_held_since_the_fix(lab, tmp_path):
    case = CASES["applicationset"]

    def play(lab, recording):
        case.scene(lab, "shop")
        with recording():
            undone(lab, case.target, case.field, case.value)
            run(lab, pause_of(printed_fixes(lab, predicting(case)))["commands"])
            holds_through_a_refresh(lab, lambda: lab.value(case.target, case.field) is False)

    explanation = forensics_json("explain", record(lab, play, tmp_path)[0])
    assert len(explanation["reverts"]) == 1
    [held] = [each for each in explanation["held"] if each["field"] == ENABLED]
    assert (held["object"]["name"], held["revertedBefore"]) == ("shop-prod", 1)
    assert held["heldSeconds"] > 1
    assert lab.value("app/shop-prod", "status.sync.revision")[:7] in held["delivery"]


def test_the_pause_that_why_prints(lab):
    case = CASES["applicationset"]
    case.scene(lab, "shop")
    prove(lab, case, pause_of(printed_fixes(lab, ("why", case.target, case.field))))


def test_the_pause_of_a_secret_that_git_has_as_string_data(lab):
    secret = manifest("v1", "Secret", "db", stringData={"password": "old"})
    repo = scenes.standalone(lab, "vault", {"web/secret.yaml": secret})
    args = "predict", "secret/db", "data.password", "--to", "bmV3", "-n", "vault"
    commands = pause_of(printed_fixes(lab, args))["commands"]
    assert "bmV3" not in "".join(commands)
    run(lab, commands)
    lab.patch("secret/db", {"data": {"password": "bmV3"}}, "vault")
    with claiming():
        scenes.release(lab, repo, "vault", {"web/other.yaml": config_map("other", a="1")}, "More")
    assert lab.value("secret/db", "data.password", "vault") == "bmV3"
