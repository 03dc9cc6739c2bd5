"""What a catalog entry may say. `forensics schema catalog-entry` is made from these classes."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from forensics.errors import UsageError
from forensics.kube.identity import GroupKind
from forensics.kube.kinds import Kinds
from forensics.kube.paths import parse_path
from forensics.reconcilers.catalog import expressions
from forensics.results.catalog import Basis
from forensics.results.governance import Verdict
from forensics.results.status import Health

_GROUPED = {info.kind.kind: info.kind for info in Kinds() if info.kind.group}
PLACEHOLDER = re.compile(r"\{(parent|child|field|before|value)\}")


def _path(text: str) -> str:
    try:
        parse_path(text)
    except UsageError as error:
        raise ValueError(str(error)) from None
    return text


def _exact_path(text: str) -> str:
    if "*" in text:
        raise ValueError("this field is written to, so its path cannot have a wildcard")
    return _path(text)


def _expression(text: str, info: ValidationInfo) -> str:
    """Compiling is slow, so the shipped entries' are compiled by their tests instead."""
    if not info.context:
        return text
    if info.context.get("shipped"):
        return expressions.Shipped(text)
    expressions.check(text)
    return text


def _sentence(text: str) -> str:
    if stray := re.search(r"\{\w+\}", PLACEHOLDER.sub("", text)):
        raise ValueError(f"{stray[0]} is none of {{parent}}, {{child}}, {{field}} or {{value}}")
    return text


def _message(text: str) -> str:
    try:
        re.compile(PLACEHOLDER.sub("x", text))
    except re.error as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return text


def group_kind(name: str) -> GroupKind:
    kind, _, group = name.partition(".")
    return GroupKind(group, kind)


def _kind_name(name: str) -> str:
    if name in _GROUPED:
        raise ValueError(f"a kind is written with its group, as in {_GROUPED[name]}")
    return name


Word = Annotated[str, Field(min_length=1)]
KindName = Annotated[
    str, Field(pattern=r"^[A-Z][A-Za-z0-9]*(\.[a-z0-9][a-z0-9.-]*)?$"), AfterValidator(_kind_name)
]
Pattern = Annotated[str, AfterValidator(_path)]
FieldPath = Annotated[str, AfterValidator(_exact_path)]
Expression = Annotated[Word, AfterValidator(_expression)]
Sentence = Annotated[Word, AfterValidator(_sentence)]


