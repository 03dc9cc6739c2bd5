"""Status conditions, by Kubernetes' conventions."""

from typing import Any, NamedTuple

from forensics.kube.times import Time, parse_time
from forensics.kube.values import Object, dig, mappings, string


class Condition(NamedTuple):
    type: str
    #: "" if the object has no such condition.
    status: str
    reason: str
    message: str
    generation: Any
    since: Time | None = None

    @property
    def true(self) -> bool:
        return self.status == "True"

    @property
    def false(self) -> bool:
        return self.status == "False"

    @property
    def why(self) -> str:
        return ": ".join(filter(None, (self.reason, self.message)))

    def __str__(self) -> str:
        return f"{self.type} is {self.status}" + (f" ({self.why})" if self.why else "")


def condition(obj: Object, type: str) -> Condition:
    found = next((c for c in mappings(obj, "status", "conditions") if c.get("type") == type), {})
    words = (string(found, name) for name in ("status", "reason", "message"))
    since = parse_time(found.get("lastTransitionTime"))
    return Condition._make((type, *words, found.get("observedGeneration"), since))


def job_ending(job: Object) -> Condition | None:
    """The condition that says that a Job has finished."""
    return next((c for type in ("Complete", "Failed") if (c := condition(job, type)).true), None)


def behind(obj: Object, observed: Any = None) -> str | None:
    """Says so if the status, or a condition's `observed` generation, is about an older spec."""
    generation = dig(obj, "metadata", "generation")
    for given in (dig(obj, "status", "observedGeneration"), observed):
        # Some controllers write it as text.
        is_text = isinstance(given, str) and given.isdecimal() and len(given) < 20
        seen = int(given) if is_text else given
        if isinstance(seen, int) and isinstance(generation, int) and seen < generation:
            return f"generation {generation} is not observed yet (the status is for {seen})"
    return None


def is_outdated(obj: Object, found: Condition) -> bool:
    """Whether a condition is about an older spec, whatever the rest of the status is about."""
    return bool(behind({**obj, "status": {}}, found.generation))
