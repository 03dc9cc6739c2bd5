"""Which resourceVersions give an order."""

import pytest

from forensics.kube.resource_versions import number


def test_every_number_of_64_bits_does():
    assert [number(str(n)) for n in (0, 2**64 - 1)] == [0, 2**64 - 1]


@pytest.mark.parametrize("version", ["", "-1", "a1", "\u0663", "1" * 21, "1" * 5000], ids=len)
def test_any_other_does_not(version):
    assert number(version) is None
