"""Edits, to a live object or to its source, and the remedies that are made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, Final, NamedTuple

from forensics.evidence.observations import Observation
from forensics.kube.groups import is_custom
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get, put
from forensics.kube.schema import is_map
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, Object, same, show
from forensics.kube.well_known import REPLICAS
from forensics.results.causes import SourceRef


class _Unspecified(StrEnum):
    VALUE = "(unspecified)"


#: An edit's value where the question is about the field: it differs from every declared value.
UNSPECIFIED: Final = _Unspecified.VALUE


class Verb(NamedTuple):
    """A command of a reconciler's own CLI, which takes kubectl's flags and an object's name."""

    program: str
    words: tuple[str, ...]
    #: The words that remove the field again.
    opposite: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Edit:
    """A change that someone made, or might make. A value of ABSENT removes the field."""

    target: Observation
    path: Path
    value: Any
    #: The field manager that it is made with; "" if that is not known.
    manager: str = ""
    #: "scale" for a count that is set as `kubectl scale` sets it.
    subresource: str = ""
    #: The command that makes it, where that is not kubectl.
    verb: Verb | None = None
    #: It is known to be made with `kubectl apply --server-side`.
    server_side: bool = False

    @property
    def is_server_side_apply(self) -> bool:
        """By kubectl under its own name, which `kubectl scale` and `cordon` write under too."""
        other = self.path in (REPLICAS, ("spec", "unschedulable"))
        plain = self.manager == "kubectl" and not self.subresource
        return plain and (self.server_side or not other)

    @property
    def result(self) -> Object:
        edited: Object = put(self.target.object, self.path, self.value)
        return edited

    @property
    def changes(self) -> bool:
        return not same(get(self.target.object, self.path), self.value)

    @property
    def widened(self) -> "Edit":
        """The removal of a last entry is that of its map or list, if the server drops that."""
        around, identity = self.path[:-1], self.target.identity
        if self.value is not ABSENT or not self.changes or (left := get(self.result, around)):
            return self
        built_in = around[:1] == ("metadata",) or not is_custom(identity.group_kind)
        dropped = built_in and (isinstance(left, list) or is_map(identity.kind, around))
        return replace(self, path=around) if dropped else self

    @property
    def shown_value(self) -> str:
        """The value in advice, where a stand-in for a hidden one must not be copied."""
        return "your value" if contains_token(self.value) else show(self.value)

    @classmethod
    def append(cls, target: Observation, path: Path, item: Any) -> "Edit":
        """Adds to a list, keeping the entries that are already in it."""
        items = get(target.object, path)
        return cls(target, path, [*(items if isinstance(items, list) else ()), item])

    @classmethod
    def drop(cls, target: Observation, path: Path, index: int) -> "Edit":
        items = get(target.object, path)
        return cls(target, path, [*items[:index], *items[index + 1 :]] or ABSENT)


@dataclass(frozen=True, slots=True)
class SourceEdit:
    """Edits of one object, to be made in whatever `reader` renders it from."""

    reader: Identity
    sources: tuple[SourceRef, ...]
    edits: tuple[Edit, ...]

    @property
    def origin(self) -> str:
        return origin(self.reader, self.sources)


def origin(reader: Identity, sources: Sequence[SourceRef]) -> str:
    return " and ".join(map(str, sources)) or f"the source of {reader}"


@dataclass(frozen=True, slots=True)
class Remedy:
    """One reconciler's part in a plan: live edits, an edit of its source, or advice alone."""

    summary: str
    edits: tuple[Edit, ...] = ()
    side_effects: tuple[str, ...] = ()
    blast_radius: tuple[Identity, ...] = ()
    #: The edits change the field through the reconciler, so the user's own edit is not needed.
    delivers: bool = False
    source_edit: SourceEdit | None = None

    @classmethod
    def commit(cls, change: SourceEdit, side_effects: tuple[str, ...] = ()) -> "Remedy":
        first = change.edits[0]
        target, fields = first.target.identity, ", and ".join(map(instruction, change.edits))
        what = f"in {target}, {fields}" if first.path else f"remove {target}"
        summary = f"Commit it to {change.origin}: {what}"
        return cls(summary, (), side_effects, (target,), source_edit=change)

    @classmethod
    def merged(cls, parts: Sequence["Remedy"]) -> "Remedy":
        """One reconciler's remedies for several fields of one object."""
        first = parts[0]
        if first.source_edit and all(part.source_edit for part in parts):
            edits = tuple(e for part in parts if part.source_edit for e in part.source_edit.edits)
            return cls.commit(replace(first.source_edit, edits=edits), first.side_effects)
        return replace(
            first,
            summary=", and ".join(dict.fromkeys(part.summary for part in parts)),
            edits=tuple(edit for part in parts for edit in part.edits),
        )


def instruction(edit: Edit) -> str:
    name = format_path(edit.path)
    return f"remove {name}" if edit.value is ABSENT else f"set {name} to {edit.shown_value}"


class Provenance(Enum):
    """Whether a setting was declared with its object, or added to the live one."""

    DECLARED = auto()
    ADDED = auto()
    UNKNOWN = auto()

    @property
    def doubt(self) -> str:
        return " (its source may declare this)" if self is Provenance.UNKNOWN else ""


@dataclass(frozen=True, slots=True)
class ActivePause:
    holder: Observation
    description: str
    #: The edits that lift it; none where they might remove something that was declared.
    lift: tuple[Edit, ...] = ()
    #: The holder's field that makes it, and the entry if that field is a list.
    path: Path = ()
    entry: Any = ABSENT
    #: None leaves it to whoever holds that field.
    provenance: Provenance | None = None
    #: The one object that it is about, where that is not its holder.
    subject: Identity | None = None
    #: It may hold others than its subject, so one of them is no reason to lift it.
    shared: bool = False
    #: The edits that would lift it, where `lift` has none for fear of that.
    withheld: tuple[Edit, ...] = ()
    #: Whether it bears on one of the holder's children. None is all of them.
    selects: Callable[[Observation], bool] | None = field(default=None, compare=False)
    #: Whether it only serves to make another pause last.
    serves: Callable[["ActivePause"], bool] | None = field(default=None, compare=False)

    @property
    def about(self) -> Identity:
        return self.subject or self.holder.identity

    @classmethod
    def of_entry(
        cls, holder: Observation, description: str, path: Path, index: int, known: Provenance
    ) -> "ActivePause":
        removal, entry = (Edit.drop(holder, path, index),), get(holder.object, (*path, index))
        lift, withheld = (removal, ()) if known is Provenance.ADDED else ((), removal)
        return cls(holder, description, lift, path, entry, known, withheld=withheld)
