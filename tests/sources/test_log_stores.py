"""Audit events are found in any wrapping and after any prefix, and nowhere that a user can write.

The samples are made up after each product's documentation.
"""

import csv
import io
import json
from dataclasses import asdict

import pytest

from forensics.errors import InputError
from tests.support import saved
from tests.support.answers import exported
from tests.support.long_files import assert_read_piece_by_piece
from tests.support.objects import manifest, numbered
from tests.support.saved import CANARY, audit_event, audit_log, imported, lines, skipped, versions

TIME = "2026-03-01T09:00:00.123456789Z"
KLOG = 'E0301 09:00:00.000001       1 status.go:71] "Unhandled Error" err="context canceled"\n'
text = json.dumps


def prefixed(before, after=""):
    return lambda log: "".join(f"{before}{text(event)}{after}\n" for event in log)


def each(wrap):
    return lambda log: lines(map(wrap, log))


def pieces(event):
    whole = text(event) + "\n"
    return [whole[at : at + 300] for at in range(0, len(whole), 300)]


def cri(log):
    return "".join(
        f"{TIME} stdout F {piece}"
        if piece.endswith("\n")
        else f"{TIME} stdout P {piece}\n{TIME} stderr F {KLOG}"
        for event in log
        for piece in pieces(event)
    )


def docker(log):
    return lines({"log": p, "stream": "stdout", "time": TIME} for e in log for p in pieces(e))


def flat(value, joint=".", start=""):
    if not isinstance(value, dict):
        return {start.removesuffix(joint): value}
    return {
        name: leaf
        for key, inner in value.items()
        for name, leaf in flat(inner, joint, start + key + joint).items()
    }


def table(rows, delimiter=",", header=True):
    out = io.StringIO()
    writer = csv.DictWriter(out, [*{k: 0 for row in rows for k in row}], delimiter=delimiter)
    if header:
        writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def loki(log):
    values = [["1772355600000000000", text(event)] for event in log]
    return {"status": "success", "data": {"result": [{"stream": {"job": "a"}, "values": values}]}}


def elastic(log):
    return {"took": 1, "hits": {"hits": [{"_id": "1", "_source": e | {"@a": 1}} for e in log]}}


def datadog(log):
    def standard(event):
        event = dict(event)
        http = {"method": event.pop("verb"), "status_code": event.pop("responseStatus")["code"]}
        http |= {"url": event.pop("requestURI"), "useragent": event.pop("userAgent")}
        network = {"client": {"ip": event.pop("sourceIPs")[0]}}
        return (
            event
            | {"http": http, "usr": {"id": event.pop("user")["username"]}, "network": network}
            | {"user": {}}
        )

    entries = [{"type": "log", "attributes": {"attributes": standard(event)}} for event in log]
    return {"data": entries, "meta": {"status": "done"}}


def otlp(log):
    records = [{"body": {"stringValue": text(event)}} for event in log]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def azure_table(log):
    rows = [[TIME, text(event)] for event in log]
    return {"tables": [{"columns": [{"name": "Time"}, {"name": "log_s"}], "rows": rows}]}


def splunk(event):
    return {k: str(v) for k, v in flat(event).items()} | {"_raw": text(event)}


DOCUMENTS = (loki, elastic, datadog, otlp, azure_table)
SHAPES = {
    **{wrap.__name__: lambda log, wrap=wrap: text(wrap(log), indent=1) for wrap in DOCUMENTS},
    "pages": lambda log: text([elastic([event]) for event in log]),
    "logcli": prefixed(f'{TIME} {{job="audit", node="a"}} '),
    "logcli with no labels": prefixed(f"{TIME} {{}} "),
    "logcli jsonl": each(lambda e: {"labels": {}, "line": text(e), "timestamp": TIME}),
    "Grafana": lambda log: 'Common labels: {"job":"a"}\n\n' + prefixed(f"1\t{TIME}\t")(log),
    "Splunk": each(lambda e: {"preview": False, "result": splunk(e)}),
    "Fluent Bit": each(lambda e: {"date": 1.5, "log": text(e)}),
    "Fluent Bit, merged": each(lambda e: {"log": text(e), **e, "kubernetes": {"host": "a"}}),
    "Fluent Bit's file": prefixed("kube.audit: [1772355600.5, ", "]"),
    "Fluent Bit's stdout": prefixed('[0] kube.audit: [[1772355600.5, {}], {"log"=>"', '"}]'),
    "a poorer copy beside the original": each(
        lambda e: {"audit": e | {"responseObject": {}}, "event": {"original": text(e)}}
    ),
    "quoted three times": each(lambda e: {"a": text({"b": text({"c": f"{TIME} {text(e)}"})})}),
    "oc adm node-logs": prefixed("master-0.example.com "),
    "kubectl logs": lambda log: KLOG.join(["", *(lines([event]) for event in log), ""]),
    "kubectl logs --tail": lambda log: "".join(f"{text(e)}\n{KLOG}[1] {{x}}\n" for e in log),
    "kubectl logs --timestamps": lambda log: "".join(
        f"{TIME} {text(event)}\n{TIME} {KLOG}" for event in log
    ),
    "kubectl logs --prefix": prefixed(f"[pod/kube-apiserver-a/kube-apiserver] {TIME} "),
    "klog": prefixed("I0301 09:00:00.000001       1 audit.go:1] "),
    "syslog": prefixed("Mar  1 09:00:00 node-a kube-apiserver[812]: "),
    "grep": prefixed("audit.log: "),
    "logfmt": lambda log: "".join(f'a="b" msg={text(text(event))} c="d"\n' for event in log),
    "a string in a string": each(lambda event: text(text(event))),
    "YAML in a message": lambda log: prefixed("a ")(
        [e | {"level": "{apiVersion: v1}"} for e in log]
    ),
    "CRI": cri,
    "Docker": docker,
    "CSV": lambda log: table([{"Date": TIME, "Message": text(event)} for event in log]),
    "CSV with no header": lambda log: table([{"a": text(e), "b": 1} for e in log], header=False),
    "CSV with line breaks": lambda log: table([{"a": 1, "b": text(e, indent=1)} for e in log], ";"),
    "CSV from Splunk": lambda log: "Audit events\n" + table([*map(splunk, log)]),
    "a column for each key": lambda log: table(
        [{k.upper(): v if isinstance(v, str) else text(v) for k, v in e.items()} for e in log], "\t"
    ),
    "YAML": lambda log: saved.as_yaml(loki(log)),
}


