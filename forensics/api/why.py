"""`why`: the loops that govern an object or a field."""

from collections.abc import Sequence
from contextlib import suppress

from forensics.analysis.findings.deletions import Deletions
from forensics.analysis.findings.recent import add_recent
from forensics.analysis.plans.why import governance, of_the_deleted
from forensics.analysis.recall import recall_with_chain
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.fields import doubt_a_misspelt_field, resolve_field
from forensics.api.past import recall_gone, saving_command
from forensics.api.repos import open_repos, origins, shared
from forensics.api.targets import MissingError, require_one, resolve, resolve_recorded
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, parse_path
from forensics.reconcilers.endings import is_going
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.results.deletions import Deletion
from forensics.results.governance import Governance


def why(
    target: str,
    field: str | None = None,
    *,
    namespace: str | None = None,
    cluster: str | None = None,
    repos: Sequence[File] = (),
    redact: bool = False,
    where: Where | None = None,
    look_back: bool = True,
) -> Governance:
    """Walks up from `KIND/NAME` to every loop that governs it, or one of its fields.

    With `look_back` it also tells what just happened to it, from the recording or else from what
    the API server remembers. Of an object that was deleted, it tells who deleted it and why.
    """
    refuse_file(target, where)
    with open_repos(repos) as tracer, open_view(where, look_back=look_back) as view:
        found: Observation | None = None
        try:
            found = resolve(view, target, namespace, cluster)
        except MissingError:
            recall_gone(view, target, namespace, cluster)
            if not (deletion := _deletion(view, target, namespace, cluster)):
                raise
            path = parse_path(field) if field else None
            answer = of_the_deleted(view, deletion, path)
        else:
            path = resolve_field(found, field) if field else None
            answer = _of_the_present(view, found, path)
        if look_back:
            add_recent(answer, view, path)
        if tracer:
            origins(tracer, view, where, repos).to_governance(answer, found, path or ())
        if view.live and (answer.deletion or answer.findings):
            answer.save = saving_command(view, where, [answer.object.identity])
        return shared(answer, tracer, redact)


def _of_the_present(view: Estate, found: Observation, path: Path | None) -> Governance:
    answer = view.ask(lambda v: governance(v, found, path))
    if path:
        doubt_a_misspelt_field(answer, found, path)
    recall_with_chain(view, found, path)
    if is_going(found):
        last = Deletions(view).last(found.identity, None if view.live else view.moment)
        answer.deletion = last if last and last.object.uid == answer.object.uid else None
    return answer


def _deletion(
    view: Estate, target: str, namespace: str | None, cluster: str | None
) -> Deletion | None:
    """Of the one object of that name that is known to have gone by the view's moment."""
    found, by = [], None if view.live else view.moment
    with suppress(MissingError):
        named = resolve_recorded(view, target, namespace, cluster)
        found = [last for identity in named if (last := Deletions(view).last(identity, by))]
    require_one(target, [deletion.object.identity for deletion in found])
    return found[0] if found else None
