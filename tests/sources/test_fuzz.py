"""The parsers give evidence or an InputError, whatever they are fed."""

import copy
import gzip
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from forensics.api.evidence import open_recording
from forensics.errors import InputError
from forensics.kube.values import same
from forensics.sources.files import inputs, json_text, reader, text
from forensics.sources.files.inputs import Input
from forensics.sources.files.tally import Tally
from tests.sources import test_audit
from tests.support import saved
from tests.support.objects import stamp
from tests.support.saved import CANARY, as_yaml, lines, listed, save

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=6), inner),
    max_leaves=12,
)
WRITE = saved.audit_log()[1]
DOCUMENTS = [
    saved.secret(),
    listed([saved.secret(), *saved.versions()]),
    saved.stream()[0],
    WRITE,
    WRITE | {"verb": "deletecollection", "responseObject": listed(saved.versions())},
    test_audit.gke(WRITE),
    test_audit.gke(WRITE | {"verb": "update"}),
    test_audit.aks_row(WRITE),
    test_audit.aks_table([WRITE]),
    {"events": [test_audit.cloudwatch(WRITE)]},
    {"forensics": "cluster", "name": "prod", "uid": "u", "contexts": ["a"]},
    {"forensics": "gap", "cluster": "", "kind": None, "namespace": "", "reason": "r"}
    | {"start": stamp(1), "end": stamp(2)},
]
FILES = [
    *(write(DOCUMENTS[:4]).encode() for write in (lines, as_yaml, json.dumps)),
    as_yaml(*DOCUMENTS[:2]).encode("utf-16"),
    gzip.compress(lines(DOCUMENTS).encode(), mtime=0),
]
SPLICES = st.binary(max_size=4) | st.sampled_from(
    [b"\n", b'"', b"{", b"}", b"[", b"]", b": ", b"- ", b"&a ", b"*a", b"!!int ", b"---\n", b"\\u"]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def survives(path):
    try:
        with open_recording(path) as view:
            for identity in view.identities():
                assert view.history(identity)
    except InputError as error:
        assert CANARY not in str(error)


@given(st.sampled_from(FILES), st.data())
def test_spliced_bytes(folder, content, data):
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        end = start + data.draw(st.sampled_from([0, 1, 7, 10**6]))
        content = content[:start] + data.draw(SPLICES) + content[end:]
    survives(save(folder, content))


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@given(st.sampled_from(DOCUMENTS), st.data())
def test_any_value_in_any_place(folder, document, data):
    document = copy.deepcopy(document)
    for _ in range(data.draw(st.integers(1, 3))):
        spots = list(places(document))
        parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        parent[key] = data.draw(VALUES | st.floats(allow_nan=False, allow_infinity=False))
    survives(save(folder, json.dumps(document)))


@given(st.lists(VALUES, min_size=1, max_size=3), st.integers(1, 40), st.sampled_from(range(5)))
def test_values_survive_whatever_the_layout_and_the_buffers(folder, specs, size, layout):
    objects = [saved.deployment(n, 1) | {"spec": spec} for n, spec in enumerate(specs)]
    content = (
        json.dumps(listed(objects), indent=1),
        json.dumps(objects),
        "".join(map(json.dumps, objects)),
        "\n".join(map(json.dumps, objects)),
        yaml.safe_dump(listed(objects), default_style='"'),
    )[layout]
    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((inputs, "_CHUNK"), (text, "_BLOCK"), (json_text, "_WINDOW")):
            patch.setattr(module, name, size if layout < 4 or module is inputs else 1 << 16)
        patch.setattr(reader, "_HEAD", 16)
        found = [seen.object for seen in reader.read(Input(save(folder, content)), Tally())]
    assert same(found, objects)
