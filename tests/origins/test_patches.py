"""What `fix` changes in Git. Every patch is applied with the real `git apply`."""

import pytest
import yaml

import forensics
from tests.origins.test_flux import applied
from tests.support import cli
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
    chart,
    git_apply,
)
from tests.support.stories import application_spec, settings

APP = "spec.template.spec.containers[name=app]"
BASE = {"base/web.yaml": WEB, "base/kustomization.yaml": "resources: [web.yaml]\n"}
OVERLAY = "resources:\n  - ../base\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  dsn: %s\n"


def fix(story, repo, field, *to, target="deploy/web", **options):
    options |= {"to": to[0]} if to else {"remove": True}
    return forensics.fix(target, field, repos=[repo.folder], where=story.where(), **options)


def changed(repo, plan):
    assert plan.patch, plan.reason
    return git_apply(repo, plan.patch.diff)


def sibling(story, repo, name="other", **source):
    return Synced(story, repo, manifest("v1", "ConfigMap", name), name, **source)


def reached(patch):
    return [affected.reconciler.name for affected in patch.blast_radius]


@pytest.mark.parametrize(
    ("field", "to", "expected"),
    [
        (REPLICAS, [5], ["-  replicas: 2", "+  replicas: 5"]),
        (REPLICAS, [], ["-  replicas: 2"]),
        (MODE, ["off"], ["-              value: normal", '+              value: "off"']),
        ("spec.paused", [True], ["+  paused: true"]),
        (f"{APP}.env[name=A].value", ["b"], ["+            - name: A", "+              value: b"]),
        (
            f"{APP}.env",
            [[{"name": "MODE", "value": "x"}]],
            ["-              value: normal", "+              value: x"],
        ),
    ],
)
def test_a_plain_manifest(story, repo, field, to, expected):
    repo.commit({"app/web.yaml": WEB})
    Synced(story, repo)
    plan = fix(story, repo, field, *to)
    assert changed(repo, plan) == expected
    assert (plan.patch.also_changes, plan.patch.warnings, plan.patch.shared) == ([], [], False)


def test_comments_quotes_line_ends_and_a_bom_are_kept(story, repo):
    text = "\ufeff" + WEB.replace("normal", "'normal'  # é").replace("\n", "\r\n").rstrip()
    file = repo.folder / 'app/wéb "1".yaml'
    file.parent.mkdir()
    file.write_bytes(text.encode())
    repo.commit({})
    Synced(story, repo)
    out = repo.folder.parent / "fix.patch"
    asking = "fix", "deploy/web", MODE, "--to", "debug", "--from", story.save()
    cli.forensics(*asking, "--out", out, cwd=repo.folder)
    repo.git("apply", out)
    assert file.read_bytes() == text.replace("normal", "debug").encode()


RICH = TEMPLATE.replace(
    "          env:\n",
    "          resources: {{- toYaml .Values.resources | nindent 12 }}\n          env:\n"
    "            {{- range $k, $v := .Values.extra }}\n"
    "            - {name: {{ $k }}, value: {{ $v | quote }} }\n            {{- end }}\n",
).replace(".Values.image.tag", ".Values.image.tag | default .Chart.AppVersion")


@pytest.mark.parametrize(
    ("field", "to", "expected"),
    [
        (IMAGE, ["web:1.10"], ['-  tag: "1"', '+  tag: "1.10"']),
        (
            IMAGE,
            ["api:2"],
            ["-  repository: web", '-  tag: "1"', "+  repository: api", '+  tag: "2"'],
        ),
        (f"{APP}.resources.limits.cpu", ["2"], ["+resources:", "+  limits:", '+    cpu: "2"']),
        (REPLICAS, [], ["-replicas: 2"]),
    ],
)
def test_a_charts_values(story, repo, field, to, expected):
    repo.commit(chart(template=RICH))
    Synced(story, repo)
    assert changed(repo, fix(story, repo, field, *to)) == expected


def test_a_variable_is_added_beside_its_neighbours(story, repo):
    repo.commit(chart(values=VALUES + "extra:\n  ZONE: eu\n", template=RICH))
    Synced(story, repo)
    assert changed(repo, fix(story, repo, f"{APP}.env[name=A].value", "b")) == ["+  A: b"]


def test_a_field_that_no_value_reaches_is_added_to_the_template(story, repo):
    unused = "  {{- with .Values.strategy }}\n  strategy: {{ toJson . }}\n  {{- end }}\n"
    repo.commit(chart(template=TEMPLATE + unused))
    Synced(story, repo)
    assert changed(repo, fix(story, repo, "spec.minReadySeconds", 9)) == ["+  minReadySeconds: 9"]


def test_a_tag_is_set_rather_than_the_charts_version(story, repo):
    files = chart(values=VALUES.replace('"1"', '""'), template=RICH)
    repo.commit(files | {"app/Chart.yaml": files["app/Chart.yaml"] + 'appVersion: "1"\n'})
    Synced(story, repo)
    assert fix(story, repo, IMAGE, "api:2").patch.files == ["app/values.yaml"]
    assert changed(repo, fix(story, repo, IMAGE, "web:2")) == ['-  tag: ""', '+  tag: "2"']


