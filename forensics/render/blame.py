"""An object as YAML, with each field's manager beside it. The whole output is valid YAML."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from forensics.kube.paths import Path, get, parse_path
from forensics.kube.tokens import token_key
from forensics.kube.values import show
from forensics.render.contrast import change_text
from forensics.render.finding_parts import when_text
from forensics.render.json import inert
from forensics.render.origins import origin_text, write_origin
from forensics.render.scope import write_scope
from forensics.render.terminal import Page, clock, located, value_text
from forensics.render.words import writer_text
from forensics.results.blame import Blame, BlamedField, Holder, PastWrite
from forensics.results.document import FieldValue
from forensics.results.timeline import WRITTEN, Action

_PLAIN = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*(?::[A-Za-z0-9_./-]+)?")
_RESERVED = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_COMMENT_COLUMN = 34
_LONGEST_VALUE = 100
_WRITES_SHOWN = 20


class _Comments(Page):
    def blank(self) -> None:
        self.verbatim("")

    def verbatim(self, *pieces: str | tuple[str, str]) -> None:
        super().verbatim(("# ", "dim"), *pieces)


def write_blame(page: Page, blame: Blame) -> None:
    comments = _Comments(page.stream)
    comments.width -= 2
    last = ", the last before it was deleted" if blame.deleted else ""
    version = f", resourceVersion {blame.resource_version}" if blame.resource_version else ""
    comments.text(f"{located(blame.object)}{version}{last}", style="bold")
    if blame.field and not blame.fields:
        comments.text(f"{blame.field} is absent.")
    day = blame.scope.end
    blamed = {_positions(blame.body, parse_path(field.field)): field for field in blame.fields}
    cut = False
    for path, line in _lines(blame.body, (), "") if blame.body else ():
        field = next(
            (blamed[path[:n]] for n in range(len(path), 0, -1) if path[:n] in blamed), None
        )
        long = len(line) > _LONGEST_VALUE and line.endswith('"') and not blame.field
        text = _cut(line) if long else line
        cut |= text != line
        comment = _comment(field, day) if field and not line.endswith(":") else ""
        page.verbatim(text.ljust(_COMMENT_COLUMN), (f"  # {comment}" if comment else "", "cyan"))
    page.blank()
    if len(blame.fields) == 1 and blame.fields[0].origin:
        write_origin(comments, blame.fields[0].origin)
        page.blank()
    if any(field.holders and not field.last_write for field in blame.fields):
        comments.text(
            '"<=" marks a time from managedFields: when that manager last changed any of its '
            "fields, which need not be this one."
        )
    if cut:
        comments.text("Long values end in ...; name a FIELD to see all of it.")
    _write_history(comments, blame)
    write_scope(comments, blame.scope)


def _write_history(page: Page, blame: Blame) -> None:
    history = blame.history if blame.field else blame.history[-_WRITES_SHOWN:]
    if not history:
        return
    earlier = len(blame.history) - len(history)
    page.text(
        f"History of {blame.field or 'the object'}"
        + (f" ({earlier:,} earlier changes are left out; name a FIELD)" if earlier else ""),
        style="bold",
    )
    for write in history:
        if write.after_gap:
            page.text("(a gap: writes may be missing here)", indent=2, style="yellow")
        when = when_text(write) if write.bounds else _when(write.time, blame.scope.end, exact=True)
        lead = f"  {when}  "
        who = f"  {writer_text(write)}" if write.action in WRITTEN else ""
        forgotten = ", gone from managedFields" if write.forgotten else ""
        page.hanging(lead, f"rv {write.resource_version or '?'}{who}{forgotten}")
        page.hanging(" " * len(lead), _what(write, blame.field), style="bold")
        if told := origin_text(write.origin):
            page.hanging(" " * len(lead), told)
    page.blank()


def _what(write: PastWrite, asked: str | None) -> str:
    field = f"{write.field}: " if write.field and write.field != asked else ""
    if write.action is Action.CHANGED:
        return field + change_text(write.before, write.value)
    value = f": {value_text(write.value)}" if write.value else ""
    return f"object {write.action}{value}"


def _comment(field: BlamedField, day: datetime | None) -> str:
    write = field.last_write
    others = [holder for holder in field.holders if not write or holder.manager != write.manager]
    parts = [_holder(holder, day) for holder in others]
    if write:
        when = f" {_when(write.time, day)}" if write.time else ""
        parts.insert(0, writer_text(write) + when)
    return "; ".join(filter(None, (*parts, origin_text(field.origin))))


def _holder(holder: Holder, day: datetime | None) -> str:
    return holder.manager + (f" <={_when(holder.time, day)}" if holder.time else "")


def _when(time: datetime | None, day: datetime | None, *, exact: bool = False) -> str:
    if time is None:
        return clock(time)
    date = "" if day and day.date() == time.date() else f"{time:%Y-%m-%d} "
    return date + (clock(time) if exact else f"{time:%H:%M:%S}")


def _positions(body: Any, path: Path) -> Path:
    """A path with positions in place of keys."""
    steps = []
    for step in path:
        steps.append(step if isinstance(step, str | int) else step.index(body) or 0)
        body = get(body, (step,))
    return tuple(steps)


def _lines(value: Any, path: Path, indent: str) -> Iterator[tuple[Path, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            if isinstance(item, dict | list) and item:
                yield (*path, key), f"{indent}{_scalar(key)}:"
                yield from _lines(item, (*path, key), indent + "  " * isinstance(item, dict))
            else:
                yield (*path, key), f"{indent}{_scalar(key)}: {_scalar(item)}"
    elif isinstance(value, list) and value:
        for position, item in enumerate(value):
            (inner, first), *rest = _lines(item, (*path, position), f"{indent}  ")
            yield inner, f"{indent}- {first[len(indent) + 2 :]}"
            yield from rest
    else:
        yield path, indent + _scalar(value)


def _scalar(value: Any) -> str:
    if token_key(value):
        return value_text(FieldValue.of(value))
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    return inert(show(value))


def _cut(line: str) -> str:
    """Shortens a line's quoted value, and never inside an escape."""
    start = line.rfind(': "', 0, _LONGEST_VALUE) if '"' in line[:_LONGEST_VALUE] else -1
    if start < 0:
        return line
    kept = re.sub(r"\\+(u[0-9a-f]{0,3})?$", "", line[: max(start + 20, 60)])
    return f'{kept}..."' if len(kept) + 4 < len(line) else line
