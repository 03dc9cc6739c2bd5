import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensics.checks.compare import compare
from forensics.evidence.secrets import SecretTokens
from forensics.kube.paths import format_path
from forensics.kube.values import ABSENT
from tests.support.objects import config_map, deployment, edited, manifest

POD = "spec.template.spec"
APP = f"{POD}.containers[name=app]"


def differing(authored, live):
    return [format_path(change.path) for change in compare(authored, live).differences]


@pytest.mark.parametrize(
    ("field", "authored", "live"),
    [
        (f"{APP}.resources.limits.cpu", "1000m", "1"),
        (f"{APP}.resources.limits.cpu", 0.1, "100m"),
        (f"{APP}.resources.requests.memory", "0.5Gi", "512Mi"),
        (f"{APP}.resources.requests.memory", "1e3", "1k"),
        (f"{APP}.env[name=MODE].value", "", ABSENT),
        (f"{APP}.imagePullPolicy", ABSENT, "Always"),
        (f"{APP}.imagePullPolicy", None, "Always"),
        (f"{APP}.envFrom", [{"secretRef": {"name": "a"}}], [{"secretRef": {"name": "a"}}]),
        (f"{APP}.ports", [{"containerPort": 80}], [{"containerPort": 80, "protocol": "TCP"}]),
        (f"{POD}.containers[name=proxy].image", ABSENT, "proxy:1"),
        (f"{POD}.hostNetwork", False, ABSENT),
        (f"{POD}.tolerations", [], ABSENT),
        (f"{POD}.nodeSelector", {}, ABSENT),
        ("status.replicas", 1, 2),
    ],
)
def test_no_drift(field, authored, live):
    assert (
        differing(edited(deployment(), {field: authored}), edited(deployment(), {field: live}))
        == []
    )


@pytest.mark.parametrize(
    ("field", "authored", "live"),
    [
        ("spec.replicas", 1, 2),
        ("spec.replicas", 0, ABSENT),
        ("spec.replicas", 1, True),
        (f"{APP}.env[name=MODE].value", "1000m", "1"),
        (f"{APP}.env[name=MODE].value", "", "debug"),
        (f"{APP}.env[name=EXTRA]", {"name": "EXTRA", "value": "1"}, ABSENT),
        (f"{APP}.resources.limits.memory", "1G", "1Gi"),
        (f"{APP}.args", ["a", "b"], ["b", "a"]),
        (f"{APP}.args", ["a"], ["a", "--debug"]),
        (f"{APP}.args", [], ["--debug"]),
        (f"{POD}.automountServiceAccountToken", False, ABSENT),
        (f"{POD}.hostNetwork", False, True),
        ("metadata.labels.blank", "", ABSENT),
    ],
)
def test_drift(field, authored, live):
    wanted, found = edited(deployment(), {field: authored}), edited(deployment(), {field: live})
    assert differing(wanted, found) == [field]


@given(st.permutations([{"name": name, "value": name} for name in "ABCDE"]))
def test_keyed_lists_match_in_any_order(variables):
    authored = edited(deployment(), {f"{APP}.env": sorted(variables, key=str)})
    assert differing(authored, edited(deployment(), {f"{APP}.env": list(variables)})) == []


def test_false_and_an_empty_block_count_in_a_custom_resource():
    authored = manifest("example.com/v1", "Widget", "w", spec={"paused": False, "automated": {}})
    assert differing(authored, authored | {"spec": {}}) == ["spec.paused", "spec.automated"]


def test_an_empty_selector_is_authored():
    policy = manifest("networking.k8s.io/v1", "NetworkPolicy", "closed", spec={"podSelector": {}})
    narrowed = edited(policy, {"spec.podSelector.matchLabels.app": "web"})
    assert differing(policy, narrowed) == ["spec.podSelector"]


def test_a_field_of_another_api_version_is_unknown_not_drift():
    old = manifest(
        "autoscaling/v1", "HorizontalPodAutoscaler", "web", spec={"targetCPU": 80, "max": 3}
    )
    found = compare(old, old | {"apiVersion": "autoscaling/v2", "spec": {"max": 4}})
    assert [path for path, _ in found.unknown] == [("spec", "targetCPU")]
    assert [change.path for change in found.differences] == [("spec", "max")]


def test_secret_values_compare_only_under_one_key():
    key = SecretTokens()
    authored = key.scrub(manifest("v1", "Secret", "db", stringData={"a": "web"}))
    same, other = (manifest("v1", "Secret", "db", data={"a": value}) for value in ("d2Vi", "ZGI="))
    assert differing(authored, key.scrub(same)) == []
    assert differing(authored, key.scrub(other)) == ["data.a"]
    foreign = compare(authored, SecretTokens().scrub(same))
    assert (foreign.compared, foreign.differences, len(foreign.unknown)) == ([], [], 1)


def test_a_url_under_another_key_is_listed_as_not_fully_compared():
    key, url = SecretTokens(), "https://me:pw@git.example.com"
    authored = key.scrub(config_map("a", url=url))
    assert compare(authored, authored).left_out == []
    assert differing(authored, key.scrub(config_map("a", url=url.replace("pw", "x"))))
    for recorded in (url, "https://***@git.example.com"):
        found = compare(authored, SecretTokens().scrub(config_map("a", url=recorded)))
        assert ([path for path, _ in found.left_out], found.differences) == ([("data", "url")], [])


@pytest.mark.parametrize(
    ("api", "drift"), [("v1", []), ("example.com/v1", ["template.spec.hostPID"])]
)
def test_any_kind_of_kubernetes_own_leaves_false_out(api, drift):
    def template(**spec):
        return manifest(api, "PodTemplate", "t", template={"spec": {"hostname": "a", **spec}})

    assert differing(template(hostPID=False), template()) == drift
