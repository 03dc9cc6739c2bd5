"""Picks the patch for an edit, and the override where that patch is shared."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from forensics.analysis.origins import describe, guessing
from forensics.analysis.origins.questions import Question, renders_live
from forensics.analysis.origins.rendering import Field
from forensics.analysis.patches.checking import Check, Rejected
from forensics.analysis.patches.search import Search, is_wanted
from forensics.analysis.patches.stages import Stage, Stages
from forensics.analysis.scope import scope_of_moment
from forensics.kube.identity import SECRET
from forensics.kube.paths import Key, format_path, get, position
from forensics.recipes.recipe import Workshop
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.base import Edit, Link
from forensics.reconcilers.estate import Estate
from forensics.results.causes import short_revision
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.patches import FixPlan, Patch

_MOST_A_WAY = 4
_NO_OVERRIDE = "No override for this one alone was found. It needs a setting of its own."


def plan(view: Estate, workshop: Workshop | None, edit: Edit, *, alone: bool) -> FixPlan:
    live = get(edit.target.object, edit.path)
    proposed = describe.scrubbed(view, edit.value)
    secret = edit.target.identity.group_kind == SECRET or any(
        map(describe.has_token, (live, proposed))
    )
    found = FixPlan(
        object=ObjectRef.of(edit.target),
        field=format_path(edit.path),
        current=None if secret else FieldValue.of(live),
        proposed=None if secret else FieldValue.of(proposed),
    )
    if secret:
        found.reason = "A Secret gets no patch. `forensics why` gives the position of its line."
    elif workshop is None:
        found.reason = "A patch needs a clone. Run this in one, or name it with --repo."
    else:
        try:
            found.patch, found.override = _patches(Stages(view, workshop), edit)
        except Unavailable as error:
            found.reason = str(error)
    if found.patch and found.patch.shared:
        found.reason = None if found.override else _NO_OVERRIDE
        if alone:
            found.patch, found.override = found.override, None
    found.scope = scope_of_moment(view)
    return found


def _patches(stages: Stages, edit: Edit) -> tuple[Patch, Patch | None]:
    """Raises `Unavailable`, with the reason."""
    field = _field(edit)
    link, stage = _stage(stages, edit, field)
    _require_a_difference(stages, stage, field, edit)
    search, first = Search(stages), None
    check = Check(stages, link, stage, field, edit)

    def passed() -> Iterator[Patch]:
        for way in search.ways(stage, field, edit.value):
            found = []
            for patched in islice(way, _MOST_A_WAY):
                try:
                    found.append(check.of(patched))
                except Rejected as error:
                    search.dead_ends.append(str(error))
                    continue
                if not (found[-1].also_changes or (first and found[-1].shared)):
                    break
            yield from sorted(found, key=lambda patch: len(patch.also_changes))

    for patch in passed():
        if not patch.shared:
            return (first, patch) if first else (patch, None)
        first = first or patch
    if first:
        return first, None
    failure = f"No change that was tried makes {link.parent} render that."
    raise Unavailable(next(iter(search.dead_ends), failure))


def _field(edit: Edit) -> Field:
    """An item whose own key changes is followed by its position."""
    path, live = edit.path, edit.target.object
    for depth, step in enumerate(path[:-1]):
        if isinstance(step, Key) and path[depth + 1] in dict(step.fields):
            index = position(get(live, path[:depth]), step)
            path = path if index is None else (*path[:depth], index, *path[depth + 1 :])
    by_position = any(isinstance(step, int) for step in path[:-1])
    return Field(edit.target.identity, path, live if by_position else None)


def _stage(stages: Stages, edit: Edit, field: Field) -> tuple[Link, Stage]:
    """The first that renders the live value, else the likeliest."""
    found = list(stages.making(edit.target, edit.path))
    if not found:
        above = " and ".join(str(x.parent) for x in stages.view.governors(edit.target, edit.path))
        unseen = f"Nothing that was seen renders {field.identity} from Git."
        raise Unavailable(f"{unseen} It is governed by {above}." if above else unseen)
    asked = Question(edit.target, edit.path)
    fitting = (
        (link, stage)
        for link, stage in found
        if renders_live(stages.view, stages.probe(stage, field), stage.synced, asked)
    )
    return next(fitting, found[0])


def _require_a_difference(stages: Stages, stage: Stage, field: Field, edit: Edit) -> None:
    probe, inputs = stages.probe(stage, field), stages.inputs(stage, None)
    try:
        if not is_wanted(probe, inputs, edit.value):
            return
    except Unavailable as error:
        hint = ""
        with suppress(Unavailable):
            line = guessing.likely(inputs, field, field.of(edit.target.object))
            hint = (
                f" The value may be that of {line.file.path}:{line.number}."
                if line and line.file.path
                else ""
            )
        raise Unavailable(f"The source cannot be rendered. {error}{hint}") from None
    at = "".join(
        f", at {short_revision(t.commit)}" for t in inputs.trees[:1] if not isinstance(t, str)
    )
    raise Unavailable(
        f"The source of {stage.parent.identity} already renders that{at}. "
        "`forensics why` tells what else sets the field."
    )
