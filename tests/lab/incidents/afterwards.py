"""Compares what `record --once` saves after an incident with what a running recorder saw."""

from forensics.api.evidence import open_recording
from forensics.evidence.observations import Source
from tests.lab.incidents.incident import in_a_dying_namespace
from tests.support.cli import forensics_json

_SORTS = ("reverts", "overwrites", "fights", "syncLoops", "changedBack", "deletions")


def compare(running, saved, note):
    """`saved` names no party that `running` does not. `note` is given each figure."""
    with open_recording(running) as view:
        rows = list(view.tables.observations())
    watched = {(v.uid, v.resource_version) for v in rows if v.source is Source.WATCH}
    # A shared lab also remembers earlier tests, and goes on after the recorder has stopped.
    watched |= {(v.uid, None) for v in rows}
    seen = list(_findings(running))
    recalled = [
        (sort, each)
        for sort, each in _findings(saved)
        if any((each["object"]["uid"], version) in watched for version in _versions(sort, each))
    ]
    for sort, each in recalled:
        alike = [_parties(x) for _, x in seen if x["object"]["uid"] == each["object"]["uid"]]
        assert _parties(each) <= set().union(*alike), (sort, each)
    found = {_key(sort, each): each for sort, each in recalled}
    seen = [(sort, x) for sort, x in seen if sort != "deletions" or not in_a_dying_namespace(x)]
    again = [(each, found[key]) for sort, each in seen if (key := _key(sort, each)) in found]
    note("findings", len(seen))
    note("recovered", len(again))
    note("with the same cause", sum(_cause(a) == _cause(b) for a, b in again))


def _findings(path):
    explanation = forensics_json("explain", path)
    return ((sort, each) for sort in _SORTS for each in explanation[sort])


def _writes(finding):
    last = (finding.get(key) for key in ("revert", "back", "deleter"))
    return [*filter(None, last), *finding.get("rounds", ())]


def _versions(sort, finding):
    return [None] if sort == "syncLoops" else [w["resourceVersion"] for w in _writes(finding)]


def _key(sort, finding):
    last = None if "rounds" in finding else _versions(sort, finding)[0]
    return sort, finding["object"]["uid"], finding.get("field"), last


def _cause(finding):
    refs = (*finding.get("chain", ()), *finding.get("parties", ()))
    words = {finding.get("mechanism"), finding.get("cause")} - {None, "unknown"}
    return words | {(ref["kind"], ref["namespace"], ref["name"]) for ref in refs}


def _parties(finding):
    writes = [*_writes(finding), *filter(None, (finding.get(key) for key in ("edit", "away")))]
    return _cause(finding) | {w[key] for w in writes for key in ("manager", "user")} - {None}
