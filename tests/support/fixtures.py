from functools import cache

import pytest

from forensics.api.import_ import import_files
from forensics.recording import file
from forensics.recording.writer import RecordingWriter
from tests.support import scene
from tests.support.chromium import chromium


@pytest.fixture(scope="session", params=scene.AWKWARD)
def awkward(request, tmp_path_factory):
    """A piece of text, and a recording that is full of it."""
    text = scene.AWKWARD[request.param]
    return text, scene.awkward(text).save(tmp_path_factory.mktemp("awkward") / "awkward.rec")


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """The same recording as `awkward`, with a harmless word."""
    return scene.awkward("word").save(tmp_path_factory.mktemp("plain") / "awkward.rec")


@pytest.fixture(scope="session")
def every_tie(tmp_path_factory):
    return scene.every_tie().save(tmp_path_factory.mktemp("ties") / "ties.rec")


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    return scene.fleet(500).save(tmp_path_factory.mktemp("fleet") / "fleet.rec")


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Gives a file as a recording, so that it is imported once for all tests."""

    @cache
    def store(path):
        if path.suffix == ".rec":
            return path
        recording = tmp_path_factory.mktemp("stored") / f"{path.parent.name}.rec"
        import_files(recording, [path])
        return recording

    return store


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def writer(tmp_path):
    with file.writing(tmp_path / "test.rec", shared=True) as db:
        yield RecordingWriter(db)
