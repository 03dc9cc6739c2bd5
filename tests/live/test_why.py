"""`why` on a live cluster, with nothing recorded."""

import pytest

from tests.lab import scenes
from tests.lab.incidents.incident import named
from tests.lab.scenes import ENABLED, TEMPLATE_ENABLED, undone
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

SETTING = ["cm/settings", "data.mode", "-n", "shop-prod"]
LOOPS = ["Application/shop-prod", "ApplicationSet/shop", "Application/shop-root"]


def why(lab, *args, user="recorder"):
    return forensics_json("why", *args, env=lab.env(user))


def loops(answer):
    return [named(loop["reconciler"]) for loop in answer["loops"]]


def test_walks_up_three_loops_without_listing_the_cluster(lab):
    repo = scenes.three_loops(lab, "shop")
    mark = lab.audit_mark()
    answer = why(lab, *SETTING)
    assert (answer["verdict"], loops(answer)) == ("reverted", LOOPS)
    assert all(loop["active"] for loop in answer["loops"])
    for each in (repo.url, "config", repo.head()[:7]):
        assert each in answer["loops"][0]["declaration"]["description"]

    requests = [event for event in lab.audit(mark) if event["user"]["username"] == "recorder"]
    assert {event["verb"] for event in requests} <= {"get", "list", "watch"}
    listed = {event["objectRef"]["resource"] for event in requests if event["verb"] == "list"}
    assert not listed & {"pods", "deployments", "replicasets"}


def test_shows_the_template_field_and_the_trace_of_a_reverted_edit(lab):
    scenes.generated(lab, "shop")
    undone(lab, "app/shop-prod", ENABLED, False)
    lab.until(lambda: any(each["reason"] == "updated" for each in lab.list("Event")), "the Event")
    answer = why(lab, "app/shop-prod", ENABLED)
    assert loops(answer) == ["ApplicationSet/shop"]
    assert answer["loops"][0]["declaration"]["field"] == TEMPLATE_ENABLED
    assert any('updated Application "shop-prod"' in t["description"] for t in answer["traces"])
    assert not any("shop-prod" in t["description"] for t in why(lab, "app/shop-staging")["traces"])


def test_shows_a_pause_over_which_the_root_stays_synced(lab):
    scenes.three_loops(lab, "shop")
    assert why(lab, *SETTING)["pauses"] == []
    rule = {"name": "shop-prod", "jsonPointers": ["/spec/syncPolicy"]}
    lab.patch("appset/shop", {"spec": {"ignoreApplicationDifferences": [rule]}})
    scenes.turn_off(lab, "shop-prod")
    lab.refresh("shop-root")
    assert lab.value("app/shop-root", "status.sync.status") == "Synced"

    answer = why(lab, *SETTING)
    assert {named(pause["object"]) for pause in answer["pauses"]} == set(LOOPS[:2])
    assert (answer["verdict"], answer["loops"][0]["active"]) == ("on-next-sync", False)


def test_with_rights_in_one_namespace_it_says_what_it_could_not_read(lab):
    scenes.three_loops(lab, "shop")
    lab.grant("shop-prod")
    answer = why(lab, *SETTING, user="unprivileged")
    assert answer["verdict"] == "unknown"
    assert loops(answer) == LOOPS[:1]
    assert answer["loops"][0]["active"] is None
    assert any("Application" in hole for hole in answer["scope"]["holes"])
    text = forensics("why", *SETTING, env=lab.env("unprivileged")).stdout
    assert "forbidden" in text
    predicted = forensics_json("predict", *SETTING, "--to", "x", env=lab.env("unprivileged"))
    assert predicted["verdict"] == "unknown"


def test_with_rights_in_argo_cds_namespace_as_well_it_sees_the_chain(lab):
    scenes.three_loops(lab, "shop")
    lab.grant("shop-prod")
    lab.grant("argocd")
    answer = why(lab, *SETTING, user="unprivileged")
    assert (answer["verdict"], loops(answer)) == ("reverted", LOOPS)


def test_with_no_rights_it_is_an_error(lab):
    scenes.standalone(lab, "shop-prod", scenes.settings())
    refused = forensics("why", *SETTING, env=lab.env("unprivileged"), status=2)
    assert "forbidden" in refused.stderr.lower()
    assert "with -n" not in refused.stderr
