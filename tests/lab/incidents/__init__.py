"""Incidents that are played in the lab, each with its story and the findings it must give."""

from tests.lab.incidents import (
    applications,
    applicationsets,
    commits,
    deletions,
    flux,
    loops,
    people,
)
from tests.lab.incidents.incident import Incident

INCIDENTS = {
    each.name: each
    for module in (applicationsets, applications, loops, people, deletions, flux, commits)
    for each in vars(module).values()
    if isinstance(each, Incident)
}
SHIPPED = {name: each for name, each in INCIDENTS.items() if each.title}
