"""`log`: what changed, by whom, and why."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from forensics.analysis.findings.explain import explain
from forensics.analysis.recall import Recall
from forensics.analysis.scope import scope_of_history
from forensics.analysis.walk import belonging, selected
from forensics.analysis.writes.log import changes
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.fields import parse_field, require_recorded
from forensics.api.past import recall_target, saving_command
from forensics.api.query import Moment, query_of, window_of
from forensics.api.repos import open_repos, shared
from forensics.api.steady_tokens import SteadyTokens
from forensics.api.targets import (
    app_targets,
    cluster_named,
    require_live_namespace,
    resolve_apps,
    split_target,
)
from forensics.errors import UsageError
from forensics.evidence.query import Query
from forensics.kube.selectors import LabelSelector
from forensics.kube.users import SERVICE_ACCOUNT
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.render.terminal import count
from forensics.render.words import series
from forensics.results.explanation import Explanation
from forensics.results.log import Log, LoggedChange

_WRITERS_SHOWN = 12
_OBJECTS_SHOWN = 3


def log(
    target: str | None = None,
    field: str | None = None,
    *,
    namespace: str | None = None,
    all_namespaces: bool = False,
    selector: str | None = None,
    apps: Sequence[str] = (),
    by: str | None = None,
    cluster: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    noise: bool = False,
    repos: Sequence[File] = (),
    redact: bool = False,
    where: Where | None = None,
) -> Log:
    """The changes to every object, to one (`KIND/NAME`) or to one of its fields, oldest first.

    `by` is a user, a field manager, a reconciler's `KIND/NAME` or a mechanism. `noise` adds
    status, bookkeeping and Events. Live, it lists what the API server still remembers; without a
    target, `apps` or a namespace, that is in the context's own namespace.
    """
    refuse_file(target, where)
    LabelSelector(selector or "")
    if field and not target:
        raise UsageError("A field belongs to an object. Name that first, as KIND/NAME.")
    namespace = None if all_namespaces else namespace
    with open_repos(repos) as tracer, open_view(where, look_back=True) as view:
        until = where.at if where and until is None else until
        recall = Recall(view)
        if view.live:
            if not (target or apps or namespace or all_namespaces):
                namespace = view.default_namespace
            place = Query(namespace=namespace, cluster=cluster_named(view, cluster))
            query = _recalled(recall, place, target, field, apps)
            query = replace(query, window=window_of(view, since, until))
        else:
            query = query_of(view, target, namespace, cluster, since, until, field=field)
        wanted = _written_by(view, by) if by else None
        limits = [
            apps and f"belonging to {series(apps, 'or')}",
            selector and f"with the labels {selector}",
            by and f"written by {by}",
        ]
        searched = ", ".join(map(str, filter(None, (query, *limits))))
        if view.live and not target:
            query = replace(query, objects=tuple(filter(query.in_place, recall.objects)))
        elif apps:
            objects = selected(view, query, recent=True)
            roots = resolve_apps(view, apps, view.registry.app_kind)
            members = belonging(view, roots, objects, query.window.since)
            query = replace(query, objects=tuple(filter(members.__contains__, objects)))
        findings = view.ask(lambda v: explain(v, query, fixes=False))
        labelled = replace(query, labels=selector or "")
        found = view.ask(lambda v: changes(v, labelled, findings, noise=noise, named=bool(target)))
        answer = Log(changes=found, searched=searched, scope=findings.scope)
        answer.scope.notes += _never_stored(findings)
        if wanted:
            answer.changes = list(filter(wanted, found))
            answer.scope.notes += _left_out(found, answer.changes)
        if tracer:
            from forensics.analysis.origins import answers

            answer.scope.notes += answers.add_to_log(tracer, view, answer.changes, query.field)
        if view.live:
            # Only now has the view read all that the answer rests on.
            answer.scope.horizons = scope_of_history(view).horizons
            answer.scope.notes += recall.notes
            if objects_changed := {change.object.identity for change in answer.changes}:
                answer.save = saving_command(view, where, objects_changed)
        return shared(SteadyTokens(view).in_document(answer), tracer, redact)


def _recalled(
    recall: Recall, place: Query, target: str | None, field: str | None, apps: Sequence[str]
) -> Query:
    """Has a live view look back on what the question is about."""
    view = recall.view
    named = app_targets(apps, view.registry.app_kind)
    recall.below(recall_target(view, app, home, None) for app, home in named)
    if target:
        identity = recall_target(view, target, place.namespace, place.cluster)
        if field:
            require_recorded(view, [identity], field)
        return replace(place, objects=(identity,), field=parse_field(field) if field else ())
    if not apps:
        recall.place(place)
        if place.namespace and not recall.objects:
            require_live_namespace(view, place.namespace)
    recall.chains()
    return place


def _never_stored(findings: Explanation) -> list[str]:
    """A write that stored nothing is no change, but may be just what the reader looks for."""
    idle = [x for x in findings.sync_loops if not all(r.resource_version for r in x.rounds)]
    names = sorted(
        {str(x.object) for x in idle} | {str(x.object) for x in findings.never_took_effect}
    )
    if not names:
        return []
    named = series(names) if len(names) <= _OBJECTS_SHOWN else count(len(names), "object")
    return [f"Some writes to {named} did not store what they asked for: `explain` shows them."]


def _written_by(view: Estate, by: str) -> Callable[[LoggedChange], bool]:
    """A user's name may have a slash too, so only a known kind makes it an object's."""
    word, slash, _ = by.partition("/")
    if slash and view.kinds.has_name(word.partition(".")[0]):
        kinds, name = split_target(view, by)
        return lambda change: any(
            ref.name == name and ref.identity.group_kind in kinds for ref in change.chain[:1]
        )
    return lambda change: by in _names(change)


def _names(change: LoggedChange) -> set[str | None]:
    writer = change.writer
    users = [user for user in (writer.user, writer.impersonated, writer.proxy) if user]
    accounts = [user for user in users if user.startswith(SERVICE_ACCOUNT)]
    short = [user.removeprefix(SERVICE_ACCOUNT) for user in accounts]
    bare = [user.rpartition(":")[2] for user in accounts]
    return {writer.manager, change.mechanism.value, *users, *short, *bare}


def _left_out(every: list[LoggedChange], kept: list[LoggedChange]) -> list[str]:
    """An empty list must not read as proof that someone did nothing."""
    notes, listed = [], set(map(id, kept))
    rest = [change for change in every if id(change) not in listed and not change.noise]
    if rest and not kept:
        names = (
            str(c.chain[0]) if c.chain else c.writer.user or c.writer.manager or "" for c in rest
        )
        writers = [name for name, _ in Counter(filter(None, names)).most_common()]
        more = ", ..." * (len(writers) > _WRITERS_SHOWN)
        notes += [f"The writers here are: {', '.join(writers[:_WRITERS_SHOWN])}{more}."] * bool(
            writers
        )
    if nameless := sum(not (change.chain or change.writer.user) for change in rest):
        notes.append(
            f"--by left out {count(nameless, 'change')} with no known user or reconciler. An "
            "audit log names users: give it with --with FILE, beside a recording."
        )
    return notes
