"""JSON values."""

from forensics.kube.string_data import with_string_data
from forensics.kube.tokens import UNKNOWABLE
from forensics.kube.values import merge_patch


def test_only_the_nulls_of_a_merge_patch_remove():
    values = {"unset": None, "old": 1, "map": {"a": 1}, "list": [1]}
    patch = {"old": None, "map": {"b": 2, "c": None}, "list": [2]}
    assert merge_patch(values, patch) == {"unset": None, "map": {"a": 1, "b": 2}, "list": [2]}


def test_string_data_wins_over_data_and_only_its_plain_text_is_encoded():
    secret = {"data": {"a": "eA==", "b": "eA=="}, "stringData": {"b": "y", "c": UNKNOWABLE, "d": 1}}
    assert with_string_data(secret)["data"] == {"a": "eA==", "b": "eQ==", "c": UNKNOWABLE, "d": 1}
