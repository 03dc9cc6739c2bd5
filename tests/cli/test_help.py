"""`--help` groups the commands by the question that they answer."""

import pytest
from typer.testing import CliRunner

from forensics.cli.main import GROUPS, build
from tests.support.cli import forensics


def test_each_command_is_listed_once_under_its_question():
    printed = CliRunner().invoke(build(), ["--help"]).stdout
    sections = [part.splitlines() for part in printed.split("\n\n")]
    listed = {
        lines[0]: tuple(line.split()[0] for line in lines[1:] if line[2] != " ")
        for lines in sections
        if lines[0].endswith("?")
    }
    assert listed == GROUPS
    assert "..." not in printed.partition("Options:")[2]


@pytest.mark.parametrize("command", ["report", "replay"])
def test_what_is_made_to_be_shown_says_how_to_redact_it(command):
    assert "`export --redact`" in " ".join(forensics(command, "--help").stdout.split())
