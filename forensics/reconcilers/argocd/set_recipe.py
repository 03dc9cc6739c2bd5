"""The recipe by which an ApplicationSet makes one of its Applications."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get, put
from forensics.kube.values import ABSENT, Object, mapping, mappings, show, string
from forensics.recipes import editing
from forensics.recipes.inputs import Inputs
from forensics.recipes.recipe import Build, Checkout, Computed, Given, Recipe, Upcoming, Workshop
from forensics.reconcilers.argocd import generator_revision
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.generators import applications
from forensics.reconcilers.argocd.generators.plain import actions
from forensics.results.causes import WHOLE_COMMIT

_INPUTS = ("generators", "template", "templatePatch", "goTemplate", "goTemplateOptions")
_FIELDS = (
    *(("spec", key) for key in _INPUTS),
    ("spec", "syncPolicy", "preserveResourcesOnDeletion"),
    ("metadata", "namespace"),
)
_CONDITION = re.compile(r"\{\{-?\s*(?:else\s+)?(?:if|with)\s(.*?)\}\}")


def recipe(view: View, parent: Observation, child: Observation | None) -> Recipe:
    read = applications.checkouts(parent.object)
    polled = {
        source: generator_revision.sightings(view, parent, child, checkout)
        for source, checkout in enumerate(read)
        if not WHOLE_COMMIT.fullmatch(checkout.revision)
    }
    doubt = (
        f"{parent.identity} does not record which revision its generator read, so that rests on "
        "time: this one was on its branch then, and gives the value."
    )
    spec = mapping(parent.object, "spec")
    tests = _CONDITION.findall(show([spec.get(key) for key in _INPUTS]))
    return Recipe(
        read,
        (Given(parent, _FIELDS),),
        tuple(
            partial(_plan, parent.identity, read, number)
            for number in range(len(mappings(spec, "generators")))
        ),
        doubts=(doubt,) * bool(polled),
        caveats=tuple(_caveats(Generation(view, parent, child), child) if child else ()),
        polled=polled,
        generates=True,
        switches=frozenset(word for test in tests for word in re.findall(r"[\w-]+", test)),
    )


def upcoming(view: View, parent: Observation) -> Upcoming:
    own = recipe(view, parent, None)
    seen = {source: found.around[0] for source, found in own.polled.items() if found.around}
    last = (c._replace(revision=seen.get(n, c.revision)) for n, c in enumerate(own.checkouts))
    targets = tuple(checkout.revision for checkout in own.checkouts)
    own = replace(own, checkouts=tuple(last), doubts=())
    return Upcoming(own, targets, template=("spec", "template"), exception=_exception)


def _exception(parent: Object, child: Object, path: Path) -> tuple[Path, str] | None:
    """A templatePatch that tests the name. It replaces a list whole, and null removes."""
    spec = mapping(parent, "spec")
    if spec.get("templatePatch") or not spec.get("goTemplate"):
        return None
    pieces = actions(string(spec, "template", "metadata", "name"))
    terms = [f"({x})" if n % 2 else json.dumps(x) for n, x in enumerate(pieces) if x]
    name = f'printf "{"%v" * len(terms)}" {" ".join(terms)}'
    field = tuple(takewhile(lambda step: isinstance(step, str), path))
    value = get(child, field)
    body = editing.dump(put({}, field, None if value is ABSENT else value))
    test = f"eq ({name}) {json.dumps(string(child, 'metadata', 'name'))}"
    return ("spec", "templatePatch"), f"{{{{- if {test} }}}}\n{body}{{{{- end }}}}\n"


def _plan(parent: Identity, read: Sequence[Checkout], number: int, inputs: Inputs) -> Build:
    def objects(workshop: Workshop) -> list[Object]:
        return applications.of_generator(inputs.object(parent), number, inputs, workshop, read)

    return Build(Computed(objects))


def _caveats(generation: Generation, child: Observation) -> Iterator[str]:
    name = generation.parent.identity
    if idle := generation.idle:
        yield f"It updates no Application: {idle.reason}."
    if generation.rolls(child):
        yield f"The RollingSync strategy of {name} turns automated sync off in every child."
    if mappings(generation.parent.object, "spec", "ignoreApplicationDifferences"):
        yield f"{name} leaves alone what its ignoreApplicationDifferences names."
