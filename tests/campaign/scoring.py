"""Holds the product's answers against the truth."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from forensics.kube.paths import get, overlap, parse_path, put
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import ABSENT
from tests.campaign import truth
from tests.campaign.editors import ACCOUNTS
from tests.campaign.fields import REPLICAS, SUSPEND
from tests.lab import dig

RIGHT, UNKNOWN, MISSED, WRONG, FALSE_ALARM = "right", "unknown", "missed", "wrong", "false alarms"
GRADES = RIGHT, UNKNOWN, MISSED, WRONG, FALSE_ALARM
FAULTS = MISSED, WRONG, FALSE_ALARM

_MECHANISMS = {
    "ApplicationSet": {"applicationset"},
    "Kustomization": {"flux"},
    "HelmRelease": {"flux"},
    "Helm": {"helm"},
    "HorizontalPodAutoscaler": {"autoscaler"},
    "ScaledObject": {"autoscaler", "owner"},
    "Prometheus": {"owner"},
}


@dataclass(frozen=True)
class Score:
    grade: str
    note: str = ""


class Judge:
    """Knows what happened in one scene."""

    def __init__(self, played, histories):
        self.scene, self.edit = played.scene, played.scene.edit
        self._histories, self._accepted = histories, played.accepted
        self._key = self.scene.target, self.scene.target_namespace
        self._parties = self.scene.parties(self.scene.target)
        read = self.edit.field and self.edit.field.read
        found = truth.changes(histories.get(self._key, []), read)
        self._changes = [each for each in found if each.write.time >= played.edited_at]
        self.outcome = truth.outcome(found, played.edited_at, played.forced_at)

    def prediction(self, said):
        verdict, undoing = self.outcome.verdict, self.outcome.undoing
        if said.verdict == "unknown":
            return Score(UNKNOWN, f"{verdict}: {said.reason}")
        party = undoing and self._parties.get(undoing.write.user, undoing.write.user)
        allowed = {None if party and party.startswith("Helm/") else party}
        if verdict == "reverted" and self.edit.field is REPLICAS and self.scene.neighbours:
            # Where two would act, the log shows only the quicker one.
            allowed |= {*self.scene.neighbours.values(), self.scene.governor.target}
        by = said.by and str(said.by)
        if said.verdict == verdict and by in allowed:
            return Score(RIGHT)
        return Score(WRONG, f"{verdict} by {party}; said {said.verdict} by {by}: {said.reason}")

    def explanation(self, said, *, audited, only_the_field=False):
        """One score for the edit, or for the first finding that nothing in the scene justifies."""
        undone = [("revert", each) for each in said.reverts if self._is_mine(each)]
        undone += [("overwrite", each) for each in said.overwrites if self._is_mine(each)]
        own = next((pair for pair in undone if self._is_of_the_edit(pair[1])), None)
        alarms = [
            f"{name} of {each.object} {each.field}, rv {each.revert.resource_version}"
            for name, each in undone
            if not self._is_of_the_edit(each) and not self._is_between_scalers(each)
            if not (name == "revert" and self._undid_a_controller(each))
        ]
        alarms += self._other_alarms(said)
        if alarms:
            return Score(FALSE_ALARM, "; ".join(alarms))
        deletions = [said.deletion] if only_the_field else said.deletions
        deletions = [each for each in deletions if each and self._is_mine(each)]
        if blamed := next(filter(None, map(self._misblamed, deletions)), None):
            return Score(WRONG, blamed)
        if self.edit.editor == "commit":
            return self._commits(said)
        if self._accepted and self.outcome.verdict != "reverted":
            blamed = own and Score(FALSE_ALARM, f"{own[0]} of a value that had been committed")
            return blamed or self._lead(said) or Score(RIGHT)
        deletion = next((each for each in deletions if self._is_target(each)), None)
        if own:
            return self._undoing(*own, audited)
        if not self.outcome.undoing:
            return Score(RIGHT) if self.edit.field else self._deletion(deletion)
        if any(self._is_on_the_field(each) for each in said.fights):
            return Score(RIGHT)
        if (lead := self._lead(said)) or (deletion and not self.edit.field):
            return lead or Score(UNKNOWN, "only its deletion")
        write = self.outcome.undoing.write
        return Score(MISSED, f"undone at rv {write.version} by {write.user}")

    def _undoing(self, name, found, audited):
        write = self.outcome.undoing.write
        party = self._parties.get(write.user, f"/{write.user}")
        chain = [str(each) for each in found.chain]
        known = {*self._parties.values(), *(each.target for each in self.scene.reconcilers)}
        people = {None, "alice", self.outcome.edit.write.user}
        mechanisms = self._mechanisms(party, write)
        vague = found.mechanism in ("unknown", "controller") and not chain
        faults = {
            f"called it {name}": self.outcome.restored != (name == "revert"),
            f"rv {found.revert.resource_version}, not {write.version}": (
                found.revert.resource_version != write.version
            ),
            f"edited by {found.edit.user}": found.edit.user not in people,
            f"undone by {found.revert.user}": found.revert.user
            not in {None, write.user, *["bob"] * ("manual-sync" in mechanisms)},
            f"{found.mechanism}, not {mechanisms}": not vague and found.mechanism not in mechanisms,
            f"chain {chain}, not from {party}": bool(chain)
            and (chain[0] != party or not known.issuperset(chain)),
        }
        if named := [text for text, fault in faults.items() if fault]:
            return Score(WRONG, "; ".join(named))
        if vague or not (chain or party.startswith("Helm/")):
            return Score(UNKNOWN, f"no reconciler is named for {party}")
        if audited and found.edit.user is None:
            return Score(UNKNOWN, "the editor is not named")
        return Score(RIGHT)

    def _mechanisms(self, party, write):
        if not party.startswith("Application/"):
            return _MECHANISMS.get(party.partition("/")[0], set())
        app = self._histories[party, "argocd"]
        asked = (each.obj for each in reversed(app) if each.time < write.time and each.obj)
        operation = next(each["operation"] for each in asked if "operation" in each)
        if not operation["initiatedBy"].get("automated"):
            return {"manual-sync"}
        return {"self-heal" if operation["sync"].get("resources") else "auto-sync"}

    def _deletion(self, deletion):
        if deletion is None:
            return Score(MISSED, "the deletion is not listed")
        return Score(UNKNOWN, "no cause") if deletion.cause == "unknown" else Score(RIGHT)

    def _misblamed(self, deletion):
        writes = self._histories.get(_key(deletion), [])
        pairs = pairwise(each for each in writes if each.obj is None or _uid(each, deletion))
        users = {after.user for before, after in pairs if before.obj and after.obj is None}
        if not users or deletion.cause == "unknown":
            return None
        by_her = self.edit.field is None and self._is_target(deletion) and "alice" in users
        if by_her != (deletion.cause == "deleted") or deletion.deleter.user not in {None, *users}:
            said = f"{deletion.cause} by {deletion.deleter.user}"
            return f"{deletion.object} was deleted by {users}; said {said}"
        return None

    def _commits(self, said):
        """alice committed a value, and bob committed the old one again."""
        deliverers = {each.account for each in self.scene.above if each.kind != "Helm"}
        writes = self._changes
        returned = len(writes) == 2 and writes[0].before == writes[1].after
        if not returned or not {each.write.user for each in writes} <= deliverers:
            return Score(RIGHT)
        if any(self._is_on_the_field(each) for each in said.changed_back):
            return Score(RIGHT)
        return self._lead(said) or Score(MISSED, "it was changed back")

    def _lead(self, said):
        lead = next((each for each in said.leads if self._is_on_the_field(each)), None)
        return lead and Score(UNKNOWN, lead.summary)

    def _other_alarms(self, said):
        def is_committed(each):
            resumed = "suspend" in self.edit.settings and each.field == SUSPEND.text
            # Below a hotfix that was committed, or once it was lost, both writes follow a source.
            follows = self.edit.committed and (
                not self._is_target(each) or self.outcome.verdict == "reverted"
            )
            return resumed or follows or self.edit.editor == "commit"

        def is_fought(each):
            return each.field == REPLICAS.text and len(self._scalings(each)) > 4

        checks = [
            ("fight", said.fights, is_fought),
            ("sync loop", said.sync_loops, lambda each: is_fought(each) or self._did_loop(each)),
            ("changed back", said.changed_back, is_committed),
            ("no effect", getattr(said, "never_took_effect", []), self._was_not_stored),
        ]
        return [
            f"{name} on {each.object} {each.field}"
            for name, findings, is_justified in checks
            for each in findings
            if self._is_mine(each) and not is_justified(each)
        ]

    def _did_loop(self, loop):
        undone = self._controllers_undone(loop, loop.reconciler)
        return len(undone) >= 3 or (loop.field is None and self._healed_in_vain(loop) >= 3)

    def _healed_in_vain(self, loop):
        """The most self-heals of an object at one revision, while nothing changed it."""
        writes = self._histories.get(_key(loop), [])
        edits = truth.changes(writes, lambda obj: {**obj, "status": None, "metadata": _marks(obj)})
        app = self._histories.get((str(loop.reconciler), loop.reconciler.namespace), [])
        heals = Counter(
            (sync.get("revision"), sum(edit.write.time < each.write.time for edit in edits))
            for each in truth.changes(app, lambda obj: dig(obj, "operation.sync"))
            if (sync := each.after) and dig(each.write.obj, "operation.initiatedBy.automated")
            if str(loop.object) in (f"{r['kind']}/{r['name']}" for r in sync.get("resources", ()))
        )
        return max(heals.values(), default=0)

    def _undid_a_controller(self, revert):
        undone = self._controllers_undone(revert, revert.chain[0]) if revert.chain else []
        return (revert.edit.resource_version, revert.revert.resource_version) in undone

    def _controllers_undone(self, finding, reconciler):
        """The versions of each controller's write, and of the reconciler's that put it back."""
        if finding.field is None:
            return []
        path, parties = parse_path(finding.field), self.scene.parties(str(finding.object))
        found = truth.changes(self._histories.get(_key(finding), []), lambda obj: get(obj, path))
        return [
            (first.write.version, second.write.version)
            for first, second in pairwise(found)
            if first.write.user not in (*ACCOUNTS, "bob", second.write.user)
            if second.after == first.before
            if parties.get(second.write.user) == str(reconciler)
        ]

    def _was_not_stored(self, finding):
        stored = self.outcome and self.outcome.edit.after
        return self._is_on_the_field(finding) and stored != self.edit.value

    def _scalings(self, finding):
        writes = self._histories.get(_key(finding), [])
        return truth.changes(writes, lambda obj: get(obj, REPLICAS.path))

    def _is_between_scalers(self, finding):
        """One reconciler undid another's count, and the finding names the second."""
        if finding.field != REPLICAS.text:
            return False
        parties = self.scene.parties(str(finding.object))
        return any(
            second.write.version == finding.revert.resource_version
            and len({first.write.user, second.write.user} & parties.keys()) == 2
            and [str(each) for each in finding.chain[:1]] in ([], [parties[second.write.user]])
            for first, second in pairwise(self._scalings(finding))
        )

    def _is_of_the_edit(self, finding):
        if not (self.outcome and self.outcome.undoing and self._is_on_the_field(finding)):
            return False
        if self.edit.field is None:
            return finding.revert.resource_version == self.outcome.undoing.write.version
        write = self.outcome.edit.write
        return write.user in ACCOUNTS and finding.edit.resource_version == write.version

    def _is_on_the_field(self, finding):
        if not self._is_target(finding):
            return False
        if finding.field is None or self.edit.field is None:
            return finding.field is None
        return overlap(parse_path(finding.field), self.edit.field.path)

    def _is_target(self, finding):
        return _key(finding) == self._key

    def _is_mine(self, finding):
        ref = finding.object
        return self.edit.name in (ref.namespace, ref.name.partition("-")[0])


def _key(finding):
    return str(finding.object), finding.object.namespace


def _marks(obj):
    """A sync that rewrites last-applied, or replaces the revision, has changed nothing."""
    metadata = obj["metadata"]
    for key in LAST_APPLIED, "deployment.kubernetes.io/revision":
        metadata = put(metadata, ("annotations", key), ABSENT)
    return [metadata.get(key) for key in ("uid", "labels", "annotations")]


def _uid(write, finding):
    return write.obj["metadata"]["uid"] == finding.object.uid
