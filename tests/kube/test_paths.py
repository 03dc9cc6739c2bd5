import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensics.errors import UsageError
from forensics.kube.lists import canonical
from forensics.kube.paths import Key, format_path, format_pointer, get, parse_path, put
from forensics.kube.values import ABSENT, same
from tests.support.stories import web

names = st.text(max_size=8) | st.sampled_from(["name", "53", "-1", "a.b/c", 'q"]', "a,b=c"])
keys = st.dictionaries(names, names | st.integers(-(2**62), 2**62), min_size=1, max_size=3).map(
    lambda fields: Key(tuple(sorted(fields.items(), key=lambda pair: pair[0])))
)


@given(st.lists(names | keys | st.integers(0, 999), min_size=1, max_size=6).map(tuple))
def test_a_path_survives_print_and_parse(path):
    assert parse_path(format_path(path)) == path


@given(st.text(alphabet="ab.[]=\"\\,1/'", max_size=12))
def test_any_text_is_a_path_or_a_clear_error(text):
    try:
        assert parse_path(text)
    except UsageError as error:
        assert "not a field path" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "spec.replicas",
        "spec.template.spec.containers[name=app].env[name=MODE].value",
        "spec.ports[port=53,protocol=UDP].targetPort",
        'metadata.annotations["example.com/team"]',
        'spec.volumeMounts[mountPath="/var/log"]',
        'env[name="53"]',
    ],
)
def test_the_documented_spellings_print_as_written(text):
    assert format_path(parse_path(text)) == text


@pytest.mark.parametrize(
    "text",
    ["/spec/template/spec/containers/0/image", ".spec.template.spec.containers[0].image"],
)
def test_positions_and_pointers_become_keys(text):
    path = canonical(web(), parse_path(text))
    assert format_path(path) == "spec.template.spec.containers[name=app].image"
    assert format_pointer(web(), path) == "/spec/template/spec/containers/0/image"


def test_put_leaves_the_original_alone():
    obj, path = web(), parse_path("spec.template.spec.containers[name=app].env[name=NEW].value")
    assert get(put(obj, path, "1"), path[:-1]) == {"name": "NEW", "value": "1"}
    assert obj == web()


@pytest.mark.parametrize("values", [[False, None, ABSENT, 0, ""], [1, "1", True], [[1], [True]]])
def test_lookalike_values_differ(values):
    assert [[same(a, b) for b in values].count(True) for a in values] == [1] * len(values)
