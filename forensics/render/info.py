"""`info` as text."""

from forensics.kube.identity import GroupKind
from forensics.kube.times import SECOND, format_duration
from forensics.render.scope import covered, gap_lines, reach_lines
from forensics.render.terminal import Page, count, located
from forensics.results.info import ClusterSummary, Damage, Info, Integrity

_SHOWN = 10


def write_info(page: Page, info: Info) -> None:
    page.text(info.recording, style="bold")
    if info.format_version is None:
        page.labelled("file", "not a recording; read as `import` would read it")
    else:
        page.labelled("file", f"format {info.format_version}, {_size(info.size_bytes or 0)}")
    if not info.integrity or info.integrity.intact:
        _write_contents(page, info)
    _write_integrity(page, info.integrity)
    page.labelled("note", *info.notes)
    if info.kinds:
        page.blank()
        width = max(len("OBJECTS"), *(len(f"{k.objects:,}") for k in info.kinds))
        rows = [
            [str(GroupKind(k.group, k.kind)), f"{k.objects:>{width},}", f"{k.observations:,}"]
            for k in info.kinds
        ]
        page.table([["KIND", "OBJECTS", "OBSERVATIONS"], *rows], indent=2)


def _write_contents(page: Page, info: Info) -> None:
    empty = not (info.observations or info.audit_writes or info.start)
    page.labelled("holds", "nothing" if empty else covered(info))
    if info.start and info.end and info.end > info.start:
        page.labelled("span", format_duration((info.end - info.start).total_seconds() * SECOND))
    page.labelled("clusters", *map(_cluster, info.cluster_details))
    if info.sources:
        page.labelled("sources", ", ".join(f"{n:,} {name}" for name, n in info.sources.items()))
    page.labelled("from", *_some(info.origins))
    if info.watched_kinds:
        page.labelled("watched", count(len(info.watched_kinds), "kind"))
    page.labelled("past", *reach_lines(info))
    page.labelled("gaps", *_some(gap_lines(info)) or ["none recorded"])
    page.labelled("not seen", *info.holes)


def _write_integrity(page: Page, integrity: Integrity | None) -> None:
    if integrity is None:
        page.labelled("integrity", "not checked; --integrity reads every row")
    elif integrity.intact:
        page.labelled("integrity", f"intact: {count(integrity.checked_rows, 'row')} checked")
    else:
        rows = f"{integrity.damaged_rows:,} of {count(integrity.checked_rows, 'row')}"
        verdict = f"damaged: {rows}" if integrity.damaged_rows else "damaged"
        page.labelled("integrity", verdict, *_some([_damage(d) for d in integrity.damage]))


def _damage(damage: Damage) -> str:
    where = damage.table if damage.row is None else f"{damage.table} row {damage.row}"
    if damage.object:
        where += f" ({located(damage.object)}, resourceVersion {damage.resource_version})"
    return f"{where}: {damage.problem}"


def _cluster(cluster: ClusterSummary) -> str:
    aliases = [f"also {name}" for name in cluster.contexts if name != cluster.name]
    details = ", ".join(filter(None, (cluster.server, *aliases)))
    return f"{cluster.name} ({details})" if details else cluster.name


def _some(lines: list[str]) -> list[str]:
    if len(lines) <= _SHOWN:
        return lines
    return [*lines[: _SHOWN - 1], f"and {len(lines) - _SHOWN + 1:,} more (-o json lists them)"]


def _size(size: int) -> str:
    return f"{size / 1e3:,.0f} kB" if size < 1e6 else f"{size / 1e6:,.1f} MB"