@pytest.fixture
def native(tmp_path):
    return [asdict(write) for write in imported(tmp_path, lines(audit_log()))[2]]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_native_evidence(tmp_path, native, shape):
    report, observations, writes = imported(tmp_path, SHAPES[shape](audit_log()))
    assert [asdict(write) for write in writes] == native and len(native) == 3
    assert [seen.object for seen in observations] == versions()
    assert (report.audit_writes, report.warnings) == (3, [])


FLATTENED = {
    "dots": each(flat),
    "underscores after a prefix": each(lambda event: flat(event, "_", "k8s_audit_")),
    "lists of one": each(
        lambda e: {"fields": {k: [v] for k, v in flat(e | {"sourceIPs": "192.0.2.7"}).items()}}
    ),
    "CSV, tidied by hand": lambda log: (
        table([flat(event | {"sourceIPs": "192.0.2.7", "kind": "an event"}) for event in log], ";")
        .replace("auditID", "Audit ID")
        .replace(";200;", "; 200.0 ;")
    ),
    "CSV": lambda log: table([flat(event | {"sourceIPs": "192.0.2.7"}) for event in log]),
}


@pytest.mark.parametrize("shape", FLATTENED)
def test_flattened_keys_name_the_writer_and_the_version_but_give_no_body(tmp_path, native, shape):
    report, observations, writes = imported(tmp_path, FLATTENED[shape](audit_log()))
    assert [asdict(write) for write in writes] == [write | {"request": None} for write in native]
    assert not observations and "flattened" in report.warnings[0]


def test_flattened_dry_runs_and_subresources_are_still_told(tmp_path):
    event = audit_log()[1]
    rehearsal = event | {"verb": "delete", "requestObject": {"dryRun": ["All"]}}
    status = event | {"requestURI": "/apis/apps/v1/namespaces/shop/deployments/web/status"}
    report, _, (write,) = imported(tmp_path, lines(map(flat, [rehearsal, status])))
    assert (skipped(report), write.subresource) == ({"dry runs": 1}, "status")


@pytest.mark.parametrize("column", ["user.username", "requestURI"])
def test_a_column_that_was_left_out_is_named(tmp_path, column):
    rows = [flat(event | saved.BODILESS | {"sourceIPs": ""}) for event in audit_log()]
    report, _, writes = imported(tmp_path, table([row | {column: "-"} for row in rows]))
    assert len(writes) == 3 and column in report.warnings[0]


def test_a_body_whose_keys_were_split_at_their_dots_is_no_version(tmp_path):
    split = saved.deployment(2, 5, labels={"app": {"kubernetes": {"io/name": "web"}}})
    for export in (datadog([audit_event(split)]), {"attributes": audit_event(split)}):
        _, observations, (write,) = imported(tmp_path, text(export))
        assert not observations and (write.user, write.resource_version) == ("alice", "2")


@pytest.mark.parametrize("shape", [*SHAPES.values(), *FLATTENED.values()])
def test_no_shape_stores_a_secret(tmp_path, shape):
    log = [audit_event(saved.secret(), requestObject={"stringData": {"k": CANARY}})]
    assert len(imported(tmp_path, shape(log))[2]) == 1
    assert CANARY.encode() not in exported(tmp_path / "imported.rec")


