from hypothesis import given
from hypothesis import strategies as st

from forensics.kube.diff import apply, diff
from forensics.kube.paths import format_path, parse_path, put
from forensics.kube.values import ABSENT, same
from tests.support.stories import web

words = st.sampled_from(["a", "b", "name", "metadata", "labels", "spec", "x.y/z", "0"])
scalars = st.sampled_from([None, True, False, 0, 1, "1", ""])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3)
)
items = st.fixed_dictionaries({"name": st.sampled_from("abcd")}, optional={"value": values})
labels = st.dictionaries(words, scalars, max_size=2)
objects = st.fixed_dictionaries(
    {
        "metadata": st.fixed_dictionaries({"name": st.just("x")}, optional={"labels": labels}),
        "spec": st.fixed_dictionaries(
            {}, optional={"containers": st.lists(items, max_size=4), "other": values}
        ),
    }
)


@given(objects, objects)
def test_a_diff_applied_gives_the_new_object(old, new):
    changes = diff(old, new)
    assert same(apply(old, changes), new)
    assert bool(changes) != same(old, new)


def changed(old, field, value):
    return [format_path(c.path) for c in diff(old, put(old, parse_path(field), value))]


def test_a_subtree_is_one_field_but_labels_are_not():
    assert changed(web(), "spec.strategy", {"a": {"b": 1}}) == ["spec.strategy"]
    assert changed(web(), "metadata.labels", {"a": "1", "b.c": "2"}) == [
        "metadata.labels.a",
        'metadata.labels["b.c"]',
    ]
    assert changed(web(1), "spec.replicas", True) == ["spec.replicas"]


def test_list_keys_come_from_managed_fields():
    obj = {"metadata": {}, "spec": {"routes": [{"host": "a", "weight": 1}]}}
    assert changed(obj, "spec.routes[0].weight", 2) == ["spec.routes"]
    fields = {"f:spec": {"f:routes": {'k:{"host":"a"}': {}}}}
    obj["metadata"]["managedFields"] = [{"manager": "m", "fieldsV1": fields}]
    assert changed(obj, "spec.routes[0].weight", 2) == ["spec.routes[host=a].weight"]
    assert changed(obj, "spec.routes[0]", ABSENT) == ["spec.routes[host=a]"]
