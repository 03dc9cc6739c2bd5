"""Findings and pauses carry their team's labels, in a bounded number of series."""

import io
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from forensics.analysis.findings.explain import explain
from forensics.analysis.plans import pauses
from forensics.api.evidence import open_history
from forensics.kube.times import SECOND
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN
from forensics.recorder import metrics, pause_watch, tally
from forensics.recorder.endpoint import Endpoint
from forensics.recorder.teams import Team, team_for
from forensics.recording.view import RecordingView
from forensics.render import recorder as console
from forensics.render.terminal import Page
from forensics.results.recorder import alerts_in
from tests.support.cli import RECORDINGS
from tests.support.stories import ENABLED, Deployed, web

HOUR = 3600 * SECOND
with_ipv6 = pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="This host has no IPv6.")


def explained(name):
    with open_history(RECORDINGS / f"{name}.rec") as view:
        found = explain(view, fixes=False)
        return found, [(alert, team_for(view, alert.finding)) for alert in alerts_in(found)]


@pytest.mark.parametrize(
    ("name", "type", "application", "project"),
    [
        ("self-heal", "revert", "orders", "default"),
        ("turned-back-on", "revert", "shop-prod", "default"),
        ("autoscaler-fight", "fight", "checkout", "default"),
        ("sync-loop", "sync-loop", "mirror", "default"),
        ("mass-deletion", "deletion", "cart-prod", "default"),
        ("flux-helm-drift", "revert", "billing", ""),
    ],
)
def test_a_finding_belongs_to_the_nearest_application(name, type, application, project):
    teams = {team[:2] for alert, team in explained(name)[1] if alert.type == type}
    assert (application, project) in teams and all(app for app, _ in teams)


def test_past_the_bound_a_resting_series_gives_way_or_else_the_rest_are_pooled(monkeypatch):
    monkeypatch.setattr(tally, "MOST", 2)
    (alert, team), counted = explained("self-heal")[1][0], tally.Tally()

    def after(*arrivals):
        for name, moment in arrivals:
            counted.add(alert, team._replace(application=name), moment)
        total, _ = metrics.of_findings(counted.counts())
        return {sample.labels["application"]: sample.value for sample in total.samples}

    assert after(("a", 0), ("b", 0), ("c", 0), ("d", 0)) == {"a": 1, "b": 1, "(other)": 2}
    assert after(("a", 3 * HOUR), ("e", 3 * HOUR)) == {"a": 2, "e": 1, "(other)": 2}


@pytest.fixture
def watch(story, tmp_path):
    apps = {name: Deployed(story, web(), name).app for name in ("old", "new", "unpaused")}
    story.at(100).set(apps["old"], {ENABLED: False})
    story.at(160).set(apps["new"], {ENABLED: False})
    return pause_watch.PauseWatch(story.save(), lambda db: Estate(RecordingView(db), BUILT_IN))


def ages(found):
    (family,) = (f for f in metrics.of_pauses(found) if f.name == "forensics_pause_age_seconds")
    return {sample.labels["application"]: sample for sample in family.samples}


def test_each_pause_has_its_age_and_its_team(watch):
    found = ages(watch.look())
    assert found.keys() == {"old", "new"}
    assert found["old"].value - found["new"].value == pytest.approx(60, abs=1)
    labels = found["old"].labels
    assert [labels[key] for key in ("kind", "setting", "provenance", "project")] == [
        "Application",
        ENABLED,
        "added",
        "default",
    ]


def test_past_the_bound_the_oldest_pauses_are_listed(watch, monkeypatch):
    monkeypatch.setattr(pause_watch, "MOST", 1)
    found = watch.look()
    assert (ages(found).keys(), found.total) == ({"old"}, 2)


def test_one_object_that_fails_hides_no_other_pause(watch, monkeypatch):
    real = pauses.marks_on
    monkeypatch.setattr(
        pauses, "marks_on", lambda o: 1 / 0 if o.identity.name == "old" else real(o)
    )
    found = watch.look()
    assert (ages(found).keys(), found.unread) == ({"new"}, 1)


def test_a_label_is_no_longer_than_a_name():
    identity = explained("self-heal")[1][0][0].finding.object.identity
    assert len(Team.of(identity, "shop", "p" * 10**6).project) == 253


@pytest.mark.parametrize("json_lines", [True, False])
def test_a_finding_that_cannot_be_printed_is_a_note(monkeypatch, json_lines):
    monkeypatch.delenv("FORENSICS_DEBUG", raising=False)
    for name in ("json_line", "write_findings"):
        monkeypatch.setattr(console, name, lambda *_: {}["a value"])
    notes = io.StringIO()
    printer = console.RecorderConsole(
        Page(io.StringIO()), notes, json_lines=json_lines, counts=False
    )
    printer.findings(explained("self-heal")[0])
    assert "could not be printed (KeyError)" in notes.getvalue()


@with_ipv6
@pytest.mark.parametrize(("bound", "asked"), [("::1", "::1"), ("::ffff:127.0.0.1", "127.0.0.1")])
def test_an_ipv6_socket_answers_probes_of_either_family(bound, asked):
    with (
        closing(Endpoint(f"[{bound}]:0")) as endpoint,
        closing(HTTPConnection(asked, endpoint.server_address[1], timeout=30)) as probe,
    ):
        probe.request("GET", "/healthz")
        assert probe.getresponse().status == 200


def test_without_ipv6_every_address_means_every_ipv4_address(monkeypatch):
    asked, bind = [], Endpoint.server_bind

    def on_loopback(self):
        asked.append(self.server_address[0])
        self.server_address = "127.0.0.1", 0
        bind(self)

    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: False)
    monkeypatch.setattr(Endpoint, "server_bind", on_loopback)
    Endpoint("[::]:9090").close()
    assert asked == ["0.0.0.0"]
