"""The steps of `fix` and `freeze`, and what a mark can make a script do. Live tests run them."""

import json
import os
import subprocess

import pytest

import forensics
from forensics.analysis.plans import lifting, literals, marks
from forensics.api.targets import resolve
from forensics.kube.identity import Identity
from forensics.kube.values import ABSENT
from tests.support import cli
from tests.support.answers import exported, shipped
from tests.support.flux import Applied
from tests.support.objects import edited, manifest
from tests.support.operators import autoscaler
from tests.support.stories import (
    ENABLED,
    Deployed,
    application_spec,
    by_applicationset,
    generated,
    settings,
    web,
)

KEY = f"{marks.PREFIX}fix-0123456789"
HOSTILE = "x'; touch pwned #\n$(touch pwned)`touch pwned`\x1b[2J\u202e🚀"


def mark(story, holder, subject, path, value, was, reason="INC-1", via="kubectl-patch"):
    """A stand-in for what a script writes."""
    on, about = (Identity.of("lab", story.objects[name]) for name in (holder, subject))
    place = {"object": marks.reference(about), "path": path}
    facts = [place | {"set": value, "rank": 0, "via": via}, place | {"was": was}]
    stamp = {"since": "2026-03-01T08:00:00Z", "by": "carol"}
    head = marks.head(on, about, [], reason=reason, field=path, until="2h")
    annotate(story, holder, "\n".join([head, *map(literals.literal, [stamp, *facts])]))
    story.set(subject, {path: value})


def annotate(story, name, text):
    story.set(name, {f'metadata.annotations["{KEY}"]': text}, marks.MANAGER)


def lift(story, holder):
    with story.view() as view:
        return lifting.lift(view, marks.marks_on(resolve(view, holder)))


def changes(runbook):
    return [change for step in runbook.steps for change in step.changes]


@pytest.mark.parametrize("value", [HOSTILE, "\\x41\\", "\a\v\x7f", {"b": [1, None], "a": 1.5}])
def test_a_literal_is_plain_ascii_and_reads_back(value):
    text = literals.literal(value)
    assert text.isascii()
    assert text.isprintable()
    assert literals.parse(text) == value


@pytest.mark.parametrize(
    "text", ["", "[", "1\n2", "{}\n{}", '{"on":1,"subject":[]}\n{}\n"rank"', "[" * 9000, "\0"]
)
def test_a_damaged_mark_is_no_mark(story, text):
    parent, _ = generated(story)
    annotate(story, parent, text)
    with story.view() as view:
        seen = resolve(view, parent)
        assert (marks.marks_on(seen), marks.damaged_on(seen)) == ([], [KEY])


def test_a_copy_of_a_mark_on_another_object_is_passed_over(story):
    app = Deployed(story, settings(mode="normal"))
    mark(story, app.app, app.target, "data.mode", "debug", "normal")
    annotate(story, app.target, story.objects[app.app]["metadata"]["annotations"][KEY])
    assert len(lift(story, app.app).steps) == 1
    assert lift(story, app.target).script is None


def test_a_marks_text_stays_text_and_is_shown(story, tmp_path):
    app = Deployed(story, settings(mode="normal"))
    mark(story, app.app, app.target, "data.mode", "debug", HOSTILE, reason=HOSTILE)
    book = lift(story, app.app)
    assert changes(book) == [
        f"sets data.mode of ConfigMap/settings back to {literals.literal(HOSTILE)}"
    ]
    assert all(line.isprintable() for line in book.script.split("\n"))
    # A stand-in for kubectl, to which every object is gone.
    done = subprocess.run(
        ["sh"], input=f"kubectl() {{ :; }}\n{book.script}", text=True, cwd=tmp_path, check=False
    )
    assert done.returncode == 0
    assert not list(tmp_path.glob("pwned"))


def test_a_mark_cannot_reach_what_its_holder_does_not_govern(story):
    app = Deployed(story, settings(mode="normal"))
    other = story.create(web())
    mark(story, app.app, other, "spec.replicas", 2, 0)
    book = lift(story, app.app)
    assert changes(book) == []
    assert "does not govern it" in book.steps[0].effects[0]
    assert "deployment.apps/web" not in book.script


def test_a_lift_leaves_what_the_source_has_come_to_declare(story):
    app = Deployed(story, settings(mode="normal"))
    mark(story, app.app, app.target, "data.mode", "debug", "normal")
    app.commit({"data.mode": "debug"})
    book = lift(story, app.app)
    assert changes(book) == []
    assert "declares that by now" in book.steps[0].effects[0]


def test_an_edit_that_may_have_been_committed_is_left_to_its_loop(story):
    rule = {"kind": "ConfigMap", "jsonPointers": ["/data/mode"]}
    policy = {"automated": {"selfHeal": True}, "syncOptions": ["RespectIgnoreDifferences=true"]}
    app = Deployed(story, settings(mode="normal"), policy=policy, ignoreDifferences=[rule])
    mark(story, app.app, app.target, "data.mode", "debug", "normal", via=marks.BY_ITS_LOOP)
    book = lift(story, app.app)
    assert changes(book) == []
    assert "Its loop then decides data.mode" in book.steps[0].effects[0]


