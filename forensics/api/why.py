"""`why`: the loops that govern an object or a field."""

from forensics.analysis.plans.why import governance
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.fields import doubt_a_misspelt_field, resolve_field
from forensics.api.targets import resolve
from forensics.results.governance import Governance


def why(
    target: str,
    field: str | None = None,
    *,
    namespace: str | None = None,
    cluster: str | None = None,
    where: Where | None = None,
) -> Governance:
    """Walks up from `KIND/NAME` to every loop that governs it, or one of its fields."""
    refuse_file(target, where)
    with open_view(where) as view:
        found = resolve(view, target, namespace, cluster)
        path = resolve_field(found, field) if field else None
        answer = governance(view, found, path)
        if path:
            doubt_a_misspelt_field(answer, found, path)
        return answer
