"""What became of a reviewed sync. The objects decide; the operation's record explains."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from forensics.analysis.scope import scope_of_moment
from forensics.checks.compare import compare_field
from forensics.checks.review.decision import baseline, record_checksum
from forensics.checks.review.items import state_digest
from forensics.errors import InputError, UsageError
from forensics.evidence.observations import Observation
from forensics.kube.identity import SECRET, Identity
from forensics.kube.paths import get, parse_path
from forensics.kube.times import maybe_datetime
from forensics.kube.tokens import contains_token, maybe_same
from forensics.kube.values import ABSENT, dig, strings
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.argocd.sync_plan import LastSync, SyncPlan, SyncResult, last_sync
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.review import (
    REVIEW_FORMAT,
    REVIEW_TYPE,
    Departure,
    FieldChange,
    ItemOutcome,
    Modification,
    Outcome,
    Removal,
    RemovalDecision,
    Review,
    ReviewCheck,
    ReviewItem,
    SyncRun,
)


def read_record(saved: Any, file: str) -> Review:
    if dig(saved, "type") != REVIEW_TYPE:
        raise InputError(f"{file} is no decision record. Save one with: forensics review -o json.")
    version = saved.get("formatVersion")
    if isinstance(version, int) and version > REVIEW_FORMAT:
        raise InputError(
            f"{file} is a decision record of format {version}, and this release reads up to "
            f"{REVIEW_FORMAT}. Upgrade forensics."
        )
    damaged = InputError(f"{file} was changed or damaged after it was written. Review again.")
    if saved.get("checksum") != record_checksum(saved):
        raise damaged
    try:
        return Review.model_validate(saved)
    except ValidationError as error:
        raise damaged from error


def check_record(view: Estate, record: Review, application: Observation) -> ReviewCheck:
    plan = SyncPlan(ArgoApp(view, application))
    now = baseline(plan)
    if None not in (uids := {now.cluster_uid, record.baseline.cluster_uid}) and len(uids) > 1:
        raise UsageError(
            f"The record is about another cluster than {plan.cluster}. Give the --context in "
            f"which it was made ({record.destination.cluster})."
        )
    synced = now.operation_digest != record.baseline.operation_digest
    check = _Check(view, plan, record, last_sync(plan.app) if synced else None)
    subject = ObjectRef.of(application)
    if application.uid != (record.application.uid or ""):
        check.depart(subject, "was deleted and created again")
    elif now.spec_digest != record.baseline.spec_digest:
        check.depart(subject, "its spec has changed")
    items = list(check.planned())
    check.bystanders()
    sync = check.sync
    moved = bool(check.departures or check.risked) or any(
        item.outcome not in (Outcome.UNTOUCHED, Outcome.UNKNOWN) for item in items
    )
    blind = check.unseen or any(item.outcome is Outcome.UNKNOWN for item in items)
    return ReviewCheck(
        application=subject,
        revision=record.revision,
        reviewed_at=record.observed_at,
        moved=True if moved or sync else (None if blind else False),
        sync=SyncRun(
            phase=sync.phase,
            revision=",".join(sync.revisions) or None,
            started_at=maybe_datetime(sync.started),
            message=sync.message,
            reviewed_revision=check.as_reviewed,
        )
        if sync
        else None,
        items=items,
        departures=check.departures,
        unseen=check.unseen,
        scope=scope_of_moment(view),
    )


class _Check:
    def __init__(self, view: Estate, plan: SyncPlan, record: Review, sync: LastSync | None) -> None:
        self.view, self.plan, self.record, self.sync = view, plan, record, sync
        self.as_reviewed = sync is not None and sync.is_of(record.revision)
        self.departures: list[Departure] = []
        self.unseen: list[Departure] = []
        #: Whether something that was at risk has gone.
        self.risked = False

    def depart(self, subject: ObjectRef, summary: str) -> None:
        self.departures.append(Departure(object=subject, summary=summary))

    def planned(self) -> Iterator[ItemOutcome]:
        record = self.record
        items: list[tuple[str, ReviewItem]] = [
            *(("addition", item) for item in record.additions),
            *(("modification", item) for item in record.modifications),
            *(("removal", item) for item in record.removals),
        ]
        for planned, item in items:
            outcome, detail = self._outcome(item)
            yield ItemOutcome(object=item.ref, planned=planned, outcome=outcome, detail=detail)
            gone = outcome in (Outcome.APPLIED, Outcome.PENDING)
            if gone and isinstance(item, Removal) and item.decision != RemovalDecision.APPROVED:
                self.depart(item.ref, "was deleted, although its removal was not approved")

    def bystanders(self) -> None:
        """The objects that the review expected no change to, or did not know."""
        record = self.record
        for item in (*record.unchanged, *record.undetermined):
            lookup = self.view.get(self._identity(item))
            live, blind = lookup.observation, lookup.blind
            result = self._result(item)
            if result and result.failed:
                self.depart(item.ref, f"needed no change, but failed to sync: {result.message}")
            if blind or not item.seen:
                self.unseen.append(Departure(object=item.ref, summary=blind or item.note or ""))
            elif live is None:
                self.depart(item.ref, "has been deleted")
            elif not _as_seen(item, live):
                self.depart(item.ref, "has changed, which the review did not plan")
        for risk in record.at_risk:
            lookup = self.view.get(self._identity(risk))
            if lookup.blind:
                self.unseen.append(Departure(object=risk.ref, summary=lookup.blind))
            elif _of_removal(risk, lookup.observation)[0] is not Outcome.UNTOUCHED:
                live = lookup.observation
                gone = live is None or live.uid != (risk.uid or "") or live.deleting
                if gone and risk.decision is not RemovalDecision.APPROVED:
                    self.depart(risk.ref, "was at risk, and was deleted without approval")
                self.risked |= gone
        parts = record.additions, record.modifications, record.removals, record.unchanged
        known = {self._identity(item) for part in (*parts, record.undetermined) for item in part}
        results = self.sync.results if self.sync else {}
        pruned = {Identity(self.plan.cluster, *key) for key, r in results.items() if r.pruned}
        for identity in sorted({*self.plan.listed, *pruned} - known):
            gone = identity in pruned
            summary = "was pruned" if gone else "now belongs to the Application"
            self.depart(ObjectRef.of(identity), f"{summary}, and is not in the record")

    def _identity(self, item: ReviewItem) -> Identity:
        at_home = item.generated_by and item.cluster == self.record.application.cluster
        cluster = self.plan.app.identity.cluster if at_home else self.plan.cluster
        return item.ref.identity._replace(cluster=cluster)

    def _result(self, item: ReviewItem) -> SyncResult | None:
        return self.sync.result(item.ref.identity) if self.sync else None

    def _outcome(self, item: ReviewItem) -> tuple[Outcome, str]:
        lookup = self.view.get(self._identity(item))
        live, blind = lookup.observation, lookup.blind
        result = self._result(item)
        if blind:
            if result and result.failed:
                return Outcome.FAILED, result.message
            if result and result.done and self.as_reviewed:
                return Outcome.APPLIED, f"by the operation's account alone: {blind}"
            return Outcome.UNKNOWN, blind
        if isinstance(item, Removal):
            outcome, detail = _of_removal(item, live)
        elif isinstance(item, Modification):
            outcome, detail = self._of_modification(item, live, result)
        elif item.generated_by and live:
            outcome, detail = Outcome.APPLIED, "it was created"
        else:
            outcome, detail = self._of_addition(live, result)
        if result and result.failed:
            left = "" if outcome is Outcome.UNTOUCHED else f" Now: {detail}."
            return Outcome.FAILED, f"{result.message}{left}"
        if result and outcome is Outcome.UNTOUCHED:
            if result.done:
                return Outcome.CHANGED, f"the sync applied it, but now: {detail}"
            return outcome, f"{detail}; the sync says: {result.message}"
        if result and result.unhealthy:
            return outcome, f"{detail}, but the sync found it unhealthy: {result.message}"
        return outcome, detail

    def _of_addition(
        self, live: Observation | None, result: SyncResult | None
    ) -> tuple[Outcome, str]:
        if live is None:
            return Outcome.UNTOUCHED, "it does not exist"
        if not self.sync or not (result or self.plan.tracking(live)):
            return Outcome.CHANGED, "it exists, but no sync is known to have created it"
        if not self.as_reviewed:
            return Outcome.CHANGED, "it exists, but the latest sync was of another revision"
        return Outcome.APPLIED, "it was created"

    def _of_modification(
        self, item: Modification, live: Observation | None, result: SyncResult | None
    ) -> tuple[Outcome, str]:
        if live is None:
            return Outcome.CHANGED, "it has been deleted"
        sent = bool(result and result.done and self.as_reviewed)
        states = [_has_value(live, change, sent) for change in item.changes]
        if _as_seen(item, live) and not (sent and all(states)):
            return Outcome.UNTOUCHED, "it is as the review saw it"
        if False in states:
            fields = [
                c.field for c, state in zip(item.changes, states, strict=True) if state is False
            ]
            return Outcome.CHANGED, f"it changed, but not to the planned {', '.join(fields)}"
        if None in states and not sent:
            return Outcome.UNKNOWN, "it changed, but a saved Secret value compares with nothing"
        if not (self.sync or item.generated_by):
            return Outcome.CHANGED, "it has the planned values, but no sync has run"
        return Outcome.APPLIED, "it has the planned values"


def _of_removal(item: Removal, live: Observation | None) -> tuple[Outcome, str]:
    if live is None:
        return Outcome.APPLIED, "it is gone"
    if item.uid and live.uid != item.uid:
        return Outcome.CHANGED, "it was deleted, and another has its name"
    if live.deleting:
        finalizers = ", ".join(strings(live.object, "metadata", "finalizers"))
        return Outcome.PENDING, f"it is being deleted, and waits for {finalizers or 'its contents'}"
    if item.seen and not _as_seen(item, live):
        return Outcome.CHANGED, "it still exists, and has changed"
    return Outcome.UNTOUCHED, "it still exists"


def _as_seen(item: ReviewItem, live: Observation) -> bool:
    """A digest leaves hidden values out, so among data any new version counts as a change."""
    hides = live.identity.group_kind == SECRET or contains_token(live.object.get("data"))
    if hides and live.resource_version != item.resource_version:
        return False
    return state_digest(live) == item.state_digest


def _has_value(live: Observation, change: FieldChange, sent: bool) -> bool | None:
    path = parse_path(change.field)
    value = get(live.object, path)
    if not change.desired.present:
        # The server may put a default in its place, and that may even be the old value.
        kept = maybe_same(value, change.live.raw)
        return value is ABSENT or not kept or sent
    found = compare_field(live.object, path, change.desired.value)
    if found.differences or found.reordered:
        return False
    return None if found.unknown else True