class _Part(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Rule(_Part):
    """What becomes of an edit. The first rule that fits decides; if none does, it is unknown."""

    fields: tuple[Pattern, ...] = ()
    """The fields that it is about, with all that lies in them. None means every field."""
    held: StrictBool = False
    """Only where managedFields show that the program holds the field."""
    condition: Expression | None = Field(None, alias="if")
    """jq, given `parent`, `child`, the `field`, its value `before`, and its new `value`."""
    verdict: Verdict
    because: Sentence
    when: Sentence | None = None
    warning: Sentence | None = None
    defers_to: Expression | None = None
    """jq, giving a reference to the object that decides instead. Unless that is seen, unknown."""
    basis: Basis | None = None
    """Where it was checked less well than the rest of the entry."""


class Event(_Part):
    """An Event on the parent that reports a write."""

    reason: Word
    message: Annotated[str, AfterValidator(_message)] | None = None
    """A regular expression, with `{before}` and `{value}`, that ties it to one write."""
    drift: Expression | None = None
    """jq, as in a rule: true if the value that was replaced cannot have been the program's."""


class Change(_Part):
    """Edits to the parent or the child that get the program to leave an edit alone, or make it."""

    summary: Sentence
    fields: tuple[Pattern, ...] = ()
    """The child's fields that it helps with. None means every field."""
    condition: Expression | None = Field(None, alias="if")
    """jq, as in a rule: whether to offer it."""
    target: Literal["parent", "child"] = "parent"
    set: dict[FieldPath, JsonValue] = {}
    """Fields and their new values. null removes one."""
    compute: dict[FieldPath, Expression] = {}
    """The same, with values from jq."""
    delivers: StrictBool = False
    """The program then makes the user's edit itself."""
    effects: tuple[Sentence, ...] = ()
    basis: Basis | None = None
    """Where it was checked less well than the rest of the entry."""


class Pause(Change):
    state: Sentence = "it is paused"
    """How it is described while it is in force."""
    in_force: Expression | None = None
    """jq, given the target. By default, it is in force while the values of `set` are there."""
    spares: Expression | None = None
    """jq, as in a rule. Other edits last only until the program next looks."""
    deletes: tuple[KindName, ...] = ()
    """The kinds of its children that the program deletes when it is paused."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.set or self.compute):
            raise ValueError("a pause needs `set` or `compute`")
        if self.compute and not self.in_force:
            raise ValueError("a pause with `compute` needs `inForce`")
        return self


class Tie(_Part):
    """One way in which the program is tied to objects that it writes, and what it does to them."""

    by: Literal["ownerReference", "reference", "mark", "manager"]
    parents: tuple[KindName, ...] = ()
    """The kinds of its own objects. With none, any owner will do, or no object stands for it."""
    children: tuple[KindName, ...] = ()
    """The kinds that it writes. None means every kind."""
    reference: Expression | None = None
    """jq, given a parent: the `apiVersion`, `kind` and `name` of each object that it names."""
    any_namespace: StrictBool = False
    """A reference may have a `namespace`, so parents are sought in every one."""
    marks: tuple[Word, ...] = ()
    """Keys of labels or annotations on the child. `*` may follow the slash."""
    parent_name: Expression | None = None
    """jq, given a marked child: its parent's `name`, or `namespace/name`."""
    condition: Expression | None = Field(None, alias="if")
    """jq, given the child: whether the tie counts."""
    fields: tuple[Pattern, ...] = ()
    """The only fields that it writes. None means that it makes the whole object."""
    shared: StrictBool = False
    """Those fields belong in a source too, so a fix may commit an edit that it leaves alone."""
    scales: StrictBool = False
    """Its writes are reported with the mechanism `autoscaler`."""
    rules: tuple[Rule, ...] = ()
    deleted: tuple[Rule, ...] = ()
    """What becomes of the child's deletion, where `reverted` means that it is made again."""
    declares: dict[Pattern, FieldPath] = {}
    """The child's fields that it copies, each with the parent's field that holds the value."""
    accepts: Expression | None = None
    """jq, as in a rule: whether a value may be put in the parent's field. If not, no fix does."""
    events: tuple[Event, ...] = ()
    pauses: tuple[Pause, ...] = ()
    """The narrowest first."""
    lasting: tuple[Change, ...] = ()
    """Where `declares` has no answer. One that sets nothing is advice alone."""
    release: Sentence | None = None
    """How to end a fight with another reconciler."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if fault := next(self._faults(), None):
            raise ValueError(fault)
        return self

    def _faults(self) -> Iterator[str]:
        if (self.by == "reference") != bool(self.reference):
            yield "`reference` and `by: reference` go together"
        if self.by == "reference" and not self.parents:
            yield "a tie by reference needs `parents`"
        if self.by == "mark" and not self.marks:
            yield "a tie by mark needs `marks`"
        if self.marks and self.by not in ("mark", "ownerReference"):
            yield f"`marks` do nothing in a tie by {self.by}"
        if any("*" in mark.partition("/")[0] for mark in self.marks):
            yield "in `marks`, `*` can only come after the slash"
        if self.by in ("mark", "manager") and bool(self.parents) != bool(self.parent_name):
            yield f"in a tie by {self.by}, `parents` and `parentName` go together"
        on_parent = (c for c in (*self.pauses, *self.lasting) if c.target == "parent")
        if not self.has_parent and (self.declares or any(c.set or c.compute for c in on_parent)):
            yield "no object stands for the program here, so a change needs `target: child`"

    @property
    def has_parent(self) -> bool:
        return bool(self.parents) or self.by == "ownerReference"


class HealthRule(_Part):
    condition: Expression | None = Field(None, alias="if")
    """jq, given the object."""
    health: Health = Field(alias="is")
    because: Sentence
    detail: Expression | None = None
    """jq, giving the object's own message."""


class Kind(_Part):
    kind: KindName
    plural: Word | None = None
    """Where English spelling does not give it."""
    short_names: tuple[Word, ...] = ()
    namespaced: StrictBool = True
    health: tuple[HealthRule, ...] = ()
    """The first that fits decides; if none does, its health is unknown."""


class Nature(StrEnum):
    CLIENT = "client"
    AUTOMATIC = "automatic"
    UNKNOWN = "unknown"


class Entry(_Part):
    """A program that writes to Kubernetes objects."""

    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$")]
    title: Word
    basis: Basis
    """Whether the entry was checked by running the program, against recordings, or only read."""
    version: Word | None = None
    """The version that it was checked against."""
    nature: Literal["automatic", "client"] = "automatic"
    """A client writes only when a person or a script runs it."""
    managers: tuple[Word, ...] = ()
    """The field managers that it writes as. One may end in `*`."""
    accounts: tuple[Word, ...] = ()
    """Words in the names of the accounts that it runs as."""
    only_tied: StrictBool = False
    """It puts nothing back but as its ties say. Otherwise any other field of its is unknown."""
    advice: Sentence | None = None
    """How to stop it, where no pause applies."""
    kinds: tuple[Kind, ...] = ()
    ties: tuple[Tie, ...] = ()

    @model_validator(mode="after")
    def _is_recognisable(self) -> Self:
        if not (self.managers or self.ties or self.kinds):
            raise ValueError("an entry needs `managers`, `ties` or `kinds`")
        if any("*" in manager[:-1] or manager == "*" for manager in self.managers):
            raise ValueError("in `managers`, `*` can only end a name")
        for tie in self.ties:
            unnamed = tie.by == "ownerReference" and not (tie.parents or tie.marks)
            if (tie.by == "manager" or unnamed) and not self.managers:
                raise ValueError(f"this tie by {tie.by} needs the entry's `managers`")
            if unlisted := set(tie.parents) - {kind.kind for kind in self.kinds}:
                raise ValueError(f"the parent {min(unlisted)} is not among the entry's `kinds`")
        return self

    @property
    def caveat(self) -> str:
        """What every answer that rests on the entry must add."""
        if self.basis is not Basis.READ:
            return ""
        return f"the entry for {self.title} was only read, never run"

    def caveat_on(self, part: Rule | Change) -> str:
        only_read = f"this part of the entry for {self.title} was only read, never run"
        return self.caveat or (only_read if part.basis is Basis.READ else "")

    @property
    def warnings(self) -> tuple[str, ...]:
        caveat = f" ({self.caveat})" if self.caveat else ""
        return (f"To stop {self.title}: {self.advice}{caveat}.",) if self.advice else ()
