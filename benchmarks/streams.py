"""Writes one of the benchmarks' inputs to standard output, made from the project's recordings.

python -m benchmarks.streams fight 2016 > week.jsonl
"""

import argparse
import sys
import uuid
from collections.abc import Callable, Iterator
from copy import deepcopy
from datetime import timedelta
from functools import reduce
from itertools import cycle, islice, pairwise
from operator import getitem
from typing import Any

import orjson

from benchmarks.spans import Line, Span, dump, kind, latest, load, metadata, recorded, seen, stamp

#: In one storm: a recording, the word that its objects are named by, and how often it happens.
_STORM = (("self-heal", "orders", 5), ("three-loops", "platform", 7), ("who-did-it", "payments", 3))
REVERTS_A_STORM = 40
#: Argo CD's longest wait between two self-heals.
ROUND = timedelta(minutes=5)
ROUNDS_A_WEEK = 2_016
AUTOSCALER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
ARGO_CD = "system:serviceaccount:argocd:argocd-application-controller"
_DEPLOYMENTS = "system:serviceaccount:kube-system:deployment-controller"
_AUDITED = ("Application", "Deployment", "HorizontalPodAutoscaler")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def storms(count: int) -> Iterator[bytes]:
    """COUNT storms of recorded incidents, each incident under its own names and UIDs."""
    name, word, _ = _STORM[0]
    common = [line for line in recorded(name) if word.encode() not in dump([line])]
    yield dump(common)
    spans = []
    for name, word, times in _STORM:
        own = [line for line in recorded(name) if word.encode() in dump([line])]
        begins = [line["type"] for line in own].index("MODIFIED")
        own[:begins] = [line for line in own[:begins] if kind(line) != "Event"]
        spans += [Span(own, [word], timedelta(seconds=4), start=seen(common[0]))] * times
    for number, span in enumerate(islice(cycle(spans), count * len(spans))):
        yield span.copy(number + 1)


def _replicas(line: Line) -> int:
    return line["object"]["spec"]["replicas"]


def _second_round() -> tuple[list[Line], Span]:
    """The recorded fight to the end of its second round, and that round."""
    lines = recorded("autoscaler-fight")
    versions = [(at, line) for at, line in enumerate(lines) if kind(line) == "Deployment"]
    scaled = [at for (_, a), (at, b) in pairwise(versions) if _replicas(b) > _replicas(a)]
    earlier, second = lines[: scaled[1]], lines[scaled[1] : scaled[2]]
    born = [metadata(line)["name"] for line in second if line["type"] == "ADDED"]
    return earlier + second, Span(second, born, ROUND, earlier=earlier)


def fight(count: int) -> Iterator[bytes]:
    """COUNT rounds (two or more) of self-heal against an autoscaler, five minutes apart."""
    opening, span = _second_round()
    yield dump(opening)
    yield from map(span.copy, range(1, count - 1))


def fight_log(count: int) -> Iterator[bytes]:
    """That fight's audit log, without bodies."""
    last: dict[str, Line] = {}
    for line in load(fight(count)):
        if kind(line) in _AUDITED:
            if before := last.get(kind(line)):
                yield dump([_audit_event(before, line)])
            last[kind(line)] = line


def _request(before: Line, after: Line) -> tuple[str, str, str]:
    """The user, verb and subresource of the request that makes such a version."""
    if kind(after) == "HorizontalPodAutoscaler":
        return AUTOSCALER, "update", "status"
    if kind(after) == "Application":
        starts = "operation" in after["object"].keys() - before["object"].keys()
        return ARGO_CD, "update" if starts else "patch", ""
    if _replicas(after) == _replicas(before):
        return _DEPLOYMENTS, "update", "status"
    if _replicas(after) > _replicas(before):
        return AUTOSCALER, "update", "scale"
    return ARGO_CD, "patch", ""


def _audit_event(before: Line, after: Line) -> dict[str, Any]:
    user, verb, subresource = _request(before, after)
    meta, resource = metadata(after), f"{kind(after).lower()}s"
    group, version = after["object"]["apiVersion"].split("/")
    target = {"resource": resource, "namespace": meta["namespace"], "name": meta["name"]}
    target |= {"apiGroup": group, "apiVersion": version}
    uri = f"/apis/{group}/{version}/namespaces/{meta['namespace']}/{resource}/{meta['name']}"
    if verb == "update":
        target |= {"uid": meta["uid"], "resourceVersion": metadata(before)["resourceVersion"]}
    if subresource:
        target["subresource"] = subresource
        uri += f"/{subresource}"
    elif resource == "deployments":
        uri += "?fieldManager=argocd-controller"
    agent = "argocd-application-controller" if user == ARGO_CD else "kube-controller-manager"
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{user.split(':')[2]}"]
    return {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": str(uuid.uuid5(uuid.UUID(meta["uid"]), meta["resourceVersion"])),
        "stage": "ResponseComplete",
        "requestURI": uri,
        "verb": verb,
        "user": {"username": user, "groups": [*groups, "system:authenticated"]},
        "sourceIPs": ["127.0.0.1"],
        "userAgent": f"{agent}/v0.0.0 (linux/amd64) kubernetes/$Format",
        "objectRef": target,
        "responseStatus": {"metadata": {}, "code": 200},
        "requestReceivedTimestamp": stamp(seen(after) - timedelta(milliseconds=7)),
        "stageTimestamp": stamp(seen(after) - timedelta(milliseconds=2)),
        "annotations": {"authorization.k8s.io/decision": "allow"},
    }


