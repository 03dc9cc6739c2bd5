"""Whose business an object is, in the words that alerts are routed by."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forensics.analysis.walk import breadth_first
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.times import from_datetime
from forensics.kube.values import string
from forensics.reconcilers.estate import Estate
from forensics.results.explanation import Finding, last_write
from forensics.results.findings import Fight

#: That of a name. A project, or the subject of a mark, is whatever someone wrote.
LONGEST = 253


class Team(NamedTuple):
    """Its fields are the names of labels."""

    #: The nearest Application, Kustomization or HelmRelease, which may be the object itself.
    application: str
    project: str
    namespace: str
    recorded_cluster: str

    @classmethod
    def of(cls, identity: Identity, application: str = "", project: str = "") -> "Team":
        words = application, project, identity.namespace, identity.cluster
        return cls(*(word[:LONGEST] for word in words))


def team_of(view: Estate, identity: Identity, chain: Sequence[Identity] = ()) -> Team:
    def above(child: Identity) -> Iterator[Identity]:
        if seen := _last_known(view, child):
            yield from (link.parent for link in view.loops(seen))

    syncing = view.registry.sync_kinds()
    upwards = breadth_first([identity, *chain], above)
    if (app := next((i for i in upwards if i.group_kind in syncing), None)) is None:
        return Team.of(identity)
    seen = _last_known(view, app) if app.group_kind == view.registry.app_kind else None
    project = string(seen.object, "spec", "project") if seen else ""
    return Team.of(identity, app.name, project)


def team_for(view: Estate, finding: Finding) -> Team:
    when = last_write(finding).time
    chain = finding.parties if isinstance(finding, Fight) else finding.chain
    then = view.at(from_datetime(when), nearest=True) if when else view
    return team_of(then, finding.object.identity, [ref.identity for ref in chain])


def _last_known(view: Estate, identity: Identity) -> Observation | None:
    """Also of one that has been deleted."""
    if seen := view.get(identity).last_seen:
        return seen
    return next(reversed(view.history(identity, view.moment)), None)
