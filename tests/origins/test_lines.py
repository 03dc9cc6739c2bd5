"""Which line decides a value that Argo CD applied."""

import base64

import pytest
import yaml

from tests.support.cli import forensics
from tests.support.objects import entry, manifest
from tests.support.origins import (
    IMAGE,
    MODE,
    REPLICAS,
    TEMPLATE,
    URL,
    VALUES,
    WEB,
    Synced,
    at,
    chart,
    live,
    origin,
)
from tests.support.stories import application_spec, settings

BASE = {"base/web.yaml": WEB, "base/kustomization.yaml": "resources: [web.yaml]\n"}


def test_a_folder_is_read_as_its_options_say(story, repo):
    repo.commit({"app/a/web.yaml": WEB, "app/b/web.yaml": WEB, "app/z.yaml": "not: [yaml"})
    Synced(story, repo, directory={"recurse": True, "exclude": "{b/*,z.yaml}"})
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.confidence, found.revision) == (
        "app/a/web.yaml:6",
        "proven",
        repo.head(),
    )


def test_the_strongest_of_equal_values_is_the_origin_and_overrides_the_rest(story, repo):
    repo.commit(chart() | {"env/a.yaml": "replicas: 5\n", "env/b.yaml": "x: 2\nreplicas: 2\n"})
    helm = {"valueFiles": ["$values/env/*.yaml", "gone.yaml"], "ignoreMissingValueFiles": True}
    sources = [{"repoURL": URL, "path": "app", "helm": helm}, {"repoURL": URL, "ref": "values"}]
    Synced(story, repo, sources=sources)
    found = origin(story, repo, REPLICAS)
    assert at(found) == "env/b.yaml:2"
    assert [(at(x), x.value.value) for x in found.overrides] == [
        ("env/a.yaml:1", 5),
        ("app/values.yaml:1", 2),
    ]


def test_an_image_is_from_the_part_that_changed_last(story, repo):
    repo.commit(chart(values=VALUES.replace("web", "old")))
    moved = repo.commit({"app/values.yaml": VALUES})
    Synced(story, repo)
    found = origin(story, repo, IMAGE)
    assert (at(found), found.commit) == ("app/values.yaml:4", moved)
    assert list(map(at, found.parts)) == ["app/values.yaml:5"]


@pytest.mark.parametrize(
    ("expression", "values", "expected"),
    [
        (".Values.replicas | default 2", "", "app/templates/web.yaml:6"),
        ("mul .Values.zones .Values.each", "zones: 1\neach: 2\n", "app/values.yaml:6"),
        ("len .Values.zone", "other: 2\nzone: eu\n", "app/values.yaml:6"),
    ],
)
def test_a_computed_value_is_followed(story, repo, expression, values, expected):
    template = TEMPLATE.replace(".Values.replicas", expression)
    repo.commit(chart(values=VALUES.partition("\n")[2] + values, template=template))
    Synced(story, repo)
    found = origin(story, repo, REPLICAS)
    assert found.confidence == "proven"
    assert at(found) in (expected, "app/values.yaml:5" * ("mul" in expression))


def test_a_subchart_from_elsewhere_in_the_repository(story, repo):
    needs = [{"name": "web", "version": "1.0.0", "repository": "file://../lib"}]
    top = {"apiVersion": "v2", "name": "top", "version": "1.0.0", "dependencies": needs}
    repo.commit(chart("lib") | {"app/Chart.yaml": top, "app/values.yaml": "web:\n  replicas: 2\n"})
    Synced(story, repo)
    assert at(origin(story, repo, REPLICAS)) == "app/values.yaml:2"
    assert at(origin(story, repo, MODE)) == "lib/values.yaml:2"


def test_a_source_file_beats_the_applications_own_parameters(story, repo):
    written = "helm:\n  parameters:\n  - name: mode\n    value: normal\n"
    repo.commit(chart() | {"app/.argocd-source-shop.yaml": written})
    Synced(story, repo, helm={"parameters": [{"name": "mode", "value": "normal"}]})
    assert at(origin(story, repo, MODE)) == "app/.argocd-source-shop.yaml:4"


def test_inline_values_lead_on_to_the_applications_own_file(story, repo):
    values = "mode: normal\nreplicas: 2\n"
    source = {"repoURL": URL, "path": "app", "helm": {"values": values}}
    app = manifest("argoproj.io/v1alpha1", "Application", "shop", "argocd")
    app["spec"] = application_spec(source=source)
    text = yaml.safe_dump(app | {"spec": None}).replace("spec: null\n", "")
    text += (
        "spec:\n  source:\n    helm:\n      values: |\n        mode: normal\n        replicas: 2\n"
    )
    repo.commit(chart() | {"root/shop.yaml": text.replace("replicas: 2", "replicas: 9")})
    scaled = repo.commit({"root/shop.yaml": text})
    repo.commit({"root/shop.yaml": text.replace("mode: normal", "mode: 'normal'")})
    repo.commit({"root/shop.yaml": text})
    Synced(story, repo, helm={"values": values})
    assert origin(story, repo, REPLICAS).file is None
    root = Synced(story, repo, settings(), "root", path="root")
    story.set(root.app, {"status.resources": [entry(app, status="Synced")]})
    mark = 'metadata.annotations["argocd.argoproj.io/tracking-id"]'
    story.set("Application/shop", {mark: "root:argoproj.io/Application:argocd/shop"})
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.commit) == ("root/shop.yaml:11", scaled)
    assert [setting.field for setting in found.via] == ["spec.source.helm.values.replicas"]


