"""A pytest plugin: a live test is run once more if a LabTimeout was all that went wrong."""

import pytest

from tests.lab.waiting import LabTimeout

# Matched against each failure and its causes. `only_rerun` would not do: it is content with one
# LabTimeout anywhere in the chain, also beside a failed assertion.
ANY_OTHER_TYPE = f"^(?!{LabTimeout.__name__}: )"


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("live"):
            item.add_marker(pytest.mark.flaky(reruns=1, rerun_except=[ANY_OTHER_TYPE]))
