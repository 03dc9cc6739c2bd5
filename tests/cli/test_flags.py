"""A flag means the same in each command."""

import json

import pytest
from typer.testing import CliRunner

from forensics.cli.main import build
from forensics.errors import ForensicsError
from tests.support.answers import shipped

RECORDING = str(shipped("self-heal"))
COMMANDS = {
    "graph": ["--from", RECORDING],
    "blame": ["deploy/web", "--from", RECORDING],
    "log": ["--from", RECORDING],
    "replay": [RECORDING],
    "report": [RECORDING],
    "info": [RECORDING],
    "export": [RECORDING],
    "explain": [RECORDING],
    "why": ["deploy/web", "--from", RECORDING],
    "predict": ["deploy/web", "spec.replicas", "--to", "5", "--from", RECORDING],
    "status": ["--from", RECORDING],
}


def run(name, *arguments):
    done = CliRunner().invoke(build((name,)), [name, *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"export"}))
def test_the_ending_of_out_chooses_the_format_unless_o_does(name, tmp_path):
    run(name, *COMMANDS[name], "--out", tmp_path / "a.JSON")
    assert json.loads((tmp_path / "a.JSON").read_text())
    with pytest.raises(ForensicsError, match=r"cannot write \.pdf.*json"):
        run(name, *COMMANDS[name], "--out", tmp_path / "a.pdf")
    assert not (tmp_path / "a.pdf").exists()
    run(name, *COMMANDS[name], "--out", tmp_path / "a.pdf", "-o", "json")
    assert (tmp_path / "a.pdf").read_text() == (tmp_path / "a.JSON").read_text()


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"info"}))
def test_all_namespaces_outranks_a_namespace_as_in_kubectl(name):
    assert run(name, *COMMANDS[name], "-n", "elsewhere", "-A") == run(name, *COMMANDS[name])


@pytest.mark.parametrize("name", ["explain", "log", "replay", "report", "export"])
@pytest.mark.parametrize("span", ["--since=2099-01-01T00:00:00Z", "--until=2001-01-01T00:00:00Z"])
def test_a_span_outside_the_evidence_is_no_all_clear(name, span):
    with pytest.raises(ForensicsError, match="The recording runs from"):
        run(name, *COMMANDS[name], span)


@pytest.mark.parametrize("name", ["graph", "log", "blame", "why", "status"])
def test_a_recording_in_the_objects_place_is_pointed_to_from(name, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    with pytest.raises(ForensicsError, match=r"give --from .*self-heal\.rec"):
        run(name, RECORDING)


def test_a_misspelt_file_gets_a_suggestion(tmp_path):
    (tmp_path / "audit.log").touch()
    with pytest.raises(ForensicsError, match=r"Did you mean .*audit\.log\?"):
        run("info", RECORDING, "--with", tmp_path / "audti.log")
    with pytest.raises(ForensicsError, match=r"Did you mean .*self-heal\.rec\?"):
        run("info", RECORDING.replace("self-heal", "self-hael"))


@pytest.mark.parametrize(
    "name", ["explain", "replay", "report", "export", "graph", "log", "status"]
)
def test_a_misspelt_namespace_gets_a_suggestion(name):
    with pytest.raises(ForensicsError, match=r"Did you mean orders\?"):
        run(name, *COMMANDS[name], "-n", "ordres")


def test_status_since_after_the_evidence_is_refused():
    with pytest.raises(ForensicsError, match="The recording runs from"):
        run("status", *COMMANDS["status"], "--since=2099-01-01T00:00:00Z")


def test_a_part_says_once_what_it_was_cut_to(tmp_path):
    run("export", RECORDING, "--app", "orders", "--out", tmp_path / "part.rec")
    notes = json.loads(run("explain", tmp_path / "part.rec", "-o", "json"))["scope"]["notes"]
    assert [note for note in notes if "exported" in note] == [
        "This is only a part, exported for Application/orders."
    ]