FORGED = audit_event(saved.deployment(9, 9), "mallory")
QUOTING = numbered(
    manifest("example.com/v1", "Note", "n", data={"log": text(FORGED)}, spec={"all": [FORGED]}), 1
)
QUOTING["metadata"]["annotations"] = {"log": text(FORGED)}


@pytest.mark.parametrize("shape", [*SHAPES.values(), *FLATTENED.values()])
def test_an_event_quoted_in_a_request_is_no_evidence(tmp_path, shape):
    # A client may choose its request's ID, with the header Audit-ID.
    chosen = {"auditID": FORGED["auditID"], "userAgent": text(FORGED)}
    log = [audit_event(QUOTING, requestObject=QUOTING, **chosen)]
    assert [write.user for write in imported(tmp_path, shape(log))[2]] == ["alice"]


@pytest.mark.parametrize(
    "content",
    [
        text(QUOTING, indent=1),
        saved.as_yaml(QUOTING),
        "Saved from prod\n---\n" + saved.as_yaml(QUOTING),
        lines([saved.event(QUOTING)]),
        lines([audit_log()[0], {"log": text(QUOTING)}]),
        lines([audit_log()[0], {k: v for k, v in QUOTING.items() if k != "kind"}]),
        lines([audit_log()[0], {"log": "hi", "kubernetes": {"annotations": {"a": text(FORGED)}}}]),
        lines([audit_log()[0], {"log": text(audit_event(QUOTING))[:-40]}]),
        lines([audit_log()[0], {"log": text(audit_event(QUOTING))[40:]}]),
        prefixed("node-a ")([audit_log()[0], QUOTING]),
    ],
    ids=range(10),
)
def test_an_event_quoted_in_an_object_is_no_evidence(tmp_path, content):
    assert "mallory" not in [write.user for write in imported(tmp_path, content)[2]]


def test_an_event_that_came_twice_counts_once(tmp_path):
    log = audit_log()
    report, observations, writes = imported(tmp_path, lines([*map(flat, log), loki(log), *log]))
    assert (len(observations), len(writes), report.audit_writes) == (3, 3, 9)
    assert writes[1].request == log[1]["requestObject"]


def test_an_answer_that_has_more_pages_says_so(tmp_path):
    def hits(log):
        return {"hits": elastic(log)["hits"] | {"total": {"value": 3}}}

    def cursor(log):
        return datadog(log) | {"meta": {"page": {"after": "next"}}}

    first, rest = audit_log()[:1], audit_log()[1:]
    for page, last in ((hits, hits), (cursor, datadog)):
        assert "more pages" in imported(tmp_path, lines([page(first)]))[0].warnings[0]
        assert not imported(tmp_path, lines([page(first), last(rest)]))[0].warnings


def test_what_is_passed_over_is_counted(tmp_path):
    report = imported(tmp_path, SHAPES["kubectl logs"](audit_log()))[0]
    assert skipped(report) == {"lines that hold no audit event": 4}
    answer = loki(audit_log())
    answer["data"]["result"][0]["values"] += [["1", KLOG], ["2", text(audit_log()[0])[:200]]]
    report = imported(tmp_path, text(answer))[0]
    assert skipped(report) == {
        "log entries that are no Kubernetes audit event": 1,
        "entries that the provider cut short": 1,
    }
    assert "writes may be missing" in report.warnings[0]


@pytest.mark.parametrize("shape", ["oc adm node-logs", "kubectl logs --prefix", "CRI", "CSV"])
def test_a_log_that_is_cut_in_its_last_event_is_read_up_to_there(tmp_path, shape):
    report, _, writes = imported(tmp_path, SHAPES[shape](audit_log())[:-30])
    assert len(writes) == 2 and "cut off in line" in report.warnings[0]


def test_a_log_that_starts_inside_an_event_is_read_from_the_next(tmp_path):
    report, _, writes = imported(tmp_path, lines(audit_log())[30:])
    assert len(writes) == 2 and "first line" in report.warnings[0]


@pytest.mark.parametrize("shape", ["oc adm node-logs", "CSV"])
def test_a_broken_line_in_the_middle_is_an_error(tmp_path, shape):
    rows = SHAPES[shape](audit_log()).splitlines()
    rows[-2] = rows[-2].partition("Complete")[0]
    with pytest.raises(InputError, match=f"line {len(rows) - 1}, "):
        imported(tmp_path, "\n".join(rows) + "\n")


@pytest.mark.parametrize("shape", [*(wrap.__name__ for wrap in DOCUMENTS), "CSV", "syslog"])
def test_a_long_export_is_read_piece_by_piece(tmp_path, monkeypatch, shape):
    event = audit_event(versions()[1], verb="get", annotations={"a": "x" * 100_000})
    log = [event | {"auditID": str(number)} for number in range(200)]
    assert_read_piece_by_piece(saved.save(tmp_path, SHAPES[shape](log)), monkeypatch, reads=200)
