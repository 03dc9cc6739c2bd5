"""The origin of a field as it is now, and of each change in a log."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from forensics.analysis.origins.budget import Budget
from forensics.analysis.origins.questions import Question, Trace
from forensics.analysis.origins.tracing import Tracer
from forensics.evidence.observations import Observation
from forensics.evidence.versions import LONGEST_WALK, earlier
from forensics.kube.identity import Identity
from forensics.kube.lists import canonical
from forensics.kube.paths import Path, get, parse_path
from forensics.kube.times import from_datetime
from forensics.kube.values import same
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Mechanism, Origin
from forensics.results.document import ObjectRef
from forensics.results.findings import FieldWrite
from forensics.results.log import ChangeAction, LoggedChange


def of_field(
    tracer: Tracer, view: Estate, version: Observation, path: Path, *, overrides: bool = True
) -> Trace | None:
    path = canonical(version.object, path)
    value = get(version.object, path)
    past = islice(_before(view, version), LONGEST_WALK)
    before = next((v for v in past if not same(get(v.object, path), value)), None)
    return tracer.trace(view, Question(version, path, before=before, overrides=overrides))


def of_write(
    tracer: Tracer,
    view: Estate,
    version: Observation,
    path: Path,
    revisions: Sequence[str] = (),
    writer: Identity | None = None,
) -> Origin | None:
    """For a version that a reconciler wrote. With no path, for its creation or deletion."""
    before = next(_before(view, version), None)
    gone = not path and (version.gone or before is not None)
    view = view.at_write(version)
    link = next((x for x in view.links(version) if x.parent == writer), None)
    if writer and link is None:
        return None
    question = Question(version, path, revisions, before, gone, overrides=False, link=link)
    found = tracer.trace(view, question)
    return found.origin if found else None


def add_to_log(
    tracer: Tracer, view: Estate, changes: Sequence[LoggedChange], field: Path | None
) -> list[str]:
    """Returns the notes. `field` is the one that was asked about, if any."""
    budget = Budget(tracer.workshop.chosen)
    for change in reversed(changes):
        if change.chain and not change.noise and follows_a_source(change.mechanism):
            values = repr((change.before, change.after))
            key = change.object.identity, change.action, change.field, change.revision, values
            # With no revision, only the version tells two like changes apart.
            when = change.revision or change.resource_version
            work = partial(_of_change, tracer, view, change, field)
            change.origin = budget.origin((key, when), work)
    return budget.notes("The latest changes have them: name an object, or use --until.")


def follows_a_source(mechanism: Mechanism) -> bool:
    return mechanism not in (Mechanism.OWNER, Mechanism.CASCADE, Mechanism.AUTOSCALER)


def version_of(
    view: Estate, ref: ObjectRef, write: FieldWrite | LoggedChange, *, gone: bool = False
) -> Observation | None:
    when = write.bounds.earliest if write.bounds else write.time
    for version in view.history(ref.identity, from_datetime(when) if when else None):
        named = write.resource_version and version.own_version == write.resource_version
        if named and version.gone <= gone:
            return version
    return None


def _of_change(
    tracer: Tracer, view: Estate, change: LoggedChange, field: Path | None
) -> Origin | None:
    version = version_of(view, change.object, change, gone=change.action is ChangeAction.DELETED)
    if version is None:
        return None
    path = parse_path(change.field) if change.field else ()
    if change.action is ChangeAction.CREATED and field:
        path = canonical(version.object, field)
    revisions = change.revision.split(",") if change.revision else ()
    return of_write(tracer, view, version, path, revisions, change.chain[0].identity)


def _before(view: Estate, version: Observation) -> Iterator[Observation]:
    """The versions of its incarnation before it, newest first: at least the last few."""
    found = earlier(view, version, version.moment)
    return (seen for seen in found if seen.resource_version != version.resource_version)
