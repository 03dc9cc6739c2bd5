"""What an incident is, how it is recorded, and how findings are compared with it."""

import inspect
import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, replace

from forensics.api.explain import explain
from forensics.render.deletions import occasions
from forensics.render.sync_loops import grouped
from forensics.results.deletions import Deletion
from tests.analysis.properties import announceable
from tests.lab import Cluster, Lab


@dataclass(frozen=True)
class Undone:
    """A revert or an overwrite. `chain` names reconcilers from the nearest to the root."""

    target: str
    field: str | None
    mechanism: str
    chain: tuple[str, ...]
    editor: str | None = "alice"
    overwrite: bool = False


@dataclass(frozen=True)
class Fought:
    target: str
    field: str
    parties: frozenset[str]


@dataclass(frozen=True)
class Looped:
    target: str
    field: str | None
    cause: str
    reconciler: str


def reverted(target, field, mechanism, *chain, editor="alice"):
    return Undone(target, field, mechanism, chain, editor)


def overwritten(target, field, mechanism, *chain):
    return Undone(target, field, mechanism, chain, overwrite=True)


def fought(target, field, *parties):
    return Fought(target, field, frozenset(parties))


def named(ref):
    return f"{ref['kind']}/{ref['name']}"


def in_a_dying_namespace(deletion):
    """The namespaces of earlier tests may still be emptying."""
    return any(ref["kind"] == "Namespace" for ref in (deletion["object"], *deletion["chain"]))


@dataclass(frozen=True)
class Incident:
    play: Callable
    expected: tuple[Undone | Fought | Looped, ...]
    #: Only an incident with a title is shipped as a recording.
    title: str | None = None
    #: Commands worth trying on the recording, which `{}` stands for.
    commands: tuple[str, ...] = ()
    #: Whether the shipped recording includes the audit log.
    audited: bool = False
    #: Further findings that only an audit log can show.
    in_audit_log: tuple[Undone, ...] = ()
    #: More to assert, given `explain`'s JSON.
    also: Callable | None = None
    #: The kind of lab that it is played in.
    lab: type[Cluster] = Lab

    @property
    def name(self):
        return self.play.__name__.replace("_", "-")

    @property
    def story(self):
        return " ".join(inspect.getdoc(self.play).split())

    def check(self, explanation, audited):
        """Every expected finding and no other. Without an audit log, editors are not compared."""

        def compared(findings):
            return Counter(
                each if audited or not isinstance(each, Undone) else replace(each, editor=None)
                for each in findings
            )

        expected = self.expected + (self.in_audit_log if audited else ())
        assert compared(_findings(explanation)) == compared(expected), "\n".join(
            ["Found:", *map(str, _findings(explanation)), "Expected:", *map(str, expected)]
        )
        if self.also:
            self.also(explanation)


def incident(*expected, **details):
    """Decorates `play(lab, recording)`, which sets a scene and acts inside `with recording():`.

    A repository that it returns is shipped beside its recording.
    """
    return lambda play: Incident(play, expected, **details)


def _findings(explanation):
    for key in ("reverts", "overwrites"):
        for each in explanation[key]:
            chain = tuple(map(named, each["chain"]))
            what = named(each["object"]), each["field"], each["mechanism"]
            yield Undone(*what, chain, each["edit"]["user"], overwrite=key == "overwrites")
    for each in explanation["fights"]:
        yield fought(named(each["object"]), each["field"], *map(named, each["parties"]))
    for each in explanation["syncLoops"]:
        yield Looped(named(each["object"]), each["field"], each["cause"], named(each["reconciler"]))


def _looping(lines):
    """Many findings at once are a table, whose headlines name a cause, and rows an object."""
    in_table = False
    for words in map(str.split, lines):
        if words[:2] == ["SYNC", "LOOP"]:
            if not (in_table := words[2].endswith(":")):
                yield words[2]
        elif in_table and words and re.fullmatch(r"\d+x", words[0]):
            yield words[2]
        elif not words or words[0].isupper():
            in_table = False


def _check_announcements(printed, found):
    """Each sync loop, and each occasion on which a controller deleted Applications, once."""
    headlines = [" ".join(line.split()) for line in printed.splitlines()]
    looping = list(_looping(headlines))
    expected = [str(loop.object) for loop, *_ in grouped(found.sync_loops)]
    assert Counter(looping) == Counter(expected), printed
    deleted = [each for each in announceable(found) if isinstance(each, Deletion)]
    entries = sum(line.startswith("DELETED ") for line in headlines)
    assert entries == len(occasions(deleted)), printed
    assert all(str(each.object) in printed for group in occasions(deleted) for each in group)


def record(lab, play, folder, afterwards=None):
    """Plays against `forensics record`. Returns the recording and the audit log of that time.

    `afterwards` is a path for what `record --once` saves when the incident is over. A repository
    that the incident returns is left in `folder`, as clone.zip.
    """
    path, audit_log = folder / "incident.rec", folder / "audit.log"

    @contextmanager
    def recording(*flags):
        mark = lab.audit_mark()
        with lab.record(path, *flags) as recorder:
            yield recorder
        _check_announcements(recorder.stdout, explain(path))
        if afterwards:
            lab.save(afterwards, *flags)
        events = (event for event in lab.audit(mark) if event["user"]["username"] != "recorder")
        audit_log.write_text("".join(f"{json.dumps(event)}\n" for event in events))

    if repo := play(lab, recording):
        repo.archive(folder / "clone")
    return path, audit_log
