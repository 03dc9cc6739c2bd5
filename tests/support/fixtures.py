import pytest

from forensics.api.import_ import import_files
from forensics.recording import file
from forensics.recording.writer import RecordingWriter
from tests.support import examples
from tests.support.answers import SHIPPED, shipped
from tests.support.chromium import chromium
from tests.support.stories import Story


@pytest.fixture
def story(tmp_path):
    return Story(folder=tmp_path)


@pytest.fixture(scope="session")
def new_story(tmp_path_factory):
    return lambda: Story(folder=tmp_path_factory.mktemp("story"))


@pytest.fixture(scope="session", params=examples.AWKWARD)
def awkward(request, new_story):
    """A piece of text, and a recording that is full of it."""
    text = examples.AWKWARD[request.param]
    return text, examples.awkward(new_story(), text).save()


@pytest.fixture(scope="session")
def plain(new_story):
    """The same recording as `awkward`, with a harmless word."""
    return examples.awkward(new_story(), "word").save()


@pytest.fixture(scope="session")
def every_tie(new_story):
    return examples.every_tie(new_story()).save()


@pytest.fixture(scope="session")
def fleet(new_story):
    return examples.fleet(new_story(), 500).save()


@pytest.fixture(params=[*(path.stem for path in SHIPPED), *examples.INCIDENTS])
def example(request, story):
    """Each shipped recording, and each made-up incident as imported from its stream and log."""
    if request.param not in examples.INCIDENTS:
        return shipped(request.param)
    examples.INCIDENTS[request.param](story)
    path = story.folder / "imported.rec"
    import_files(path, [story.file(*story.stream()), story.file(*story.log())])
    return path


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def writer(tmp_path):
    with file.writing(tmp_path / "test.rec", shared=True) as db:
        yield RecordingWriter(db)
