"""Will this edit be reverted, be lost at the next sync, or hold?"""

from dataclasses import dataclass, replace

from forensics.kube.diff import diff
from forensics.kube.lists import whole_field
from forensics.kube.paths import get
from forensics.reconcilers.base import Edit, Link, Stance
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import builtin
from forensics.results.governance import Verdict

_GRAVITY = list(Verdict)


@dataclass(frozen=True, slots=True)
class Answer:
    """One loop's stance. `link` is None for a writer that no object stands for."""

    link: Link | None
    stance: Stance


@dataclass(frozen=True, slots=True)
class Forecast:
    #: The gravest first.
    answers: list[Answer]

    @property
    def verdict(self) -> Verdict:
        return self.answers[0].stance.verdict if self.answers else Verdict.HOLDS

    @property
    def reason(self) -> str:
        if not self.answers:
            return "no reconciler governs this field"
        same = (a.stance.reason for a in self.answers if a.stance.verdict is self.verdict)
        return "; ".join(dict.fromkeys(same))


def forecast(view: Estate, edit: Edit, *, standing: bool = False) -> Forecast:
    """`standing` asks about an edit that was already made, not about the reconciler's own value."""
    answers: dict[object, Answer] = {}
    for part in [edit] if standing else _parts(edit):
        for answer in _answers(view, part):
            key = answer.link.parent if answer.link else None
            if key not in answers or _rank(answer) < _rank(answers[key]):
                answers[key] = answer
    return Forecast(sorted(answers.values(), key=_rank))


def _rank(answer: Answer) -> int:
    return _GRAVITY.index(answer.stance.verdict)


def _parts(edit: Edit) -> list[Edit]:
    """Each field that an edit would change; the field itself if it would change none."""
    obj = edit.target.object
    parts = [
        replace(edit, path=c.path, value=c.new) for c in diff(obj, edit.result) if not c.cosmetic
    ]
    path = whole_field(obj, edit.path)
    return parts or [replace(edit, path=path, value=get(edit.result, path))]


def _answers(view: Estate, edit: Edit) -> list[Answer]:
    if edit.path[0] == "status":
        reason = "status belongs to the object's controller, which rewrites it as it sees fit"
        return [Answer(None, Stance(Verdict.UNKNOWN, reason))]
    links = view.governors(edit.target, edit.path)
    answers = [Answer(link, link.reconciler.stance(view, link, edit)) for link in links]
    idle = (r for r in view.registry.reconcilers if all(link.reconciler is not r for link in links))
    answers += [Answer(None, stance) for r in idle if (stance := r.stray(view, edit))]
    spoken_for = {name for r in view.registry.reconcilers for name in r.profile.managers}
    if other := builtin.stance(view, edit, spoken_for):
        is_owned = any(a.link and a.stance.verdict is not Verdict.HOLDS for a in answers)
        if other.verdict not in (Verdict.UNKNOWN, Verdict.HOLDS) or not is_owned:
            answers.append(Answer(None, other))
    return answers
