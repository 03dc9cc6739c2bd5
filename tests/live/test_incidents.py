"""Incidents played against the real recorder, on real Argo CD."""

import pytest

from tests.lab import Lab, scenes
from tests.lab.incidents import INCIDENTS, afterwards
from tests.lab.incidents.incident import record
from tests.lab.scenes import ENABLED, TEMPLATE_ENABLED
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

ON_ARGO_CD = {name: each for name, each in INCIDENTS.items() if each.lab is Lab}
ACCESS_REVIEWS = {"selfsubjectaccessreviews", "selfsubjectrulesreviews", "selfsubjectreviews"}


@pytest.mark.parametrize("incident", ON_ARGO_CD.values(), ids=ON_ARGO_CD)
def test_an_incident_gives_its_findings_and_no_others(lab, incident, tmp_path, record_property):
    path, audit_log = record(lab, incident.play, tmp_path, saved := tmp_path / "afterwards.rec")
    incident.check(forensics_json("explain", path), audited=False)
    incident.check(forensics_json("explain", path, "--with", audit_log), audited=True)
    afterwards.compare(path, saved, record_property)


def test_record_says_at_once_who_turned_it_back_on_and_writes_nothing(lab, tmp_path):
    scenes.three_loops(lab, "shop")
    uid = lab.value("appset/shop", "metadata.uid")
    path, mark = tmp_path / "incident.rec", lab.audit_mark()

    with lab.record(path, "-v") as recorder:
        scenes.turn_off(lab, "shop-prod")
        recorder.wait_for("Application/shop-root")
        printed = recorder.stdout
    writers = ["kubectl-patch", "argocd-applicationset-controller"]
    for each in ("Application/shop-prod", ENABLED, *writers, uid[:8], TEMPLATE_ENABLED):
        assert each in printed

    [revert] = forensics_json("explain", path)["reverts"]
    assert [revert[each]["manager"] for each in ("edit", "revert")] == writers
    assert [revert[each]["value"]["value"] for each in ("edit", "revert")] == [False, True]
    assert revert["chain"][0]["uid"] == uid
    assert revert["confidence"] == "proven"
    forensics("explain", path, "--fail-on", "revert", status=1)

    requests = [event for event in lab.audit(mark) if event["user"]["username"] == "recorder"]
    assert {"list", "watch"} <= {event["verb"] for event in requests}
    others = [event for event in requests if event["verb"] not in ("get", "list", "watch")]
    assert {event["objectRef"]["resource"] for event in others} <= ACCESS_REVIEWS
