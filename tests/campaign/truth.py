"""What became of an edit, by the audit log and the script's own clock. No product rule is used."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from forensics.kube.paths import put
from forensics.kube.values import ABSENT
from tests.campaign.editors import ACCOUNTS
from tests.lab import dig


@dataclass(frozen=True)
class Write:
    user: str
    time: datetime
    #: The object as it was left, or None once its deletion was asked for.
    obj: dict | None

    @property
    def version(self):
        return dig(self.obj, "metadata.resourceVersion")


@dataclass(frozen=True)
class Change:
    """A write that changed one field, or else deleted or made the object."""

    write: Write
    before: object
    after: object


@dataclass(frozen=True)
class Outcome:
    edit: Change
    #: The first change after it.
    undoing: Change | None
    verdict: str

    @property
    def restored(self):
        return self.undoing.after == self.edit.before


def histories(events):
    """Each object's writes in order, by (`Kind/name`, namespace)."""
    requests = defaultdict(list)
    kinds = {}
    for event in events:
        ref, body = event.get("objectRef"), event.get("responseObject")
        if not body or dig(event, "responseStatus.code") >= 300 or "dryRun" in event["requestURI"]:
            continue
        resource = ref.get("apiGroup"), ref["resource"]
        if event["verb"] != "delete" and "subresource" not in ref:
            kinds[resource] = body["kind"]
        name = ref.get("name") or dig(body, "metadata.name")
        requests[resource, name, ref.get("namespace")].append(event)
    return {
        (f"{kinds[resource]}/{name}", namespace): _writes(found)
        for (resource, name, namespace), found in requests.items()
        if resource in kinds
    }


def _writes(events):
    placed, newest = [], 0
    for event in sorted(events, key=lambda each: each["stageTimestamp"]):
        version = int(dig(event, "responseObject.metadata.resourceVersion") or 0)
        deletes = event["verb"] == "delete"
        placed.append((max(version - 0.5, newest + 0.5) if deletes else version, event))
        newest = max(newest, version)
    writes, last = [], None
    # A request that changes nothing is answered with the version of one that ended before it.
    for place, event in sorted(placed, key=lambda pair: pair[0]):
        obj = event["responseObject"]
        if event["verb"] == "delete" or dig(obj, "metadata.deletionTimestamp"):
            obj = None
        elif obj["kind"] == "Scale":
            scaled = put(writes[-1].obj, ("spec", "replicas"), obj["spec"].get("replicas", 0))
            obj = put(scaled, ("metadata", "resourceVersion"), str(place))
        if place != last:
            time = datetime.fromisoformat(event["stageTimestamp"])
            writes.append(Write(event["user"]["username"], time, obj))
        last = place
    return writes


def changes(writes, read):
    """Of the field that `read` takes from an object. With None, of whether the object is there."""
    found, value = [], ABSENT
    for write in writes:
        if read and write.obj is None:
            continue
        after = read(write.obj) if read else True if write.obj else ABSENT
        if after != value:
            found.append(Change(write, value, after))
        value = after
    return found


def outcome(found, edited_at, forced_at):
    """None if the edit changed nothing."""
    later = [each for each in found if each.write.time >= edited_at]
    if not later or later[0].write.user not in ACCOUNTS:
        return None
    if len(later) == 1:
        return Outcome(later[0], None, "holds")
    return Outcome(*later[:2], "reverted" if later[1].write.time < forced_at else "on-next-sync")
