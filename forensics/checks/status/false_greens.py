"""Reads the objects behind a green status, and says where they contradict it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from forensics.analysis.walk import breadth_first
from forensics.checks.compare import compare, is_authorable
from forensics.checks.compare import managers as holding
from forensics.checks.live import observed_at
from forensics.checks.manifests import Manifest
from forensics.checks.verify.autoscalers import stopped_over
from forensics.checks.verify.prerequisites import check_needs
from forensics.checks.verify.requirements import needs
from forensics.checks.verify.workloads import (
    POD_OWNERS,
    assess,
    has_readiness,
    may_have_readiness,
    wait_lines,
)
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube import managed
from forensics.kube.contrast import apart, brief, itemised
from forensics.kube.diff import Change
from forensics.kube.identity import AUTOSCALER, CONFIG_MAP, POD, SECRET, Identity
from forensics.kube.paths import format_path, get, overlap
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT
from forensics.kube.well_known import REPLICAS
from forensics.reconcilers import declared
from forensics.reconcilers.base import DriftRules, Reading
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.receipts import ReceiptVerdict as V
from forensics.results.status import FalseGreen, FalseGreenKind, Health, Sync

#: A parent, and the way down to it.
_Descent = tuple[Observation, list[Identity]]


@dataclass(slots=True)
class Inspection:
    false_greens: list[FalseGreen] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)


def inspect(view: Estate, entry: Observation, reading: Reading) -> Inspection:
    inspector = _Inspector(view, entry, reading)
    inspector.run()
    inspector.found.not_checked = list(dict.fromkeys(inspector.found.not_checked))
    return inspector.found


class _Inspector:
    def __init__(self, view: Estate, entry: Observation, reading: Reading) -> None:
        self.view, self.entry, self.found = view, entry, Inspection()
        syncs = view.registry.syncing(entry.identity.group_kind)
        assert syncs
        self.syncs = syncs
        self.synced, self.healthy = reading.sync is Sync.SYNCED, reading.health is Health.HEALTHY
        self.green = " and ".join(["Synced"] * self.synced + ["Healthy"] * self.healthy)
        self._grave = 0

    def run(self) -> None:
        view, entry = self.view, self.entry
        for doubt in self.syncs.doubts(view, entry, observed_at(view)):
            self._report(doubt.kind, entry, doubt.summary, doubt.evidence, bool(self.green))
        members, unlisted = view.inventory(entry)
        self.found.not_checked += [f"its objects: {unlisted}"] if unlisted else []
        running = []
        for identity in members:
            rules = self.syncs.drift_rules(view, entry, identity) if self.synced else None
            judged = may_have_readiness(identity.group_kind) or identity.kind == "CronJob"
            if not (rules or judged) or not (live := self._look(identity)):
                continue
            if rules:
                self._ignored_drift(live, rules)
            if judged and self.syncs.counts_for_health(live):
                running.append(live)
        self._descendants([o for o in running if self._is_parent(o.identity)])
        scalers = [s for live in running for s in stopped_over(view, live)]
        for live in running + [s for s in scalers if s.identity not in members]:
            manifest = Manifest(live.identity, live.object)
            if not self._is_parent(live.identity) and has_readiness(manifest):
                self._workload(live)
        self._prerequisites(running)

    def _is_parent(self, identity: Identity) -> bool:
        return self.view.registry.leads_to_syncs(identity.group_kind)

    def _look(self, identity: Identity) -> Observation | None:
        lookup = self.view.get(identity)
        live, blind = lookup.observation, lookup.blind
        if blind:
            self.found.not_checked.append(f"{identity}: {blind}")
        elif live is None and self.synced:
            summary = f"{self.green}, but {identity} does not exist"
            self._report(FalseGreenKind.UNHEALTHY_OBJECT, identity, summary, [], True)
        return live

    def _report(
        self,
        kind: FalseGreenKind,
        subject: Observation | Identity,
        summary: str,
        evidence: list[str],
        contradicts: bool,
    ) -> None:
        """What contradicts no green is still where to look."""
        if contradicts:
            ref = ObjectRef.of(subject)
            found = FalseGreen(kind=kind, object=ref, summary=summary, evidence=evidence)
            self.found.false_greens.append(found)
        else:
            self.found.details += [summary, *evidence[:1]]

    def _over(self, problem: str, contradicts: bool) -> str:
        return f"{self.green}, but {problem}" if contradicts else problem

    def _workload(self, live: Observation) -> None:
        identity, state = live.identity, assess(self.view, live)
        if state.caveat:
            self.found.details.append(f"{identity}: {state.caveat}")
        if state.verdict is V.INCONCLUSIVE and identity.group_kind == AUTOSCALER:
            self.found.not_checked.append(f"{identity}: {state.summary}")
        if state.verdict in (V.PASS, V.INCONCLUSIVE):
            return
        stuck = any(wait.stuck for wait in state.waits)
        contradicts = (self.synced and stuck) or (self.healthy and state.verdict is V.BLOCK)
        contradicts |= self.healthy and bool(state.waits)
        kind = FalseGreenKind.WAITING_PODS if state.waits else FalseGreenKind.UNHEALTHY_OBJECT
        summary = self._over(f"{identity}: {state.summary}", contradicts)
        details, known = self.found.details, len(self.found.details)
        self._report(kind, live, summary, wait_lines(state.waits), contradicts)
        if stuck or state.verdict is V.BLOCK:
            # What will not mend by itself comes first, since short text shows only that.
            details[self._grave :] = details[known:] + details[self._grave : known]
            self._grave += len(details) - known
        if identity.group_kind in POD_OWNERS and not state.waits:
            pods = self.view.find(POD, cluster=identity.cluster, namespace=identity.namespace)
            if pods.presence is not Presence.FOUND:
                self.found.not_checked.append(f"Pods: {pods.presence.blindness(POD.kind)}")

    def _prerequisites(self, running: list[Observation]) -> None:
        manifests = [Manifest(live.identity, live.object) for live in running]
        wanted = [
            need
            for manifest in manifests
            if not _needs_nothing_now(manifest)
            for need in needs(manifest)
            # A Pod starts without a pull secret if its image needs none.
            if need.identity.group_kind in (SECRET, CONFIG_MAP) and need.use != "imagePullSecrets"
        ]
        for result in check_needs(self.view, wanted, manifests):
            if result.verdict is V.BLOCK:
                summary = self._over(f"{result.object} {result.summary}", bool(self.green))
                kind, subject = FalseGreenKind.MISSING_PREREQUISITE, result.object.identity
                self._report(kind, subject, summary, result.evidence, bool(self.green))
            elif result.verdict is V.INCONCLUSIVE:
                self.found.not_checked.append(f"{result.object}: {result.summary}")

    def _descendants(self, children: list[Observation]) -> None:
        top = self.entry.identity
        starts = [(child, [top, child.identity]) for child in children if child.identity != top]
        for parent, chain in breadth_first(starts, self._below, key=lambda node: node[0].identity):
            health = self.view.reading(parent).health
            if health in (Health.DEGRADED, Health.MISSING):
                summary = self._over(f"{parent.identity} below it is {health}", self.healthy)
                evidence = [" -> ".join(map(str, chain))]
                self._report(FalseGreenKind.DEGRADED_CHILD, parent, summary, evidence, self.healthy)

    def _below(self, node: _Descent) -> Iterator[_Descent]:
        parent, chain = node
        for identity in self.view.inventory(parent).members:
            if self._is_parent(identity) and identity not in chain:
                found = self.view.get(identity)
                if found.observation:
                    yield found.observation, [*chain, identity]
                elif found.blind:
                    self.found.not_checked.append(f"{identity}: {found.blind}")

    def _ignored_drift(self, live: Observation, rules: DriftRules) -> None:
        evidence = [
            line
            for change, line in self._departures(live, rules)
            if not self.view.registry.is_bookkeeping(live.identity.group_kind, change.path)
            and rules.hide_difference(live, change)
        ]
        if evidence:
            summary = f"Synced, but an ignore rule hides changes to {live.identity}"
            self._report(FalseGreenKind.IGNORED_DRIFT, live, summary, evidence, True)

    def _departures(self, live: Observation, rules: DriftRules) -> Iterator[tuple[Change, str]]:
        """Fields that differ from what was last applied or, failing that, that others hold."""
        entries, names = managed.entries(live.object), self.syncs.profile.managers
        own = [entry for entry in entries if entry.manager in names]
        # Beside a server-side apply, last-applied is a leftover.
        applied = None if any(e.operation == "Apply" for e in own) else declared.last_applied(live)
        differences = compare(applied, live.object).differences if applied else []
        for change in differences:
            holder = " and ".join(holding(live.object, change.path))
            yield change, _departure(change) + (holder and f"; held by {holder}")
        sharers = [] if rules.sends_live_values else own
        for entry in entries:
            if entry in own or entry.subresource == "status":
                continue
            for path in filter(is_authorable, entry.paths()):
                value = get(live.object, path)
                if (
                    not isinstance(value, dict)
                    and (applied is None or get(applied, path) is not ABSENT)
                    and not any(overlap(path, change.path) for change in differences)
                    and all(sharer.node(path) is None for sharer in sharers)
                ):
                    text = f"{format_path(path)} is {_text(value)}, set by {entry.manager}"
                    yield Change(path, value, ABSENT), f"{text}; the source's value does not show"


def _needs_nothing_now(manifest: Manifest) -> bool:
    """A finished Job, or a workload scaled to nothing, is not let down by what it would need."""
    return get(manifest.object, REPLICAS) == 0 or bool(
        get(manifest.object, ("status", "completionTime"))
    )


def _departure(change: Change) -> str:
    field, live, applied = format_path(change.path), change.old, change.new
    if contains_token(live) or contains_token(applied):
        return f"{field} is a secret value, and not as last applied"
    if parts := itemised(applied, live):
        return f"{field} differs from what was last applied: {parts}"
    return "{} is {}, not {} as last applied".format(field, *apart(live, applied))


def _text(value: object) -> str:
    return "a secret value" if contains_token(value) else brief(value)
