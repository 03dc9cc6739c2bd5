"""What `predict` says of deletions and prunes, against what real Flux then does."""

import pytest

from tests.lab import flux_scenes as scenes
from tests.lab.flux_scenes import CORRECTING, PREFIX
from tests.lab.objects import config_map
from tests.live.test_deletions_predicted import annotated, asked, fixes, going, names
from tests.live.test_fixes import run

pytestmark = pytest.mark.live


def test_a_kustomization_and_its_objects(flux):
    name = "gone"
    files = {f"app/{each}.yaml": config_map(each, name) for each in ("plain", "skipped", "left")}
    files["app/spared.yaml"] = annotated(config_map("spared", name), f"{PREFIX}/prune", "disabled")
    repo = scenes.kustomized(flux, name, files, prune=False)
    revision = flux.push(repo, {"app/left.yaml": None})
    flux.wait(f"ks/{name}", "status.lastAppliedRevision", revision)
    flux.kubectl("-n", name, "annotate", "cm/skipped", f"{PREFIX}/reconcile=disabled")

    # Neither turning prune on nor its labels make it delete what its inventory lacks.
    flux.create(config_map("copy", name, mode="normal"))
    labels = {f"{PREFIX}/name": name, f"{PREFIX}/namespace": "flux-system"}
    assert asked(flux, "cm/copy", name, "metadata.labels", to=labels).deletes == []
    assert asked(flux, f"ks/{name}", "flux-system", "spec.prune", to=True).deletes == []
    assert asked(flux, f"ks/{name}", "flux-system").deletes == []
    flux.merge("cm/copy", {"metadata": {"labels": labels}}, name)
    flux.merge(f"ks/{name}", {"spec": {"prune": True}})
    flux.reconcile(f"ks/{name}")
    assert {"ConfigMap/copy", "ConfigMap/left"} <= names(flux, "ConfigMap", name)

    said = {each: asked(flux, f"cm/{each}", name).verdict for each in ("plain", "skipped", "left")}
    flux.kubectl("-n", name, "delete", "cm", *said)
    flux.reconcile(f"ks/{name}")
    happened = {each: "reverted" if flux.get(f"cm/{each}", name) else "holds" for each in said}
    assert said == happened == {"plain": "reverted", "skipped": "reverted", "left": "holds"}

    answer, before = asked(flux, f"ks/{name}", "flux-system"), names(flux, "ConfigMap", name)
    flux.kubectl("-n", "flux-system", "delete", f"ks/{name}")
    left = names(flux, "ConfigMap", name)
    assert before - going(answer) == left == {"ConfigMap/spared", "ConfigMap/copy"}


def test_a_helm_release_and_its_objects(flux):
    name, release = "uninstalled", "hr/uninstalled"
    scenes.released(flux, name, driftDetection=CORRECTING)
    assert asked(flux, "cm/settings", name).verdict == "reverted"
    pause = fixes(flux, "cm/settings", name)["pause"]
    run(flux, pause["commands"])
    flux.ready(release)
    flux.reconcile(release)
    assert not flux.get("cm/settings", name)
    run(flux, pause["undo"])
    flux.ready(release)
    flux.reconcile(release)
    assert flux.get("cm/settings", name)

    def existing():
        return names(flux, "ConfigMap", name) | names(flux, "Deployment", name)

    said = going(asked(flux, release, "flux-system"), "ConfigMap", "Deployment")
    assert said == existing() == {"ConfigMap/settings", "Deployment/web"}
    flux.kubectl("-n", "flux-system", "delete", release)
    assert existing() == set()
