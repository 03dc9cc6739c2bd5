"""Applications that share an object, or whose mark on it is gone."""

import pytest

from forensics.api.targets import resolve
from forensics.kube.paths import parse_path
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit
from tests.support.answers import predict
from tests.support.objects import edited
from tests.support.stories import (
    APPSET,
    ARGO,
    Deployed,
    application_spec,
    generated,
    manifest,
    settings,
)

BLOCK = "spec.syncPolicy.managedNamespaceMetadata"


def namespace(story, blocks, holders):
    """An Application for each block, and their namespace with each label's manager."""
    for name, block in blocks.items():
        spec = application_spec({"managedNamespaceMetadata": block})
        story.create(manifest("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec))
    entries = [
        {
            "manager": manager,
            "operation": "Apply" if manager == ARGO else "Update",
            "fieldsV1": {"f:metadata": {"f:labels": {f"f:{key}": {}}}},
        }
        for key, manager in holders
    ]
    metadata = {"labels": {key: "on" for key, _ in holders}, "managedFields": entries}
    story.add(manifest("v1", "Namespace", "shop", None, metadata)).wait(5)
    return "Namespace/shop"


def on(*keys):
    return {"labels": dict.fromkeys(keys, "on")}


@pytest.mark.parametrize(
    ("blocks", "label", "verdict"),
    [
        ({"a": on("mesh"), "b": on("scan")}, "mesh", "holds"),
        ({"a": on("mesh"), "b": on("scan")}, "scan", "on-next-sync"),
        ({"a": {}, "b": on("scan")}, "scan", "on-next-sync"),
        ({"a": on("mesh"), "b": on("scan")}, "team", "holds"),
        ({"a": on("scan"), "b": on("scan")}, "scan", "holds"),
        ({"a": on("mesh")}, "mesh", "unknown"),
        ({"a": on("mesh")}, "scan", "on-next-sync"),
    ],
)
def test_each_sync_drops_the_labels_of_the_others(story, blocks, label, verdict):
    name = namespace(story, blocks, [("scan", ARGO)])
    assert predict(story, name, f"metadata.labels.{label}", "on").verdict == verdict


def test_a_label_that_another_manager_holds_too_stays(story):
    blocks = {"a": on("mesh"), "b": on("scan")}
    name = namespace(story, blocks, [("scan", ARGO), ("scan", "kubectl-label")])
    assert predict(story, name, "metadata.labels.scan", "on").verdict == "holds"


def about_scan(story, blocks):
    """What each Application declares for the label, and how the last would give it up."""
    name, path = namespace(story, blocks, [("scan", ARGO)]), parse_path("metadata.labels.scan")
    with story.view() as view:
        found = resolve(view, name)
        links = view.governors(found)
        declared = {x.parent.name: view.declaration(x, found, path) for x in links}
        return declared, links[-1].reconciler.release_field(view, links[-1], Edit(found, path, 1))


def test_two_applications_are_told_to_agree_on_a_namespace(story):
    declared, remedy = about_scan(story, {"a": on("mesh"), "b": on("scan")})
    assert declared["a"] is None
    assert (declared["b"].field, declared["b"].value.raw) == (f"{BLOCK}.labels.scan", "on")
    assert remedy.summary.startswith("Give Application/a and Application/b the same labels")
    assert remedy.source_edit is None


def test_one_application_gives_a_label_up_in_its_own_spec(story):
    _, remedy = about_scan(story, {"b": on("scan")})
    assert remedy.summary == f"In the manifest of Application/b, remove {BLOCK}.labels.scan"


def verdicts(found):
    return {loop.reconciler.name: loop.verdict for loop in found.loops if loop.reconciler}


ITSELF = {"group": "argoproj.io", "kind": "Application", "name": "shop-prod", "namespace": "argocd"}


@pytest.mark.parametrize(
    ("listed", "compared", "governs"),
    [
        ([ITSELF], "app", True),
        ([], "elsewhere", True),
        ([], "app", False),
        ([ITSELF | {"requiresPruning": True}], "app", False),
    ],
)
def test_a_generated_application_that_declares_itself(story, listed, compared, governs):
    _, child = generated(story)
    source = application_spec()["source"]
    result = {"source": source, "resources": [ITSELF]}
    status = {
        "resources": listed,
        "sync": {"comparedTo": {"source": source | {"path": compared}}},
        "operationState": {"phase": "Succeeded", "operation": {"sync": {}}, "syncResult": result},
    }
    story.set(child, {"status": status}, "argocd-application-controller")
    found = predict(story, child, "spec.source.path", "app")
    assert verdicts(found).get("shop-prod") == ("unknown" if governs else None)


def test_what_a_sync_declared_is_remembered_after_its_marks_are_wiped(story):
    _, child = generated(story)
    source = edited(story.objects[child], {"spec.source.path": "other"})
    source["metadata"] = {"name": "shop-prod", "namespace": "argocd"}
    story.set(
        child,
        {'metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]': "{}"},
        ARGO,
    )
    Deployed(story, source, "root")
    story.set(child, {"metadata.annotations": ABSENT, "spec.source.path": "app"}, APPSET)
    found = predict(story, child, "spec.source.path", "app")
    assert verdicts(found) == {"shop": "holds", "root": "reverted"}


def test_an_application_governs_what_another_has_marked(story):
    first = Deployed(story, settings(mode="one"), "first")
    Deployed(story, settings(mode="two"), "second")
    found = predict(story, first.target, "data.mode", "two")
    assert verdicts(found) == {"first": "reverted", "second": "holds"}
