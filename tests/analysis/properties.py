"""Two promises that hold for any evidence. Each check returns the breaches that it finds.

    python -m tests.analysis.properties DIR...

checks every watch.jsonl.gz under those folders, with the audit.jsonl.gz beside it.
"""

import gzip
import json
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from queue import SimpleQueue
from unittest.mock import patch

from forensics.analysis.findings.explain import explain
from forensics.api.evidence import open_history, open_recording
from forensics.api.plugins import installed
from forensics.api.record import RecordListener
from forensics.evidence.observations import AuditWrite, Observation, Source
from forensics.kube.times import SECOND
from forensics.reconcilers.estate import Estate
from forensics.recorder import alerts
from forensics.recorder.explainer import Explained, explain_object
from forensics.recorder.suspects import Suspects
from forensics.recording import file
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter

# More evidence never loses a finding or a name.


def explained(*files):
    with open_history(files[0], files[1:]) as view:
        return explain(view, fixes=False)


def without_bodies(events):
    bodies = ("requestObject", "responseObject")
    return [{k: v for k, v in e.items() if k not in bodies} | {"level": "Metadata"} for e in events]


def losses_with_more_evidence(watch, events, folder):
    """`events` is an audit log, with bodies, of what the file `watch` shows."""
    full, bare = folder / "full.log", folder / "bare.log"
    for path, log in ((full, events), (bare, without_bodies(events))):
        path.write_text("".join(json.dumps(event) + "\n" for event in log))
    alone, both = explained(watch), explained(watch, full)
    with_bare = explained(watch, bare)
    steps = {
        "a log added to the watch": (alone, both),
        "a log without bodies added to the watch": (alone, with_bare),
        "bodies added to the log": (with_bare, both),
        "the watch added to a log": (explained(full), both),
    }
    return [f"{step}: {loss}" for step, pair in steps.items() for loss in losses(*pair)]


def losses(less, more):
    yield from lost_loops(less, more)
    kept = {key: (edit, undoing) for key, edit, undoing, _ in _undoings(more)}
    causes = {key: cause for key, _, _, cause in _undoings(more)}
    refuted = {_key(found, found.writes[-1]): found for found in more.refuted}
    for key, edit, undoing, cause in _undoings(less):
        if key not in kept:
            if not (key in refuted and _refutes(refuted[key].writes, (edit, undoing))):
                yield f"{key} is lost"
            continue
        for was, now in zip((edit, undoing), kept[key], strict=True):
            if was.user and was.user != now.user and was.user != now.proxy:
                yield f"{key} named {was.user}, and now names {now.user}"
            if was.manager and not (now.manager or now.user):
                yield f"{key} named {was.manager}, and now names nobody"
        if cause and not causes[key] and not _borrowed(kept[key][1]):
            yield f"{key} was put down to {cause}, and is now put down to no reconciler"


def lost_loops(less, more):
    """A loop of unknown cause may come to have a field, and with it another ID."""
    kept = {loop.id: loop.cause for loop in more.sync_loops}
    places = {(loop.object.identity[1:], loop.reconciler.name) for loop in more.sync_loops}
    refuted = {found.id for found in more.refuted}
    for loop in less.sync_loops:
        if loop.cause == "unknown":
            stands = (loop.object.identity[1:], loop.reconciler.name) in places
        else:
            stands = kept.get(loop.id) == loop.cause
        if not (stands or loop.id in refuted):
            yield f"the sync loop of {loop.object} {loop.field} ({loop.cause}) is lost"


def _refutes(logged, seen):
    """Only by one user behind both writes, or by naming a writer who had been assumed."""
    *earlier, first, second = logged
    if (first.user and first.user == second.user) or any(write.user for write in earlier):
        return True
    assumed = (not was.manager or was.manager_inferred for was in seen)
    return any(
        now.user and (guess or _borrowed(now)) for guess, now in zip(assumed, logged, strict=True)
    )


def _borrowed(write):
    """A client sent it, whatever field manager it gave."""
    return (write.user_agent or "").startswith("kubectl") and not write.manager.startswith(
        "kubectl"
    )