def test_a_port_that_is_its_items_key(story, repo):
    text = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n"
    repo.commit({"app/web.yaml": text + "  - {name: http, port: 80, protocol: TCP}\n"})
    ports = [{"name": "http", "port": 80, "protocol": "TCP"}]
    Synced(story, repo, manifest("v1", "Service", "web", spec={"ports": ports}))
    plan = fix(story, repo, "spec.ports[0].port", 81, target="svc/web")
    assert changed(repo, plan)[1] == "+  - {name: http, port: 81, protocol: TCP}"
    assert plan.patch.also_changes == []


def test_a_releases_chart(story, repo):
    repo.commit(chart("shop"))
    spec = {"sourceRef": {"kind": "GitRepository", "name": "fleet"}, "chart": "./shop"}
    applied(story, repo, kind="HelmRelease", chart={"spec": spec})
    assert changed(repo, fix(story, repo, REPLICAS, 5)) == ["-replicas: 2", "+replicas: 5"]


def test_what_else_changes_is_said_but_not_what_is_random(story, repo):
    other = yaml.safe_dump(settings(count="{{ .Values.replicas }}"))
    random = SECRET % "{{ randAlpha 20 }}"
    random += "---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: test-{{ randAlpha 9 | lower }}\n"
    repo.commit(chart() | {"app/templates/more.yaml": f"{other}---\n{random}"})
    Synced(story, repo)
    (also,) = fix(story, repo, REPLICAS, 5).patch.also_changes
    assert (also.object.name, also.field, also.after.value) == ("settings", "data.count", "5")


def test_a_shared_default_comes_with_an_override(story, repo):
    repo.commit(chart() | {"app/prod.yaml": "mode: normal\n", "app/big.yaml": "replicas: 9\n"})
    Synced(story, repo, helm={"valueFiles": ["prod.yaml"]})
    sibling(story, repo)
    sibling(story, repo, "overriding", helm={"valueFiles": ["big.yaml"]})
    sibling(story, repo, "elsewhere", targetRevision="stable")
    repo.git("branch", "stable")
    story.set("Application/shop", {"spec.source.targetRevision": "main"})
    plan = fix(story, repo, REPLICAS, 5)
    assert (plan.patch.files, reached(plan.patch)) == (["app/values.yaml"], ["shop", "other"])
    assert (plan.override.files, reached(plan.override)) == (["app/prod.yaml"], ["shop"])
    assert changed(repo, fix(story, repo, REPLICAS, 5, alone=True)) == ["+replicas: 5"]


@pytest.mark.parametrize(
    ("field", "to", "key"),
    [
        (REPLICAS, [5], "replicas"),
        (IMAGE, ["web:2"], "images"),
        (MODE, ["x"], "patches"),
        (REPLICAS, [], "patches"),
    ],
)
def test_a_shared_base_is_overridden_in_the_overlay(story, repo, field, to, key):
    repo.commit(BASE | {"app/kustomization.yaml": OVERLAY, "other/kustomization.yaml": OVERLAY})
    Synced(story, repo)
    sibling(story, repo, path="other")
    plan = fix(story, repo, field, *to)
    assert (plan.patch.files, plan.override.files) == (
        ["base/web.yaml"],
        ["app/kustomization.yaml"],
    )
    assert git_apply(repo, plan.override.diff)[0] == f"+{key}:"


def test_one_that_does_not_render_is_unknown_and_no_override_is_an_error(story, repo):
    remote = "resources: [../app, 'https://example.com/base']\n"
    repo.commit({"app/web.yaml": WEB, "other/kustomization.yaml": remote})
    Synced(story, repo)
    sibling(story, repo, path="other")
    patch = fix(story, repo, REPLICAS, 5).patch
    assert ([each.reconciler.name for each in patch.unknown], patch.shared) == (["other"], True)
    asking = "fix", "deploy/web", REPLICAS, "--to", 5, "--from", story.save(), "-o", "patch"
    done = cli.forensics(*asking, "--alone", cwd=repo.folder, status=2)
    assert not done.stdout
    assert "No override" in done.stderr


def test_the_patch_is_against_a_branch_that_moved_on(story, repo):
    synced = repo.commit(chart() | {"app/prod.yaml": "mode: normal\n"})
    Synced(story, repo, helm={"valueFiles": ["prod.yaml"]}, targetRevision="main")
    tip = repo.commit({"app/prod.yaml": "replicas: 3\n"})
    plan = fix(story, repo, REPLICAS, 5)
    assert (plan.patch.revision, plan.patch.synced) == (tip, synced)
    assert changed(repo, plan) == ["-replicas: 3", "+replicas: 5"]
    assert "already renders that" in fix(story, repo, REPLICAS, 3).reason


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"spec.syncPolicy": {}}, "automated sync is off"),
        ({"spec.source.targetRevision": "v1"}, "pinned to v1"),
        (
            {
                "spec.ignoreDifferences": [
                    {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}
                ]
            },
            "an ignore rule",
        ),
    ],
)
def test_it_says_when_the_patch_is_not_enough(story, repo, changes, said):
    repo.commit({"app/web.yaml": WEB})
    repo.git("tag", "v1")
    story.set(Synced(story, repo).app, changes)
    (warning,) = fix(story, repo, REPLICAS, 5).patch.warnings
    assert said in warning


