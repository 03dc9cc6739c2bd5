"""Who made a write, and on whose behalf."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from forensics.analysis.writes import audit_join
from forensics.analysis.writes.steps import Step, steps
from forensics.evidence.history import creations
from forensics.evidence.observations import AuditWrite, Observation, Source
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.times import SECOND
from forensics.kube.values import ABSENT
from forensics.reconcilers import managers
from forensics.reconcilers.base import Claim, Link, Write
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import builtin
from forensics.reconcilers.managers import Nature
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.results.causes import Mechanism
from forensics.results.findings import Writer


@dataclass(slots=True)
class Author:
    """What the evidence says of one write to one field. Empty strings are unknown."""

    step: Step
    write: Write
    manager: str = ""
    #: managedFields or the audit log names the manager for this very field.
    named: bool = False
    person: str = ""
    claim: Claim | None = None
    mechanism: Mechanism = Mechanism.UNKNOWN
    #: The manager's name is that of something that runs by itself.
    automatic: bool = False
    #: The field changed during another's request without being part of it.
    by_admission: bool = False
    evidence: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    @property
    def audit(self) -> AuditWrite | None:
        return self.write.audit

    @property
    def account(self) -> str:
        return self.audit.user if self.audit else ""

    @property
    def reconciles(self) -> bool:
        """A reconciler wrote it, even if the evidence does not show which."""
        return self.claim is not None or (
            self.mechanism is Mechanism.UNKNOWN and bool(registry.writing_as(self.manager))
        )

    @property
    def writer(self) -> Writer:
        audit = self.audit
        return Writer(
            manager=self.manager or None,
            manager_inferred=bool(self.manager) and not self.named,
            user=self.person or self.account or None,
            proxy=(self.account or self.manager or None) if self.person else None,
            impersonated=(audit and audit.impersonated) or None,
            user_agent=(audit and audit.user_agent) or None,
            source_ip=(audit and audit.source_ip) or None,
            audit_id=(audit and audit.audit_id) or None,
        )


class Kinship(Enum):
    SAME = auto()
    DIFFERENT = auto()
    #: One field manager, and no user to tell two writers apart by.
    INDISTINCT = auto()
    #: At least one write names no writer at all.
    UNKNOWN = auto()


def kinship(a: Author, b: Author) -> Kinship:
    """Whether two writes came from one party."""
    if a.claim and b.claim:
        return Kinship.SAME if a.claim.link.parent == b.claim.link.parent else Kinship.DIFFERENT
    if not (a.manager or a.account) or not (b.manager or b.account):
        return Kinship.UNKNOWN
    if a.reconciles and b.reconciles:
        alike = registry.writing_as(a.manager) is registry.writing_as(b.manager)
        return Kinship.SAME if alike else Kinship.DIFFERENT
    if a.reconciles != b.reconciles and (
        a.manager != b.manager or Mechanism.CLIENT in (a.mechanism, b.mechanism)
    ):
        return Kinship.DIFFERENT
    users = (a.person, b.person) if a.person and b.person else (a.account, b.account)
    if all(users) and users[0] != users[1]:
        return Kinship.DIFFERENT
    if a.manager == b.manager:
        identified = all(users) and bool(a.person) == bool(b.person)
        return Kinship.SAME if identified or a.automatic else Kinship.INDISTINCT
    # kubectl has a manager for each subcommand, and one person uses many of them.
    by_kubectl = all(
        author.manager.startswith("kubectl") or not author.manager for author in (a, b)
    )
    return Kinship.SAME if all(users) and by_kubectl else Kinship.DIFFERENT


class Attribution:
    """The writers of one object's versions. Each is worked out only when it is asked for."""

    def __init__(self, view: Estate, identity: Identity) -> None:
        self.view, self.identity = view, identity
        self.steps = steps(view.history(identity))
        self._authors: dict[tuple[int, Path], Author] = {}

    def author(self, step: Step, path: Path = ()) -> Author:
        """Who wrote a field in a step; without a path, who made the version."""
        key = step.index, path
        if key not in self._authors:
            self._authors[key] = self._attribute(step, path)
        return self._authors[key]

    def view_at(self, version: Observation) -> Estate:
        return self.view.at(version.moment, nearest=True)

    def consecutive(self, step: Step) -> bool:
        """Whether no version can lie unseen before this step."""
        if step.streamed or step.before is None:
            return step.streamed or step.is_creation
        requests, earlier = self._requests.get(step.index), self._requests.get(step.index - 1)
        if step.after.source is not Source.AUDIT or not requests or step.skips_generations:
            return False
        if requests[0].prior_version:
            return requests[0].prior_version == step.before.resource_version
        if not earlier:
            return step.after.generation is not None and bool(step.changes)
        start, end = earlier[0].completed, requests[0].received
        return not any(start < write.received and write.completed < end for write in self._blind)

    @cached_property
    def _requests(self) -> dict[int, list[AuditWrite]]:
        writes = self.view.writes(self.identity)
        if not writes:
            return {}
        return audit_join.join(self.steps, writes, self.view.clock_offset(self.identity.cluster))

    @cached_property
    def _blind(self) -> list[AuditWrite]:
        writes = self.view.writes(self.identity)
        return [
            w
            for w in writes
            if not w.resource_version and w.verb != "delete" and w.subresource != "status"
        ]

    def _attribute(self, step: Step, path: Path) -> Author:
        consecutive = self.consecutive(step)
        holder = _holder(step, path)
        requests = self._requests.get(step.index, [])
        if not requests and not path and step.index and step.before is None:
            requests = creations(step.after, self.view.writes(self.identity))
        whole = step.signature if consecutive else None
        if holder and whole and holder.manager != whole.manager:
            write = Write(step.before, step.after, path, "", "", None, consecutive)
            return Author(step, write, by_admission=True)
        entry = holder or whole
        if path and not consecutive and holder is None:
            requests = []
        if holder and not any(audit_join.made_as(w, holder, loosely=True) for w in requests):
            requests = (
                [] if consecutive else audit_join.by_stamp(self.view.writes(self.identity), holder)
            )
        users = sorted({write.user for write in requests})
        audit = requests[0] if len({(w.user, w.manager) for w in requests}) == 1 else None
        manager = entry.manager if entry else ""
        if not entry and not step.starts_deletion and len({w.manager for w in requests}) == 1:
            manager = requests[0].manager
        subresource = entry.subresource if entry else ""
        write = Write(
            step.before,
            step.after,
            path,
            manager,
            audit.subresource if audit else subresource,
            audit,
            consecutive,
            audit.completed if audit else entry.time if entry else None,
        )
        named = bool(holder or (manager and (requests or not path)))
        author = Author(step, write, manager, named)
        if len(users) > 1:
            author.unknown.append(
                f"Which request wrote resourceVersion {step.after.resource_version}: those of "
                f"{' and '.join(users)} both fit. A log with response bodies would settle it."
            )
        self._explain(author)
        return author

    def _explain(self, author: Author) -> None:
        """Asks the reconcilers, and otherwise goes by what kind of program the writer is."""
        write, view = author.write, self.view_at(author.step.after)
        if write.audit and author.manager and registry.is_impostor(author.manager, write.audit):
            author.mechanism = Mechanism.CLIENT
            author.evidence.append(
                f"the audit log shows that {write.audit.user} sent this with {write.audit.agent}, "
                f"under the borrowed field manager {author.manager}"
            )
            return
        name = author.manager or (write.audit.agent if write.audit else "")
        asked = write if name == write.manager else replace(write, manager=name)
        if found := view.person(asked):
            (author.person, server), author.mechanism = found, Mechanism.CLIENT
            author.manager = author.manager or ("" if author.step.starts_deletion else server)
            return
        if not managers.is_client(name) and not author.step.starts_deletion:
            author.claim = self._claim(view, write)
        if claim := author.claim:
            author.manager, author.mechanism = claim.manager, claim.mechanism
            author.person, author.automatic = claim.person, True
            author.evidence += claim.evidence
        elif name in registry.bookkeepers(self.identity.group_kind):
            author.automatic, author.mechanism = True, Mechanism.CONTROLLER
            author.evidence.append(
                f"{name} saves the whole object as it works, and drops what its version lacks"
            )
        elif registry.writing_as(name):
            author.automatic = True
            author.unknown.append(_unplaced(view, author))
        elif name or author.account:
            nature = managers.nature(name, write.audit)
            author.automatic = nature is Nature.AUTOMATIC
            if nature is Nature.CLIENT:
                author.mechanism = Mechanism.CLIENT
            elif author.automatic or author.account.startswith("system:"):
                author.mechanism = Mechanism.CONTROLLER
        elif write.promptly_removed_from and (
            why := builtin.restores(view, write.after, write.path)
        ):
            author.automatic, author.mechanism = True, Mechanism.CONTROLLER
            author.evidence.append(why)

    def _claim(self, view: Estate, write: Write) -> Claim | None:
        if write.after.gone:
            return None

        def claims(links: list[Link]) -> list[Claim]:
            return [c for link in links if (c := link.reconciler.claim(view, link, write))]

        found = claims(view.governors(write.after, write.path))
        if not found and registry.writing_as(write.manager):
            found = claims([link for link in view.links(write.after) if link.governs])
        if len(found) > 1:
            found = [claim for claim in found if claim.tied]
        return found[0] if len(found) == 1 else None


