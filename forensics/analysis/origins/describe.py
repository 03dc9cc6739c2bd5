"""Fills in an origin's document."""

from typing import Any

from forensics.analysis.origins.candidates import Line
from forensics.analysis.origins.rendering import Probe
from forensics.evidence.observations import Observation
from forensics.evidence.secrets import masked
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.paths import Path, format_path
from forensics.kube.tokens import PREFIX
from forensics.kube.values import ABSENT, show
from forensics.recipes.inputs import Inputs, Tree
from forensics.recipes.recipe import Recipe
from forensics.recipes.repository import Commit
from forensics.reconcilers import managers
from forensics.results.causes import Confidence, Origin, Place, Setting, weakest
from forensics.results.document import FieldValue, ObjectRef

_LOCATION = ("repository", "revision", "file", "line")
_COMMIT = ("commit", "author", "email", "time", "subject")


def start(recipe: Recipe, inputs: Inputs) -> Origin:
    for (url, revision), tree in zip(recipe.checkouts, inputs.trees, strict=True):
        commit = tree.commit if isinstance(tree, Tree) else revision
        return Origin(repository=url or None, revision=commit or None)
    return Origin()


def credit(origin: Origin, commit: Commit) -> None:
    origin.commit, origin.time = commit.id, commit.time
    origin.author, origin.email = commit.author or None, commit.email or None
    origin.subject = masked(commit.subject)


def take_commit(origin: Origin, other: Origin) -> None:
    for key in _COMMIT:
        setattr(origin, key, getattr(other, key))


def doubt(origin: Origin, reason: str) -> None:
    _lower(origin, Confidence.INFERRED, reason)


def fail(origin: Origin, reason: str) -> None:
    _lower(origin, Confidence.UNKNOWN, reason)


def _lower(origin: Origin, confidence: Confidence, reason: str | None) -> None:
    origin.confidence = weakest((origin.confidence, confidence))
    origin.reason = " ".join(filter(None, (origin.reason, reason))) or None


def continue_above(origin: Origin, setting: Setting, above: Origin | None) -> None:
    """The value is set in a cluster object, whose own origin is `above`."""
    origin.via = [setting, *(above.via if above else ())]
    known = above or Origin()
    for key in _LOCATION:
        setattr(origin, key, getattr(known, key))
    take_commit(origin, known)
    if above is None:
        fail(origin, f"It is set in {setting.object}, which no clone at hand is seen to declare.")
        return
    _lower(origin, above.confidence, above.reason)
    origin.parts += above.parts
    origin.overrides += above.overrides
    origin.notes += above.notes
    origin.declared = above.declared


def differing(child: Observation, probe: Probe, declared: Origin) -> Origin:
    """The live value has no origin in Git. What Git has instead is given beside that."""
    setter = other_writer(child, probe.field.path)
    notes, declared.notes = declared.notes, []
    return Origin(
        repository=declared.repository,
        revision=declared.revision,
        reason=f"Its source renders another value. {setter or ''}".strip(),
        declared=declared,
        notes=[*notes, *(() if setter else probe.recipe.caveats)],
    )


def other_writer(child: Observation, path: Path) -> str | None:
    """A sentence, if only people's tools hold the field."""
    names = sorted({entry.manager for entry in managed.holders_in(child.object, path)})
    if names and all(map(managers.is_editor, names)):
        return f"The live value was set by {' and '.join(names)}."
    return None


def place(view: View, probe: Probe, line: Line, value: Any = ABSENT) -> Place:
    found = Place(value=None if value is ABSENT else shown(view, probe, value))
    if isinstance(source := line.file.source, int):
        found.repository = probe.recipe.checkouts[source].url or None
        found.file, found.line = line.file.path, line.number
    else:
        ref = ObjectRef.of(holder(probe, line))
        found.setting = Setting(object=ref, field=format_path(line.scalar.path))
    return found


def holder(probe: Probe, line: Line) -> Observation:
    """The cluster object that a line is in."""
    versions = (given.version for given in probe.recipe.objects)
    return next(version for version in versions if version.identity == line.file.source)


def shown(view: View, probe: Probe, value: Any) -> FieldValue | None:
    return None if probe.field.is_secret else FieldValue.of(scrubbed(view, value))


def conceal(origin: Origin) -> None:
    """Leaves positions only, also of what a Secret's value passed through."""
    origin.value = None
    for other in origin.overrides:
        other.value = None
    if origin.declared:
        conceal(origin.declared)


def has_token(value: Any) -> bool:
    return PREFIX in show(value)


def scrubbed(view: View, value: Any) -> Any:
    return value if value is ABSENT else view.secrets.scrub({"value": value})["value"]
