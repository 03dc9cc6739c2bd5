"""A look back narrows only the gap that it ended, and only for what it read."""

import pytest

from forensics.evidence.filling import remaining
from forensics.evidence.horizons import Horizon, Limit
from forensics.evidence.narrowing import WHOLE, Narrowing
from forensics.evidence.observations import Access, Coverage, Gap
from forensics.kube.identity import CONFIG_MAP, POD
from forensics.kube.times import SECOND

WATCHED = [
    Coverage("lab", kind, "", Access.WATCHED, start * SECOND, end * SECOND)
    for kind in (CONFIG_MAP, POD)
    for start, end in ((10, 101), (200, 300))
]
WHOLE_GAP = [(None, 200)]


@pytest.mark.parametrize(
    ("namespace", "narrowing", "whole_from", "until", "left"),
    [
        ("", WHOLE, 10, 200, [(POD, 200)]),
        ("", WHOLE, 150, 200, [(CONFIG_MAP, 150), (POD, 200)]),
        ("", WHOLE, None, 200, WHOLE_GAP),
        ("", WHOLE, 5, 101, WHOLE_GAP),
        ("shop", WHOLE, 10, 200, [(CONFIG_MAP, 200), (POD, 200)]),
        ("", Narrowing(("tier=web",)), 10, 200, [(CONFIG_MAP, 200), (POD, 200)]),
    ],
    ids=["closed", "narrowed", "undated", "before the break", "one namespace", "one selector"],
)
def test_what_remains(namespace, narrowing, whole_from, until, left):
    gap = Gap("lab", None, "", 100 * SECOND, 200 * SECOND, "the recorder was not running")
    reach = {"until": until * SECOND, "whole_from": whole_from and whole_from * SECOND}
    horizon = Horizon("lab", CONFIG_MAP, namespace, "", Limit.CACHE, narrowing=narrowing, **reach)
    assert [(rest.kind, rest.end / SECOND) for rest in remaining([gap], WATCHED, [horizon])] == left
