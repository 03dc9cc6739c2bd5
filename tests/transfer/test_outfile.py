"""`--out` means the same to a command that prints, to an export, and to a recording's copy."""

import os
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from forensics.cli.output import destination
from forensics.errors import UsageError
from forensics.transfer.outfile import binary, replacing
from tests.support.cli import COMMAND, RECORDINGS, forensics

RECORDING = RECORDINGS / "turned-back-on.rec"


def as_text(target, midway):
    with destination(target) as stream:
        stream.write("new")
        midway()


def as_bytes(target, midway):
    with binary(target) as stream:
        stream.write(b"new")
        midway()


def by_name(target, midway):
    with replacing(target) as draft:
        draft.write_text("new")
        midway()


@pytest.fixture(params=[as_text, as_bytes, by_name])
def write(request):
    return lambda target, midway=lambda: None: request.param(target, midway)


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old").write_text("old")
    return path


@pytest.fixture
def link(tmp_path, old):
    (path := tmp_path / "link").symlink_to("old")
    return path


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_link_stays_and_its_target_is_replaced_once_the_file_is_whole(write, old, link):
    midway = []
    write(link, lambda: midway.append(old.read_text()))
    assert (midway, old.read_text(), link.is_symlink()) == (["old"], "new", True)


def test_a_link_to_nothing_makes_its_target(write, old, link):
    old.unlink()
    write(link)
    assert (old.read_text(), link.is_symlink()) == ("new", True)


def test_new_evidence_is_private_and_a_new_answer_has_the_usual_mode(tmp_path, old):
    for write in (as_text, as_bytes, by_name):
        write(tmp_path / write.__name__, lambda: None)
    modes = [mode(tmp_path / name) for name in ("as_text", "as_bytes", "by_name")]
    assert modes == [mode(old), 0o600, 0o600]


@pytest.mark.parametrize("kept", [0o600, 0o664, 0o400])
def test_the_mode_is_kept_and_the_draft_shows_no_more(write, old, kept):
    old.chmod(kept)
    drafts = []
    write(old, lambda: drafts.extend(map(mode, old.parent.glob(".old*"))))
    assert (old.read_text(), mode(old), drafts) == ("new", kept, [0o600])


@pytest.mark.parametrize("name", ["old", "link", "fresh"])
def test_a_failure_leaves_everything_as_it_was(write, tmp_path, old, link, name):
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / name, lambda: 1 / 0)
    assert (sorted(tmp_path.iterdir()), old.read_text()) == ([link, old], "old")


def test_a_named_pipe_is_written_to(write, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(pipe.read_text)
        write(pipe)
    assert (read.result(), pipe.is_fifo()) == ("new", True)


def test_a_device_is_written_to(write, tmp_path):
    ours, theirs = os.openpty()
    (link := tmp_path / "terminal").symlink_to(os.ttyname(theirs))
    write(link)
    assert os.read(ours, 10) == b"new"
    os.close(ours), os.close(theirs)


def test_a_recording_is_refused_also_behind_a_link(write, old, link):
    shutil.copyfile(RECORDING, old)
    for target in (old, link):
        with pytest.raises(UsageError, match="would overwrite the recording"):
            write(target)
    assert old.read_bytes() == RECORDING.read_bytes()


@pytest.mark.parametrize("name", ["loop", "missing/file", "."])
def test_a_place_that_cannot_be_written_is_named(write, tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(UsageError, match=f"{tmp_path / name} cannot be written"):
        write(tmp_path / name)


@pytest.mark.parametrize("command", ["explain", "export"])
def test_standard_output_may_be_a_pipe_or_a_file_that_is_appended_to(old, command):
    expected = forensics(command, RECORDING).stdout
    assert forensics(command, RECORDING, "--out", "/dev/stdout").stdout == expected
    with old.open("a") as appended:
        arguments = [*COMMAND, command, RECORDING, "--out", "/dev/stdout"]
        subprocess.run(arguments, stdout=appended, check=True)
        appended.write("later")
    assert old.read_text() == f"old{expected}later"


def test_a_copy_of_a_recording_may_go_down_a_pipe(tmp_path):
    arguments = [*COMMAND, "export", RECORDING, "-o", "rec", "--out", "/dev/stdout"]
    (copy := tmp_path / "copy.rec").write_bytes(subprocess.check_output(arguments))
    assert forensics("export", copy).stdout == forensics("export", RECORDING).stdout
