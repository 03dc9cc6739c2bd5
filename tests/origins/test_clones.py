"""Which clone is read, and what is refused."""

import os
import shutil

import pytest

from forensics.recipes.repository import address
from forensics.sources.git import programs as runner
from tests.lab import tools
from tests.support.cli import forensics, forensics_json
from tests.support.origins import REPLICAS, TEMPLATE, URL, WEB, Synced, at, chart, origin


def state(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_every_form_of_a_url_is_one_address():
    forms = "https://u:***@Git.example.com/a/b.git/", "git@git.example.com:a/b"
    assert set(map(address, (*forms, "ssh://git@git.example.com:22/a/b.git"))) == {
        "git.example.com/a/b"
    }


@pytest.mark.parametrize("kind", ["bare", "worktree", "packed"])
def test_any_clone_is_read_and_none_is_written(story, repo, tmp_path, kind):
    commit = repo.commit({"app/web.yaml": WEB})
    Synced(story, repo)
    folder = tmp_path / "clone"
    if kind == "worktree":
        repo.git("worktree", "add", str(folder))
        (folder / "app/web.yaml").write_text("# An edit that is not committed\n" + WEB)
    else:
        repo.git("clone", "--no-local", *["--bare"] * (kind == "bare"), ".", str(folder))
    before = state(folder), state(repo.folder)
    found = origin(story, folder, REPLICAS)
    assert (at(found), found.commit) == ("app/web.yaml:6", commit)
    assert (state(folder), state(repo.folder)) == before


def test_a_shallow_clone_gives_the_line_but_no_commit(story, repo, tmp_path):
    repo.commit({"app/web.yaml": WEB})
    repo.commit({"README.md": "Shop\n"})
    Synced(story, repo)
    repo.git("clone", "--depth=1", repo.folder.as_uri(), str(tmp_path / "clone"))
    found = origin(story, tmp_path / "clone", REPLICAS)
    assert (at(found), found.commit, found.author) == ("app/web.yaml:6", None, None)
    assert "fetch --unshallow" in found.notes[0]


def test_a_missing_revision_is_a_note_only_if_the_clone_was_named(story, repo, tmp_path):
    repo.commit({"app/web.yaml": WEB})
    clone = tmp_path / "clone"
    repo.git("clone", "--no-local", ".", str(clone))
    repo.commit({"README.md": "Shop\n"})
    Synced(story, repo)
    assert f"git clone -- {URL}" in origin(story, clone, REPLICAS).notes[0]
    repo.git("-C", str(clone), "remote", "set-url", "origin", "git@git.example.com:shop.git")
    assert "fetch --all" in origin(story, clone, REPLICAS).notes[0]
    asking = "why", "deploy/web", REPLICAS, "--from", story.save()
    assert forensics_json(*asking, cwd=clone)["origin"] is None
    assert forensics_json(*asking, cwd=repo.folder / "app")["origin"]["line"] == 6
    assert "is no Git clone" in forensics(*asking, "--repo", tmp_path / "none", status=2).stderr


@pytest.mark.parametrize(
    ("kustomization", "note"),
    [
        ("resources: ['https://git.example.invalid/base']", "remote base"),
        ("Resources: ['git@git.example.invalid:base']", "remote base"),
        ("patches: [{path: 'https://git.example.invalid/p.yaml'}]", "remote base"),
        ("configMapGenerator: [{name: a, files: ['a=../../outside']}]", "leads out"),
        ("resources: [link.yaml]", "leads out"),
        ("generators: [plugin.yaml]", "plugin"),
        ("helmCharts: [{name: web}]", "--enable-helm"),
        ("resources: [module]", "submodule"),
    ],
)
def test_nothing_outside_the_commit_is_rendered(story, repo, monkeypatch, kustomization, note):
    plugin = "apiVersion: example.com/v1\nkind: Mine\nmetadata: {name: a}\n"
    repo.commit({"app/kustomization.yaml": kustomization, "app/plugin.yaml": plugin})
    (repo.folder.parent / "outside").write_text(WEB)
    (repo.folder / "app/link.yaml").symlink_to("../../outside")
    repo.git("add", "--all")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.head()},app/module")
    repo.git("commit", "--message", "Add links")
    Synced(story, repo)
    monkeypatch.setattr(runner, "_run", lambda job: pytest.fail("a program was run"))
    found = origin(story, repo, REPLICAS)
    assert (found.file, found.confidence) == (None, "unknown")
    assert note in found.notes[0]


def test_a_link_inside_the_repository_is_followed(story, repo):
    repo.commit({"shared/web.yaml": WEB.replace(": 2", ": 1"), "app/README.md": "Shop\n"})
    (repo.folder / "app/web.yaml").symlink_to("../shared/web.yaml")
    repo.commit({})
    changed = repo.commit({"shared/web.yaml": WEB})
    Synced(story, repo)
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.commit) == ("shared/web.yaml:6", changed)


def test_helms_error_is_never_passed_on(story, repo):
    repo.commit(chart(template='{{ fail "hunter2" }}'))
    Synced(story, repo)
    found = origin(story, repo, REPLICAS)
    assert "does not render" in found.notes[0]
    assert "hunter2" not in found.model_dump_json()


@pytest.mark.parametrize(("limit", "value", "note"), [("SECONDS", 0, "0 s"), ("LARGEST", 9, "MiB")])
def test_a_rendering_is_stopped_at_its_limits(story, repo, monkeypatch, limit, value, note):
    repo.commit(chart(template="{{ range until 300000 }}{{ end }}" + TEMPLATE))
    Synced(story, repo)
    monkeypatch.setattr(runner, limit, value)
    assert note in origin(story, repo, REPLICAS).notes[0]


def test_without_its_program_a_line_is_inferred_and_kubectl_will_do(
    story, repo, monkeypatch, tmp_path
):
    commit = repo.commit({"app/web.yaml": WEB, "app/kustomization.yaml": "resources: [web.yaml]"})
    Synced(story, repo)
    kubectl = shutil.which("kubectl") or tools.kubernetes() / "kubectl"
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", os.fspath(tmp_path / "bin"))
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.commit, found.confidence) == ("app/web.yaml:6", commit, "inferred")
    assert "kustomize is not on PATH" in found.notes[0]
    (tmp_path / "bin/kubectl").symlink_to(kubectl)
    assert origin(story, repo, REPLICAS).confidence == "proven"
