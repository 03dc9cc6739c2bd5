"""The recordings that ship, and `forensics demo`."""

import json
import re
import shlex
import subprocess

import pytest
from typer.testing import CliRunner

from forensics.api.demo import demo
from forensics.api.evidence import open_recording
from forensics.cli.main import build
from forensics.errors import UsageError
from tests.lab import recordings
from tests.lab.incidents import SHIPPED
from tests.support.cli import RECORDINGS, forensics

every_incident = pytest.mark.parametrize("incident", SHIPPED.values(), ids=SHIPPED)


def test_the_folder_matches_the_incidents():
    assert json.loads((RECORDINGS / "index.json").read_text()) == recordings.index()
    assert {path.stem for path in RECORDINGS.glob("*.rec")} == set(SHIPPED)


@every_incident
def test_a_recording_gives_its_findings_and_no_others(incident):
    explanation = demo(incident.name).explanation
    incident.check(explanation.model_dump(mode="json"), audited=incident.audited)


@every_incident
def test_a_recording_is_small_and_names_no_local_path(incident):
    path = RECORDINGS / f"{incident.name}.rec"
    assert path.stat().st_size < 400_000
    with open_recording(path) as view:
        objects = [each.object for name in view.identities() for each in view.history(name)]
    assert objects
    for text in (json.dumps(objects), path.read_bytes().decode("latin-1")):
        assert not re.findall(r"/(?:tmp|home|root|work|Users)/[\w.-]+/", text)


@every_incident
def test_the_suggested_commands_run(incident, tmp_path, monkeypatch):
    [listed] = demo(incident.name, save=tmp_path).incidents
    monkeypatch.chdir(tmp_path)
    for line in listed.commands:
        _, name, *args = shlex.split(line)
        done = CliRunner().invoke(build((name,)), [name, *args], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        assert done.stdout


def test_the_list_names_every_incident():
    listed = forensics("demo").stdout
    assert re.findall(r"^([a-z-]+)  +\w", listed, re.MULTILINE) == list(SHIPPED)


def test_a_demo_tells_the_story_and_explains_it():
    text = " ".join(forensics("demo", "turned-back-on").stdout.split())
    assert SHIPPED["turned-back-on"].story in text
    assert "ApplicationSet/shop" in text
    assert "forensics demo turned-back-on --save ." in text


@pytest.mark.parametrize("name", ["nonesuch", "../recordings/self-heal", ""])
def test_an_unknown_name_gets_the_known_ones(name):
    with pytest.raises(UsageError, match="There are: turned-back-on, "):
        demo(name)


def test_saving_twice_is_harmless(tmp_path):
    folder = tmp_path / "new" / "folder"
    assert demo(save=folder).saved == demo(save=folder).saved
    for name in SHIPPED:
        assert (folder / f"{name}.rec").read_bytes() == (RECORDINGS / f"{name}.rec").read_bytes()


def test_saving_replaces_nothing(tmp_path):
    mine = tmp_path / "self-heal.rec"
    mine.write_text("my own incident")
    with pytest.raises(UsageError, match="nothing was saved"):
        demo(save=tmp_path)
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "my own incident"


def test_saving_to_a_file_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="another folder"):
        demo(save=tmp_path / "file")


def test_a_demo_with_a_repository_names_the_commit_with_no_program(monkeypatch):
    monkeypatch.setenv("PATH", "")
    found = demo("a-commit-did-it").explanation
    [changed] = found.changed_back
    assert [side.origin.author for side in (changed.away, changed.back)] == ["alice", "bob"]
    assert changed.back.origin.commit != changed.back.revision
    assert "--repo a-commit-did-it " in found.reverts[0].fixes[-1].patch


def test_a_saved_clone_is_one_to_git_and_is_never_written_over(tmp_path):
    clone = tmp_path / "a-commit-did-it"
    demo(clone.name, save=tmp_path)
    assert subprocess.check_output(["git", "-C", clone, "status", "--porcelain"]) == b""
    assert demo(clone.name, save=tmp_path).saved
    (clone / "README.md").unlink()
    with pytest.raises(UsageError, match="nothing was saved"):
        demo(clone.name, save=tmp_path)
    assert not (clone / "README.md").exists()


def test_saving_them_all_tells_of_the_clone(tmp_path):
    told = forensics("demo", "--save", tmp_path).stdout
    (clone,) = re.findall("--repo (.*)", told)
    assert (tmp_path / clone / ".git").is_dir()
    assert "Flux" in told.splitlines()[0]
