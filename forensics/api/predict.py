"""`predict`: what would become of an edit."""

from typing import Any

import orjson

from forensics.analysis.plans.why import prediction
from forensics.api.evidence import Where, open_view
from forensics.api.fields import doubt_a_misspelt_field, resolve_field
from forensics.api.targets import resolve
from forensics.errors import UsageError
from forensics.kube.paths import Key, get, put
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit
from forensics.results.governance import Prediction


def predict(
    target: str,
    field: str,
    *,
    to: Any = ABSENT,
    remove: bool = False,
    field_manager: str | None = None,
    namespace: str | None = None,
    cluster: str | None = None,
    where: Where | None = None,
) -> Prediction:
    """Whether setting a field of `KIND/NAME` to a JSON value, or removing it, would hold."""
    if remove == (to is not ABSENT):
        raise UsageError("Say what the edit is: give either --to VALUE or --remove.")
    with open_view(where) as view:
        found = resolve(view, target, namespace, cluster)
        path = resolve_field(found, field)
        try:
            # The new value may be a Secret's, so it is scrubbed as part of its object.
            edited = view.secrets.scrub(put(found.object, path, to))
        except orjson.JSONEncodeError as error:
            raise UsageError(f"The new value cannot be written as JSON: {error}.") from error
        value = get(edited, path)
        if not remove and value is ABSENT:
            # The edit changes a list item's key, so one item goes and another comes.
            keyed = [depth for depth, step in enumerate(path) if isinstance(step, Key)]
            path = path[: keyed[-1]] if keyed else path
            value = get(edited, path)
        answer = prediction(view, Edit(found, path, value, field_manager or ""))
        doubt_a_misspelt_field(answer, found, path)
        return answer
