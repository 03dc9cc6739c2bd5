"""Retention, the metrics endpoint, and the manifests."""

import json
import secrets
import signal
import subprocess
from pathlib import Path

import pytest
import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from forensics.api.evidence import open_recording
from forensics.evidence.observations import Access
from forensics.kube.times import SECOND, now
from forensics.recording.retention import used_bytes
from tests.lab import Cluster, eventually, objects, tools
from tests.lab.workload import Workload, gaps, names, started_with, versions
from tests.support.cli import forensics

pytestmark = pytest.mark.live


def fetch(url):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, timeout=10)


def metrics(address):
    families = text_string_to_metric_families(fetch(f"{address}/metrics").text)
    return {sample.name: sample.value for family in families for sample in family.samples}


def test_keep_drops_old_history_and_keeps_the_state(bare, tmp_path):
    workload = Workload(bare, tmp_path)
    bare.create(*(objects.config_map(name, workload.namespace) for name in ("still", "deleted")))
    with workload.record("--keep", "3s"):
        bare.kubectl("delete", "configmap/deleted", "-n", workload.namespace)
        workload.stored(early := workload.write())

        def dropped():
            kept = {version.resource_version for version in versions(workload.path, "ConfigMap")}
            return names(workload.path, "ConfigMap") == {"still", "counter"} and early not in kept

        with workload.writing():
            eventually(dropped, "the first writes to be dropped")
    with open_recording(workload.path) as view:
        start = view.census().start
        assert min(span.start for span in view.coverage()) == start
    assert start > now() - 15 * SECOND
    assert (workload.missed(since=start), gaps(workload.path)) == (0, [])


def test_max_size_bounds_the_file(bare, tmp_path):
    workload = Workload(bare, tmp_path)
    startup = "from forensics.recording import retention; retention._ALWAYS_KEPT = 0"
    with workload.record("--max-size", "1M", startup=startup):
        workload.stored(last := workload.write(150, lambda: secrets.token_hex(20_000)))

        def fits():
            with open_recording(workload.path) as view:
                return used_bytes(view.tables.db) < 1_000_000

        eventually(fits, "history to be dropped")
    assert workload.path.stat().st_size < 1_000_000
    assert versions(workload.path, "ConfigMap")[-1].resource_version == last


def test_a_quiet_kind_outlives_compaction_without_a_gap(tmp_path):
    with Cluster(tmp_path / "cluster", flags=["--etcd-compaction-interval=10s"]) as cluster:
        workload = Workload(cluster, tmp_path)
        events = cluster.api.path("Event", workload.namespace)
        with workload.record():
            first = workload.write()

            def compacted():
                workload.write(1)
                try:
                    cluster.api.request("GET", events, resourceVersion=first, limit=1)
                except RuntimeError as error:
                    return " 410 " in str(error)

            cluster.until(compacted, "etcd to forget the version that the recorder started from")
        assert (workload.missed(), gaps(workload.path)) == (0, [])


def test_health_and_metrics_are_served_on_loopback(bare, tmp_path):
    workload = Workload(bare, tmp_path)
    with workload.record("--listen", "0") as recorder:
        address = recorder.wait_for(r"(http://127\.0\.0\.1:\d+)/metrics")[1]
        assert [fetch(address + p).status_code for p in ("/healthz", "/readyz", "/")] == [
            200,
            200,
            404,
        ]
        taken = forensics(
            "record", tmp_path / "other.rec", "--listen", address[7:], env=bare.env(), status=2
        )
        assert "Cannot listen" in taken.stderr and not (tmp_path / "other.rec").exists()
        assert metrics(address)["forensics_reverts_total"] == 0
        bare.patch("configmap/counter", {"data": {"value": "hotfix"}}, workload.namespace)
        bare.merge("configmap/counter", {"data": {"value": "0"}}, workload.namespace)
        eventually(lambda: metrics(address)["forensics_reverts_total"] == 1, "the revert's count")
        assert metrics(address)["forensics_gaps_total"] == 0
        bare.kill()
        eventually(lambda: metrics(address)["forensics_holes"], "the outage to show")
        eventually(lambda: metrics(address)["forensics_lag_seconds"] > 6, "the lag to show")
        eventually(lambda: fetch(f"{address}/readyz").status_code == 503, "it to be unready")
        assert fetch(f"{address}/healthz").status_code == 200