def test_a_mark_that_is_stripped_is_no_revert(story):
    _, child = generated(story)
    annotate(story, child, "text")
    by_applicationset(story, child, {f'metadata.annotations["{KEY}"]': ABSENT})
    assert story.explain().reverts == []


def test_redaction_reaches_into_a_mark(story):
    app = Deployed(story, settings(mode="normal"))
    mark(story, app.app, app.target, "data.mode", "debug", "only-in-the-mark")
    plain, redacted = (exported(story.save(), redact=each).decode() for each in (False, True))
    for private in "carol", "only-in-the-mark":
        assert (private in plain, private in redacted) == (True, False)
    assert (
        len(
            forensics.pauses(
                where=forensics.Where(recording=story.file(*map(json.loads, redacted.splitlines())))
            ).pauses
        )
        == 1
    )


def test_a_fix_under_an_applicationset_has_a_rule_for_each_list_that_it_adds_to():
    where = forensics.Where(recording=shipped("three-loops"))
    plan = forensics.fix("cm/settings", "data.mode", to="x", namespace="platform-prod", where=where)
    assert [change.rpartition(" to ")[2] for change in changes(plan.now)] == [
        *["spec.ignoreApplicationDifferences of ApplicationSet/platform"] * 2,
        "spec.ignoreDifferences of Application/platform-prod",
        "spec.syncPolicy.syncOptions of Application/platform-prod",
        '"x"',
    ]


def test_a_value_that_an_earlier_pause_left_in_last_applied_is_not_trusted(story):
    spec = application_spec({"automated": {"enabled": False}})
    spec = manifest("argoproj.io/v1alpha1", "Application", "child", "argocd", spec=spec)
    root = Deployed(story, spec, name="root")
    story.set(root.target, {ENABLED: True, "status.sourceHydrator": {}})
    book = forensics.freeze(root.target, reason="CHG-2", where=story.where()).runbook
    assert book.steps[0].summary.startswith("Have Application/root ignore")


def test_an_edit_that_holds_as_it_is_gets_one_step_and_no_mark(story):
    app = Deployed(story, settings(mode="normal"))
    done = cli.forensics(
        "fix", app.target, "data.new", "--to", "x", "--from", story.save(), cwd=story.folder
    )
    assert "By itself it holds" in done.stdout
    assert '1. In ConfigMap/settings, set data.new to "x".' in done.stdout
    assert "2." not in done.stdout
    assert "to lift" not in done.stdout


@pytest.mark.parametrize(("output", "status"), [("text", 0), ("sh", 0), ("json", 0), ("patch", 2)])
def test_the_status_of_fix_with_no_clone(tmp_path, output, status):
    args = "app/platform-prod", ENABLED, "--to", "false", "--from", shipped("three-loops")
    done = cli.forensics("fix", *args, "-o", output, status=status, cwd=tmp_path)
    assert ("Have ApplicationSet/platform leave" in done.stdout) == (output != "patch")


def test_a_fix_that_holds_only_for_a_while_says_until_when():
    where = forensics.Where(recording=shipped("flux-helm-drift"))
    book = forensics.fix("deploy/web", "spec.replicas", to=5, where=where).now
    assert not book.checked
    assert book.warnings[0].startswith("It is lost")
    assert "upgrade" in book.warnings[0]


def test_a_freeze_names_the_autoscaler_that_it_does_not_stop():
    where = forensics.Where(recording=shipped("autoscaler-fight"))
    plan = forensics.freeze("checkout", reason="CHG-1", where=where)
    assert "HorizontalPodAutoscaler/web, which writes Deployment/web." in plan.not_stopped


def test_a_freeze_never_gives_an_application_an_automated_block(story):
    _, child = generated(story, application_spec({}))
    plan = forensics.freeze(child, reason="CHG-1", where=story.where())
    assert changes(plan.runbook) == [f"removes spec.syncPolicy.automated of {child}"]


def test_a_flux_freeze_needs_no_flux_cli(story):
    release = Applied(story, settings(mode="normal"), "HelmRelease")
    book = forensics.freeze(release.parent, reason="CHG-1", where=story.where()).runbook
    assert changes(book) == ["sets spec.suspend of HelmRelease/shop to true"]
    assert "flux suspend" not in book.script


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({}, "Say what to freeze"),
        ({"selector": "team=none"}, "Nothing to freeze"),
        ({"namespace": "platform-prod"}, "not the one that they deploy to"),
        ({"namespace": "argocd", "reason": " "}, "--reason is empty"),
        ({"namespace": "argocd", "reason": "a\nb"}, "one line"),
        ({"namespace": "argocd", "until": "2020-01-01T00:00:00Z"}, "not in the future"),
        ({"namespace": "argocd", "until": "soon"}, "--until takes"),
        ({"namespace": "argocd", "until": "999999999w"}, "--until takes"),
    ],
)
def test_freeze_refuses(args, message):
    with pytest.raises(forensics.UsageError, match=message):
        forensics.freeze(
            **{"reason": "x"} | args, where=forensics.Where(recording=shipped("three-loops"))
        )


