"""What a real kubectl prints, and what a real API server logs under the documented policy."""

import re

import pytest
import yaml

from forensics.api.evidence import open_recording
from forensics.api.info import info
from forensics.errors import InputError
from tests.lab import Cluster, cluster
from tests.support.answers import exported, findings
from tests.support.cli import ROOT
from tests.support.saved import CANARY, save

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    page = (ROOT / "docs/reference/files.md").read_text()
    policy = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster, "AUDIT_RULES", policy["rules"])
        with Cluster(tmp_path_factory.mktemp("documented")) as running:
            running.kubectl("create", "deployment", "web", "--image=web:1", "--replicas=3")
            yield running


def test_the_documented_policy_names_people_and_rehearsals_are_no_writes(server, tmp_path):
    server.kubectl("create", "secret", "generic", "db", f"--from-literal=password={CANARY}")
    server.kubectl("create", "serviceaccount", "robot")
    token = server.kubectl("create", "token", "robot").strip()
    server.kubectl("set", "image", "deploy/web", "web=web:2")
    server.kubectl("set", "image", "deploy/web", "web=web:9", "--dry-run=server", user="bob")
    server.kubectl("delete", "deploy/web", "--dry-run=server", user="bob")
    server.kubectl("set", "image", "deploy/web", "web=web:1", user="bob")
    server.kubectl("create", "configmap", "last")
    server.kubectl("delete", "--raw", "/api/v1/namespaces/default/configmaps")
    server.until(lambda: server.audit()[-1]["verb"] == "deletecollection", "the log's last line")
    log = save(tmp_path, server.audit_log.read_bytes())

    (revert,) = findings(log)["reverts"]
    assert (revert["edit"]["user"], revert["revert"]["user"]) == ("alice", "bob")
    with open_recording(log) as view:
        verbs = {i.name: [write.verb for write in view.writes(i)] for i in view.audited()}
    assert verbs["web"] == ["create", "patch", "patch"]
    assert verbs["last"] == ["create", "delete"]
    assert token and token.encode() not in exported(log)
    assert CANARY.encode() not in exported(log)


def test_each_format_of_kubectl_gives_the_same_object(server, tmp_path):
    shown = [
        *(("get", "deploy/web", "-o", form) for form in ("json", "yaml")),
        *(("get", "deploy", "-o", form) for form in ("json", "yaml")),
    ]
    outputs = [server.kubectl(*args, "--show-managed-fields") for args in shown]
    outputs.append(server.kubectl("get", "--raw", "/apis/apps/v1/deployments"))
    watch = "/apis/apps/v1/deployments?watch=true&timeoutSeconds=1&resourceVersion=0"
    outputs.append(server.kubectl("get", "--raw", watch))
    for output in outputs:
        with open_recording(save(tmp_path, output)) as view:
            assert [seen.object for seen in view.tables.observations()] == [
                server.get("deployment/web")
            ]


@pytest.mark.parametrize(
    "command", ["get deploy", "get deploy -A -o wide", "get deploy -o name", "describe deploy web"]
)
def test_what_kubectl_prints_for_people_gets_the_command_to_run(server, tmp_path, command):
    with pytest.raises(InputError, match="-o yaml --show-managed-fields"):
        info(save(tmp_path, server.kubectl(*command.split())))
