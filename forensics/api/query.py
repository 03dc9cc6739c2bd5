"""Turns a command's arguments into the query that they mean."""

from datetime import datetime
from typing import TypeAlias

from forensics.api.fields import parse_field, require_recorded
from forensics.api.targets import cluster_named, require_namespace, resolve_recorded
from forensics.errors import UsageError
from forensics.evidence.query import Query, Related, Window
from forensics.evidence.view import View
from forensics.kube.times import format_time, parse_moment

Moment: TypeAlias = str | datetime


def query_of(
    view: View,
    target: str | None,
    namespace: str | None,
    cluster: str | None,
    since: Moment | None,
    until: Moment | None,
    *,
    field: str | None = None,
    related: Related = Related.NOTHING,
) -> Query:
    """For a question about a history. What names nothing in the evidence is refused."""
    path = parse_field(field) if field else ()
    window, cluster = window_of(view, since, until), cluster_named(view, cluster)
    objects = tuple(resolve_recorded(view, target, namespace, cluster)) if target else None
    if namespace and not target:
        require_namespace(view, namespace, cluster)
    if field and objects:
        require_recorded(view, objects, field)
    return Query(
        objects=objects,
        namespace=namespace,
        cluster=cluster,
        related=related,
        field=path,
        window=window,
    )


def window_of(view: View, since: Moment | None, until: Moment | None) -> Window:
    """Refuses a span outside the evidence, where "nothing found" would read as all clear."""
    start, end = view.census().earliest, view.census().end
    window = Window(parse_moment(since, end), parse_moment(until, end))
    if window.since is not None and window.since not in window:
        raise UsageError("--since is after --until. Offsets count back from the end.")
    if start is not None and end is not None and not window.overlaps(start, end):
        raise UsageError(
            f"The recording runs from {format_time(start)} to {format_time(end)}. Give times "
            "that overlap it."
        )
    return window
