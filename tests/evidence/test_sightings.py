"""One version that both a list and an audit log show."""

import pytest

from forensics.evidence.history import assemble
from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube.times import SECOND
from tests.support.objects import moment, numbered
from tests.support.stories import settings


@pytest.mark.parametrize(
    ("logged", "offset", "expected"), [(10, 0, 10), (10, 30, 40), (99, 0, 100), (150, 0, 100)]
)
def test_a_listed_version_dates_from_its_write(logged, offset, expected):
    obj = numbered(settings(), 1)
    sightings = [
        Observation.of(obj, cluster="lab", source=source, type=EventType.ADDED, time=moment(second))
        for source, second in ((Source.LIST, 100), (Source.AUDIT, logged))
    ]
    (version,) = assemble(sightings, clock_offset=offset * SECOND)
    assert version.time == moment(expected)
