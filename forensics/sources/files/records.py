"""Tells what each parsed document is, and turns it into evidence."""

import hashlib
from collections.abc import Iterator
from typing import Any

from forensics.evidence.observations import EventType, Evidence, Gap, Observation, Source
from forensics.kube.identity import Identity
from forensics.kube.times import Time, parse_time
from forensics.kube.values import Object, dig, string
from forensics.sources.files import audit, fields, portable, providers, wrappings
from forensics.sources.files.argo_export import ArgoExport
from forensics.sources.files.containers import SplitLines
from forensics.sources.files.dry_runs import DryRunSieve
from forensics.sources.files.embedded import json_in
from forensics.sources.files.envelope import LIST_KEYS, Emptied, LogLine, Row
from forensics.sources.files.faults import MAX_DEPTH, FileFault, check_depth, too_deep
from forensics.sources.files.objects import as_object
from forensics.sources.files.paging import Paging
from forensics.sources.files.tally import Tally

#: The cluster of evidence whose file names none. The importer chooses one.
UNPLACED = ""
_TYPES = {event.value: event for event in EventType}
_SOURCES = {source.value: source for source in Source}


class Records:
    def __init__(self, file_name: str, tally: Tally) -> None:
        self._file_name, self._tally = file_name, tally
        self._origin, self._sieve = "", DryRunSieve(tally)
        self._split, self._argo, self._paging = SplitLines(), ArgoExport(tally), Paging()
        #: A line that is a part of an audit event. Only a log's first and last may be.
        self._torn: int | None = None
        #: Whether anything was evidence, or a list of it, even an empty one.
        self.recognised = False
        self._is_export = self._awaits_end = False
        self._last_seen: Time | None = None
        self._broken: tuple[Time, Time, str] | None = None

    def read(self, value: Any, line: int, depth: int = 0) -> Iterator[Evidence]:
        if depth > MAX_DEPTH:
            raise too_deep()
        if isinstance(value, list):
            value = providers.insights_row(value) or value
        entries = _entries(value)
        if entries is not None:
            self.recognised |= not entries and isinstance(value, dict)
            for entry in entries:
                yield from self.read(entry, line, depth + 1)
        elif isinstance(value, dict) and (evidence := self._record(value, line)) is not None:
            self.recognised = True
            yield from evidence
        elif whole := self._split.join(value, line):
            yield from self._wrapped(*whole)

    def finish(self) -> Iterator[Evidence]:
        yield from map(self._dumped, self._argo.rest())
        for unfinished in self._split.rest():
            yield from self._wrapped(*unfinished)
        if self._torn:
            self._tally.cut_off("in", self._torn)
        if self._paging.goes_on and self._tally.holds_audit_log:
            self._tally.warn("The search has more pages, so writes may be missing. Add them too.")
        yield from self._gap(None)
        yield from self._sieve.finish()
        if self._awaits_end:
            self._tally.warn("This export lacks its closing line, so part of it is missing.")

    def _record(self, record: Object, line: int) -> Iterator[Evidence] | None:
        if isinstance(record, Row):
            return None
        if "object" in record and "type" in record and "metadata" not in record:
            return self._watch_event(record, line)
        if audit.is_native(record):
            return self._audit_event(providers.Unwrapped(providers.PLAIN, record), line)
        if portable.MARK in record and "metadata" not in record:
            return self._exported(record)
        if obj := as_object(record):
            if self._argo.claims(obj):
                return map(self._dumped, self._argo.place(obj))
            self._tally.form("dump")
            return iter([self._dumped(obj)])
        return None

    def _dumped(self, obj: Object) -> Observation:
        origin = self._origin_of(obj)
        return Observation.of(obj, cluster=UNPLACED, source=Source.DUMP, origin=origin)

    def _wrapped(self, line: int, value: Any) -> Iterator[Evidence]:
        self._paging.note(value)
        entries = wrappings.unwrap(value)
        if isinstance(value, LogLine) and entries and entries[0].cut and self._tears(value, line):
            return
        for entry in entries:
            self.recognised = True
            yield from self._audit_event(entry, line)
        if entries or isinstance(value, Emptied):
            return
        if isinstance(value, LogLine):
            self._tally.skip("lines that hold no audit event", line)
        else:
            check_depth([value])
            self._tally.skip(_why_not(value), line)

    def _tears(self, text: str, line: int) -> bool:
        """Whether the line itself is broken, and not an event that a whole entry quotes."""
        if json_in(text) is not None:
            return False
        self._check_whole()
        if line == 1:
            self._tally.warn("Its first line is only a part of an event, and was not read.")
        else:
            self._torn = line
        return True

    def _check_whole(self) -> None:
        if self._torn:
            raise FileFault("holds only a part of an audit event. Mend or remove it.", self._torn)

    def _exported(self, record: Object) -> Iterator[Evidence]:
        self._tally.form("export")
        self._is_export, self._awaits_end = True, record[portable.MARK] != "end"
        if piece := portable.from_line(record):
            yield piece

    def _watch_event(self, event: Object, line: int) -> Iterator[Evidence]:
        time = parse_time(event.get("observedAt"))
        if time is None and event.get("observedAt") is not None:
            raise FileFault("has an observedAt that is no RFC 3339 time. Mend or remove it.")
        if not self._is_export:
            self._tally.form("watch stream")
        word = string(event, "type")
        if word == "BOOKMARK":
            self._tally.skip("bookmarks")
            return
        if word == "ERROR":
            self._watch_failed(dig(event, "object", "code"), time, line)
            return
        if word not in _TYPES:
            raise FileFault("has a type that is not ADDED, MODIFIED or DELETED. Mend it.")
        obj = as_object(event["object"]) if isinstance(event["object"], dict) else None
        if obj is None:
            raise FileFault("has a watch event with no object that has a kind and a name. Mend it.")
        if self._broken:
            yield from self._gap(time)
        self._last_seen = time
        cluster, source, origin = UNPLACED, Source.WATCH, self._origin_of(obj)
        if self._is_export:
            cluster, origin = string(event, "cluster"), string(event, "origin")
        if "source" in event:
            source = _SOURCES.get(string(event, "source"), source)
        happened = _TYPES.get(string(event, "ending"), _TYPES[word])
        seen = Observation.of(
            obj, cluster=cluster, source=source, type=happened, time=time, origin=origin
        )
        if seen.recalled:
            seen.recalled_at = parse_time(event.get("recalledAt"))
        yield seen

    def _watch_failed(self, code: Any, time: Time | None, line: int) -> None:
        self._tally.skip("watch errors", line)
        start = self._last_seen or time
        if start is None:
            self._tally.warn("The watch failed on the way, so versions may be missing.")
        else:
            reason = "expired (410)" if code == 410 else "failed"
            self._broken = start, max(start, time or start), f"the imported watch {reason}"

    def _gap(self, resumed: Time | None) -> Iterator[Gap]:
        if self._broken:
            (start, end, reason), self._broken = self._broken, None
            yield Gap(UNPLACED, None, "", start, max(end, resumed or end), reason)

    def _audit_event(self, entry: providers.Unwrapped, line: int) -> Iterator[Evidence]:
        self._tally.form(entry.form)
        event = entry.event
        self._check_whole()
        if entry.cut:
            self._tally.skip("entries that the provider cut short", line)
            self._tally.warn("The provider cut some entries short, so writes may be missing.")
        elif event is None:
            self._tally.skip("log entries that are no Kubernetes audit event", line)
        else:
            self._check_site(entry.site)
            for warning in fields.shortcomings(event) if entry.rebuilt else ():
                self._tally.warn(warning)
            self._origin = self._origin or self._named(string(event, "auditID"))
            found = audit.read_event(event, UNPLACED, self._origin, self._tally)
            yield from found if "requestURI" in event else self._sieve.sift(list(found))

    def _check_site(self, site: str) -> None:
        if site and self._tally.site not in ("", site):
            raise FileFault(
                f"is from the cluster {site}, and earlier lines are from {self._tally.site}. "
                "Export each cluster's log by itself, and import it with --cluster."
            )
        self._tally.site = site or self._tally.site

    def _origin_of(self, obj: Object) -> str:
        if not self._origin:
            stamps = [dig(obj, "metadata", name) for name in ("uid", "resourceVersion")]
            self._origin = self._named(repr((Identity.of("", obj), stamps)))
        return self._origin

    def _named(self, first_record: str) -> str:
        return f"{self._file_name}#{hashlib.sha256(first_record.encode()).hexdigest()[:8]}"


def _entries(value: Any) -> list[Any] | None:
    """What an array, a List or a provider's wrapper holds; None for anything else."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    if "object" in value or "auditID" in value:
        return None
    kind = string(value, "kind")
    if "items" in value and (not kind or kind.endswith("List")):
        items = value["items"] or []
        if not isinstance(items, list):
            return None
        typed = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")}
        if not typed["kind"]:
            return items
        return [i | typed if isinstance(i, dict) and not i.get("kind") else i for i in items]
    if kind:
        return None
    key = next((key for key in LIST_KEYS if isinstance(value.get(key), list)), None)
    return value[key] if key else None


def _why_not(value: Any) -> str:
    if string(value, "kind") == "Status":
        return "status messages from the API server"
    if string(value, "kind") == "Table":
        return "tables, which leave the fields out"
    if string(value, "metadata", "name"):
        return "objects with no kind"
    return "documents that are no object, watch event or audit event"
