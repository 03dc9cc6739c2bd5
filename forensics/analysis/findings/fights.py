"""Two reconcilers that keep undoing each other on one field."""

from collections import Counter
from dataclasses import dataclass

from forensics.analysis.findings.reverts import Outcome, Undoing
from forensics.analysis.writes.attribution import Author
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.reconcilers.base import Claim


@dataclass(frozen=True, slots=True)
class Struggle:
    path: Path
    rounds: list[Author]

    @property
    def sides(self) -> list[tuple[Claim, Author]]:
        """Each party's latest write, in order of identity."""
        latest = {a.claim.link.parent: (a.claim, a) for a in self.rounds if a.claim}
        return [latest[parent] for parent in sorted(latest)]


def split(undoings: list[Undoing]) -> tuple[list[Struggle], list[Undoing]]:
    """The fights, and the undoings that are not rounds of one."""
    duels: dict[tuple[Path, frozenset[Identity]], list[Undoing]] = {}
    for undoing in undoings:
        if undoing.edit.claim and undoing.revert.claim:
            pair = frozenset(
                claim.link.parent for claim in (undoing.edit.claim, undoing.revert.claim)
            )
            duels.setdefault((undoing.path, pair), []).append(undoing)
    fights = []
    rounds: set[int] = set()
    for (path, _), turns in duels.items():
        writes = {a.step.index: a for turn in turns for a in (turn.edit, turn.revert)}
        # The opening write counts too: it replaced the value that the other side then restored.
        moves = [turn.revert for turn in turns] + [turns[0].edit] * (
            turns[0].outcome is Outcome.REVERT
        )
        counts = Counter(author.claim.link.parent for author in moves if author.claim)
        if (
            len(counts) == 2
            and min(counts.values()) >= 2
            and any(t.outcome is Outcome.REVERT for t in turns)
        ):
            fights.append(Struggle(path, list(writes.values())))
            rounds.update(map(id, turns))
    rest = [u for u in undoings if id(u) not in rounds and u.outcome is not Outcome.TURN]
    return fights, _without_lone_handovers(rest)


def _without_lone_handovers(undoings: list[Undoing]) -> list[Undoing]:
    """One controller undoing another once is how many of them hand a field over."""

    def is_handover(u: Undoing) -> bool:
        return u.edit.automatic and not u.edit.reconciles and not u.revert.reconciles

    repeats = Counter(u.path for u in undoings if is_handover(u))
    return [u for u in undoings if not is_handover(u) or repeats[u.path] > 1]
