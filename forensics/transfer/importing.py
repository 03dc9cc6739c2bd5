"""Adds saved files to a recording."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TypeAlias

from forensics.errors import InputError, UsageError
from forensics.evidence.observations import AuditWrite, Cluster, Evidence, Observation, Source
from forensics.kube.kinds import KindInfo
from forensics.recording import file
from forensics.recording.file import File
from forensics.recording.tables import Tables, read_clusters
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
from forensics.render.terminal import printable
from forensics.results.transfer import ImportedFile, Skipped
from forensics.sources.files import reader
from forensics.sources.files.inputs import Input, find_inputs
from forensics.sources.files.records import UNPLACED
from forensics.sources.files.tally import Tally
from forensics.transfer import placement

#: Called with the file being read, the bytes read of all files, and their total if it is known.
Progress: TypeAlias = Callable[[str, int, int | None], None]

# A pipe cannot be read twice, so only this much of it is searched for known objects.
_LOOK_AHEAD = 2000


def add_files(
    writer: RecordingWriter,
    known: Sequence[KindInfo],
    files: Sequence[File],
    cluster: str | None = None,
) -> list[ImportedFile]:
    """For a command that only reads the files. It has no summary, so warnings are logged."""
    added = Import(writer, known, cluster, None).add_all(find_inputs(files))
    for report in added:
        for warning in report.warnings:
            logging.getLogger("forensics").warning(
                "warning: %s", printable(f"{report.name}: {warning}")
            )
    return added


class Import:
    def __init__(
        self,
        writer: RecordingWriter,
        known: Sequence[KindInfo],
        cluster: str | None,
        progress: Progress | None,
    ) -> None:
        self._writer, self._cluster, self._progress = writer, cluster, progress
        self._known, self._read = known, 0
        self._total: int | None = None
        self._kinds: set[KindInfo] = set()
        self._sites: dict[str, str] = {}

    def add_all(self, inputs: list[Input], *, skip_damaged: bool = False) -> list[ImportedFile]:
        reports = dict(_damaged(inputs)) if skip_damaged else {}
        whole = [source for source in inputs if source not in reports]
        sizes = [source.size for source in whole]
        self._total = None if None in sizes else sum(filter(None, sizes))
        # Files that name their clusters go first, and a file that fits no cluster waits for the
        # others, so that the order of the arguments does not matter.
        waiting = sorted(whole, key=lambda i: (not _names_clusters(i), i.size is None))
        while waiting:
            for source in waiting:
                if report := self._add(source):
                    reports[source] = report
                elif source.size is None:
                    raise self._unplaced(source)
            if not any(source in reports for source in waiting):
                raise self._unplaced(waiting[0])
            waiting = [source for source in waiting if source not in reports]
        if not any(reports[source].forms or not source.in_folder for source in whole):
            raise InputError(
                "There is no whole dump, watch stream or audit log among the files given. Name one "
                "file to see why it cannot be read."
            )
        return [reports[source] for source in inputs]

    def _add(self, source: Input) -> ImportedFile | None:
        """None if its cluster cannot be told."""
        tally, read_before = Tally(), self._read
        evidence = _evidence(source, tally, partial(self._advance, source))
        head: list[Evidence] = []
        for piece in evidence:
            head.append(piece)
            if not isinstance(piece, Cluster):
                break

        def sample() -> Iterator[Evidence]:
            if source.size is not None:
                return _evidence(source, Tally(), None)
            head.extend(islice(evidence, _LOOK_AHEAD))
            return iter(head)

        named = [piece for piece in head if isinstance(piece, Cluster)]
        homes = self._homes(source, named, sample) if head else {}
        if homes is None:
            self._read = read_before
            return None
        report = self._store(source, chain(head, evidence), homes, tally)
        for cluster in report.clusters if tally.site else ():
            if self._sites.setdefault(cluster, tally.site) != tally.site:
                raise InputError(
                    f"{source} is from the cluster {tally.site}, and another file is from "
                    f"{self._sites[cluster]}. Import each by itself, with --cluster."
                )
        return report

    def _homes(
        self, source: Input, named: list[Cluster], sample: Callable[[], Iterator[Evidence]]
    ) -> dict[str, str] | None:
        """The recording's name for each cluster of the file."""
        if len(named) > 1:
            if self._cluster:
                raise UsageError(f"{source} holds several clusters. Import it without --cluster.")
            return {cluster.name: self._writer.join(cluster).name for cluster in named}
        known = read_clusters(self._writer.db)
        own = named[0] if named else placement.DEFAULT
        nameless = own == placement.DEFAULT
        if self._cluster:
            home = Cluster.named(self._cluster, known) or self._cluster
        elif not known:
            home = own.name
        elif len(known) == 1 and (nameless or known[0] == placement.DEFAULT):
            home = known[0].name
        elif shared := placement.sharing_objects(
            RecordingView(self._writer.db, self._known), sample(), by_name=nameless
        ):
            home = shared
        elif nameless:
            return None
        else:
            home = own.name
        aliases = own.contexts if nameless or home == own.name else (*own.contexts, own.name)
        home = self._writer.join(replace(own, name=home, contexts=aliases)).name
        return {UNPLACED: home, own.name: home}

    def _store(
        self, source: Input, evidence: Iterator[Evidence], homes: dict[str, str], tally: Tally
    ) -> ImportedFile:
        observations = writes = stored = bare = bodies = 0
        for piece in evidence:
            if isinstance(piece, Cluster):
                if piece.name not in homes:
                    homes[piece.name] = self._writer.join(piece).name
            elif isinstance(piece, KindInfo):
                if piece not in self._kinds:
                    self._kinds.add(piece)
                    self._writer.add(piece)
            elif (home := homes.get(placement.cluster_of(piece) or UNPLACED)) is None:
                raise InputError(f"{source} uses a cluster that it does not list. Export it again.")
            else:
                stored += not self._writer.add(placement.moved(piece, home))
                if isinstance(piece, Observation):
                    observations += 1
                    bare += piece.source is not Source.AUDIT and not piece.has_managed_fields
                elif isinstance(piece, AuditWrite):
                    writes += 1
                    bodies += bool(piece.uid or piece.resource_version)
        return ImportedFile(
            name=str(source),
            forms=tally.forms,
            clusters=sorted(set(homes.values())),
            observations=observations,
            audit_writes=writes,
            already_stored=stored,
            skipped=[
                Skipped(reason=reason, count=count, first_line=tally.first_lines.get(reason))
                for reason, count in tally.skipped.most_common()
            ],
            warnings=tally.warnings
            or _emptiness(tally, observations + writes, named=not source.in_folder),
            notes=list(_notes(tally, observations, bare, writes, bodies)),
        )

    def _advance(self, source: Input, size: int) -> None:
        self._read += size
        if self._progress:
            self._progress(str(source), self._read, self._total)

    def _unplaced(self, source: Input) -> UsageError:
        names = ", ".join(cluster.name for cluster in read_clusters(self._writer.db))
        return UsageError(
            f"{source} shares no object with just one of the recording's clusters ({names}). "
            "Say which it is from: `forensics import REC FILE --cluster NAME`."
        )


