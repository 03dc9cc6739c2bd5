"""Each incident in ../shared/corpus, if that is there, renders in every format.

It runs with the browser tests, which check the same incidents' Mermaid and pages.
"""

import pytest

from forensics.api.import_ import import_files
from tests.render.test_formats import check_every_format
from tests.support.scene import CORPUS


@pytest.mark.browser
@pytest.mark.parametrize("stream", CORPUS, ids=lambda path: path.parent.name)
def test_an_incident(stream, tmp_path):
    recording = tmp_path / "incident.rec"
    import_files(recording, [stream, stream.with_name("audit.jsonl.gz")])
    check_every_format(recording)
