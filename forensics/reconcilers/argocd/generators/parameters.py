"""The sets of parameters that a generator gives. Whatever is not certain raises `Unavailable`."""

from collections.abc import Sequence
from dataclasses import dataclass

from forensics.kube.selectors import selects
from forensics.kube.tokens import with_masked_urls
from forensics.kube.values import Object, mapping, mappings, string
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.recipe import Checkout
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.argocd.generators import git, merging
from forensics.reconcilers.argocd.generators.plain import flat, printed
from forensics.reconcilers.argocd.generators.templates import Templates

LARGEST_MATRIX = 20_000


def kind_of(generator: Object) -> str:
    """Several are joined by `and`."""
    return " and ".join(k for k, v in generator.items() if k != "selector" and v is not None)


def checkout(spec: Object) -> Checkout:
    return Checkout(with_masked_urls(string(spec, "repoURL")), string(spec, "revision") or "HEAD")


@dataclass(frozen=True)
class Parameters:
    templates: Templates
    inputs: Inputs
    #: What each of the inputs' trees stands for.
    checkouts: Sequence[Checkout]

    def of(self, generator: Object, outer: Object | None = None) -> list[Object]:
        """`outer` is from the first generator of a matrix, if this is the second."""
        kind = kind_of(generator)
        evaluate = {"list": self._list, "git": self._git, "matrix": self._matrix}.get(kind)
        if evaluate is None:
            raise Unavailable(f"The {kind or 'empty'} generator is not evaluated.")
        spec = mapping(generator, kind)
        values = mapping(spec, "values") if kind == "git" else {}
        if outer:
            rest = {k: v for k, v in spec.items() if k not in ("values", "template")}
            spec = self.templates.fill(rest, [outer])[0]
        found = self._with_values(evaluate(spec), values, outer or {})
        return [own for own in found if selects(mapping(generator, "selector"), dict(flat(own)))]

    def _list(self, spec: Object) -> list[Object]:
        found = mappings(spec, "elements")
        if not self.templates.go:
            given = (v for e in found for v in (e | {"values": ""}).values())
            nested = (v for e in found for v in mapping(e, "values").values())
            if not all(isinstance(value, str) for value in (*given, *nested)):
                raise Unavailable("Without goTemplate, a list element may hold only strings.")
            found = [dict(flat(element)) for element in found]
        text = string(spec, "elementsYaml")
        return found + (git.objects(text, "elementsYaml") if text.strip() else [])

    def _git(self, spec: Object) -> list[Object]:
        if (wanted := checkout(spec)) not in self.checkouts:
            raise Unavailable("A Git generator's repository or revision is itself a template.")
        root = File(self.checkouts.index(wanted))
        return list(git.parameters(spec, self.inputs, root, self.templates.go))

    def _matrix(self, spec: Object) -> list[Object]:
        if len(parts := mappings(spec, "generators")) != 2:
            raise Unavailable("A matrix must have exactly two generators.")
        found: list[Object] = []
        for first in self.of(parts[0]):
            found += (self._combined(first, second) for second in self.of(parts[1], first))
            if len(found) > LARGEST_MATRIX:
                raise Unavailable(f"A matrix gives more than {LARGEST_MATRIX:,} Applications.")
        return found

    def _combined(self, first: Object, second: Object) -> Object:
        if self.templates.go:
            return dict(merging.combined(first, second))
        if any(isinstance(v, dict | list) for v in (*first.values(), *second.values())):
            raise Unavailable("Without goTemplate, a matrix's parameters may not be nested.")
        first, second = ({k: printed(v) for k, v in side.items()} for side in (first, second))
        if any(second.get(key, value) != value for key, value in first.items()):
            raise Unavailable("A matrix's two generators give one parameter different values.")
        return first | second

    def _with_values(self, sets: list[Object], values: Object, outer: Object) -> list[Object]:
        if not values:
            return sets
        filled = self.templates.fill(values, sets)
        if outer and filled != self.templates.fill(values, [own | outer for own in sets]):
            raise Unavailable(
                "A generator's `values` name a parameter of the matrix's first generator, which "
                "releases of Argo CD fill in differently."
            )
        added = ({"values": v} if self.templates.go else dict(flat(v, "values.")) for v in filled)
        return [own | more for own, more in zip(sets, added, strict=True)]
