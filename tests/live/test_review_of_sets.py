"""The Applications that `review` says a commit deletes are those that Argo CD then deletes."""

import json

import pytest

from tests.lab import objects
from tests.lab.objects import config_map
from tests.support.cli import forensics, forensics_json
from tests.support.origins import programs

__all__ = ["programs"]

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("programs")]


def test_a_narrower_glob_and_a_deleted_folder(lab, tmp_path):
    home = lab.namespace("teams")
    folders = ["mail/prod", "mail/staging", "cart/staging"]
    repo = lab.repo(
        "fleet", {f"teams/{f}/all.yaml": config_map(f.replace("/", "-"), a="1") for f in folders}
    )

    def teams(pattern, **spec):
        name = "{{index .path.segments 1}}-{{.path.basename}}"
        git = {"repoURL": repo.url, "revision": "main", "directories": [{"path": pattern}]}
        template = objects.application(name, repo, "{{.path.path}}", home)
        return objects.application_set("teams", template, [], generators=[{"git": git}], **spec)

    def existing():
        places = ("Application", "argocd"), ("ConfigMap", home)
        return {(kind, o["metadata"]["name"]) for kind, ns in places for o in lab.list(kind, ns)}

    def review(revision, *flags, status=0):
        args = "review", "root", "--repo", repo.folder, "--revision", revision, *flags
        return forensics(*args, env=lab.env(), status=status).stdout

    first = repo.commit({"root/teams.yaml": teams("teams/*/*")})
    lab.create(objects.application("root", repo, "root", "argocd"))
    children = [folder.replace("/", "-") for folder in folders]
    lab.until(lambda: {("Application", n) for n in children} <= existing(), "the children")
    lab.synced("root", *children)
    review(first, "--fail-on", "change,warning,undetermined")

    # The setting comes too late for the Applications that go in the same commit.
    repo.git("switch", "--create", "proposal")
    late = {"preserveResourcesOnDeletion": True}
    changed = teams("teams/*/staging", syncPolicy=late)
    revision = repo.commit({"root/teams.yaml": changed, "teams/cart/staging/all.yaml": None})
    repo.git("switch", "main")
    saved = tmp_path / "review.json"
    review(revision, "--fail-on", "unapproved-removal", "--out", saved, "-o", "json", status=1)
    print(review(revision))
    record, before = json.loads(saved.read_text()), existing()
    planned = {(o["kind"], o["name"]) for r in record["removals"] for o in (r, *r["collected"])}
    assert len(planned) == 4

    # Argo CD's own generator reads the branch as it is, so it sees only the narrower glob.
    manifest, output = tmp_path / "teams.json", tmp_path / "generated.yaml"
    manifest.write_text(json.dumps(changed))
    output.write_text(lab.argocd("appset", "generate", manifest, "-o", "yaml"))
    given = "-f", manifest, "--generated", f"teams={output}", "--revision", revision
    told = forensics_json("review", "root", *given, env=lab.env(), cwd=tmp_path)
    assert [removal["name"] for removal in told["removals"]] == ["mail-prod"]

    repo.git("merge", "proposal")
    lab.refresh("root")
    lab.synced("root", revision=revision)
    lab.refresh("teams", kind="applicationset")
    lab.until(lambda: not planned & existing(), "the removals")
    assert before - existing() == planned
    check = forensics_json("review", "--check", saved, "--fail-on", "incomplete", env=lab.env())
    assert [d["object"]["name"] for d in check["departures"]] == ["cart-staging", "mail-prod"]
