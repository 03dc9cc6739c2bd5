"""A Git generator's directories, which show without the repository if each is a child's path."""

import re

from forensics.evidence.observations import Observation
from forensics.kube.paths import put
from forensics.kube.values import ABSENT, Object, dig, mappings, string, without_empties
from forensics.reconcilers.argocd.generators.git import gives

_DIRECTORY = re.compile(r"\{\{\s*(?:\.path\.)?path\s*\}\}")


def still_gives(old: Observation, new: Observation, app: Observation) -> bool | None:
    """None unless the patterns of its one generator are all that has changed, and they tell."""
    (rest, before), (other, after) = _split(old), _split(new)
    written = string(old.object, "spec", "template", "spec", "source", "path")
    directory = string(app.object, "spec", "source", "path")
    if rest != other or not (after and _DIRECTORY.fullmatch(written) and gives(before, directory)):
        return None
    if gives(after, directory):
        return True
    # A directory that it did not have before might give the same name.
    narrower = all(
        rule.get("exclude") or any(_covers(wide, rule) for wide in before) for rule in after
    )
    return False if narrower and all(r in after for r in before if r.get("exclude")) else None


def _split(parent: Observation) -> tuple[object, list[Object]]:
    """Whatever else decides the names, and the patterns."""
    generators = mappings(parent.object, "spec", "generators")
    if len(generators) != 1:
        return None, []
    rest = without_empties(put(generators[0], ("git", "directories"), ABSENT))
    name = dig(parent.object, "spec", "template", "metadata", "name")
    return (rest, name), mappings(generators[0], "git", "directories")


def _covers(wide: Object, narrow: Object) -> bool:
    outer, inner = (string(rule, "path").split("/") for rule in (wide, narrow))
    if wide.get("exclude") or len(outer) != len(inner):
        return False
    return all(a in ("*", b) for a, b in zip(outer, inner, strict=True))
