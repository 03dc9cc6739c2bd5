"""Whether a write that replaced another undid it: rules tried in order, until one applies."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import dropwhile
from typing import Any, Final, NamedTuple

from forensics.analysis.findings.likeness import alike
from forensics.analysis.writes.author import Actor, Author, Parties
from forensics.analysis.writes.deltas import Delta
from forensics.evidence.dating import possible_at, surely_within
from forensics.evidence.observations import Observation
from forensics.evidence.timing import QUEUED_REACTION, REACTION, STREAM_SKEW
from forensics.evidence.versions import earlier
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.times import Time
from forensics.reconcilers.base import Claim, Link
from forensics.reconcilers.base.operations import OperationClaim
from forensics.reconcilers.estate import Estate
from forensics.results.document import FieldValue
from forensics.results.status import Sync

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
    #: A program that no reconciler accounts for replaced a value, perhaps by design.
    UNACCOUNTED = auto()
    #: A reconciler or another program replaced an edit that was made before the evidence begins.
    UNSEEN_EDIT = auto()
    #: A reconciler replaced an edit that may have been committed in the meantime.
    MAYBE_COMMITTED = auto()


#: Those that give a lead.
DOUBTS = (Judgement.DOUBT, Judgement.UNACCOUNTED, Judgement.UNSEEN_EDIT, Judgement.MAYBE_COMMITTED)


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


@dataclass(frozen=True)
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

    @property
    def one_reconciler(self) -> bool:
        return bool(self.edit.claim and self.writer.claim) and self.parties is Parties.SAME

    @cached_property
    def committed(self) -> bool | None:
        is_a_loss = self.restores or not self.edit.automatic
        return is_a_loss and was_committed(self.view, self.edit, self.writer)

    def means(self, wanted: FieldValue, value: Any) -> bool:
        return alike(self.view.registry, self.writer.version, self.old.path, wanted.raw, value)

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
    return surely_within(edit.version, writer.version, limit)


def _follows_its_source(pair: Pair) -> bool:
    """What it replaced was its own value: restored for it, or declared by it in the meantime."""
    if pair.on_drift or pair.old.restorative:
        return not pair.on_drift
    claim, before, seen = pair.writer.claim, pair.writer.delta.before, pair.writer.version
    if claim is None or before is None or (seen.time is None and not seen.recalled):
        return False
    wanted = pair.declared(claim.link, _before_takeover(pair, before), seen.moment - STREAM_SKEW)
    return wanted is not None and pair.means(wanted, pair.old.after)


def was_committed(view: Estate, edit: Author, writer: Author) -> bool | None:
    """Whether a reconciler's source took up an edit without a write. None if it may have."""
    claim = writer.claim
    if claim is None or claim.corrects_drift:
        return False
    return view.at(writer.version.moment, nearest=True).adopted(claim, edit.write, writer.write)


def _before_takeover(pair: Pair, before: Observation) -> Observation:
    """An operation may move a field to its own manager, only to change it in its next write."""
    if (began := pair.writer.began) is None:
        return before
    found = before
    for version in earlier(pair.view, before, pair.edit.version.moment):
        if version.content_hash != before.content_hash:
            break
        found = version
        holders = {entry.manager for entry in managed.holders_in(version.object, pair.old.path)}
        is_the_edit = version.resource_version == pair.edit.version.resource_version
        if is_the_edit or pair.edit.manager in holders or version.precedes(began - STREAM_SKEW):
            break
    return found


def _undoes_a_departure(pair: Pair) -> bool:
    """It went back to its source after a person had it apply something else, as in a rollback."""
    edit, writer = pair.edit, pair.writer
    if not (pair.one_reconciler and edit.departs) or writer.departs:
        return False
    return not (writer.person and writer.person == edit.person) and not _caught_up(pair)


def _caught_up(pair: Pair) -> bool:
    """Between the two writes, the source came to say what had been applied."""
    claim = pair.edit.claim
    if not isinstance(claim, OperationClaim) or claim.hides_drift:
        return False
    view, start = pair.view, pair.edit.version.moment
    end = pair.writer.began or pair.writer.version.moment - STREAM_SKEW
    versions = view.history(claim.link.parent, start)
    states = (view.at(v.moment).reading(v).sync for v in versions if start < v.moment < end)
    return Sync.SYNCED in dropwhile(lambda state: state is not Sync.OUT_OF_SYNC, states)


def _may_be_its_own(pair: Pair) -> bool:
    """The edit names no other party, and the reconciler could have made it."""
    claim, edit = pair.writer.claim, pair.edit
    if pair.parties is Parties.DIFFERENT or claim is None:
        return pair.parties is not Parties.DIFFERENT
    if not claim.corrects_drift and _may_have_declared(pair, claim.link):
        return True
    if wanted := pair.declared(claim.link, edit.version, edit.version.moment):
        return pair.means(wanted, pair.old.after)
    return not (pair.on_drift or _would_have_signed(claim, pair))