def _damaged(inputs: list[Input]) -> Iterator[tuple[Input, ImportedFile]]:
    """Each file is read through before any is stored, so that no part of a damaged one gets in."""
    for source in inputs:
        if source.size is None or _is_recording(source):
            continue
        if damage := reader.damage_in(source):
            warning = f"Skipped, so its writes and objects are missing. The file{damage}"
            yield source, ImportedFile(name=str(source), damaged=True, warnings=[warning])


def _is_recording(source: Input) -> bool:
    return source.path is not None and file.is_database(source.path)


def _names_clusters(source: Input) -> bool:
    return _is_recording(source) or reader.is_export(source)


def _evidence(
    source: Input, tally: Tally, advance: Callable[[int], None] | None
) -> Iterator[Evidence]:
    if source.path is None or not _is_recording(source):
        yield from reader.read(source, tally, advance)
    elif source.in_folder:
        tally.warn("Passed over: it is a database. To merge a recording, name it.")
    else:
        tally.form("recording")
        with file.reading(source.path) as db:
            yield from Tables(db).everything()


def _emptiness(tally: Tally, pieces: int, *, named: bool) -> list[str]:
    if pieces or not (tally.forms or named):
        return []
    if tally.holds_audit_log:
        return ["It holds no write, so it adds nothing. Export creates, updates and patches too."]
    return ["It holds no object, so it adds nothing."]


def _notes(tally: Tally, observations: int, bare: int, writes: int, bodies: int) -> Iterator[str]:
    if bare and bare == observations and {"dump", "watch stream"} & set(tally.forms):
        yield (
            "It has no managedFields, so it names no writer. Save objects with "
            "--show-managed-fields."
        )
    if bodies < writes and tally.holds_audit_log:
        share = f"{writes - bodies:,} of its writes have" if bodies else "Its writes have"
        yield f"{share} no response body, so they show who wrote an object, but not what."
