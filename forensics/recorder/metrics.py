"""A run's Prometheus metrics. `alert-rules.yaml` rests on their names."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from forensics.kube.times import SECOND, Time, now
from forensics.recorder import pause_watch, tally
from forensics.recorder.teams import Team
from forensics.results.recorder import RecorderStatus


def of_status(status: RecorderStatus, made: Time) -> Iterator[Metric]:
    for name, meaning, count in (
        ("observations", "Versions stored.", status.observations),
        ("reverts", "Reverts explained.", status.reverts),
        ("overwrites", "Overwrites explained.", status.overwrites),
        ("fights", "Fights explained.", status.fights),
        ("sync_loops", "Sync loops explained.", status.sync_loops),
        ("deletions", "Applications that a controller deleted.", status.deletions),
        ("gaps", "Spans in which a kind was not watched.", status.gaps),
    ):
        yield CounterMetricFamily(f"forensics_{name}", meaning, count)
    lag = status.lag_seconds + (now() - made) / SECOND
    for name, meaning, value in (
        ("lag_seconds", "Age of the last moment up to which all is stored.", lag),
        ("holes", "Places where something is forbidden or unreachable.", len(status.holes)),
        ("kinds", "Kinds being watched.", status.kinds),
        ("objects", "Objects present.", status.objects),
        ("recording_bytes", "Size of the recording with its log.", status.size_bytes),
    ):
        yield GaugeMetricFamily(f"forensics_{name}", meaning, value)


def of_findings(counts: Mapping[tally.Key, tally.Count]) -> Iterator[Metric]:
    labels = ("type", "mechanism", *Team._fields)
    total = CounterMetricFamily("forensics_findings", "Findings reported.", labels=labels)
    last = GaugeMetricFamily(
        "forensics_last_finding_timestamp_seconds", "When the last was reported.", labels=labels
    )
    for key, count in counts.items():
        values = (key.type, key.mechanism, *key.team)
        total.add_metric(values, count.findings)
        last.add_metric(values, count.last / SECOND)
    yield from (total, last)


def of_pauses(pauses: pause_watch.Pauses | None) -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "forensics_pauses_checked_timestamp_seconds",
        "When pauses were last looked for, or 0.",
        pauses.made / SECOND if pauses else 0,
    )
    if pauses is None:
        return
    yield GaugeMetricFamily("forensics_pauses", "Pauses in force.", pauses.total)
    yield GaugeMetricFamily(
        "forensics_pauses_unread_objects", "Objects whose pauses cannot be told.", pauses.unread
    )
    labels, moment = ("kind", "name", "setting", "provenance", *Team._fields), now()
    age = GaugeMetricFamily(
        "forensics_pause_age_seconds", "How long it has been in force, at least.", labels=labels
    )
    end = GaugeMetricFamily(
        "forensics_pause_until_timestamp_seconds", "When it was meant to end.", labels=labels
    )
    for key, span in pauses.listed.items():
        values = (*key[:4], *key.team)
        age.add_metric(values, max(moment - span.since, 0) / SECOND)
        if span.until:
            end.add_metric(values, span.until / SECOND)
    yield from (age, end)
