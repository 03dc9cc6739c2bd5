"""What a rendering makes of tokens. It had no real value there, so that part of it says nothing."""

from dataclasses import replace
from typing import Any

import orjson

from forensics.analysis.origins.rendering import Probe, manifests
from forensics.kube.tokens import PREFIX, TOKEN, UNKNOWABLE, token_key, with_masked_urls
from forensics.kube.values import Object, same, show, string
from forensics.recipes.inputs import Inputs
from forensics.recipes.recipe import Recipe, Workshop
from forensics.recipes.repository import Unavailable

REASON = "It is rendered from a Secret's value or a URL's credentials, which are never read."


def rests_on_a_token(probe: Probe, inputs: Inputs) -> bool:
    if (other := _disturbed(inputs)) is None:
        return False
    try:
        return not same(probe.value(inputs), probe.value(other))
    except Unavailable:
        return True


def knowable_manifests(workshop: Workshop, recipe: Recipe, inputs: Inputs) -> list[Object]:
    """With a token that compares with nothing for each such value. Raises `Unavailable`."""
    objects = manifests(workshop, recipe, inputs)
    if (other := _disturbed(inputs)) is None:
        return objects
    again = manifests(workshop, recipe, other)
    if _names(objects) != _names(again):
        raise Unavailable(REASON)
    return list(map(_agreed, objects, again))


def _disturbed(inputs: Inputs) -> Inputs | None:
    """With other text in place of each token. None if there is none."""
    texts = {identity: show(obj) for identity, obj in inputs.objects.items()}
    if not any(PREFIX in text for text in texts.values()):
        return None
    objects = {
        identity: orjson.loads(TOKEN.sub(lambda token: f"x{token[0][-23:]}", text))
        for identity, text in texts.items()
    }
    return replace(inputs, objects=objects)


def _names(objects: list[Object]) -> list[str]:
    return [string(obj, "metadata", "name") for obj in objects]


def _agreed(value: Any, other: Any) -> Any:
    if same(value, other):
        return value
    if isinstance(value, dict) and isinstance(other, dict) and value.keys() == other.keys():
        return {name: _agreed(item, other[name]) for name, item in value.items()}
    if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        return list(map(_agreed, value, other))
    if isinstance(value, dict | list):
        raise Unavailable(REASON)
    return value if _is_passed_on(value) else UNKNOWABLE


def _is_passed_on(value: Any) -> bool:
    """The live object then has a token in the same place."""
    in_a_url = isinstance(value, str) and "://" in value and with_masked_urls(value) != value
    return bool(token_key(value)) or (in_a_url and PREFIX not in with_masked_urls(value))