@pytest.mark.parametrize("flags", [[], ["--secrets"]], ids=["default", "secrets"])
def test_the_manifests_are_accepted_and_their_rights_are_enough(lab, tmp_path, flags):
    home = lab.namespace(f"recorder{len(flags)}")
    lab.kubectl("label", "namespace", home, "pod-security.kubernetes.io/enforce=restricted")
    printed = forensics("manifests", "-n", home, *flags).stdout
    lab.kubectl("apply", "--validate=strict", "-f", "-", stdin=printed)
    (pod,) = eventually(lambda: lab.list("Pod", home), "the Pod to be admitted")
    repo = lab.repo("shop", {"web/web.yaml": objects.deployment(replicas=2)})
    lab.create(objects.application("shop", repo, "web", "default"))
    lab.synced("shop")

    # There is no kubelet, so this stands in for it: the Pod's arguments, token and variables.
    (tmp_path / "token").write_text(
        lab.kubectl("create", "token", "forensics-recorder", "-n", home)
    )
    (tmp_path / "namespace").write_text(home)
    mounts = (
        "from kubernetes.config import incluster_config as c\n"
        f"c.SERVICE_TOKEN_FILENAME = {str(tmp_path / 'token')!r}\n"
        f"c.SERVICE_CERT_FILENAME = {str(lab.authority)!r}\n"
    )
    env = started_with(tmp_path, mounts) | {"KUBECONFIG": "", "HOME": str(tmp_path)}
    env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(lab.port)}
    arguments = [a.replace("[::]:9090", "0") for a in pod["spec"]["containers"][0]["args"][2:]]
    with lab.record(path := tmp_path / "cluster.rec", *arguments, env=env) as recorder:
        lab.patch("deployment/web", {"spec": {"replicas": 5}}, "default")
        recorder.wait_for(r'"type":"revert".*\n')
    finding = json.loads(recorder.stdout)["finding"]
    assert (finding["mechanism"], finding["object"]["cluster"]) == ("self-heal", "in-cluster")
    assert "--context" not in recorder.stdout
    with open_recording(path) as view:
        refused = {span.kind.kind for span in view.coverage() if span.access is Access.FORBIDDEN}
    assert refused == (set() if flags else {"Secret"})


def test_endless_rules_stop_neither_storing_nor_alerts_nor_sigterm(lab, tmp_path):
    home = lab.namespace("endless")
    repo = lab.repo("shop", {"web/web.yaml": objects.deployment(replicas=2)})
    lab.create(objects.application("shop", repo, "web", home))
    lab.synced("shop")

    def scale_under_new_rules(replicas):
        # Argo CD's jq sorts keys, so only ours runs on, and the lab's controller is spared.
        costly = ['"x" * 2e9', *(f"until(false; {replicas} + {n})" for n in range(100))]
        rules = [f"select(first({{b: true, a: false}}[]) and ({each}))" for each in costly]
        rule = {"group": "apps", "kind": "Deployment", "jqPathExpressions": rules}
        lab.patch("application/shop", {"spec": {"ignoreDifferences": [rule]}}, "argocd")
        lab.patch("deployment/web", {"spec": {"replicas": replicas}}, home)
        lab.until(lambda: lab.get("deployment/web", home)["spec"]["replicas"] == 2, "the self-heal")

    with lab.record(path := tmp_path / "cluster.rec", "--listen", "[::1]:0") as recorder:
        address = recorder.wait_for(r"(http://\[::1\]:\d+)/metrics")[1]
        scale_under_new_rules(5)
        eventually(lambda: metrics(address)["forensics_reverts_total"], "the revert's count")
        stat = Path(f"/proc/{recorder.process.pid}/stat").read_text().split()
        assert int(stat[15]) + int(stat[16]) >= 100, "No rule ran in a child until it was ended."
        eventually(lambda: metrics(address).get("forensics_pauses"), "the rule to count as a pause")
        text = fetch(f"{address}/metrics").text
        scale_under_new_rules(6)
        recorder.stop(signal.SIGTERM)
    assert "2 reverts" in recorder.stderr and "no time was left" not in recorder.stderr
    stored = {version.object["spec"]["replicas"] for version in versions(path, "Deployment", "web")}
    assert stored == {2, 5, 6}
    samples = {s.name: s for family in text_string_to_metric_families(text) for s in family.samples}
    found, paused = samples["forensics_findings_total"], samples["forensics_pause_age_seconds"]
    assert [found.labels[key] for key in ("namespace", "mechanism")] == [home, "self-heal"]
    for labels in (found.labels, paused.labels):
        assert (labels["application"], labels["project"]) == ("shop", "default")
    subprocess.run([tools.promtool(), "check", "metrics"], input=text, text=True, check=True)


def test_the_default_manifests_bring_their_own_namespace(bare):
    printed = forensics("manifests").stdout
    created = bare.kubectl("apply", "--validate=strict", "-f", "-", stdin=printed)
    assert created.count(" created") == len(list(yaml.safe_load_all(printed))) == 6
