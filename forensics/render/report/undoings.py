"""Reverts, overwrites and fights as causes."""

from collections.abc import Iterator
from dataclasses import dataclass

from forensics.render import markdown as md
from forensics.render.contrast import contrast, from_to, itemised
from forensics.render.origins import because_text
from forensics.render.report.cause import (
    SUMMARISED,
    Cause,
    Role,
    chain_lines,
    commit_reasons,
    origin_lines,
    reason,
    subject,
)
from forensics.render.stories import begins_with_edit
from forensics.render.story import chain_text, unique
from forensics.render.terminal import count, value_text
from forensics.render.words import cause_text, editor_text, seconds_text, series
from forensics.results.causes import Mechanism
from forensics.results.explanation import Explanation
from forensics.results.findings import Fight, Revert

_NAMED = 3
_NO_RECONCILER = {
    Mechanism.CLIENT: "A person or a script did it, not a reconciler",
    Mechanism.UNKNOWN: "The evidence does not show why",
}


@dataclass
class Undone(Cause):
    """One party and mechanism, with all that it undid."""

    reverts: list[Revert]
    overwritten: set[str]

    @property
    def findings(self) -> list[Revert]:
        return self.reverts

    @property
    def title(self) -> str:
        first = self.reverts[0]
        unknown = first.mechanism is Mechanism.UNKNOWN
        return f"unknown, written by {self._by}" if unknown else self._by

    @property
    def _by(self) -> str:
        return self.names.placed(cause_text(self.reverts[0]), self.reverts[0].chain)

    def alone(self) -> Explanation:
        return Explanation(
            reverts=[revert for revert in self.reverts if revert.id not in self.overwritten],
            overwrites=[revert for revert in self.reverts if revert.id in self.overwritten],
        )

    def sentence(self) -> str:
        first, by = self.reverts[0], f"**{md.text(self._by)}** {self.verdict}"
        names = sorted({editor_text(revert) for revert in self.reverts})
        editors = md.text(series(names)) if len(names) < 4 else count(len(names), "writer")
        if len(self.reverts) > 1:
            fields = {revert.field for revert in self.reverts}
            where = self.names.some((revert.object for revert in self.reverts), _NAMED)
            where = (
                f"{md.code(first.field)} of {where}" if first.field and len(fields) == 1 else where
            )
            return f"{len(self.reverts):,} edits to {where}, by {editors}, were undone by {by}."
        what = self.names.of(first.object, first.field)
        did = f"deleted {what}"
        if begins_with_edit(first):
            did = f"set {what} to {md.code(value_text(first.edit.value))}"
        elif first.field:
            did = f"changed {what} {from_to(first.before, first.edit.value, md.code)}"
        lasted = first.lasted_seconds
        later = "" if lasted is None else f" {seconds_text(lasted)} later"
        return f"{editors} {did}. It was {self._verb(first)}{later} by {by}."

    def reasons(self) -> Iterator[str]:
        last = self.reverts[-1]
        if last.mechanism in _NO_RECONCILER:
            yield _NO_RECONCILER[last.mechanism]
        alike = len({(revert.object.identity, revert.field) for revert in self.reverts}) == 1
        if last.declaration and last.chain:
            by, why = self.names.reconciler(last.chain[0]), because_text(last.declaration, None)
            which = "" if alike else f", last to {self.names.of(last.object, last.field)}"
            yield f"{md.code(by)} applied its own value{which}: {reason(why)}"
        yield from commit_reasons([last.origin], "That value's commit")
        yield from map(reason, last.occasion[:2] if alike else ())
        yield from self.names.above(last.chain)

    def paragraphs(self) -> Iterator[str]:
        reverts, last = self.reverts, self.reverts[-1]
        declared = unique(r.declaration.description for r in reverts if r.declaration)
        meanings = unique(text for r in reverts for text in r.meaning)
        occasions = unique(text for r in reverts for text in r.occasion)[:SUMMARISED]
        yield md.bullets(
            [
                f"Mechanism: {last.mechanism}. Confidence: **{self.confidence}**.",
                *chain_lines(last.chain, last.chain_end),
                *(f"Declared by: {md.text(text)}." for text in declared),
                *origin_lines(
                    last.git_log, (revert.origin for revert in reverts), "The value's commit"
                ),
                *(f"Note: {md.with_code(text)}." for text in meanings),
                *(f"Why then: {md.text(text)}." for text in occasions),
            ]
        )
        header = "Finding", "Field", "Edited by", "Before, edit, after", "Outcome"
        yield md.table(header, map(self._row, reverts))

    def roles(self) -> Iterator[Role]:
        for revert in self.reverts:
            edit = f"edit by {md.code(str(revert.edited_by))}" if revert.edited_by else "edit"
            if begins_with_edit(revert):
                field, value = md.code(revert.field or ""), md.code(value_text(revert.edit.value))
                edit = f"edit: {md.text(editor_text(revert))} had set {field} to {value}"
            verdict = f"**{self._verb(revert)}**: cause {self.number}, {revert.confidence}"
            yield Role(revert.object, revert.edit, edit)
            yield Role(revert.object, revert.revert, verdict)

    def _verb(self, revert: Revert) -> str:
        if revert.id in self.overwritten:
            return "overwritten"
        return "reverted" if revert.field else "created again"

    def _row(self, revert: Revert) -> list[str]:
        lasted = revert.lasted_seconds
        return [
            md.code(revert.id),
            subject(revert.object, revert.field),
            md.text(editor_text(revert)),
            _values(revert),
            self._verb(revert) + ("" if lasted is None else f" after {seconds_text(lasted)}"),
        ]


