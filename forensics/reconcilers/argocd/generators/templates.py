"""Fills one ApplicationSet's templates, each by the cheapest means that is certain."""

from collections.abc import Callable, Sequence
from typing import Any

from forensics.kube.values import Object, strings
from forensics.recipes.recipe import Workshop
from forensics.reconcilers.argocd.generators import plain, sprig


class Templates:
    def __init__(self, spec: Object, workshop: Workshop) -> None:
        self.go, self._workshop = spec.get("goTemplate") is True, workshop
        options = [o for o in strings(spec, "goTemplateOptions") if o.startswith("missingkey=")]
        self._strict = options[-1:] == ["missingkey=error"]

    def fill(self, value: Any, sets: Sequence[Object]) -> list[Any]:
        """The value once for each set of parameters. Raises `Unavailable`."""
        texts: dict[str, None] = {}
        with_texts(value, lambda text: texts.setdefault(text) or text)
        done = [{text: self._plain(text, found) for text in texts} for found in sets]
        left = [(n, text) for n, own in enumerate(done) for text in own if own[text] is None]
        if left:
            calls = [(text, sets[n]) for n, text in left]
            results = sprig.rendered(self._workshop, calls, self._strict)
            for (n, text), result in zip(left, results, strict=True):
                done[n][text] = result
        return [with_texts(value, own.__getitem__) for own in done]

    def _plain(self, text: str, parameters: Object) -> str | None:
        if not self.go:
            return plain.substituted(text, parameters)
        try:
            return plain.filled(text, parameters, go=True, strict=True)
        except plain.UnevaluatedError:
            return None


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """Keys are templates too."""
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): with_texts(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value
