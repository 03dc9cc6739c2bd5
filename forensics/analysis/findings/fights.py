"""Two reconcilers that keep undoing each other on one field."""

from collections import Counter
from dataclasses import dataclass

from forensics.analysis.findings.decision import Judgement, Replacement
from forensics.analysis.writes.author import CONTROL_PLANE, Author
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.reconcilers.base import Claim


@dataclass(frozen=True, slots=True)
class FightRounds:
    path: Path
    rounds: list[Author]

    @property
    def sides(self) -> list[tuple[Claim, Author]]:
        """Each party's latest write, in order of identity."""
        latest = {a.claim.link.parent: (a.claim, a) for a in self.rounds if a.claim}
        return [latest[parent] for parent in sorted(latest)]


def fights_among(replacements: list[Replacement]) -> tuple[list[FightRounds], list[Replacement]]:
    """The fights, and the replacements that are not rounds of one."""
    pairs: dict[tuple[Path, frozenset[Identity]], list[Replacement]] = {}
    for replacement in replacements:
        if replacement.edit.claim and replacement.revert.claim:
            pair = frozenset(
                claim.link.parent for claim in (replacement.edit.claim, replacement.revert.claim)
            )
            pairs.setdefault((replacement.path, pair), []).append(replacement)
    fights = []
    rounds: set[int] = set()
    for (path, _), turns in pairs.items():
        writes = {a.delta.index: a for turn in turns for a in (turn.edit, turn.revert)}
        # The opening write counts too: it replaced the value that the other side then restored.
        moves = [turn.revert for turn in turns] + [turns[0].edit] * (
            turns[0].judgement is Judgement.REVERT
        )
        counts = Counter(author.claim.link.parent for author in moves if author.claim)
        if (
            len(counts) == 2
            and min(counts.values()) >= 2
            and any(t.judgement is Judgement.REVERT for t in turns)
        ):
            fights.append(FightRounds(path, list(writes.values())))
            rounds.update(map(id, turns))
    rest = [u for u in replacements if id(u) not in rounds and u.judgement is not Judgement.TURN]
    return fights, _without_explained(_without_lone_handovers(rest))


def _without_lone_handovers(replacements: list[Replacement]) -> list[Replacement]:
    """One controller undoing another once is how Kubernetes' own hand a field over."""

    def is_handover(u: Replacement) -> bool:
        undone = u.judgement in (Judgement.REVERT, Judgement.DOUBT)
        return undone and u.edit.automatic and not u.edit.reconciles and not u.revert.reconciles

    repeats = Counter(u.path for u in replacements if is_handover(u))
    kept = []
    for u in replacements:
        if not is_handover(u) or repeats[u.path] > 1:
            kept.append(u)
        elif not all(a.manager in CONTROL_PLANE for a in (u.edit, u.revert)):
            kept.append(u._replace(judgement=Judgement.UNACCOUNTED))
    return kept


def _without_explained(replacements: list[Replacement]) -> list[Replacement]:
    """Where a revert already names a program on a field, its other writes there add nothing."""
    named = {
        (u.path, author.manager)
        for u in replacements
        if u.judgement is Judgement.REVERT and u.edit.automatic
        for author in (u.edit, u.revert)
    }
    return [
        u
        for u in replacements
        if u.judgement is not Judgement.UNACCOUNTED or (u.path, u.revert.manager) not in named
    ]
