"""What an object must show before a tie is worth trying, so that most are never asked."""

from collections.abc import Iterator
from typing import TypeAlias

from forensics.evidence.observations import Observation
from forensics.kube.values import mappings, string
from forensics.reconcilers.catalog.entry import Entry, Tie
from forensics.reconcilers.catalog.programs import Programs

Clue: TypeAlias = tuple[str, str]
_ANYTHING = ("any", "")


def wanted(entry: Entry, tie: Tie) -> Iterator[Clue]:
    """Any one of them will do."""
    if tie.by == "reference":
        yield from [("kind", _kind(name)) for name in tie.children] or [_ANYTHING]
    elif tie.by == "ownerReference" and tie.parents:
        yield from (("owner", _kind(name)) for name in tie.parents)
    else:
        yield from (("mark", _domain(mark)) for mark in tie.marks)
        if tie.by != "mark":
            yield "program", entry.name


def shown(child: Observation, programs: Programs) -> Iterator[Clue]:
    metadata = child.object.get("metadata")
    yield _ANYTHING
    yield "kind", child.identity.kind
    for key in (*child.labels, *child.annotations):
        yield "mark", _domain(key)
    for owner in mappings(metadata, "ownerReferences"):
        yield "owner", string(owner, "kind")
    for held in mappings(metadata, "managedFields"):
        if program := programs.known(string(held, "manager")):
            yield "program", program.name


def _kind(name: str) -> str:
    return name.partition(".")[0]


def _domain(key: str) -> str:
    return key.partition("/")[0]
