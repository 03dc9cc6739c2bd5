"""`predict`: what would become of an edit or a deletion."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from forensics.analysis.plans.why import prediction
from forensics.api.edits import edit_of, new_value
from forensics.api.evidence import Where, open_view
from forensics.api.fields import doubt_a_misspelt_field, resolve_field
from forensics.api.repos import open_repos, origins, shared
from forensics.api.targets import resolve
from forensics.errors import UsageError
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit
from forensics.recording.file import File
from forensics.results.governance import Prediction


def predict(
    target: str,
    field: str | None = None,
    *,
    to: Any = ABSENT,
    remove: bool = False,
    field_manager: str | None = None,
    server_side: bool = False,
    namespace: str | None = None,
    cluster: str | None = None,
    where: Where | None = None,
    repos: Sequence[File] = (),
    redact: bool = False,
) -> Prediction:
    """Whether setting a field of `KIND/NAME` to a JSON value, or removing it, would hold.

    With `remove` and no field, it is about deleting the whole object. `server_side` says that the
    edit is made with `kubectl apply --server-side`.
    """
    if field is None and (not remove or to is not ABSENT):
        raise UsageError("Give a FIELD to edit, or --remove alone to delete the whole object.")
    value = new_value(to, remove)
    with open_repos(repos) as tracer, open_view(where) as view:
        found = resolve(view, target, namespace, cluster)
        if field is None:
            return shared(
                view.ask(lambda v: prediction(v, Edit(found, (), ABSENT))), tracer, redact
            )
        manager = field_manager or ("kubectl" if server_side else "")
        edit = edit_of(view, found, resolve_field(found, field), value, manager)
        edit = replace(edit, server_side=server_side)
        answer, path = view.ask(lambda v: prediction(v, edit)), edit.path
        doubt_a_misspelt_field(answer, found, path)
        if tracer:
            origins(tracer, view, where, repos).to_prediction(answer, found, path)
        return shared(answer, tracer, redact)
