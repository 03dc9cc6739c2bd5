"""Turns a command's flags into what its text needs to print the next command."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from forensics.api.evidence import Where
from forensics.api.own_entries import given
from forensics.api.plugins import installed
from forensics.kube.kinds import Kinds
from forensics.render.asked import Asked


def asked(
    command: str,
    where: Where,
    target: str | None = None,
    field: str | None = None,
    *,
    repos: Iterable[Path] | None = None,
    **more: Any,
) -> Asked:
    recording = str(where.recording) if where.recording else None
    if recording and recording != "-" and recording.startswith("-"):
        recording = f"./{recording}"
    return Asked(
        command=command,
        recording=recording,
        target=target is not None,
        one_field=field is not None,
        evidence=[*where.flags(), *(word for path in given() for word in ("--catalog", str(path)))],
        repos=list(map(str, repos or ())),
        kinds=Kinds(installed().known_kinds()),
        **more,
    )