def test_an_applications_kustomize_image_is_set_outside_git(story, repo):
    repo.commit(BASE | {"app/kustomization.yaml": "resources: [../base]\n"})
    Synced(story, repo, live({IMAGE: "web:7"}), kustomize={"images": ["web:7"]})
    found = origin(story, repo, IMAGE)
    assert (found.file, found.commit, found.confidence) == (None, None, "unknown")
    assert found.via[0].field == "spec.source.kustomize.images[0]"
    assert list(map(at, found.overrides)) == ["base/web.yaml:11"]


def test_a_generator_is_followed_although_its_name_changes(story, repo):
    own = "configMapGenerator:\n- name: flags\n  envs: [a.env]\n  literals:\n  - MODE=safe\n"
    repo.commit({"app/kustomization.yaml": own, "app/a.env": "X=1\nLEVEL=info\n"})
    raised = repo.commit({"app/a.env": "X=1\nLEVEL=warn\n"})
    repo.commit({"app/a.env": "X=2\nLEVEL=warn\n"})
    name = "flags-2g4f8m6k7t"
    Synced(story, repo, manifest("v1", "ConfigMap", name, data={"MODE": "safe", "LEVEL": "warn"}))
    assert at(origin(story, repo, "data.MODE", f"cm/{name}")) == "app/kustomization.yaml:5"
    found = origin(story, repo, "data.LEVEL", f"cm/{name}")
    assert (at(found), found.commit) == ("app/a.env:2", raised)


def test_a_value_set_by_hand_blames_no_commit(story, repo):
    repo.commit({"app/web.yaml": WEB})
    story.set(Synced(story, repo).target, {REPLICAS: 9})
    found = origin(story, repo, REPLICAS)
    assert (found.file, found.commit, found.confidence) == (None, None, "unknown")
    assert "kubectl-patch" in found.reason
    assert (at(found.declared), found.declared.value.value) == ("app/web.yaml:6", 2)


def test_a_defaulted_or_absent_field_has_no_line(story, repo):
    repo.commit({"app/web.yaml": WEB})
    Synced(story, repo, live({"spec.revisionHistoryLimit": 10}))
    for field in "spec.revisionHistoryLimit", "spec.paused":
        found = origin(story, repo, field)
        assert (found.file, found.commit) == (None, None)
        assert "does not set" in found.reason


def test_a_secret_is_given_by_position_only(story, repo):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
    secret += "data:\n  password: {{ .Values.password | b64enc }}\n"
    repo.commit(chart(values="password: weaker-7d1f\n", template=secret))
    repo.commit({"app/prod.yaml": "password: hunter2-94be\n"})
    encoded = base64.b64encode(b"hunter2-94be").decode()
    obj = manifest("v1", "Secret", "db", data={"password": encoded})
    Synced(story, repo, obj, helm={"valueFiles": ["prod.yaml"]})
    asking = "why", "secret/db", "data.password", "--from", story.save(), "--repo", repo.folder
    printed = forensics(*asking).stdout + forensics(*asking, "-o", "json").stdout
    assert "app/prod.yaml:1" in printed
    assert "app/values.yaml:1" in printed
    weaker = base64.b64encode(b"weaker-7d1f").decode()
    assert not any(text in printed for text in ("hunter2", "weaker", encoded, weaker))


def test_with_a_remote_chart_the_line_is_inferred(story, repo):
    repo.commit({"a.yaml": "replicaCount: 2\nretries: 2\n", "b.yaml": "replicaCount: 1\n"})
    scaled = repo.commit({"b.yaml": "replicaCount: 2\n"})
    repo.commit({"b.yaml": "# Prod\nreplicaCount: 2\n"})
    helm = {"valueFiles": ["$values/a.yaml", "$values/b.yaml"]}
    remote = {"repoURL": "https://charts.example.com", "chart": "web", "helm": helm}
    Synced(story, repo, sources=[remote, {"repoURL": URL, "ref": "values"}])
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.commit, found.confidence) == ("b.yaml:2", scaled, "inferred")
    assert "helm pull" in found.notes[0]


def test_a_value_that_also_names_its_object_is_followed(story, repo):
    template = TEMPLATE.replace("name: web", "name: {{ .Chart.Name }}")
    repo.commit(chart(template=template.replace(".Values.mode", ".Chart.Name")))
    Synced(story, repo, live({MODE: "web"}))
    assert at(origin(story, repo, MODE)) == "app/Chart.yaml:2"


def test_a_secret_inside_another_object_is_not_shown_either(story, repo):
    secret = {"kind": "Secret", "stringData": {"password": "hunter2"}}
    repo.commit({"app/web.yaml": live({"spec.extra": secret})})
    Synced(story, repo, live({"spec.extra": secret}))
    found = origin(story, repo, "spec.extra.stringData.password")
    assert found.file == "app/web.yaml"
    assert "hunter2" not in found.model_dump_json()
