"""The change log as text: an entry for each action, with what it set off counted under it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

from forensics.render.contrast import change_text
from forensics.render.finding_parts import when_text
from forensics.render.gaps import gap_spans
from forensics.render.origins import origin_text
from forensics.render.scope import write_save, write_scope
from forensics.render.story import unique
from forensics.render.terminal import Page, count, located, value_text
from forensics.render.words import actor_text, plural, series
from forensics.results.causes import Mechanism
from forensics.results.document import ObjectRef
from forensics.results.log import ChangeAction, Log, LoggedChange, Role

_MARGIN = 10
_THEN = "then "
_LINES_SHOWN = 3
_NAMES_SHOWN = 8
_WROTE = "wrote to"
_REQUESTS = f'"{_WROTE}" is a request whose effect the evidence lacks. It may have changed nothing.'
_UNORDERED = "Writes to different objects, in one second or undated, are in no known order."
_ROUNDS = (Role.FIGHT_ROUND, Role.SYNC_LOOP_ROUND)
_RETURNS = {ChangeAction.CREATED: "it had been deleted", ChangeAction.DELETED: "it came back"}
_MARKS = {
    Role.REVERT: "REVERT",
    Role.OVERWRITE: "OVERWRITE",
    Role.FIGHT_ROUND: "FIGHT",
    Role.SYNC_LOOP_ROUND: "SYNC LOOP",
    Role.CHANGED_BACK: "CHANGED BACK",
    Role.EDIT: "undone",
    Role.CHANGED_AWAY: "undone",
}


@dataclass
class _Action:
    changes: list[LoggedChange] = field(default_factory=list)
    effects: list["_Action"] = field(default_factory=list)

    def below(self) -> Iterator[LoggedChange]:
        for effect in self.effects:
            yield from effect.changes
            yield from effect.below()


def write_log(page: Page, log: Log, *, unfold: bool = False) -> None:
    several, day = len(log.scope.clusters) > 1, None
    gaps = sorted(gap_spans(log.scope), reverse=True)
    writer = _Writer(page, several=several, unfold=unfold)
    actions = _actions(log.changes)
    skipped = {} if unfold else _rounds_between(actions)
    for index, action in enumerate(actions):
        if index in skipped:
            writer.skip(skipped[index])
            continue
        time = action.changes[0].time
        while gaps and time and gaps[-1][0] < time:
            page.hanging(f"{'GAP':<{_MARGIN}}", gaps.pop()[2], lead_style="yellow")
        day = writer.write(action, day)
    if actions:
        page.blank()
    write_save(page, log.save)
    found = count(len(log.changes), "change") if log.changes else "no change"
    found += ", as far back as it saw" * bool(log.scope.horizons and not log.changes)
    found += f" in {count(len(actions), 'action')}" if len(actions) < len(log.changes) else ""
    page.labelled("found", f"{found} (searched {log.searched})", indent=0)
    hidden = ["--unfold lists what is counted"] * writer.folded
    if not any(change.noise for change in log.changes):
        hidden.append("--noise adds status and bookkeeping")
    page.labelled("more", *filter(None, ["; ".join(hidden)]), indent=0)
    if any(_verb(change) == _WROTE for change in log.changes):
        page.labelled("note", _REQUESTS, indent=0)
    if len({change.object.identity for change in log.changes if change.bounds}) > 1:
        page.labelled("note", _UNORDERED, indent=0)
    write_scope(page, log.scope, secrets=not log.changes and not unfold)


def write_changes(page: Page, changes: Sequence[LoggedChange], *, several: bool) -> None:
    """Only the entries, for another command's answer."""
    writer, day = _Writer(page, several=several, unfold=False), None
    for action in _actions(changes):
        day = writer.write(action, day)


def _actions(changes: Sequence[LoggedChange]) -> list[_Action]:
    """One that a finding cites stands by itself, whatever set it off."""
    groups: dict[int, _Action] = {}
    for change in changes:
        groups.setdefault(change.group, _Action()).changes.append(change)
    above: dict[int, int] = {}
    for number, action in groups.items():
        cause = top = action.changes[0].follows
        while top in above:
            top = above[top]
        if cause in groups and top != number and not any(c.findings for c in action.changes):
            above[number] = cause
            groups[cause].effects.append(action)
    return [action for number, action in groups.items() if number not in above]


