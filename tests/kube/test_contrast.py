"""How two values read side by side."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensics.kube.contrast import LIMIT, apart, itemised
from forensics.kube.values import ABSENT, same, show

LONG = "registry.example.com/" + "team/" * 20
VALUES = "".join(f"key{n}: {n}\n" for n in range(300))


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        (["run", "--quiet"], ["run", "--verbose"], '-"--quiet" +"--verbose"'),
        ([80, 443], [80], "-(443)"),
        ([1], [True], "-(1) +(true)"),
        (["a", "b"], ["b", "a"], 'reordered: ["a","b"] -> ["b","a"]'),
        (
            [{"git": {"directories": [{"path": "teams/*/*"}], "repoURL": LONG}}],
            [{"git": {"directories": [{"path": "teams/*/qa"}], "repoURL": LONG}}],
            '[0].git.directories[0].path: "teams/*/*" -> "teams/*/qa"',
        ),
        ({"a": None}, {}, "a: null -> absent"),
        (VALUES, VALUES.replace("key7: 7", "key7: 8"), 'line 8: "key7: 7" -> "key7: 8"'),
        (VALUES, VALUES.replace("key7: 7\n", ""), 'line 8: -"key7: 7"'),
        (
            [],
            list("abcdefg"),
            '+"a" +"b" +"c" +"d" and 3 more',
        ),
        ("a", "b", None),
        (ABSENT, ["a"], None),
        (["a"], ["a"], None),
    ],
)
def test_lists_and_lines_are_compared_item_by_item(old, new, text):
    assert itemised(old, new) == text


def test_long_values_are_cut_around_their_difference():
    old, new = apart(f"{LONG}web:1{LONG}", f"{LONG}web:2{LONG}")
    assert ("web:1" in old, "web:2" in new, len(old), len(new)) == (True, True, LIMIT, LIMIT)
    removed, added = itemised([f"{LONG}web:1"], [f"{LONG}web:2"]).split()
    assert (removed[-6:], added[-6:]) == ('web:1"', 'web:2"')


def test_a_long_text_that_changed_throughout_is_counted():
    old, new = ("\n".join(f"{n}{mark * (n % 2)}" for n in range(50_000)) for mark in "ab")
    assert itemised(old, new).endswith('line 8: "7a" -> "7b", and 24996 more')


_TEXTS = st.lists(st.sampled_from(["a", "b", "\n", "...", "x" * 30, LONG]), max_size=6).map("".join)
_TOKENS = st.sampled_from([f"secret-token:{'0' * 8}:{digit}{'0' * 23}" for digit in "12"])
_JSON = st.recursive(
    _TEXTS | _TOKENS | st.sampled_from([None, True, 1, "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("k"), inner),
)


@given(st.lists(_JSON, min_size=2, max_size=5))
def test_different_values_never_read_alike(values):
    assert len(set(apart(*values))) == len(set(map(show, values)))
    old, new, *_ = values
    assert same(old, new) or itemised(old, new) != ""