def _may_have_declared(pair: Pair, link: Link) -> bool:
    """Recalled versions of two objects have no order, so any that the bounds allow counts."""
    edited = pair.edit.version
    if edited.bounds is None or not link.is_object:
        return False
    parents = list(possible_at(pair.view.history(link.parent), edited.bounds))
    view = pair.view.at(edited.moment, nearest=True)
    found = (view.declaration(replace(link, observation=p), edited, pair.old.path) for p in parents)
    values = (each.value for each in found if each and each.value)
    return not parents or any(pair.means(value, pair.old.after) for value in values)


def _would_have_signed(claim: Claim, pair: Pair) -> bool:
    """Whether managedFields would name the reconciler, had it made the edit."""
    edit, writer = pair.edit.write, pair.writer
    if not (edit.consecutive and edit.after.has_managed_fields):
        return False
    if edit.unheld:
        return writer.named and writer.write.subresource != "scale"
    return not claim.removals_are_silent


def _departs_from_declared(pair: Pair) -> bool:
    """That makes it an edit, even if it brings back an older value."""
    if pair.edit.reconciles:
        return True
    if pair.writer.actor is not Actor.CLIENT:
        return False
    version, path = pair.writer.version, pair.old.path
    for link in pair.view.at(version.moment, nearest=True).governors(version, path):
        if wanted := pair.declared(link, version, version.moment):
            return not pair.means(wanted, get(version.object, path))
    return False


def _tries_again(pair: Pair) -> bool:
    """Whoever lost the last round and writes the same again is editing, not reverting."""
    if pair.old.restorative:
        return not (pair.writer.automatic and pair.edit.actor is Actor.CLIENT)
    return pair.edit.automatic and not pair.writer.automatic


def _unaccounted_syncs(pair: Pair) -> bool:
    """Several of a reconciler's objects write under one name, and people write through them."""
    unclaimed = pair.edit.claim is None or pair.writer.claim is None
    return pair.parties is Parties.SAME and pair.edit.reconciles and unclaimed


def _program_replaces_an_edit(pair: Pair) -> bool:
    by_person = pair.edit.actor is Actor.CLIENT or pair.edit.departs
    return by_person and _is_stranger(pair.writer) and not pair.restores


def _program_undoes_a_release(pair: Pair) -> bool:
    """Where the reconciler was itself undoing that program, that revert is the finding."""
    return pair.edit.reconciles and _is_stranger(pair.writer) and not pair.old.restorative


def _release_went_unseen(pair: Pair) -> bool:
    """A recalled removal has neither a manager nor a time, so it may be the next release's."""
    recalled = pair.writer.version.recalled and pair.parties is Parties.UNKNOWN
    return recalled and pair.edit.reconciles and not pair.old.restorative


def _is_stranger(writer: Author) -> bool:
    return writer.is_program and writer.rule != "bookkeeper"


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
_UNSURE = Judgement.MAYBE_COMMITTED
_SAME_PARTY = Rule("same-party", lambda pair: pair.parties is Parties.SAME, _NONE)

# docs/reference/findings.md lists both tables.
BY_A_RECONCILER = (
    Rule("undoes-a-departure", _undoes_a_departure, _REVERT, Judgement.OVERWRITE),
    Rule("unaccounted-syncs", _unaccounted_syncs, _DOUBT),
    _SAME_PARTY,
    Rule("two-reconcilers", lambda pair: pair.edit.reconciles, _REVERT, Judgement.TURN),
    Rule("follows-its-source", _follows_its_source, _NONE),
    Rule("committed", lambda pair: pair.committed is True, _NONE),
    Rule("nameless-edit", lambda p: p.parties is Parties.UNKNOWN and _may_be_its_own(p), _DOUBT),
    Rule(
        "its-own-manager", lambda p: p.parties is Parties.INDISTINCT and _may_be_its_own(p), _NONE
    ),
    Rule("may-be-committed", lambda pair: pair.committed is None, _UNSURE, _UNSURE),
    Rule("undoes-a-controller", lambda pair: pair.edit.automatic, _REVERT),
    Rule("undoes-an-edit", lambda pair: True, _REVERT, Judgement.OVERWRITE),
)
BY_ANOTHER_WRITER = (
    _SAME_PARTY,
    Rule("program-replaces-an-edit", _program_replaces_an_edit, _NONE, Judgement.UNACCOUNTED),
    Rule("third-value", lambda pair: not pair.restores, _NONE),
    Rule("program-undoes-a-release", _program_undoes_a_release, Judgement.UNACCOUNTED),
    Rule("release-went-unseen", _release_went_unseen, _DOUBT),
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