def edited_env(count: int) -> Iterator[bytes]:
    """COUNT rounds of the fight (0 is no history), then a person's edit of env, self-healed."""

    def edit(spec: dict[str, Any]) -> None:
        spec["template"]["spec"]["containers"][0]["env"][0]["value"] = "debug"

    container = "f:template", "f:spec", "f:containers", 'k:{"name":"app"}'
    return _edited(
        count, edit, ("f:spec", *container, "f:env", 'k:{"name":"LOG_LEVEL"}', "f:value")
    )


def edited_replicas(count: int) -> Iterator[bytes]:
    """The same, with an edit of the field that is fought over."""
    return _edited(count, lambda spec: spec.update(replicas=5), ("f:spec", "f:replicas"))


def _edited(
    count: int, edit: Callable[[dict[str, Any]], None], field: tuple[str, ...]
) -> Iterator[bytes]:
    """One more round, in which a person writes where the autoscaler would."""
    opening, span = _second_round()
    if count:
        yield from fight(count)
    else:
        present = [line for line in latest(opening).values() if line["type"] != "DELETED"]
        listed = {"observedAt": opening[-1]["observedAt"], "type": "ADDED"}
        yield dump(line | listed for line in present if kind(line) != "Event")
    lines = list(load([span.copy(max(count, 2) - 1)]))
    versions = [line for line in lines if kind(line) == "Deployment"]
    edited, healed = versions[0], min(versions, key=_replicas)
    edited["object"]["spec"] = deepcopy(healed["object"]["spec"])
    edit(edited["object"]["spec"])
    entries = {entry.get("subresource"): entry for entry in metadata(edited)["managedFields"]}
    argo, person = entries[None], entries["scale"]
    argo["fieldsV1"]["f:spec"]["f:replicas"] = {}
    del reduce(getitem, field[:-1], argo["fieldsV1"])[field[-1]], person["subresource"]
    taken = reduce(lambda inner, key: {key: inner}, reversed(field), {})
    person.update(manager="kubectl-edit", time=stamp(seen(edited), "seconds"), fieldsV1=taken)
    argo_cd = [line for line in lines if metadata(line)["namespace"] == "argocd"]
    yield dump(sorted([edited, healed, *argo_cd], key=seen))


def healed_config_map() -> tuple[list[Line], list[Line]]:
    """An Application that heals an edit of its one ConfigMap, and that ConfigMap's versions."""
    lines: list[Line] = []
    for line in recorded("three-loops"):
        own = b"platform-prod" in dump([line]) and kind(line) != "ApplicationSet"
        if own and kind(line) == "Application":
            metadata(line).pop("ownerReferences")
            if not line["object"]["spec"]["syncPolicy"]["automated"]["enabled"]:
                break
        if own or kind(line) == "AppProject" or metadata(line)["name"] == "argocd-cm":
            lines.append(line)
    return lines, [line for line in lines if metadata(line)["name"] == "settings"]


def wide(count: int) -> Iterator[bytes]:
    """One Application with COUNT ConfigMaps. One is edited, and self-heal puts it back."""
    lines, versions = healed_config_map()
    listed = [Span(versions[:1], ["settings"], timedelta()).copy(n) for n in range(1, count)]

    def widened(entries: list[Any]) -> list[Any]:
        text = orjson.dumps(entries[0])
        copies = (text.replace(b"settings", b"settings%d" % n) for n in range(1, count))
        return entries + [orjson.loads(copy) | {"status": "Synced"} for copy in copies]

    for line in lines:
        if kind(line) == "Application":
            status = line["object"]["status"]
            status["resources"] = widened(status["resources"])
            if line["type"] == "ADDED":
                result = status["operationState"]["syncResult"]
                result["resources"] = widened(result["resources"])
        yield dump([line])
        if line is versions[0]:
            yield from listed


def wide_manifests(count: int) -> Iterator[bytes]:
    """That Application's manifests, with a new value in one of them."""
    for line in latest(load(wide(count))).values():
        if metadata(line)["name"].startswith("settings"):
            manifest = orjson.loads(metadata(line)["annotations"][_LAST_APPLIED])
            del manifest["metadata"]["annotations"]
            if metadata(line)["name"] == "settings":
                manifest["data"]["mode"] = "fast"
            yield dump([manifest])


def large(count: int) -> Iterator[bytes]:
    """COUNT versions (three or more) of a 1 MB ConfigMap: a healed edit, then heartbeats."""
    lines, versions = healed_config_map()
    data = {f"shard-{n}": str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))) * 27 for n in range(1_000)}
    data["heartbeat"] = "0"
    first = metadata(versions[0])["managedFields"][0]
    entry = first | {"manager": "leader", "fieldsV1": {"f:data": {f"f:{key}": {} for key in data}}}
    for line in versions:
        line["object"]["data"] |= data
        metadata(line)["managedFields"].append(entry)
    yield dump(lines)
    line, began = versions[-1], seen(lines[-1])
    for beat in range(1, count - len(versions) + 1):
        time = began + timedelta(seconds=10 * beat)
        line["observedAt"], entry["time"] = stamp(time), stamp(time, "seconds")
        line["object"]["data"]["heartbeat"] = str(beat)
        metadata(line)["resourceVersion"] = str(1_000 + beat)
        yield dump([line])


STREAMS: dict[str, Callable[[int], Iterator[bytes]]] = {
    "storms": storms,
    "fight": fight,
    "fight-log": fight_log,
    "edited-env": edited_env,
    "edited-replicas": edited_replicas,
    "wide": wide,
    "wide-manifests": wide_manifests,
    "large": large,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:<17}{make.__doc__}" for name, make in STREAMS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("stream", choices=STREAMS)
    parser.add_argument("count", type=int)
    options = parser.parse_args()
    sys.stdout.buffer.writelines(STREAMS[options.stream](options.count))


if __name__ == "__main__":
    main()