@pytest.mark.parametrize(("to", "said"), [(3, "still adds replicas"), (9, "no longer scales")])
def test_a_lasting_minimum_says_whether_the_autoscaler_has_room_left(story, to, said):
    story.create(web())
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 4, "maxReplicas": 6}
    Deployed(story, manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec))
    (fix,) = forensics.fix("deploy/web", "spec.replicas", to=to, where=story.where()).for_good
    assert said in fix.side_effects[0]


def test_a_step_names_the_field_manager_that_makes_it_hold():
    edit = "ks/shop", "spec.suspend", "--to", "true", "--from", shipped("flux-suspend-undone")
    (step,) = cli.forensics_json("fix", *edit)["now"]["steps"]
    assert step["summary"].endswith("set spec.suspend to true, as the field manager flux")


# A stand-in for kubectl and the API server: it keeps two bounds in files, and lets none cross.
BOUNDS = r"""
sleep() { :; }
kubectl() {
  case "$*" in
    *whoami* | *annotate*) ;;
    *metadata.annotations*) printf '%s\n-' "$MARK" ;;
    *" get "*) printf 'at /%s\nguards \ngap 0\nnow %s\n' "$field" "$(cat "$field")" ;;
    *)
      cp "$field" old
      value=${operation##*:} && echo "${value%?}" >"$field"
      [ "$(cat spec.minReplicas)" -le "$(cat spec.maxReplicas)" ] && return
      mv old "$field" && return 1 ;;
  esac
}
"""


def bounds_after(folder, script, low, high, mark=""):
    files = [folder / f"spec.{end}Replicas" for end in ("min", "max")]
    for file, count in zip([*files, folder / "spec.replicas"], (low, high, 2), strict=True):
        file.write_text(str(count))
    environment = os.environ | {"MARK": mark}
    subprocess.run(
        ["sh"], input=BOUNDS + script, text=True, cwd=folder, env=environment, check=True
    )
    return [int(file.read_text()) for file in files]


@pytest.mark.parametrize("by_then", [(2, 6), (1, 1), (20, 20)])
@pytest.mark.parametrize("count", [1, 4, 9])
def test_a_pin_never_needs_the_bounds_to_cross(story, tmp_path, count, by_then):
    target = story.create(web())
    story.create(autoscaler(2, 6))
    script = forensics.fix(target, "spec.replicas", to=count, where=story.where()).now.script
    assert bounds_after(tmp_path, script, *by_then) == [count, count]


@pytest.mark.parametrize("count", [1, 9])
def test_nor_does_its_lift(story, tmp_path, count):
    story.create(web())
    name = story.create(autoscaler(count, count))
    on = Identity.of("lab", story.objects[name])
    facts = [{"since": "2026-03-01T08:00:00Z", "by": "carol"}]
    for rank, (path, was) in enumerate([("spec.maxReplicas", 6), ("spec.minReplicas", 2)]):
        place = {"object": marks.reference(on), "path": path}
        facts += [
            place | {"set": count, "rank": rank, "via": "kubectl-patch"},
            place | {"was": was},
        ]
    head = marks.head(on, on, [], reason="INC-1", field="spec.replicas", until="")
    annotate(story, name, text := "\n".join([head, *map(literals.literal, facts)]))
    assert bounds_after(tmp_path, lift(story, name).script, count, count, text) == [2, 6]


# The same for one field, which gets $DEFAULT when it is removed.
DEFAULTING = r"""
sleep() { :; }
kubectl() {
  shown() { printf 'at /spec/x\nguards \ngap 0\nnow %s\n' "$1"; }
  case "$*" in
    *" get "*) shown "$(cat stored)" ;;
    *--dry-run*) [ "$(cat stored)" != null ] && shown "$DEFAULT" ;;
    *'"remove"'*) echo "$DEFAULT" >stored ;;
    *) value=${operation##*:} && echo "${value%?}" >stored ;;
  esac
}
"""


@pytest.mark.parametrize("default", ["10", "null"])
def test_a_removal_ends_with_the_default_that_the_server_fills_in(story, tmp_path, default):
    field = "spec.revisionHistoryLimit"
    target = story.create(edited(web(), {field: 6}))
    script = forensics.fix(target, field, remove=True, where=story.where()).now.script
    (stored := tmp_path / "stored").write_text("6")
    whole = f"DEFAULT={default}{DEFAULTING}{script}"
    subprocess.run(["sh"], input=whole, text=True, cwd=tmp_path, check=True)
    assert stored.read_text().strip() == default
