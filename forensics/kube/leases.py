"""A Lease is renewed every few seconds, which tells nothing and would fill a recording."""

from forensics.kube.diff import without_stamps
from forensics.kube.identity import GroupKind
from forensics.kube.paths import put
from forensics.kube.values import ABSENT, Object, canonical_json

LEASE = GroupKind("coordination.k8s.io", "Lease")


def terms(lease: Object) -> int:
    """The same for two versions if the second is only a renewal."""
    plain = without_stamps(lease, status=False)
    return hash(canonical_json(put(plain, ("spec", "renewTime"), ABSENT)))
