"""Slips that an engineer makes at the command line."""

import re
import subprocess
from pathlib import Path

import pytest

from forensics import explain
from forensics.errors import UsageError
from tests.support.cli import COMMAND, RECORDINGS, forensics, forensics_json

RECORDING = RECORDINGS / "self-heal.rec"


@pytest.mark.parametrize("field", ["spec.replica", "spec.template.spec.containers[name=ap].image"])
def test_a_misspelt_field_is_never_said_to_hold(field):
    found = forensics_json("predict", "deploy/web", field, "--to", "3", "--from", RECORDING)
    assert found["verdict"] == "unknown"
    assert "Did you mean" in found["reason"]


def test_explain_refuses_a_field_that_no_version_has():
    done = forensics("explain", RECORDING, "deploy/web", "spec.replica", status=2)
    assert "Did you mean spec.replicas?" in done.stderr


def test_an_object_in_place_of_a_recording_points_at_why():
    assert "forensics why deploy/web" in forensics("explain", "deploy/web", status=2).stderr


def test_an_immutable_field_gets_a_warning_and_no_fix():
    field = "spec.selector.matchLabels.app"
    found = forensics_json("predict", "deploy/web", field, "--to", "x", "--from", RECORDING)
    assert "immutable" in found["warnings"][0]
    assert found["fixes"] == []


def test_changing_a_list_items_key_is_a_removal_and_an_addition():
    field = "spec.template.spec.containers[0].name"
    found = forensics_json("predict", "deploy/web", field, "--to", "x", "--from", RECORDING)
    assert (found["verdict"], found["field"]) == ("reverted", "spec.template.spec.containers")


def test_a_closed_pipe_is_not_a_match():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "export", RECORDING], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_fail_on_gates_a_script():
    forensics("explain", RECORDING, "--fail-on", "revert", status=1)
    forensics("explain", RECORDING, "--fail-on", "fight,overwrite", status=0)
    assert "It takes" in forensics("explain", RECORDING, "--fail-on", "x", status=2).stderr
    edit = "deploy/web", "spec.replicas", "--to", "9", "--from", RECORDING
    forensics("predict", *edit, "--fail-on", "reverted", status=1)


@pytest.mark.parametrize("command", ["explain", "report", "replay", "export", "info"])
def test_from_is_not_taken_for_repo(command):
    said = forensics(command, "--from", RECORDING, status=2).stderr
    assert f"without --from: forensics {command} REC" in said


@pytest.mark.parametrize("name", ["audit.log", "logs/audit.log", "{}/audit.log"])
def test_a_second_file_points_at_with(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = Path(name.format(tmp_path))
    log.parent.mkdir(exist_ok=True)
    log.touch()
    with pytest.raises(UsageError, match=re.escape(f"give --with {log}.")):
        explain(RECORDING, str(log))


def test_an_object_may_be_named_like_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("deploy").mkdir()
    Path("deploy/web").touch()
    assert explain(RECORDING, "deploy/web").reverts
