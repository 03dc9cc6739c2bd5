"""What is worked out for an ApplicationSet is what the real controller generates."""

import pytest

from forensics.kube.values import without_empties
from tests.support.cli import forensics_json
from tests.support.generators import FILES, examples, generated
from tests.support.origins import programs

__all__ = ["programs"]
pytestmark = [pytest.mark.live, pytest.mark.usefixtures("programs")]


def declared(app):
    own = app["metadata"]
    kept = {key: own.get(key) for key in ("namespace", "labels", "annotations", "finalizers")}
    return without_empties(kept | {"spec": app["spec"]})


def test_the_controller_generates_the_same_and_a_field_leads_to_its_file(lab):
    repo = lab.repo("generators", FILES)
    parents = [parent for parent, _ in examples(repo.url).values()]
    lab.apply(*parents)
    shares = (share for parent in parents for share in generated(repo, parent))
    expected = {app["metadata"]["name"]: declared(app) for s in shares for app in s.applications}
    lab.until(lambda: len(lab.list("Application")) >= len(expected), "the Applications")
    assert {app["metadata"]["name"]: declared(app) for app in lab.list("Application")} == expected

    file, app, field = "envs/eu/test/env.yaml", "application/rich-shop", "spec.syncPolicy"
    flipped = repo.commit({file: FILES[file].replace("auto: false", "auto: true")})
    repo.commit({"README.md": "Environments.\n"})
    lab.refresh("rich", kind="applicationset")
    lab.wait(app, f"{field}.syncOptions", ["Zone=C-test"])
    lab.refresh("rich-shop")
    asking = "why", app, field, "-n", "argocd", "--repo", repo.folder
    found = forensics_json(*asking, env=lab.env())["origin"]
    assert (found["file"], found["line"], found["commit"]) == (file, 2, flipped)
