"""One value is edited in place, and nothing else moves."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from forensics.kube import paths
from forensics.kube.paths import parse_path
from forensics.kube.values import ABSENT, same
from forensics.recipes.editing import Uneditable, put
from forensics.recipes.positions import Malformed, load, parse, scalars


@pytest.mark.parametrize(
    ("text", "path", "value", "expected"),
    [
        ("# é😀\na: 1  # why\nb: 1\n", "a", 2, "# é😀\na: 2  # why\nb: 1\n"),
        ("\ufeffa: 'x'\r\nb: 1\r\n", "a", "it's", "\ufeffa: 'it''s'\r\nb: 1\r\n"),
        ("a: x\n", "a", "on", 'a: "on"\n'),
        ("a: x\n", "a", "1.10", 'a: "1.10"\n'),
        ("a: 1.2.3\n", "a", "1.2.4", "a: 1.2.4\n"),
        ("a:\nb: 1\n", "a", 5, "a: 5\nb: 1\n"),
        ("a: &n 1\nb: *n\n", "a", 2, "a: &n 2\nb: *n\n"),
        ("a: &n 1\nb: *n\n", "b", 2, "a: &n 1\nb: 2\n"),
        ("a:\n  b: 1 # c\n\nz: 1\n", "a.c.d", 2, "a:\n  b: 1 # c\n  c:\n    d: 2\n\nz: 1\n"),
        ("a: {} # c\nz: 1\n", "a.b", 2, "a: # c\n  b: 2\nz: 1\n"),
        ("a: {b: 1}\n", "a.c", 2, "a: {b: 1, c: 2}\n"),
        ("# only this\n", "a.b", 2, "# only this\na:\n  b: 2\n"),
        ("e:\n- name: A\n", "e[name=B].v", 1, "e:\n- name: A\n- name: B\n  v: 1\n"),
        ("e:\n- name: A\n  v: 1\n- name: B\n", "e[name=A]", ABSENT, "e:\n- name: B\n"),
        ("e:\n- name: A\n  v: 1\n", "e[0].name", ABSENT, "e:\n- v: 1\n"),
        ("a:\n  b: 1\nz: 1\n", "a.b", ABSENT, "a: {}\nz: 1\n"),
        ('{\n\t"a": 1\n}\n', "b", "x", '{\n\t"a": 1,\n\t"b": "x"\n}\n'),
        ('{"a": 1, "b": 2}', "b", ABSENT, '{"a": 1}'),
        ("p: |\n  # c\n  - v: 2\n\nz: 1\n", "p[0].v", 3, "p: |\n  # c\n  - v: 3\n\nz: 1\n"),
        ('p: "a: 1\\nb:\\\n  \\ 1\\n"\n', "p.b", 7, 'p: "a: 1\\nb:\\\n  \\ 7\\n"\n'),
    ],
)
def test_an_edit_keeps_comments_and_style(text, path, value, expected):
    assert put(text, parse_path(path), value) == expected


def test_lines_are_counted_through_documents_and_strings():
    text = "a: 1\n---\npatch: |\n  - op: add\n    value: 2\n"
    found = {(s.document, s.path): s.line(text) for s in scalars(text)}
    assert found[0, ("a",)] == 1
    assert found[1, ("patch", 0, "value")] == 5


def test_aliases_and_nesting_are_bounded():
    bomb = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    for text in bomb, "[" * 500 + "]" * 500:
        with pytest.raises(Malformed):
            parse(text)


KEYS = st.sampled_from("abc")
LEAVES = st.integers(0, 9) | st.booleans() | st.sampled_from(["x", "on", "", "a b", "1", "é#"])
VALUES = st.recursive(LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v))


@given(
    st.dictionaries(KEYS, VALUES),
    st.lists(KEYS | st.integers(0, 1), max_size=2),
    VALUES | st.just(ABSENT),
    st.sampled_from([False, True, None, "json"]),
)
def test_an_edit_changes_only_its_own_value(data, steps, value, style):
    path = ("a", *steps)
    as_json = style == "json"
    text = json.dumps(data, indent=2) if as_json else yaml.safe_dump(data, default_flow_style=style)
    with suppress(Uneditable):
        edited = put(text, path, value)
        assert same(json.loads(edited) if as_json else load(edited), paths.put(data, path, value))
