"""The exceptions to immutability. A live test asks an API server about every row."""

import pytest

from forensics.kube.diff import diff
from forensics.kube.immutable import is_immutable
from forensics.kube.values import ABSENT
from tests.support.objects import edited, manifest

HELD = manifest("batch/v1", "Job", "j", spec={"suspend": True, "template": {"spec": {}}})
CLAIM = manifest("v1", "PersistentVolumeClaim", "c", spec={"volumeMode": "Filesystem"})
POOL = "spec.template.spec.nodeSelector.pool"


@pytest.mark.parametrize(
    ("live", "field", "value", "refused"),
    [
        (HELD, POOL, "gpu", False),
        (HELD, "spec.template.spec.priorityClassName", "high", True),
        (edited(HELD, {"status.startTime": "2026-03-01T08:00:00Z"}), POOL, "gpu", True),
        (HELD, "spec.completions", 2, True),
        (edited(HELD, {"spec.completionMode": "Indexed"}), "spec.completions", 2, False),
        (CLAIM, "spec.storageClassName", "fast", False),
        (edited(CLAIM, {"spec.storageClassName": ""}), "spec.storageClassName", "fast", True),
        (CLAIM, "spec.volumeMode", ABSENT, False),
        (CLAIM, "spec.volumeMode", "Block", True),
    ],
)
def test_exceptions(live, field, value, refused):
    (change,) = diff(live, edited(live, {field: value}))
    assert is_immutable(live, change) == refused
