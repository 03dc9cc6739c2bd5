import json

import pytest
import yaml

from forensics.api.manifests import manifests
from forensics.errors import UsageError
from forensics.kube.kinds import Kinds
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.sources.cluster.plan import COMMON_KINDS
from tests.support.cli import forensics


def readable(**options):
    (role,) = (each for each in manifests(**options) if each["kind"] == "ClusterRole")
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"get", "list", "watch"}
    return {(r["apiGroups"][0], resource) for r in role["rules"] for resource in r["resources"]}


def test_the_rights_cover_what_is_recorded_but_for_secrets():
    kinds = Kinds(registry.known_kinds())
    followed = {*COMMON_KINDS, *(watch.kind for watch in registry.watches())}
    needed = {(kind.group, kinds.info(kind).plural) for kind in followed}
    assert needed - readable() == readable(secrets=True) - readable() == {("", "secrets")}
    assert not any("*" in group + name or "/" in name for group, name in readable(secrets=True))


def test_custom_resources_are_added_by_name():
    added = readable(resources=["certificates.cert-manager.io"]) - readable()
    assert added == {("cert-manager.io", "certificates")}


def test_a_namespace_that_was_named_is_never_among_the_objects():
    assert manifests()[0]["kind"] == "Namespace"
    assert "Namespace" not in [each["kind"] for each in manifests(namespace="argocd")]


@pytest.mark.parametrize(
    "options",
    [
        {"resources": ["secrets"]},
        {"resources": ["*.*"]},
        {"storage": "5"},
        {"storage": "1Mi"},
        {"keep": "long"},
        {"namespace": "Not One"},
    ],
)
def test_bad_options(options):
    with pytest.raises(UsageError):
        manifests(**options)


def test_yaml_and_json_hold_the_same_objects():
    flags = ["manifests", "--image", "registry.example.com/forensics:1", "--keep", "30d"]
    printed = forensics(*flags).stdout
    assert "&id" not in printed and "--keep=30d" in printed
    listing = json.loads(forensics(*flags, "-o", "json").stdout)
    assert list(yaml.safe_load_all(printed)) == listing["items"]


def test_the_alert_rules_come_as_a_file_or_for_the_operator():
    rules = yaml.safe_load(forensics("manifests", "--alert-rules").stdout)
    *usual, monitor, rule = manifests(prometheus_operator=True)
    assert usual == manifests() and rule["spec"] == rules and rules["groups"]
    pod = usual[-1]["spec"]["template"]
    assert monitor["spec"]["selector"]["matchLabels"] == pod["metadata"]["labels"]
    (endpoint,), (container,) = monitor["spec"]["podMetricsEndpoints"], pod["spec"]["containers"]
    assert endpoint["port"] == container["ports"][0]["name"]
    assert "--listen=[::]:9090" in container["args"]
