"""A token is no real value: nothing is proven, reviewed or patched as if it were."""

import hashlib
import json

import pytest

import forensics
from forensics.kube.schema import LAST_APPLIED
from tests.origins.test_patches import changed, fix
from tests.support.objects import application, config_map, edited, synced
from tests.support.origins import (
    MODE,
    REPLICAS,
    TEMPLATE,
    URL,
    Synced,
    chart,
    live,
    origin,
)
from tests.support.stories import Deployed, application_spec, generated, manifest, settings

VALUES = "replicas: 2\nextra:\n  kind: Secret\n  stringData:\n    p: hunter2\n"
CHECKSUM = hashlib.sha256(b"hunter2").hexdigest()
SUMMED = TEMPLATE.replace(".Values.mode", ".Values.extra.stringData.p | sha256sum")


def test_a_value_that_is_computed_from_one_has_no_known_origin(story, repo):
    repo.commit(chart(template=SUMMED))
    Synced(story, repo, live({MODE: CHECKSUM}), helm={"values": VALUES})
    found = origin(story, repo, MODE)
    assert (found.confidence, found.declared) == ("unknown", None)
    assert "never read" in found.reason
    assert (
        origin(story, repo, "spec.template.spec.containers[name=app].image").confidence == "proven"
    )


def test_a_review_does_not_call_it_changed(story, repo):
    text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: '{{ %s }}'}}"
    files = chart(template=text % ("sum", ".Values.extra.stringData.p | sha256sum"))
    head = repo.commit(files | {"app/templates/b.yaml": text % ("count", ".Values.replicas")})
    members = config_map("sum", a=CHECKSUM), config_map("count", a="1")
    source = {"repoURL": URL, "path": "app", "helm": {"values": VALUES}}
    story.add(*map(synced, members), edited(application(*members), {"spec.source": source}))
    record = forensics.review("shop", revision=head, repos=[repo.folder], where=story.where())
    assert [item.name for item in record.modifications] == ["count"]
    assert [item.name for item in record.undetermined] == ["sum"]


def test_a_repository_with_credentials_is_found_and_named_without_them(story, repo):
    repo.commit(chart())
    Synced(story, repo, repoURL=URL.replace("//", "//ci:hunter2@") + "?private_token=hunter2")
    found = origin(story, repo, REPLICAS)
    assert (found.confidence, found.file) == ("proven", "app/values.yaml")
    assert found.repository == URL.replace("//", "//***@") + "?private_token=***"


def test_a_patch_beside_one_keeps_the_real_value(story, repo):
    spec = application_spec()
    spec["source"]["helm"] = {"values": VALUES}
    child = manifest("argoproj.io/v1alpha1", "Application", "shop", "argocd", spec=spec)
    text = "apiVersion: argoproj.io/v1alpha1\nkind: Application\n"
    text += "metadata: {name: shop, namespace: argocd}\nspec:\n  source:\n"
    text += f"    repoURL: {URL}\n    path: app\n    helm:\n      values: |\n"
    text += "".join(f"        {line}\n" for line in VALUES.splitlines())
    repo.commit(chart() | {"apps/shop.yaml": text})
    shop = Synced(story, repo, helm={"values": VALUES})
    story.set(shop.app, {"metadata.annotations": {LAST_APPLIED: "{}"}})
    Synced(story, repo, child, "root", path="apps")
    plan = fix(story, repo, REPLICAS, 5)
    assert "hunter2" not in plan.model_dump_json() and "secret-token" not in plan.patch.diff
    assert changed(repo, plan) == ["-        replicas: 2", "+        replicas: 5"]


def test_no_command_carries_one(story):
    args = "spec.args"
    url = "--to=amqp://app:hunter2@mq"
    app = Deployed(story, edited(settings(mode="normal"), {args: [url, "-v"]}))
    story.set(app.target, {args: [url, "-q"]})
    app.heal()
    (revert,) = story.explain().reverts
    printed = json.dumps([[fix.commands, fix.undo] for fix in revert.fixes])
    assert "kubectl" in printed and "secret-token" not in printed


@pytest.mark.parametrize("written", ["'{{.env}}'", "'for-{{.env}}'"])
def test_a_child_does_not_depart_from_the_template_that_made_its_secret(story, written):
    spec = application_spec()
    spec["source"]["helm"] = {"values": VALUES.replace("hunter2", written)}
    _, child = generated(story, spec, elements=("marlin",))
    story.set(child, {"spec.source.helm.values": VALUES.replace("hunter2", "x")})
    story.set(
        child,
        {
            "spec.source.helm.values": VALUES.replace("hunter2", written).replace(
                "{{.env}}", "marlin"
            )
        },
    )
    answer = forensics.why(child, "spec.source.helm.values", where=story.where())
    assert answer.pauses == []
    assert "p: 'marlin" not in answer.model_dump_json()


def test_a_pause_is_not_lifted_by_writing_one(story):
    spec = application_spec()
    spec["source"]["helm"] = {"values": VALUES}
    app = story.create(manifest("argoproj.io/v1alpha1", "Application", "shop", "argocd", spec=spec))
    story.wait(10).set(app, {"spec.source.helm.values": "replicas: 5"})
    (pause,) = forensics.why(app, where=story.where()).pauses
    assert "helm.values" in pause.description and pause.undo == []


def test_a_changed_password_that_is_put_back_is_a_revert(story):
    app = Deployed(story, settings(url="amqp://app:old@mq"))
    story.set(app.target, {"data.url": "amqp://app:new@mq"})
    app.heal()
    (revert,) = story.explain().reverts
    assert (revert.field, revert.mechanism) == ("data.url", "self-heal")
