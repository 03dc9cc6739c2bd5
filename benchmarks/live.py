"""Measures `record`, and the round trips of live questions, against the lab.

python -m benchmarks.live [--rows cpu,size,scale,why,status] [--soak 20m] [--json FILE]
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import orjson

from benchmarks import round_trips
from forensics.api.evidence import open_recording
from forensics.kube.times import SECOND, parse_duration
from tests.lab import Cluster, objects

ROWS = ["cpu", "size", "scale", *round_trips.ROWS]
STRATEGIC = "application/strategic-merge-patch+json"
DEPLOYMENTS, PATCHES, PATCHES_A_SECOND = 200, 4_000, 60
APPLICATIONS, NAMESPACES, SOAK_WRITES_A_SECOND = 2_000, 100, 20
# Ten objects for each Application.
MEMBERS = [("Deployment", 2), ("ConfigMap", 6), ("Service", 1), ("ServiceAccount", 1)]
TRACKING = "argocd.argoproj.io/tracking-id"


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid, measure="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(measure)) * 1024 / 1e6


@contextmanager
def api_server():
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder) / "cluster") as cluster:
        yield cluster


def paced(count, rate):
    began = time.monotonic()
    for number in range(count):
        time.sleep(max(0, began + number / rate - time.monotonic()))
        yield number


def workload(name, namespace):
    """A Deployment of a usual size: about 5 kB with its managedFields."""
    env = {f"SETTING_{number}": f"{name}-{number}" for number in range(8)}
    made = objects.deployment(name, namespace, replicas=2, env=env)
    probe = {"httpGet": {"path": "/healthz", "port": 8080}, "initialDelaySeconds": 5}
    made["spec"]["template"]["spec"]["containers"][0] |= {
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
    }
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(made)}
    made["metadata"] |= {"labels": {"app": name, "team": "shop"}, "annotations": applied}
    return made


def patch(cluster, path, number, chance):
    """40% status, 25% replicas, 15% image, 20% env or annotation; each by its own manager."""

    def container(**fields):
        return {"spec": {"template": {"spec": {"containers": [{"name": "app", **fields}]}}}}

    stamp = {"metadata": {"annotations": {"example.com/build": str(number)}}}
    manager, suffix, body = chance.choices(
        [
            ("controller", "/status", {"status": {"replicas": number + 1}}),
            ("scaler", "", {"spec": {"replicas": number + 3}}),
            ("release", "", container(image=f"registry.example.com/web:2.{number}")),
            ("settings", "", container(env=[{"name": "SETTING_0", "value": str(number)}])),
            ("pipeline", "", stamp),
        ],
        [40, 25, 15, 10, 10],
    )[0]
    cluster.api.request("PATCH", path + suffix, body, STRATEGIC, fieldManager=manager)


def stream_rows():
    with api_server() as cluster:
        names = [f"web-{number}" for number in range(DEPLOYMENTS)]
        cluster.create(*(workload(name, "default") for name in names))
        watch = ["kubectl", "get", "deployments", "-w", "-o", "json", "--show-managed-fields"]
        cluster.processes.start("kubectl", watch, cluster.environment())
        path, chance = cluster.folder / "stream.rec", random.Random(7)

        def printed(count):
            return cluster.processes.log("kubectl").read_bytes().count(b"\n}\n") >= count

        with cluster.record(path) as recorder:
            cluster.until(lambda: printed(DEPLOYMENTS), "kubectl's list")
            pids = recorder.process.pid, cluster.processes.running["kubectl"].pid
            before = list(map(cpu_seconds, pids))
            for number in paced(PATCHES, PATCHES_A_SECOND):
                patch(cluster, cluster.path(f"deployment/{chance.choice(names)}"), number, chance)
            time.sleep(3)  # so that explaining the last changes is counted too
            ours, theirs = (cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
            assert printed(DEPLOYMENTS + PATCHES)
        with open_recording(path) as view:
            lines = [
                len(orjson.dumps({"type": version.type, "object": version.object})) + 1
                for version in view.tables.observations("o.kind = 'Deployment'")
            ]
        assert len(lines) == DEPLOYMENTS + PATCHES
        size = path.stat().st_size
    return {
        "cpu": {
            "record µs an event": round(ours / PATCHES * 1e6),
            "kubectl µs an event": round(theirs / PATCHES * 1e6),
            "ratio": round(ours / theirs, 2),
            "met": ours <= 0.6 * theirs,
        },
        "size": {
            "recording bytes": size,
            "JSON Lines bytes": sum(lines),
            "times smaller": round(sum(lines) / size, 1),
            "met": size * 12 <= sum(lines),
        },
    }


def application_with_members(number):
    """As Argo CD would leave them. No controller runs, so the status is a stand-in."""
    name, namespace = f"app-{number}", f"team-{number % NAMESPACES}"
    service = {"spec": {"clusterIP": "None", "selector": {"app": name}}}
    bodies = {"ConfigMap": {"data": {"settings": f"name={name}\n" * 20}}, "Service": service}
    members, listed = [], []
    for kind, count in MEMBERS:
        for own in (f"{name}-{each}" for each in range(count)):
            if kind == "Deployment":
                group, member = "apps", workload(own, namespace)
            else:
                group, member = "", objects.manifest("v1", kind, own, namespace)
            mark = f"{name}:{group}/{kind}:{namespace}/{own}"
            member["metadata"].setdefault("annotations", {})[TRACKING] = mark
            members.append(member | bodies.get(kind, {}))
            listed.append({"group": group, "kind": kind, "namespace": namespace, "name": own})
    source = {"repoURL": "https://git.example.com/apps.git", "path": name, "targetRevision": "main"}
    spec = {
        "project": "default",
        "source": source,
        "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
        "syncPolicy": {"automated": objects.SELF_HEAL},
    }
    revision = f"{number:040x}"
    result = {"revision": revision, "resources": [r | {"status": "Synced"} for r in listed]}
    status = {
        "sync": {"status": "Synced", "revision": revision},
        "health": {"status": "Healthy"},
        "resources": [entry | {"version": "v1", "status": "Synced"} for entry in listed],
        "history": [{"id": n, "revision": revision, "source": source} for n in range(10)],
        "operationState": {"phase": "Succeeded", "syncResult": result},
    }
    application = objects.manifest(objects.ARGO, "Application", name, "argocd", spec=spec)
    return [application | {"status": status}, *members]


def populate(cluster):
    cluster.define(*objects.argo_definitions())
    for name in ["argocd", *(f"team-{number}" for number in range(NAMESPACES))]:
        cluster.namespace(name)

    def create(numbers):
        client = cluster.client("lab")
        for made in (each for number in numbers for each in application_with_members(number)):
            path = cluster.api.path(made["kind"], made["metadata"]["namespace"])
            client.request("POST", path, made, fieldManager="argocd-controller")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, (range(first, APPLICATIONS, 4) for first in range(4))))


def soak_write(cluster, number, chance):
    """Application refreshes, Deployment patches, and Pods that come and go."""
    owner = chance.randrange(APPLICATIONS)
    namespace = f"team-{owner % NAMESPACES}"
    if number % 10 < 4:
        refreshed = {"status": {"reconciledAt": str(number)}}
        cluster.merge(f"application/app-{owner}", refreshed, "argocd")
    elif number % 10 < 8:
        patch(cluster, cluster.path(f"deployment/app-{owner}-0", namespace), number, chance)
    elif number % 10 == 8:
        spec = {"containers": [{"name": "app", "image": "registry.example.com/job:1"}]}
        cluster.create(objects.manifest("v1", "Pod", f"job-{number}", "default", spec=spec))
    else:
        cluster.api.request("DELETE", cluster.path(f"pod/job-{number - 1}"))


def scale_row(seconds):
    with api_server() as cluster:
        populate(cluster)
        path, chance, samples = cluster.folder / "scale.rec", random.Random(7), []
        began = time.monotonic()
        with cluster.record(path) as recorder:
            ready, pid = time.monotonic() - began, recorder.process.pid
            listing = cpu_seconds(pid)
            with open_recording(path) as view:
                assert sum(view.census().kinds.values()) >= APPLICATIONS * 11
            writes = seconds * SOAK_WRITES_A_SECOND
            for number in paced(writes, SOAK_WRITES_A_SECOND):
                soak_write(cluster, number, chance)
                if number % SOAK_WRITES_A_SECOND == 0:
                    samples.append(megabytes(pid))
            peak, busy = megabytes(pid, "VmHWM"), cpu_seconds(pid) - listing
            lasted = time.monotonic() - began - ready
        with open_recording(path) as view:
            assert view.census().sources["watch"] >= writes
            gaps = len(view.gaps())
    quarter = len(samples) // 4
    quarters = [statistics.median(samples[n * quarter :][:quarter]) for n in range(4)]
    # The first quarter fills the caches.
    growth = quarters[3] / quarters[1] - 1
    return {
        "seconds to ready": round(ready, 1),
        "CPU seconds to ready": round(listing, 1),
        "peak MB": round(peak),
        "soak seconds": round(lasted),
        "MB in each quarter": [round(value) for value in quarters],
        "growth % after the first quarter": round(growth * 100, 1),
        "% of a core": round(busy / lasted * 100, 1),
        "gaps": gaps,
        "met": ready < 60 and peak < 400 and growth < 0.05,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", default=",".join(ROWS), help="which rows to measure")
    parser.add_argument("--soak", default="20m", help="how long the scale row keeps writing")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    args = parser.parse_args()
    rows, seconds = args.rows.split(","), parse_duration(args.soak) // SECOND
    if not set(rows) <= set(ROWS) or seconds < 4:
        parser.error(f"--rows takes {', '.join(ROWS)}, and --soak at least 4s")
    results = stream_rows() if {"cpu", "size"} & set(rows) else {}
    if questions := [row for row in rows if row in round_trips.ROWS]:
        results |= round_trips.rows(questions)
    if "scale" in rows:
        results["scale"] = scale_row(seconds)
    results = {row: results[row] for row in rows}
    for row, figures in results.items():
        print(f"{row}: {'met' if figures['met'] else 'NOT MET'}")
        for name, value in figures.items():
            if name != "met":
                print(f"  {name:<34}{value}")
    if args.json:
        args.json.write_text(json.dumps(results, indent=2) + "\n")
    return 0 if all(figures["met"] for figures in results.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
