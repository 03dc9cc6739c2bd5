"""Sync loops, changes back and deletions as causes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from forensics.render import markdown as md
from forensics.render.contrast import contrast, from_to
from forensics.render.deletions import deleted_at, how_text, kinds_text
from forensics.render.finding_parts import counted, when_text
from forensics.render.report.cause import (
    Cause,
    Role,
    chain_lines,
    commit_reasons,
    origin_lines,
    reason,
    subject,
)
from forensics.render.sync_loops import loop_text
from forensics.render.terminal import count, located
from forensics.render.words import seconds_text, series, writer_text
from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion, DeletionCause
from forensics.results.explanation import Explanation
from forensics.results.sync_loops import SyncLoop

_NAMED = 10
_WHY_DELETED = {
    DeletionCause.PRUNED: "Not in the source that was synced, so pruned",
    DeletionCause.DELETED: "A person or a script did it, not a reconciler",
    DeletionCause.UNKNOWN: "The evidence does not show why",
}


@dataclass
class Looped(Cause):
    harm = "A sync never settled on {}"
    loops: list[SyncLoop]

    @property
    def findings(self) -> list[SyncLoop]:
        return self.loops

    @property
    def title(self) -> str:
        return f"a sync loop of {self.loops[0].reconciler}"

    def sentence(self) -> str:
        loop = self.loops[0]
        return (
            f"{self.names.of(loop.object, loop.field)} was in a **sync loop** {self.verdict}: "
            f"{md.text(self.names.placed(loop_text(loop), [loop.reconciler]))}."
        )

    def reasons(self) -> Iterator[str]:
        yield reason(self.loops[0].summary)

    def alone(self) -> Explanation:
        return Explanation(sync_loops=self.loops)

    def paragraphs(self) -> Iterator[str]:
        loop = self.loops[0]
        yield f"{md.text(loop_text(loop))}. {md.with_code(loop.summary)}"
        lines = [f"Cause: {loop.cause}. Confidence: **{self.confidence}**."]
        for each in self.loops:
            lines.append(f"Finding {md.code(each.id)}: {subject(each.object, each.field)}.")
            if each.requested:
                asked, kept = map(md.code, contrast(each.requested, each.rounds[-1].value))
                lines[-1] += f" The source asks for {asked}, and the server keeps {kept}."
        if loop.undone_by:
            lines.append(f"The other writer: {md.text(writer_text(loop.undone_by))}.")
        lines += chain_lines(loop.chain, loop.chain_end)
        yield md.bullets([*lines, *_labelled("At the end", filter(None, [loop.state]))])

    def roles(self) -> Iterator[Role]:
        for loop in self.loops:
            for number, write in enumerate(loop.rounds, 1):
                yield Role(
                    loop.object, write, f"**sync loop**, round {number}: cause {self.number}"
                )
            if loop.undone_by:
                yield Role(loop.object, loop.undone_by, f"undoes the sync: cause {self.number}")


@dataclass
class Returned(Cause):
    """What one pair of commits changed and changed back."""

    harm = "The source changed a field and changed it back on {}"
    changes: list[ChangedBack]

    @property
    def findings(self) -> list[ChangedBack]:
        return self.changes

    @property
    def title(self) -> str:
        return f"changed back by the source of {self.changes[0].chain[0]}"

    def sentence(self) -> str:
        first, *others = self.changes
        away, back = (md.text(side.at) for side in (first.away, first.back))
        lasted = first.lasted_seconds
        later = "" if lasted is None else f" {seconds_text(lasted)} later"
        more = f", with {count(len(others), 'other field')}" if others else ""
        return (
            f"{md.code(self.names.reconciler(first.chain[0]))} changed "
            f"{self.names.of(first.object, first.field)} "
            f"{from_to(first.before, first.away.value, md.code)}{away and f' {away}'}{more}, and "
            f"**changed it back**{later}{back and f' {back}'} {self.verdict}."
        )

    def reasons(self) -> Iterator[str]:
        first = self.changes[0]
        yield "It followed its source both times, so that is no revert"
        commit = commit_reasons([first.back.origin], "The commit that changed it back")
        yield from commit
        if first.git_log and not commit:
            clone = "" if first.back.origin else ", and `--repo` with a clone tells which"
            yield f"The commit may be any that {md.code(first.git_log)} lists{clone}"
        yield from self.names.above(first.chain)

    def alone(self) -> Explanation:
        return Explanation(changed_back=self.changes)

    def paragraphs(self) -> Iterator[str]:
        first = self.changes[0]
        declared = [first.declaration.description] if first.declaration else []
        yield md.bullets(
            [
                f"Mechanism: {first.back.mechanism}. Confidence: **{self.confidence}**.",
                *chain_lines(first.chain, first.chain_end),
                *_labelled("Declared by", declared),
                *origin_lines(None, (x.away.origin for x in self.changes), "Changed by"),
                *origin_lines(
                    first.git_log, (x.back.origin for x in self.changes), "Changed back by"
                ),
                *_labelled("Away", first.away.occasion),
                *_labelled("Back", first.back.occasion),
                *(f"Note: {md.with_code(text)}." for text in first.meaning),
            ]
        )
        yield md.table(
            ("Finding", "Field", "Before, away, back", "Away", "Back"),
            (
                (
                    md.code(x.id),
                    subject(x.object, x.field),
                    " → ".join(map(md.code, contrast(x.before, x.away.value, x.back.value))),
                    *(md.text(f"{when_text(s)} {s.at}") for s in (x.away, x.back)),
                )
                for x in self.changes
            ),
        )

    def roles(self) -> Iterator[Role]:
        for found in self.changes:
            away, back = (md.text(side.at) for side in (found.away, found.back))
            verdict = f"{back and f' {back}'}: cause {self.number}, {found.confidence}"
            yield Role(found.object, found.away, f"from its source {away}".rstrip())
            yield Role(found.object, found.back, f"**changed back**{verdict}")


@dataclass
class Deleted(Cause):
    """What one action deleted, and what went along."""

    deletions: list[Deletion]
    along: list[Deletion]

    @property
    def findings(self) -> list[Deletion]:
        return self.deletions

    @property
    def title(self) -> str:
        return f"{self._what} {how_text(self.deletions[0])}"

    @property
    def is_single(self) -> bool:
        return len({found.object.identity for found in self.deletions}) == 1

    @property
    def _what(self) -> str:
        return str(self.deletions[0].object) if self.is_single else kinds_text(self.deletions)

    def listed(self) -> str:
        refs = [found.object for found in self.deletions]
        if len({(ref.cluster, ref.namespace) for ref in refs}) > 1:
            return self.names.some(refs, _NAMED)
        names = series(counted(list(dict.fromkeys(md.code(ref.name) for ref in refs)), _NAMED))
        places = [refs[0].namespace, refs[0].cluster * self.names.several]
        return names + "".join(f" in {md.code(place)}" for place in places if place)

    def along_text(self) -> str:
        went = f"{md.text(kinds_text(self.along))} went with {'it' if self.is_single else 'them'}"
        return went if self.along else ""

    def sentence(self) -> str:
        first = self.deletions[0]
        how = f"**{md.text(self.names.placed(how_text(first), first.chain))}** {self.verdict}"
        told = f"{md.text(self._what)} were {how}: {self.listed()}"
        if self.is_single:
            told = f"{self.names.of(first.object)} was {how}"
        back = sum(found.came_back for found in self.deletions)
        again = "It was" if self.is_single else f"{back:,} of them {'were' if back > 1 else 'was'}"
        parts = [
            told,
            self.along_text(),
            f"{again} created again later" if back else "",
        ]
        return " ".join(f"{part}." for part in parts if part)

    def reasons(self) -> Iterator[str]:
        first = self.deletions[0]
        if first.cause in _WHY_DELETED:
            yield _WHY_DELETED[first.cause]
        yield from (f"What set it off: {reason(text)}" for text in first.occasion[:1])
        yield from commit_reasons(found.origin for found in self.deletions)
        yield from self.names.above(first.chain)

    def alone(self) -> Explanation:
        return Explanation(deletions=self.deletions)

    def paragraphs(self) -> Iterator[str]:
        first = self.deletions[0]
        yield md.bullets(
            [
                f"Mechanism: {first.mechanism}. Confidence: **{self.confidence}**.",
                *chain_lines(first.chain, first.chain_end),
                *_labelled("Why then", first.occasion),
                *origin_lines(first.git_log, (found.origin for found in self.deletions)),
                *(f"{text}." for text in [self.along_text()] if text),
            ]
        )
        yield md.table(
            ("Finding", "Object", "Deleted", "At the end"),
            (
                (
                    md.code(found.id),
                    md.code(located(found.object)),
                    deleted_at(found),
                    "created again" if found.came_back else "not created again",
                )
                for found in self.deletions
            ),
        )

    def roles(self) -> Iterator[Role]:
        verdict = f"**{md.text(how_text(self.deletions[0]))}**: cause {self.number}"
        for found in self.deletions:
            yield Role(found.object, found.deleter, f"{verdict}, {self.confidence}")


def _labelled(label: str, texts: Iterable[str]) -> list[str]:
    return [f"{label}: {md.text(text)}." for text in texts]
