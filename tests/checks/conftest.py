import pytest

from tests.support.objects import HOME, manifest
from tests.support.origins import programs, repo
from tests.support.stories import Story

__all__ = ["programs", "repo"]


@pytest.fixture
def story(tmp_path):
    """The cluster that the files in saved/ are about."""
    return Story(folder=tmp_path, cluster="prod").add(manifest("v1", "Namespace", HOME, None))
