"""How a moment may be written."""

import pytest

from forensics.kube.times import format_time, parse_moment, parse_time


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("10m", "2026-03-01T23:55:00Z"),
        ("00:01:02", "2026-03-02T00:01:02Z"),
        ("23:59:00", "2026-03-01T23:59:00Z"),
        ("2026-03-01T09:00:00+01:00", "2026-03-01T08:00:00Z"),
    ],
)
def test_times(text, moment):
    assert format_time(parse_moment(text, parse_time("2026-03-02T00:05:00Z")), "seconds") == moment