def _key(finding, undoing):
    subject = finding.object
    return subject.kind, subject.namespace, subject.name, finding.field, undoing.resource_version


def _undoings(explanation):
    for found in (*explanation.reverts, *explanation.overwrites):
        cause = found.chain[0].name if found.chain else None
        yield _key(found, found.revert), found.edit, found.revert, cause
    for fight in explanation.fights:
        for edit, undoing in pairwise(fight.rounds):
            yield _key(fight, undoing), edit, undoing, undoing.party.name


# `record` announces every finding that `explain` gets from its recording.


class Playback(RecordListener):
    """The recorder's own filter and alerts, over versions that arrive at their recorded times.

    It stands in for the session and for the explainer's thread. No parent vouches for a member,
    which is the filter's worst case.
    """

    def __init__(self, db, started=0):
        self.now, self.announced, self.results = 0, set(), SimpleQueue()
        self.started, self.reports = started, []
        self._registry, self._writer = installed(), RecordingWriter(db)
        self._suspects = Suspects(self._registry, lambda _: False)
        self._alerts = alerts.Alerts(started, self, self, self._registry)

    def play(self, evidence, delayed=None):
        """`delayed` says how long after its recorded time a version is stored."""

        def arrival(seen):
            return seen.moment + (delayed or {}).get(seen, 0)

        versions = [piece for piece in evidence if isinstance(piece, Observation)]
        for piece in evidence:
            if not isinstance(piece, Observation):
                self._writer.add(piece)
        with patch.object(alerts, "now", lambda: self.now):
            for seen in sorted(versions, key=arrival):
                self._tick(arrival(seen))
                if not self._writer.add(seen) or seen.moment < self.started:
                    continue
                self._alerts.saw(seen)
                if self._suspects.could_undo(seen, has_past=False):
                    self._alerts.changed(seen.identity, seen.moment)
            self._alerts.finish()

    def _tick(self, moment):
        self.now = max(self.now, moment - 120 * SECOND)
        while self.now < moment:
            self._alerts.step(self.now)
            self.now += SECOND // 2

    def view(self):
        known = self._registry.known_kinds()
        return Estate(RecordingView(self._writer.db, known, self._writer.secrets), self._registry)

    def submit(self, jobs):
        view = self.view()
        self.results.put([Explained(job[0], explain_object(view, *job[:3]), 0) for job in jobs])

    def findings(self, explanation):
        self.reports.append(explanation)
        self.announced |= {found.id for found in announceable(explanation)}


def unannounced(watch):
    with open_recording(watch) as recorded, file.scratch() as db:
        evidence = [piece for piece in recorded.tables.everything() if not is_logged(piece)]
        playback = Playback(db)
        playback.play(evidence)
        found = announceable(explain(playback.view(), fixes=False))
    return [f"{f.object} {f.id} is not announced" for f in found if f.id not in playback.announced]


def announceable(explanation):
    kinds = installed().sync_kinds()
    deleted = (x for x in explanation.deletions if x.object.identity.group_kind in kinds)
    return [
        *_findings(explanation),
        *explanation.sync_loops,
        *filter(alerts.by_a_controller, deleted),
    ]


def is_logged(piece):
    return isinstance(piece, AuditWrite) or getattr(piece, "source", None) is Source.AUDIT


def _findings(explanation):
    return [*explanation.reverts, *explanation.overwrites, *explanation.fights]


def breaches(watch):
    found = unannounced(watch)
    if (log := watch.with_name("audit.jsonl.gz")).exists():
        with gzip.open(log) as lines, tempfile.TemporaryDirectory() as folder:
            found += losses_with_more_evidence(watch, list(map(json.loads, lines)), Path(folder))
    return found


def main(folders):
    watches = [
        watch for folder in folders for watch in sorted(Path(folder).rglob("watch.jsonl.gz"))
    ]
    if not watches:
        sys.exit("Name folders that have a watch.jsonl.gz somewhere in them.")
    count = 0
    for watch in watches:
        for breach in breaches(watch):
            count += 1
            print(f"{watch.parent}: {breach}", flush=True)
    print(f"{len(watches)} incidents, {count} breaches")
    return bool(count)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
