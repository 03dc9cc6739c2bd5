"""Whatever an answer in the lab guide quotes must be in the output of its exercise."""

import re
import shlex

import pytest
from typer.testing import CliRunner

from forensics.api.demo import demo
from forensics.cli.main import build
from tests.support.answers import SHIPPED
from tests.support.cli import ROOT

GUIDE = (ROOT / "docs/lab-guide.md").read_text()
EXERCISES = re.findall(
    r"^### (\d+)\..*?```sh\n(.*?)```.*?</summary>(.*?)</details>", GUIDE, re.S | re.M
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    demo(save=(folder := tmp_path_factory.mktemp("lab")))
    return folder


@pytest.mark.parametrize(("commands", "answer"), [pytest.param(*e[1:], id=e[0]) for e in EXERCISES])
def test_an_answer(commands, answer, monkeypatch, saved):
    monkeypatch.chdir(saved)
    output = ""
    for _, name, *arguments in map(shlex.split, commands.splitlines()):
        done = CliRunner().invoke(build((name,)), [name, *arguments], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        output += " ".join(done.output.split())
    quoted = re.findall("`(.+?)`", answer)
    assert quoted
    assert [words for words in quoted if words not in output] == []


def test_every_shipped_recording_has_an_exercise():
    used = {name for _, commands, _ in EXERCISES for name in re.findall(r"\S+\.rec", commands)}
    assert used == {recording.name for recording in SHIPPED}
