"""`forensics blame`: who holds each field."""

from collections.abc import Sequence

from forensics.analysis.recall import recall_with_chain
from forensics.analysis.writes import blame as analysis
from forensics.analysis.writes.log import changes
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.fields import resolve_field
from forensics.api.past import recall_gone
from forensics.api.repos import open_repos, origins, shared
from forensics.api.targets import resolve, resolve_recorded
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.kube.lists import whole_field
from forensics.kube.paths import Path, format_path, get, parse_path
from forensics.kube.values import ABSENT
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.results.blame import Blame
from forensics.results.explanation import Explanation


def blame(
    target: str,
    field: str | None = None,
    *,
    where: Where | None = None,
    namespace: str | None = None,
    cluster: str | None = None,
    status: bool = False,
    look_back: bool = True,
    repos: Sequence[File] = (),
    redact: bool = False,
) -> Blame:
    """Each field's manager and its writers. `status` includes the status.

    Live, the writers are those that the API server remembers, and none without `look_back`.
    """
    refuse_file(target, where)
    path = parse_path(field) if field else ()
    with open_repos(repos) as tracer, open_view(where, look_back=look_back) as view:
        version = _present_or_last(view, target, namespace, cluster)
        if view.live and look_back:
            recall_with_chain(view, version)
        if path:
            path = _field(view, version, path)
        found = analysis.blame(view, version, path, status=status)
        if tracer:
            window = Window() if view.live else Window(until=view.moment)
            query = Query(objects=(version.identity,), field=path, window=window)
            log = changes(view.at(None), query, Explanation()) if path and found.history else []
            origins(tracer, view, where, repos).to_blame(found, version, log)
        return shared(found, tracer, redact)


def _present_or_last(
    view: Estate, target: str, namespace: str | None, cluster: str | None
) -> Observation:
    try:
        return resolve(view, target, namespace, cluster)
    except UsageError:
        if view.live:
            identities = recall_gone(view, target, namespace, cluster)
        else:
            identities = resolve_recorded(view, target, namespace, cluster)
        history = view.history(identities[0]) if len(identities) == 1 else []
        past = [v for v in history if view.moment is None or v.moment <= view.moment]
        if len(identities) == 1 and not history:
            raise UsageError(
                f"The audit log has requests for {identities[0]}, but without bodies, so it shows "
                "no field. Add the saved object with --with FILE, or run `forensics explain`."
            ) from None
        if not past:
            raise
        return past[-1]


def _field(view: Estate, version: Observation, path: Path) -> Path:
    """The path as the latest version that had the field spells it."""
    for candidate in (version, *reversed(view.history(version.identity))):
        if get(candidate.object, path) is not ABSENT:
            return whole_field(candidate.object, path)
    resolve_field(version, format_path(path))
    depth = next(
        n for n in reversed(range(len(path))) if get(version.object, path[:n]) is not ABSENT
    )
    parent = get(version.object, path[:depth])
    has = (
        f" {format_path(path[:depth]) or 'It'} has: {', '.join(parent)}."
        if isinstance(parent, dict) and parent
        else ""
    )
    ever = "has no" if view.live else "never had the"
    raise UsageError(f"{version.identity} {ever} field {format_path(path)}.{has}")
