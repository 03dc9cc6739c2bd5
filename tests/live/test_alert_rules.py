"""The shipped alert rules and the documented route, in Prometheus' and Alertmanager's own tools."""

import json
import re
import subprocess

import pytest

from forensics.api.manifests import alert_rules
from forensics.recorder import metrics, pause_watch, tally
from forensics.recorder.teams import Team
from forensics.results.recorder import RecorderStatus
from tests.lab import tools
from tests.support.cli import ROOT, forensics

pytestmark = pytest.mark.live

METRICS = (ROOT / "docs/reference/metrics.md").read_text()
GUIDE = (ROOT / "docs/recorder.md").read_text()
RULES = [rule for group in alert_rules()["groups"] for rule in group["rules"]]
SHOP = 'application="shop",project="retail"'
LAST, CHECKED = "last_finding_timestamp_seconds", "pauses_checked_timestamp_seconds"
AGE, UNTIL = "pause_age_seconds", "pause_until_timestamp_seconds"
ADDED = f'{{{SHOP},provenance="added"}}'


def found(type):
    """A series that is born in the fifth minute."""
    return {f'{LAST}{{{SHOP},type="{type}"}}': "_x5 300x115"}


#: Series with a sample a minute, the alert, the minutes in which it fires, and some without any.
CASES = [
    (found("revert"), "EditUndone", [5, 14], [4, 15]),
    (found("overwrite"), "EditUndone", [5], []),
    (found("fight"), "NeverSettles", [5, 64], [4, 65]),
    (found("sync-loop"), "NeverSettles", [5], []),
    (found("deletion"), "ApplicationDeleted", [5, 14], [4, 15]),
    ({AGE + ADDED: "86100+60x20"}, "PauseForgotten", [6], [5]),
    ({f'{AGE}{{provenance="unknown"}}': "90000+60x20"}, "PauseForgotten", [], [10]),
    ({AGE + ADDED: "90000+60x20", UNTIL + ADDED: "600x20"}, "PauseOverdue", [11], [10]),
    ({"deletions_total": "0x4 2x20 5x20"}, "MassDeletion", [26, 30], [5, 12, 40]),
    ({"kinds": "30x4 0x20"}, "RecorderDown", [10], [9]),
    ({"kinds": "30x4 stale"}, "RecorderDown", [10], [9]),
    ({"lag_seconds": "1x4 90x6 1x9"}, "RecorderBehind", [10], [9, 12]),
    ({CHECKED: "0x120"}, "PausesUnchecked", [76], [75]),
    ({"pauses_unread_objects": "1x20"}, "PausesUnchecked", [15], [14]),
]


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_test(series, alert, firing, quiet):
    team = SHOP + "," if SHOP in "".join(series) else ""
    alerts = [{"labels": f'{{{team}alertname="Forensics{alert}"}}', "value": 1}]
    query = 'count by (alertname, application, project) (ALERTS{alertstate="firing"})'
    return {
        "interval": "1m",
        "input_series": [
            {"series": f"forensics_{name}", "values": values}
            for name, values in ({"kinds": "30x120"} | series).items()
        ],
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{minute}m", "exp_samples": alerts * (minute in firing)}
            for minute in (*firing, *quiet)
        ],
    }


def test_each_rule_fires_when_it_should_and_alone(tmp_path):
    assert {f"Forensics{case[1]}" for case in CASES} == {rule["alert"] for rule in RULES}
    forensics("manifests", "--alert-rules", "--out", rules := tmp_path / "rules.yaml")
    suite = {"rule_files": [rules.name], "tests": [as_test(*case) for case in CASES]}
    (tmp_path / "tests.json").write_text(json.dumps(suite))
    assert "SUCCESS" in run(tools.promtool(), "check", "rules", rules)
    assert "SUCCESS" in run(tools.promtool(), "test", "rules", tmp_path / "tests.json")


def test_the_rules_name_only_metrics_that_are_served_and_the_docs_name_each_rule():
    status = RecorderStatus.model_construct(
        **dict.fromkeys(RecorderStatus.model_fields, 0) | {"holes": []}
    )
    team = Team("", "", "", "")
    paused = {pause_watch.Key("", "", "", "", team): pause_watch.Span(1, 2)}
    families = [
        *metrics.of_status(status, 0),
        *metrics.of_findings({tally.Key("", "", team): tally.Count(1, 1)}),
        *metrics.of_pauses(pause_watch.Pauses(paused, 1, 0, 1)),
    ]
    served = {sample.name for family in families for sample in family.samples}
    assert {name for rule in RULES for name in re.findall(r"forensics_\w+", rule["expr"])} <= served
    assert [name for name in (*served, *(r["alert"] for r in RULES)) if name not in METRICS] == []


@pytest.mark.parametrize(
    ("label", "receiver"),
    [("project=shop", "shop"), ("namespace=payments-eu", "payments"), ("project=x", "platform")],
)
def test_the_documented_route_reaches_each_team(tmp_path, label, receiver):
    (config := tmp_path / "config.yaml").write_text(
        re.search(r"(?s)yaml\n(route:.*?)```", GUIDE)[1]
    )
    command = tools.amtool(), "config", "routes", "test", f"--config.file={config}"
    assert run(*command, "alertname=ForensicsEditUndone", label).strip() == receiver
