"""Whether a write that replaced another undid it: rules tried in order, until one applies."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Final, NamedTuple

from forensics.analysis.writes.author import Author, Parties
from forensics.analysis.writes.deltas import Delta
from forensics.evidence.observations import Observation
from forensics.evidence.timing import QUEUED_REACTION, REACTION, STREAM_SKEW
from forensics.kube.paths import Path, get
from forensics.kube.times import Time
from forensics.kube.values import same
from forensics.reconcilers.base import Link
from forensics.reconcilers.estate import Estate
from forensics.results.document import FieldValue

#: In place of a value from before the evidence begins.
UNSEEN: Final = object()


class Judgement(Enum):
    NONE = auto()
    REVERT = auto()
    OVERWRITE = auto()
    #: One reconciler replaced another's value with a third, which matters only in a fight.
    TURN = auto()
    #: The value came back, but the evidence does not show that two parties were involved.
    DOUBT = auto()
    #: A reconciler replaced an edit that was made before the evidence begins.
    UNSEEN_EDIT = auto()


@dataclass(slots=True)
class LastWrite:
    """The write that gave a field the value that it has."""

    path: Path
    delta: Delta
    before: Any
    after: Any
    #: Earlier values whose return would also undo it: those before a run of edits.
    origins: list[Any] = field(default_factory=list)
    #: It put the field back, so it departs from nothing.
    restorative: bool = False


class Replacement(NamedTuple):
    """An edit, the write that took its place, and what the rule of that name made of them."""

    judgement: Judgement
    rule: str
    path: Path
    before: Any
    edit: Author
    revert: Author


@dataclass(frozen=True, slots=True)
class Pair:
    """Two writes to a field, one after the other."""

    view: Estate
    old: LastWrite
    edit: Author
    writer: Author
    parties: Parties
    #: The second brought back a value from before the first.
    restores: bool

    @property
    def on_drift(self) -> bool:
        return answers_drift(self.edit, self.writer)

    def declared(self, link: Link, version: Observation, moment: Time) -> FieldValue | None:
        """The value that a parent declared at a moment, if that is known."""
        view = self.view.at(moment, nearest=True)
        parent = view.get(link.parent).observation
        if link.is_object and (parent is None or parent.uid != link.uid):
            return None
        found = view.declaration(replace(link, observation=parent), version, self.old.path)
        return found.value if found else None


def answers_drift(edit: Author, writer: Author) -> bool:
    """Whether a reconciler wrote because of the edit, and not because its source moved."""
    return bool(writer.claim and writer.claim.corrects_drift) or _within(edit, writer, REACTION)


def _within(edit: Author, writer: Author, limit: int) -> bool:
    start, end = edit.version.time, writer.version.time
    return start is not None and end is not None and end - start < limit


def _follows_its_source(pair: Pair) -> bool:
    """What it replaced was its own value: restored for it, or declared by it in the meantime."""
    if pair.on_drift or pair.old.restorative:
        return not pair.on_drift
    claim, before, seen = pair.writer.claim, pair.writer.delta.before, pair.writer.version
    if claim is None or before is None or seen.time is None:
        return False
    wanted = pair.declared(claim.link, before, seen.moment - STREAM_SKEW)
    return wanted is not None and same(wanted.raw, pair.old.after)


def _may_be_its_own(pair: Pair) -> bool:
    """The edit names no other party, and the reconciler could have made it."""
    claim, edit = pair.writer.claim, pair.edit
    if pair.parties is Parties.DIFFERENT or claim is None:
        return pair.parties is not Parties.DIFFERENT
    if wanted := pair.declared(claim.link, edit.version, edit.version.moment):
        return same(wanted.raw, pair.old.after)
    traceable = edit.write.consecutive and edit.version.has_managed_fields
    return not pair.on_drift and (claim.removals_are_silent or not traceable)


def _departs_from_declared(pair: Pair) -> bool:
    """That makes it an edit, even if it brings back an older value."""
    if pair.edit.reconciles:
        return True
    version, path = pair.writer.version, pair.old.path
    for link in pair.view.at(version.moment, nearest=True).governors(version, path):
        if wanted := pair.declared(link, version, version.moment):
            return not same(wanted.raw, get(version.object, path))
    return False


def _tries_again(pair: Pair) -> bool:
    """Whoever lost the last round and writes the same again is editing, not reverting."""
    return pair.old.restorative or (pair.edit.automatic and not pair.writer.automatic)


def _prompt_controller(pair: Pair) -> bool:
    nameless = pair.parties is Parties.UNKNOWN
    return nameless and pair.writer.automatic and _within(pair.edit, pair.writer, QUEUED_REACTION)


class Rule(NamedTuple):
    name: str
    applies: Callable[[Pair], bool]
    #: If the earlier value came back, and if a third one was written.
    restored: Judgement
    replaced: Judgement = Judgement.NONE


_NONE, _REVERT, _DOUBT = Judgement.NONE, Judgement.REVERT, Judgement.DOUBT
_SAME_PARTY = Rule("same-party", lambda pair: pair.parties is Parties.SAME, _NONE)

# docs/findings.md lists both tables.
BY_A_RECONCILER = (
    _SAME_PARTY,
    Rule("two-reconcilers", lambda pair: pair.edit.reconciles, _REVERT, Judgement.TURN),
    Rule("follows-its-source", _follows_its_source, _NONE),
    Rule("nameless-edit", lambda p: p.parties is Parties.UNKNOWN and _may_be_its_own(p), _DOUBT),
    Rule(
        "its-own-manager", lambda p: p.parties is Parties.INDISTINCT and _may_be_its_own(p), _NONE
    ),
    Rule("undoes-a-controller", lambda pair: pair.edit.automatic, _REVERT),
    Rule("undoes-an-edit", lambda pair: True, _REVERT, Judgement.OVERWRITE),
)
BY_ANOTHER_WRITER = (
    _SAME_PARTY,
    Rule("third-value", lambda pair: not pair.restores, _NONE),
    Rule("departs-from-declared", _departs_from_declared, _NONE),
    Rule("tries-again", _tries_again, _NONE),
    Rule("another-party", lambda pair: pair.parties is Parties.DIFFERENT, _REVERT),
    Rule("prompt-controller", _prompt_controller, _REVERT),
    Rule("one-party-or-two", lambda pair: True, _DOUBT),
)


def judge(pair: Pair) -> Replacement:
    rules = BY_A_RECONCILER if pair.writer.reconciles else BY_ANOTHER_WRITER
    rule = next(rule for rule in rules if rule.applies(pair))
    judgement = rule.restored if pair.restores else rule.replaced
    return Replacement(judgement, rule.name, pair.old.path, pair.old.before, pair.edit, pair.writer)
