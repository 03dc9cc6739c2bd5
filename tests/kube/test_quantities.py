"""Kubernetes' resource quantities."""

import pytest

from forensics.kube.quantities import quantity


@pytest.mark.parametrize("text", ["", "m", "1 Gi", "1GB", "1e999999", "1Ki5", True, None])
def test_what_is_no_quantity(text):
    assert quantity(text) is None
