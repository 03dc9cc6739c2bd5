"""How many round trips a live question waits for, against real Kubernetes and Argo CD."""

import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import forensics
from tests.lab import Lab, objects, scenes
from tests.lab.distance import Distance

ROUND_TRIP, MOST, RUNS = 0.08, 20, 5
APPLICATIONS, NAMESPACES = 100, 10
DEADLINE = "spec.progressDeadlineSeconds"


def members(name):
    """A Deployment with the ConfigMap and the Secret that it needs, a Service and an account."""
    deployment = objects.deployment(name, progressDeadlineSeconds=3600)
    needs = [{"configMapRef": {"name": name}}, {"secretRef": {"name": name}}]
    deployment["spec"]["template"]["spec"]["containers"][0]["envFrom"] = needs
    service = {"clusterIP": "None", "selector": {"app": name}}
    return [
        deployment,
        objects.config_map(name, mode="normal"),
        objects.manifest("v1", "Secret", name, stringData={"password": name}),
        objects.manifest("v1", "Service", name, spec=service),
        objects.manifest("v1", "ServiceAccount", name),
    ]


def deploy(lab, applications):
    """One ApplicationSet, whose Applications are spread over the namespaces."""
    homes = [lab.namespace(f"team-{number}") for number in range(NAMESPACES)]
    apps = [{"app": f"app-{n}", "home": homes[n % NAMESPACES]} for n in range(applications)]
    names = [each["app"] for each in apps]
    repo = lab.repo("fleet", {f"{name}/all.yaml": members(name) for name in names})
    template = objects.application("{{.app}}", repo, "{{.app}}", "{{.home}}")
    lab.apply(objects.application_set("fleet", template, apps))
    lab.synced(*names)
    lab.until(lambda: len(lab.list("Pod")) >= applications, "the Pods")


@contextmanager
def afar(lab):
    with Distance(lab.port) as proxy:
        path = lab.folder / "afar.kubeconfig"
        path.write_text(lab.kubeconfig("recorder").read_text().replace(lab.server, proxy.server))
        yield proxy, forensics.Where(kubeconfig=path)


def measure(lab, ask, right):
    """Each run opens its own connections. The first is not timed, as it imports the code."""
    seconds, requests, connections = {0: [], ROUND_TRIP: []}, 0, 0
    with afar(lab) as (proxy, where):
        answers = [ask(where)]
        for delay in [0, ROUND_TRIP] * RUNS:
            proxy.seconds, proxy.connections, mark = delay, 0, lab.audit_mark()
            began = time.monotonic()
            answers.append(ask(where))
            seconds[delay].append(time.monotonic() - began)
            sent = {e["auditID"] for e in lab.audit(mark) if e["user"]["username"] == "recorder"}
            requests, connections = max(requests, len(sent)), max(connections, proxy.connections)
    near, far = map(statistics.median, seconds.values())
    trips, answered = (far - near) / ROUND_TRIP, all(map(right, answers))
    return {
        "seconds without the delay": round(near, 2),
        "seconds with it": round(far, 2),
        "round trips": round(trips, 1),
        "requests": requests,
        "connections": connections,
        "right answers": answered,
        "met": answered and trips <= MOST,
    }


def why_row(lab):
    def ask(where):
        return forensics.why("deploy/app-0", DEADLINE, namespace="team-0", where=where)

    def right(answer):
        found = [(r.mechanism, [link.name for link in r.chain]) for r in answer.reverts]
        return found == [("self-heal", ["app-0", "fleet"])]

    time.sleep(2)  # Whole seconds cannot tell a self-heal from a sync that has only just ended.
    scenes.undone(lab, "deploy/app-0", DEADLINE, 60, "team-0")
    lab.synced("app-0")
    return measure(lab, ask, right)


def status_row(lab):
    def right(report):
        """With no kubelet, each Application has a Pod that waits."""
        told = [any("waits in Pending" in line for line in e.details) for e in report.entries]
        return report.complete and told == [True] * APPLICATIONS

    return measure(lab, lambda where: forensics.status(where=where), right)


ROWS = {"why": why_row, "status": status_row}


def rows(names):
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder) / "lab") as lab:
        deploy(lab, APPLICATIONS)
        return {name: ROWS[name](lab) for name in names}