def test_an_autoscaler_is_named(story, repo):
    repo.commit({"app/web.yaml": WEB})
    Synced(story, repo)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 3}
    story.create(manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec))
    assert "HorizontalPodAutoscaler/web" in fix(story, repo, REPLICAS, 5).patch.warnings[0]


@pytest.mark.parametrize(
    ("helm", "expected"),
    [
        ({"parameters": [{"name": "replicas", "value": "2"}]}, "value: '5'"),
        ({"values": "# Busy.\nreplicas: 2\n"}, "replicas: 5"),
        ({"valuesObject": {"replicas": 2}}, "replicas: 5"),
    ],
)
def test_a_setting_is_changed_in_the_applications_own_file(story, repo, helm, expected):
    spec = application_spec(source={"repoURL": URL, "path": "app", "helm": helm})
    app = manifest("argoproj.io/v1alpha1", "Application", "shop", "argocd", spec=spec)
    repo.commit(chart() | {"root/shop.yaml": app})
    Synced(story, repo, helm=helm)
    assert "nothing renders from Git" in fix(story, repo, REPLICAS, 5).reason
    root = Synced(story, repo, settings(), "root", path="root")
    story.set(root.app, {"status.resources": [entry(app, status="Synced")], "spec.syncPolicy": {}})
    mark = 'metadata.annotations["argocd.argoproj.io/tracking-id"]'
    story.set("Application/shop", {mark: "root:argoproj.io/Application:argocd/shop"})
    plan = fix(story, repo, REPLICAS, 5)
    assert (reached(plan.patch), plan.patch.shared) == (["shop", "root"], False)
    assert plan.patch.warnings[0].startswith("Application/root does not apply")
    _, added = changed(repo, plan)
    assert expected in added


def test_a_substitutions_default(story, repo):
    repo.commit({"shop/web.yaml": WEB.replace(": 2", ": ${COUNT:=2}")})
    applied(story, repo, postBuild={"substitute": {"OTHER": "x"}})
    assert changed(repo, fix(story, repo, REPLICAS, 5))[1] == "+  replicas: ${COUNT:=5}"


@pytest.mark.parametrize(
    "values",
    [
        "dsn: CANARY\n" + VALUES,
        VALUES.replace("mode", "dsn: CANARY\nmode"),
        VALUES.replace("mode", "dsn: >-\n  CANARY\n  CANARY\nmode"),
        VALUES.replace("mode", "password: CANARY\ndsn: x1\nmode"),
        VALUES.replace("mode", "dsn: x1\nurl: https://bob:CANARY@example.com\nmode"),
    ],
)
def test_no_context_shows_a_secret(story, repo, values):
    secret = SECRET % '{{ printf "pg://%s" .Values.dsn | quote }}'
    repo.commit(chart(values=values) | {"app/templates/secret.yaml": secret})
    Synced(story, repo)
    plan = fix(story, repo, REPLICAS, 5)
    assert "CANARY" not in plan.model_dump_json()
    assert changed(repo, plan) == ["-replicas: 2", "+replicas: 5"]


def test_a_secret_in_the_next_document_is_not_shown(story, repo):
    secret = "stringData: {dsn: CANARY}\nkind: Secret\napiVersion: v1\nmetadata: {name: db}\n"
    repo.commit({"app/all.yaml": f"{WEB}---\n{secret}"})
    Synced(story, repo)
    plan = fix(story, repo, MODE, "x")
    assert "CANARY" not in plan.patch.diff
    assert len(changed(repo, plan)) == 2


def test_a_secrets_line_gets_no_patch(story, repo):
    repo.commit(chart() | {"app/templates/secret.yaml": SECRET % "{{ .Values.mode }}"})
    Synced(story, repo)
    story.create(manifest("v1", "Secret", "db", data={"dsn": "bm9ybWFs"}))
    assert "goes into a Secret" in fix(story, repo, MODE, "x").reason
    plan = fix(story, repo, "data.dsn", "CANARY", target="secret/db")
    assert plan.patch is None
    assert "CANARY" not in plan.model_dump_json()


@pytest.mark.parametrize(
    ("asking", "said"),
    [
        (["spec.replicsa", "--to", 5], "Did you mean spec.replicas"),
        ([MODE, "--to", 5], "takes only text"),
        ([REPLICAS], "--to VALUE or --remove"),
        ([REPLICAS, "--to", 5], "There is no checked patch. The source cannot be rendered"),
    ],
)
def test_with_no_patch_nothing_is_printed(story, repo, asking, said):
    repo.commit(chart(template="{{ fail }}"))
    Synced(story, repo)
    flags = "--from", story.save(), "--repo", repo.folder, "-o", "patch"
    done = cli.forensics("fix", "deploy/web", *asking, *flags, status=2)
    assert not done.stdout
    assert said in done.stderr
