"""Text is short unless `-v` is given, and the commands that it prints run as they are printed."""

import re
import shlex
from functools import cache

import pytest
from typer.testing import CliRunner

from forensics.cli import options
from forensics.cli.main import build
from forensics.kube.values import ABSENT
from forensics.render.asked import Asked
from forensics.results.document import FieldValue, ObjectRef
from tests.support.answers import SHIPPED, shipped
from tests.support.cli import forensics
from tests.support.objects import application
from tests.support.stories import Deployed, account, manifest, settings, web

ENABLED = "spec.syncPolicy.automated.enabled"
COMMAND = re.compile(r"^ *(?:to hold|to switch|fixes|in full|next|see one) +(forensics .*)", re.M)
app = cache(lambda name: build((name,)))


def run(name, *words):
    done = CliRunner().invoke(app(name), [name, *map(str, words)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def flat(text):
    return " ".join(text.split())


def follow(text):
    """What each printed command prints."""
    parts = (part for line in COMMAND.findall(text) for part in line.split(" && "))
    return [run(*shlex.split(part)[1:]) for part in parts]


def healed(story, name, rounds=1, value="debug", **data):
    obj = manifest("v1", "ConfigMap", name, data={"mode": "normal"} | data)
    deployed = Deployed(story, obj, name=name)
    for _ in range(rounds):
        story.wait(90).set(deployed.target, {"data.mode": value})
        deployed.heal()
    return deployed


def test_a_finding_is_its_writes_its_cause_its_chain_and_one_command():
    path = shipped("turned-back-on")
    text = re.sub(r"\d\d:\d\d:\d\d\.\d+  rv \d+|\d+ ms", "~", run("explain", path))
    assert text.startswith(f"""\
REVERTED  Application/shop-prod -n argocd  {ENABLED}
  by ApplicationSet/shop (proven), ~ later

  ~  kubectl-patch: true -> false
  ~  argocd-applicationset-controller: false -> true

  because   its template says true
  chain     ApplicationSet/shop (UID matches)
  unknown   Who was behind kubectl-patch. The audit log would tell (--with).
  to hold   forensics fix app/shop-prod {ENABLED} --to false -n argocd --from {path}

found     1 revert""")
    detail = run("explain", path, "-v")
    assert all(words in detail for words in ("(UID ", "evidence", "kubectl --context", "Secrets"))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_every_shipped_incident_fits_a_screen_and_its_commands_run(path):
    text = run("explain", path)
    assert len(text.splitlines()) <= 45
    assert "--type" not in text
    assert all(follow(text))


def test_a_demo_saves_its_recording_before_the_command_reads_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "ApplicationSet/shop" in follow(run("demo", "turned-back-on"))[-1]
    saved = run("demo", "turned-back-on", "--save", "my folder")
    assert "--from 'my folder/turned-back-on.rec'" in saved
    assert len(follow(saved)) == 1


@pytest.mark.parametrize(
    "value",
    ["debug", "5", "true", "null", "-x", "it's $(id) `x` \\", "a\nb\x1b\x85\u202e", "é", ""],
)
def test_the_command_asks_for_the_very_value_that_was_lost(story, value):
    healed(story, "settings", value=value)
    (line,) = COMMAND.findall(run("explain", story.save()))
    _, name, *words = shlex.split(line)
    assert name == "fix"
    assert '"verdict": "reverted"' in run("predict", *words, "-o", "json")
    to = words[words.index("--to") + 1]
    assert options.value(to) == value


def test_a_removal_is_asked_for_with_remove(story):
    healed(story, "settings", value=ABSENT, other="1")
    text = run("explain", story.save())
    assert "fix cm/settings data.mode --remove -n shop" in text
    assert follow(text)


def test_a_long_value_is_never_cut_into_a_command(story):
    healed(story, "settings", value="x" * 300)
    text = run("explain", story.save())
    assert "--to" not in text
    assert "x" * 300 in follow(text)[0]


def test_a_hidden_value_is_never_part_of_a_command(story):
    secret = Deployed(story, manifest("v1", "Secret", "db", data={"password": "b2xk"}))
    story.wait(10).set(secret.target, {"data.password": "bmV3"})
    secret.heal()
    text = run("explain", story.save())
    assert "REVERTED" in text
    assert "--to" not in text
    assert "--to" not in run(
        "predict", "secret/db", "data.password", "--to", "eA==", "--from", story.save()
    )


def test_no_fix_is_offered_for_a_value_that_a_program_chose(story):
    deployed = Deployed(story, web())
    story.wait(10).set(deployed.target, {"spec.replicas": 7}, "some-scaler", account("scaler"))
    deployed.heal()
    text = run("explain", story.save())
    assert "REVERTED" in text
    assert "forensics fix" not in text
    assert "forensics fix" not in run("explain", shipped("autoscaler-fight"))


def test_caveats_that_change_what_to_do_stay():
    assert "Check first that it does not already have your fix" in flat(
        run("explain", shipped("hotfix-lost"))
    )
    assert "scales it to 1" in flat(run("explain", shipped("autoscaler-fight")))
    absent = flat(run("explain", shipped("null-is-not-false")))
    assert "(inferred)" in absent
    assert "`enabled` absent means that automated sync is on" in absent
    assert not re.search("proven|UID matches", absent)


def test_a_chain_that_could_not_be_followed_says_so(story):
    deployed = Deployed(story, settings(mode="normal"))
    story.hide("ApplicationSet")
    owner = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "unseen"}
    story.set(
        deployed.app, {"metadata.ownerReferences": [owner | {"uid": "u", "controller": True}]}
    )
    story.wait(90).set(deployed.target, {"data.mode": "debug"})
    deployed.heal()
    assert "so what is above it is unknown" in flat(run("explain", story.save()))


def test_the_command_keeps_the_evidence_and_the_cluster(story):
    healed(story, "settings")
    log = story.file(*story.log())
    assert f"--with {log}" in run("explain", story.save(), "--with", log)
    ref = ObjectRef(cluster="edge", group="x.io", kind="Cache", namespace=None, name="a", uid=None)
    asked = Asked(command="why", evidence=["--context", "my hub"])
    assert asked.fix(ref, "spec.size", FieldValue.of(2), True, []) == (
        "forensics fix cache.x.io/a spec.size --to 2 --cluster edge --context 'my hub'"
    )


def test_many_findings_are_a_table_with_what_flaps_most_on_top(story):
    for number in range(40):
        healed(story, f"calm-{number}", rounds={7: 3, 21: 5}.get(number, 1))
    doomed = story.create(settings(mode="x"))
    story.wait(5).delete(doomed, "bob")
    text = run("explain", story.save())
    lines = text.splitlines()
    assert len(lines) <= 50
    assert lines[0] == "REVERTED  by self-heal of Application/calm-21 (proven)"
    assert re.fullmatch(r"  5x  \S+  ConfigMap/calm-21 -n shop  data.mode", lines[1])
    assert "calm-7" in lines[2]
    assert lines[4].startswith("DELETED")
    shown = sum(line.startswith("REVERTED") for line in lines)
    assert f"and {40 - shown} other causes" in text
    (one,) = follow(text)
    assert "5 times: a loop" in one
    assert "forensics fix cm/calm-21 data.mode --to debug" in one


def test_the_secrets_note_is_shown_only_where_a_secret_could_be_the_answer():
    assert "Secrets" in run("explain", shipped("false-green"))
    for words in ("explain",), ("log", "--from"), ("replay",):
        assert "Secrets" not in run(*words, shipped("self-heal"))


def test_why_and_predict_end_in_a_command():
    source = "--from", shipped("three-loops")
    why = run("why", "cm/settings", "data.mode", "-n", "platform-prod", *source)
    assert "Application/platform-prod <- ApplicationSet/platform <-" in flat(why)
    predicted = run("predict", "app/platform-prod", ENABLED, "--to", "false", *source)
    for text in why, predicted:
        assert len(text.splitlines()) <= 28
        assert "to hold   forensics fix" in text
        assert ["To hold it now" in steps for steps in follow(text)] == [True]


def test_why_tells_the_latest_finding_in_full_and_gives_each_other_a_line(story):
    deployed = healed(story, "settings", a="0", b="0")
    for key in "b", "a":
        story.wait(90).set(deployed.target, {f"data.{key}": "x"})
        deployed.heal()
    text = run("why", "cm/settings", "--from", story.save())
    assert text.startswith("REVERTED  ConfigMap/settings -n shop  data.a\n")
    assert re.findall(r"1x .* (data\.\w+)", text) == ["data.b", "data.mode"]
    assert text.count("chain ") == 1
    assert len(follow(text)) == 3


def test_predict_offers_no_fix_for_an_edit_that_holds():
    words = "deploy/web", "metadata.labels.x", "--to", "y", "--from", shipped("self-heal")
    text = run("predict", *words)
    assert text.startswith("HOLDS")
    assert "forensics fix" not in text


def test_status_is_a_line_for_each_entry_and_then_what_is_wrong(story):
    story.add(*(application(name=f"fine-{number}") for number in range(3)))
    story.add(*(application(name=f"ill-{number}", health="Degraded") for number in range(8)))
    text = run("status", "--from", story.save())
    table, wrong, *_ = text.split("\n\n")
    assert [line.split()[0] for line in table.splitlines()][1::8] == ["ill-0", "fine-0"]
    assert len(table.splitlines()) == 12
    assert flat(wrong) == "ill-0, ill-1, ill-2, ill-3, ill-4 and 3 more: look at the workload"
    assert "Synced and Degraded  Application/ill-0" in follow(text)[0]
    assert 'secret "parcel-db" not found' in flat(run("status", "--from", shipped("false-green")))


def test_a_commit_that_changed_nothing_of_an_application_is_no_alarm(story):
    deployed = Deployed(story, settings(mode="normal"))
    story.wait(10).set(deployed.target, {"data.extra": "1"})
    story.wait(10).set(deployed.app, {"status.sync.revision": "b" * 40}, subresource="status")
    (held,) = story.explain().held
    assert "Synced at revision bbbbbbb, which needed no sync" in held.delivery
    assert "revision" not in run("explain", story.save())


def test_rounds_by_several_people_name_them_all():
    told = forensics("explain", shipped("who-did-it")).stdout
    assert told.count("earlier ") == 1
    assert "earlier   edited by alice (kubectl-patch)" in told