def _rounds_between(actions: Sequence[_Action]) -> dict[int, list[_Action]]:
    """Of each run of rounds, all but its first and last two, by index. The first has them all."""

    def finding(index: int) -> frozenset[str]:
        changes = actions[index].changes
        cited = [citation for change in changes for citation in change.findings]
        only_rounds = all(c.findings for c in changes) and all(c.role in _ROUNDS for c in cited)
        by_hand = any(change.writer.proxy for change in changes)
        return frozenset(c.id for c in cited if only_rounds and not by_hand)

    skipped: dict[int, list[_Action]] = {}
    for ids, run in groupby(range(len(actions)), finding):
        between = list(run)[2:-2]
        if ids and len(between) > 1:
            skipped |= {index: [] for index in between}
            skipped[between[0]] = [actions[index] for index in between]
    return skipped


class _Writer:
    def __init__(self, page: Page, *, several: bool, unfold: bool) -> None:
        self._page, self._several, self._unfold = page, several, unfold
        self.folded = False

    def write(self, action: _Action, day: date | None) -> date | None:
        """Returns the day that the page is then at."""
        time = action.changes[0].time
        if time and time.date() != day:
            self._page.text(f"{time:%Y-%m-%d}, times in UTC", style="dim")
        without = "undated" if action.changes[0].bounds else "no time"
        self._entry(action, f"{time:%H:%M:%S}  " if time else f"{without:<{_MARGIN}}")
        return time.date() if time else day

    def skip(self, rounds: Sequence[_Action]) -> None:
        if rounds:
            self.folded = True
            self._page.hanging(f"{'...':<{_MARGIN}}", f"{len(rounds)} more rounds", style="dim")

    def _entry(self, action: _Action, lead: str) -> None:
        page, changes = self._page, action.changes
        first = min(changes, key=lambda c: (c.noise, c.mechanism is Mechanism.PRUNE))
        objects, nested = _by_object(changes), lead.endswith(_THEN)
        head = f"{actor_text(first)} {self._deeds(changes)}"
        if first.note and not first.field and len(objects) == 1:
            head += f" ({first.note})"
        if changes[0].bounds and not (changes[0].time or nested):
            head += f" ({when_text(changes[0])})"
        if first.after_gap:
            head += " (seen after a gap)"
        lines = shown = list(self._details(objects))
        plain = not any(change.field or change.findings for change in changes)
        if plain and len(objects) > 1 and len(_by_verb(changes)) == 1 == len(lines):
            head += f": {lines.pop()[1].removeprefix(_verb(first)).lstrip()}"
        style = "dim" if first.noise else "" if nested else "bold"
        page.hanging(lead, head, lead_style="dim" if nested else "cyan", style=style)
        indent = len(lead) - len(_THEN) * nested + 2
        if not self._unfold and len(lines) > _LINES_SHOWN + 1:
            spare = iter(range(_LINES_SHOWN - sum(bool(mark) for mark, _ in lines)))
            shown = [line for line in lines if line[0] or next(spare, None) is not None]
        for mark, text in shown:
            colour = "red" if mark.isupper() else "yellow"
            page.hanging(f"{mark:>{indent - 2}}  ", text, lead_style=colour, hang=2)
        if more := len(lines) - len(shown):
            page.text(f"and {more} more", indent=indent, style="dim")
        self.folded |= bool(more or action.effects) and not self._unfold
        if self._unfold:
            for effect in action.effects:
                self._entry(effect, " " * indent + _THEN)
        else:
            self._effects(action, indent)

    def _effects(self, action: _Action, indent: int) -> None:
        """A generator's own deeds are told by name. What owners then did is only counted."""
        page, lead, rest = self._page, " " * indent + _THEN, []
        for effect in action.effects:
            first = effect.changes[0]
            if first.mechanism in (Mechanism.OWNER, Mechanism.CASCADE):
                rest += effect.changes
            else:
                refs = [own[0].object for own in _by_object(effect.changes).values()]
                names = f": {self._names(refs)}" if len(refs) > 1 else ""
                text = f"{actor_text(first)} {self._deeds(effect.changes)}{names}"
                page.hanging(lead, text, lead_style="dim")
                fields = unique(_field_text(c) for c in effect.changes if c.field)
                for text in fields if len(fields) <= _LINES_SHOWN else ():
                    page.hanging(" " * (len(lead) + 2), text, hang=2)
            rest += effect.below()
        if rest:
            counts = (f"{_kinds(refs)} {verb}" for verb, refs in _by_verb(rest).items())
            page.hanging(lead, "; ".join(counts), lead_style="dim")

    def _deeds(self, changes: Sequence[LoggedChange]) -> str:
        """Such as "changed Deployment/web -n shop", or "created 3 Services and pruned 1 Job"."""
        verbs = _by_verb(changes)
        if changes[0].mechanism is Mechanism.CASCADE:
            verbs = {"took": verbs[ChangeAction.DELETED]}
        deeds = [
            f"{verb} {refs[0] if len(refs) == 1 else _kinds(refs)}" for verb, refs in verbs.items()
        ]
        namespaces = {change.object.namespace for change in changes} - {None}
        clusters = {change.object.cluster for change in changes}
        place = f" -n {namespaces.pop()}" if len(namespaces) == 1 else ""
        place += f" in {series(sorted(clusters))}" if self._several else ""
        return "; ".join(deeds) + place

    def _details(self, objects: dict[object, list[LoggedChange]]) -> Iterator[tuple[str, str]]:
        """Each line, after its mark. One with a mark is never left out."""
        every = [change for changes in objects.values() for change in changes]
        named = {verb for verb, refs in _by_verb(every).items() if len(refs) == 1}
        for change in every:
            mark, note = _mark(change), f" ({change.note})" if change.note else ""
            if change.field:
                subject = f"{change.object} " if len(objects) > 1 else ""
                yield mark, subject + _field_text(change) + note
            elif change.after:
                yield mark, f"with the value {value_text(change.after)}"
            elif len(objects) > 1 and (mark or (note and _verb(change) != _WROTE)):
                yield mark, f"{_verb(change)} {change.object}{note}"
            elif mark:
                yield mark, _RETURNS.get(change.action, "the whole object")
            if (told := origin_text(change.origin)) and (change.field or len(objects) == 1):
                yield "", told
        for verb, refs in _by_verb(c for c in every if not (c.field or c.findings)).items():
            mixed = verb == ChangeAction.CREATED and len({ref.kind for ref in refs}) > 1
            if verb not in named and (self._unfold or not mixed):
                yield "", f"{verb} {self._names(refs)}"

    def _names(self, refs: Sequence[ObjectRef]) -> str:
        """Kinds and namespaces are given only where they differ."""
        text = located if len({ref.namespace for ref in refs} - {None}) > 1 else str
        alike = text is str and len({ref.kind for ref in refs}) == 1
        names = sorted(ref.name if alike else text(ref) for ref in refs)
        if len(names) > _NAMES_SHOWN + 1 and not self._unfold:
            names[_NAMES_SHOWN:] = [f"{len(names) - _NAMES_SHOWN} more"]
            self.folded = True
        return series(names)


