"""`fix`: what makes an edit hold now, and last."""

from collections.abc import Sequence
from typing import Any

from forensics.analysis.patches.choosing import plan
from forensics.analysis.plans.holding import hold
from forensics.api.edits import edit_of, new_value, purpose_of
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.fields import refuse_a_misspelt_field, require_text, resolve_field
from forensics.api.repos import open_repos
from forensics.api.targets import resolve
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit
from forensics.recording.file import File
from forensics.results.patches import FixPlan


def fix(
    target: str,
    field: str,
    *,
    to: Any = ABSENT,
    remove: bool = False,
    alone: bool = False,
    reason: str | None = None,
    until: str | None = None,
    namespace: str | None = None,
    cluster: str | None = None,
    repos: Sequence[File] = (),
    where: Where | None = None,
) -> FixPlan:
    """What makes an edit of `KIND/NAME` hold now, and the patch for Git that makes it last.

    Where no patch renders that, `patch` is None and `reason` says why. With `alone`, the
    override takes the place of a shared patch. The arguments `reason` and `until` go into the
    marks of the pause.
    """
    value, purpose = new_value(to, remove), purpose_of(reason, until)
    value = ABSENT if value is None else value
    refuse_file(target, where)
    with open_repos(repos) as tracer, open_view(where) as view:
        found = resolve(view, target, namespace, cluster)
        path = resolve_field(found, field)
        refuse_a_misspelt_field(found, path)
        require_text(found, path, value)
        edit = edit_of(view, found, path, value)
        ways = view.ask(lambda v: hold(v, edit, purpose))
        workshop = tracer.workshop if tracer else None
        answer = plan(view, workshop, Edit(found, path, value), alone=alone)
        answer.verdict, answer.because, answer.now, answer.for_good = ways
        return answer
