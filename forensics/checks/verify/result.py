"""What one predicate found, before it is written into a receipt."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from forensics.checks.manifests import Manifest
from forensics.evidence.observations import Observation
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.receipts import CheckResult, Omission, ReceiptVerdict


@dataclass(slots=True)
class PredicateResult:
    noun: str
    does_not_cover: str
    results: list[CheckResult] = field(default_factory=list)
    extras: list[ObjectRef] = field(default_factory=list)
    left_out: list[Omission] = field(default_factory=list)

    @property
    def verdict(self) -> ReceiptVerdict:
        return ReceiptVerdict.worst(result.verdict for result in self.results)

    @property
    def summary(self) -> str:
        if not self.results:
            return f"the manifests hold no {self.noun} to check"
        tally = Counter(result.verdict for result in self.results)
        parts = ", ".join(f"{tally[v]} {v}" for v in reversed(ReceiptVerdict) if tally[v])
        return f"{len(self.results)} {self.noun}{'s' * (len(self.results) != 1)}: {parts}"


def matchable(
    view: Estate,
    manifests: Sequence[Manifest],
    outcome: PredicateResult,
    only: Callable[[Manifest], bool] = lambda manifest: True,
) -> Iterator[tuple[Manifest, Observation | None, str]]:
    """Each manifest that should have a live object, with that object or why it cannot be seen.

    The others are noted as left out.
    """
    is_hook = view.registry.is_hook
    for manifest in manifests:
        if not only(manifest):
            reason = "it has no readiness to judge"
        elif manifest.generated_name:
            reason = "its name is generated on creation"
        elif (found := view.get(manifest.identity)).observation or not is_hook(manifest.object):
            yield manifest, found.observation, found.blind
            continue
        else:
            reason = "it is a hook, which need not exist between runs"
        outcome.left_out.append(Omission(object=ObjectRef.of(manifest.identity), reason=reason))