def _field_text(change: LoggedChange) -> str:
    return f"{change.field}: {change_text(change.before, change.after)}"


def _by_object(changes: Iterable[LoggedChange]) -> dict[object, list[LoggedChange]]:
    objects: dict[object, list[LoggedChange]] = {}
    for change in changes:
        objects.setdefault((change.object.identity, change.object.uid), []).append(change)
    return objects


def _verb(change: LoggedChange) -> str:
    if change.action is ChangeAction.CHANGED and change.field is None:
        return _WROTE
    return "pruned" if change.mechanism is Mechanism.PRUNE else change.action.value


def _by_verb(changes: Iterable[LoggedChange]) -> dict[str, list[ObjectRef]]:
    """An object that was created and then changed counts as created."""
    verbs: dict[str, list[ObjectRef]] = {}
    for own in _by_object(changes).values():
        whole = [change for change in own if change.action is not ChangeAction.CHANGED]
        for verb in dict.fromkeys(map(_verb, whole or own)):
            verbs.setdefault(verb, []).append(own[0].object)
    return verbs


def _kinds(refs: Sequence[ObjectRef]) -> str:
    kinds = Counter(ref.kind for ref in refs)
    if len(kinds) > _NAMES_SHOWN:
        return f"{count(len(refs), 'object')} of {len(kinds)} kinds"
    return series([count(number, kind, plural(kind)) for kind, number in kinds.most_common()])


def _mark(change: LoggedChange) -> str:
    roles = {citation.role for citation in change.findings}
    return next((mark for role, mark in _MARKS.items() if role in roles), "")
