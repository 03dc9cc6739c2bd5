"""An audit log's Lease renewals are counted, not stored."""

import pytest

from tests.support.saved import audit_event, deployment, imported, lines, skipped

LEASE = {"apiGroup": "coordination.k8s.io", "resource": "leases", "name": "leader"}


@pytest.mark.parametrize(
    ("verb", "agent", "spec", "kept"),
    [
        ("update", "kubelet/v1.34", None, False),
        ("update", "kubelet/v1.34", {"acquireTime": "1", "renewTime": "2"}, False),
        ("patch", "fabric8", {"renewTime": "2"}, False),
        ("update", "kube-scheduler", {"acquireTime": "2", "renewTime": "2"}, True),
        ("update", "kubectl/v1.34", None, True),
        ("patch", "argocd", {"holderIdentity": "me"}, True),
        ("delete", "kubelet/v1.34", None, True),
    ],
)
def test_only_renewals_are_skipped(tmp_path, verb, agent, spec, kept):
    other = audit_event(deployment(1, 3))
    event = other | {"auditID": "lease", "verb": verb, "userAgent": agent, "objectRef": LEASE}
    event |= {"requestObject": spec and {"spec": spec}, "responseObject": None}
    report, _, writes = imported(tmp_path, lines([other, event]))
    assert (len(writes), skipped(report)) == ((2, {}) if kept else (1, {"Lease renewals": 1}))