def _values(revert: Revert) -> str:
    if revert.field is None:
        return "present → deleted → present"
    values = revert.before, revert.edit.value, revert.revert.value
    if (edit := itemised(*values[:2])) and (undoing := itemised(*values[1:])):
        return f"{md.code(edit)}, then {md.code(undoing)}"
    before, *rest = map(md.code, contrast(*values))
    return " → ".join(("not seen" if begins_with_edit(revert) else before, *rest))


@dataclass
class Fought(Cause):
    fight: Fight

    @property
    def findings(self) -> list[Fight]:
        return [self.fight]

    @property
    def title(self) -> str:
        return f"a fight between {' and '.join(map(str, self.fight.parties))}"

    def sentence(self) -> str:
        fight = self.fight
        parties = " and ".join(md.code(self.names.reconciler(party)) for party in fight.parties)
        over, rounds = self.names.of(fight.object, fight.field), count(len(fight.rounds), "round")
        return f"{parties} fought over {over} for {rounds} {self.verdict}."

    def reasons(self) -> Iterator[str]:
        last = {md.code(self.names.reconciler(r.party)): r.value for r in self.fight.rounds}
        sides = zip(last, contrast(*last.values()), strict=True)
        wants = series([f"{who} last set {md.code(value)}" for who, value in sides])
        yield f"Each undoes the other: {wants}"

    def alone(self) -> Explanation:
        return Explanation(fights=[self.fight])

    def roles(self) -> Iterator[Role]:
        for number, round in enumerate(self.fight.rounds, 1):
            text = f"round {number}, {md.code(str(round.party))}: cause {self.number}"
            yield Role(self.fight.object, round, text)

    def paragraphs(self) -> Iterator[str]:
        fight = self.fight
        last = {(str(r.party), r.mechanism): r.value for r in fight.rounds}
        sides = dict(zip(last, contrast(*last.values()), strict=True))
        yield md.bullets(
            [
                f"Finding {md.code(fight.id)}: {count(len(fight.rounds), 'round')} over "
                f"{subject(fight.object, fight.field)}. Confidence: **{fight.confidence}**.",
                *(
                    f"{md.code(who)} last set {md.code(value)} ({how})."
                    for (who, how), value in sides.items()
                ),
                *(f"Chain: {md.code(chain_text(chain, fight.object))}." for chain in fight.chains),
            ]
        )
