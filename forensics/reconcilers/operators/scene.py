"""An edit and the tie that bears on it, as an entry's expressions and sentences see them."""

from dataclasses import dataclass
from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube.paths import format_path, get
from forensics.kube.values import ABSENT, Object, show
from forensics.reconcilers.base import UNSPECIFIED, Edit, Link
from forensics.reconcilers.catalog import expressions, patterns
from forensics.reconcilers.catalog.entry import PLACEHOLDER, Entry, Pause, Tie


@dataclass(frozen=True, slots=True)
class Scene:
    entry: Entry
    link: Link
    edit: Edit

    @property
    def tie(self) -> Tie:
        assert isinstance(self.link.basis, Tie)
        return self.link.basis

    @property
    def subject(self) -> Object:
        parent, edit = self.link.observation, self.edit
        return {
            "parent": parent and parent.object,
            "child": edit.target.object,
            "field": format_path(edit.path),
            "before": _plain(get(edit.target.object, edit.path)) if edit.path else None,
            "value": _plain(edit.value),
        }

    def fits(self, fields: tuple[str, ...], condition: str | None = None) -> bool:
        named = not fields or any(patterns.inside(self.edit.path, field) for field in fields)
        return named and (condition is None or expressions.is_true(condition, self.subject))

    def allows(self, condition: str | None) -> bool:
        """False too where it cannot be evaluated."""
        try:
            return self.fits((), condition)
        except expressions.Unevaluated:
            return False

    def holder(self, target: str) -> Observation | None:
        return self.edit.target if target == "child" else self.link.observation

    def say(self, sentence: str) -> str:
        edit = self.edit
        words = {
            "parent": str(self.link.parent) if self.link.is_object else self.entry.title,
            "child": str(edit.target.identity),
            "field": format_path(edit.path),
            "before": show(get(edit.target.object, edit.path)) if edit.path else "",
            "value": "your value" if edit.value is UNSPECIFIED else edit.shown_value,
        }
        return PLACEHOLDER.sub(lambda found: words[found[1]], sentence)


def in_force(pause: Pause, holder: Observation | None) -> bool:
    if holder is None:
        return False
    if pause.in_force:
        return expressions.is_true(pause.in_force, holder.object)
    stored = {field: value for field, value in pause.set.items() if value is not None}
    return bool(stored) and all(
        get(holder.object, patterns.parsed(field)) == value for field, value in stored.items()
    )


def _plain(value: Any) -> Any:
    return None if value is ABSENT else value
