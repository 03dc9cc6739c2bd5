"""JSON values."""

from forensics.kube.values import merge_patch


def test_only_the_nulls_of_a_merge_patch_remove():
    values = {"unset": None, "old": 1, "map": {"a": 1}, "list": [1]}
    patch = {"old": None, "map": {"b": 2, "c": None}, "list": [2]}
    assert merge_patch(values, patch) == {"unset": None, "map": {"a": 1, "b": 2}, "list": [2]}