def _holder(step: Step, path: Path) -> managed.Entry | None:
    """The entry of whoever stored a field's new value."""
    if not path or get(step.after.object, path) is ABSENT:
        return None
    held = managed.holders(step.entries, path)
    if len({entry.manager for entry in held}) > 1:
        held = [entry for entry in held if entry in step.touched]
    if len({entry.manager for entry in held}) != 1:
        return None
    entry = held[0]
    # An entry older than the version before cannot be what changed the field since.
    since = managed.last_write_time(step.before.object) if step.before else None
    is_stale = entry.time is not None and since is not None and entry.time < since - SECOND
    return None if is_stale and not step.streamed else entry


def _unplaced(view: Estate, author: Author) -> str:
    reconciler = registry.writing_as(author.manager or author.write.manager)
    parents = [x for x in view.governors(author.write.after) if x.reconciler is reconciler]
    name = author.manager or "a controller"
    if parents and parents[0].observation is None:
        missing = f"{parents[0].parent} is {parents[0].presence.value}"
        return f"Why {name} wrote: {missing}. A dump of it may tell (--with FILE)."
    subject = f"{parents[0].parent} shows" if parents else "the evidence shows"
    settle = "The controller's own log would tell."
    if not author.audit:
        settle = "Any client can use that name; an audit log would show who did."
    return f"Why {name} wrote: {subject} nothing that accounts for this write. {settle}"
