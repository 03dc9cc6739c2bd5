"""A finding as an audience hears it: a question, its answer, and the writes that show it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from forensics.render.terminal import value_text
from forensics.results.causes import Declaration
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import FieldWrite
from forensics.results.fixes import Fix

Part = Literal["edit", "undo", "seen"]


class Cite(NamedTuple):
    part: Part
    name: str
    write: FieldWrite
    party: ObjectRef | None = None
    #: The object that shows the write, if that is not the story's own.
    object: ObjectRef | None = None
    #: The ID of the deletion that the write asked for.
    deletion: str | None = None


@dataclass(kw_only=True)
class Story:
    word: str
    object: ObjectRef
    fields: list[str]
    question: str
    answer: str
    cites: list[Cite]
    #: Labelled paragraphs: chain, evidence, unknown and the like.
    rows: dict[str, list[str]] = field(default_factory=dict)
    fixes: Sequence[Fix] = ()
    #: What it is about, if that is more than its object.
    subject: str = ""


def chain_text(chain: Sequence[ObjectRef], subject: ObjectRef | str) -> str:
    return " -> ".join(map(str, (*reversed(chain), subject)))


def will_it_hold(
    editor: object, subject: ObjectRef, field: str | None, value: FieldValue | None
) -> str:
    """Worded alike whatever became of the edit, so that it gives no hint."""
    if field is None:
        did = f"deleted {subject}"
    elif value and not value.present:
        did = f"removed {field} from {subject}"
    else:
        did = f"set {field} of {subject} to {value_text(value)}"
    return f"{editor} {did}. Will that hold? If not, what will undo it?"


def declared_text(declaration: Declaration) -> str:
    value = declaration.value
    says = f", which says {value_text(value)}" if value and value.present else ""
    return declaration.description + says


def unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
