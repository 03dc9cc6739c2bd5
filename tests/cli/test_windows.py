"""What differs on Windows, as far as it can be shown elsewhere."""

import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from forensics.recording import file
from tests.support import saved
from tests.support.cli import forensics, forensics_json

EDIT = "predict", "deploy/web", "metadata.annotations.note", "--to", "é🚀"


@pytest.mark.parametrize("code_page", ["cp1252", "cp932", "ascii"])
def test_a_pipe_gets_utf_8_whatever_the_code_page(tmp_path, code_page):
    arguments = *EDIT, "--from", saved.save(tmp_path, saved.lines(saved.versions()))
    env = {"PYTHONIOENCODING": code_page}
    assert "é🚀" in str(forensics_json(*arguments, env=env))
    assert "é🚀" in forensics(*arguments, env=env).stdout


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"C:\on call\a#1.rec", "file:///C:/on%20call/a%231.rec"),
        (r"\\server\share\a.rec", "file:////server/share/a.rec"),
        (r"\\?\UNC\server\share\a.rec", "file:////server/share/a.rec"),
        (r"\\?\C:\a.rec", "file:///C:/a.rec"),
    ],
)
def test_a_windows_path_names_no_host_to_sqlite(path, uri):
    assert file._uri(PureWindowsPath(path)) == uri


def test_sqlite_opens_a_path_that_has_the_form_of_a_share(tmp_path):
    share = PureWindowsPath(f"/{tmp_path}/a?b%20.rec")
    with closing(sqlite3.connect(f"{file._uri(share)}?mode=rwc", uri=True)) as db:
        db.execute("CREATE TABLE t (a)")
    assert [path.name for path in tmp_path.iterdir()] == ["a?b%20.rec"]
