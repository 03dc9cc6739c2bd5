"""Origins in `explain`, `why`'s findings, `blame`, `predict` and `report`."""

import shlex

import pytest
import yaml
from markdown_it import MarkdownIt

import forensics
from forensics.analysis.origins import budget
from forensics.render.blame import write_blame
from forensics.render.explanation import write_explanation
from forensics.render.governance import write_prediction
from forensics.render.report.document import to_markdown
from forensics.render.terminal import Page
from tests.analysis.test_deletions import ARGO_CD, syncing
from tests.origins.test_flux import applied, revision
from tests.origins.test_sets import APP, CONFIG, ENABLED, fleet, written  # noqa: F401
from tests.recorder.conftest import no_cluster_of_this_machine, serve  # noqa: F401
from tests.sources.test_look_back import start  # noqa: F401
from tests.support.answers import printed
from tests.support.objects import manifest
from tests.support.origins import MODE, REPLICAS, URL, WEB, Synced, at, chart, live
from tests.support.remembering import Remembering, recalled
from tests.support.stories import account

# ruff: noqa: F811


def release(app, replicas, subject="Scale", author="alice", file="app/web.yaml"):
    text = WEB.replace("replicas: 2", f"replicas: {replicas}")
    commit = app.repo.commit({file: text}, subject, author)
    app.commit({REPLICAS: replicas})
    return commit


def heal(story, app):
    story.set(app.target, {REPLICAS: 9})
    app.heal()


def explain(story, repo, **options):
    return forensics.explain(story.save(), repos=[getattr(repo, "folder", repo)], **options)


@pytest.fixture
def app(story, repo):
    repo.commit({"app/web.yaml": WEB})
    return Synced(story, repo)


def test_a_revert_has_the_line_of_its_day_and_its_fix_that_of_today(story, repo):
    first = repo.commit(chart() | {"app/prod.yaml": "mode: normal\n"})
    app = Synced(story, repo, helm={"valueFiles": ["prod.yaml"]})
    heal(story, app)
    repo.commit({"app/prod.yaml": "mode: normal\nreplicas: 4\n"})
    app.commit({REPLICAS: 4})
    [found] = explain(story, repo).reverts
    assert (at(found.origin), found.origin.commit) == ("app/values.yaml:1", first)
    assert found.declaration.description == f"app/values.yaml:1 of {URL}"
    assert found.chain_end.endswith(f"the value is from app/values.yaml:1 of {URL}")
    assert found.chain_root == "git"
    fix = found.fixes[-1]
    assert fix.summary.startswith(f"Commit it to app/prod.yaml:2 of {URL}: ")
    words = shlex.split(fix.patch)
    assert words[:6] == ["forensics", "fix", "deployment.apps/web", REPLICAS, "--to", "9"]
    assert words[-4:] == ["--repo", str(repo.folder), "-o", "patch"]


def test_an_overwrite_names_the_commit_of_the_new_value(story, repo, app):
    story.set(app.target, {REPLICAS: 9})
    commit = release(app, 3, author="bob")
    [found] = explain(story, repo).overwrites
    assert (found.origin.commit, found.origin.author) == (commit, "bob")


@pytest.mark.parametrize("evidence", ["watched", "recalled", "live"])
def test_each_side_of_each_change_back_has_its_own_commit(story, repo, app, start, evidence):
    commits = [release(app, replicas) for replicas in (3, 2, 3, 2)]
    story = recalled(story) if evidence == "recalled" else story
    where = start(Remembering(story)) if evidence == "live" else story.where()
    asked = {"namespace": "shop", "repos": [repo.folder], "where": where}
    found = forensics.why("deployment/web", REPLICAS, **asked).changed_back
    sides = {s.revision: s.origin.commit for x in found for s in (x.away, x.back)}
    assert sides == {commit: commit for commit in commits}
    history = forensics.blame("deployment/web", REPLICAS, **asked).history
    assert [write.origin.commit for write in history[-4:]] == commits


@pytest.mark.parametrize("seen", [lambda story: story, recalled], ids=["watched", "recalled"])
def test_both_sides_have_their_commit_under_flux(story, repo, seen):
    repo.commit({"shop/web.yaml": WEB})
    own, commits = applied(story, repo), []
    for replicas in 3, 2:
        commits.append(repo.commit({"shop/web.yaml": WEB.replace(": 2", f": {replicas}")}))
        own.apply({REPLICAS: replicas}, revision=revision(repo))
    [found] = explain(seen(story), repo).changed_back
    assert [found.away.origin.commit, found.back.origin.commit] == commits
    assert found.git_log.endswith(f"{commits[0][:7]}..{commits[1][:7]}")


def test_the_lasting_fix_of_a_helm_release_names_the_line(story, repo):
    repo.commit(chart("shop"))
    spec = {"sourceRef": {"kind": "GitRepository", "name": "fleet"}, "chart": "./shop"}
    applied(story, repo, kind="HelmRelease", chart={"spec": spec})
    asked = {"repos": [repo.folder], "where": story.where()}
    found = forensics.predict("deploy/web", REPLICAS, to=5, **asked)
    assert "It is set in shop/values.yaml:1" in printed(write_prediction, found)


def test_a_prune_names_the_commit_that_dropped_the_object(story, repo, app):
    dropped = repo.commit({"app/web.yaml": None, "app/README": "Empty\n"}, "Drop web", "bob")
    newest = repo.commit({"app/README": "Still empty\n"})
    with syncing(app, at=newest):
        story.delete(app.target, *ARGO_CD)
    found = explain(story, repo)
    assert [deletion.origin.commit for deletion in found.deletions] == [dropped]
    assert f"{dropped[:7]} by bob" in printed(write_explanation, found)


@pytest.mark.parametrize("how", ["its file", "a narrower glob"])
def test_an_applicationsets_removal_names_its_commit(story, repo, fleet, how):
    fleet.start(written(), {"enabled": True, "selfHeal": True})
    if how == "its file":
        dropped = fleet.commit({CONFIG: None})
    else:
        narrower = written().replace("envs/*", "envs/test")
        dropped = fleet.commit({"root/set.yaml": narrower})
        fleet.root.source = yaml.safe_load(narrower)
        fleet.root.sync()
    fleet.commit({"README.md": "Shop\n"})
    controller = "argocd-applicationset-controller"
    story.delete(fleet.child, account(controller), controller)
    [found] = explain(story, repo, with_files=[story.file(*story.log())]).deletions
    assert (found.cause, found.origin.commit) == ("removed", dropped)


def test_the_fix_for_a_generated_field_leads_to_the_generators_file(story, repo, fleet):
    fleet.start(written(), {"enabled": True, "selfHeal": True})
    found = forensics.predict(APP, ENABLED, to=False, repos=[repo.folder], where=story.where())
    fix = found.fixes[-1]
    assert at(fix.origin) == f"{CONFIG}:3"
    assert "path root" not in " ".join([fix.summary, *fix.side_effects])


def test_blame_gives_lines_only_to_what_git_sets(story, repo, app):
    story.set(app.target, {"spec.paused": True})
    found = forensics.blame("deploy/web", repos=[repo.folder], where=story.where())
    origins = {field.field: field.origin for field in found.fields}
    assert (at(origins[REPLICAS]), at(origins[MODE])) == ("app/web.yaml:6", "app/web.yaml:14")
    assert origins["spec.paused"] is None


def test_predict_points_to_the_line_that_a_live_edit_hides(story, repo, app):
    story.set(app.target, {REPLICAS: 9})
    asked = {"repos": [repo.folder], "where": story.where()}
    found = forensics.predict("deploy/web", REPLICAS, to=5, **asked)
    assert (found.origin.file, at(found.origin.declared)) == (None, "app/web.yaml:6")
    assert at(found.fixes[-1].origin) == "app/web.yaml:6"
    removal = forensics.predict("deploy/web", REPLICAS, remove=True, **asked)
    assert not any(fix.patch for fix in removal.fixes)


def test_the_number_of_origins_is_bounded(story, repo, app, monkeypatch):
    monkeypatch.setitem(budget._MOST, True, 1)
    release(app, 3)
    back = release(app, 2)
    found = explain(story, repo)
    [changed] = found.changed_back
    assert (changed.away.origin, changed.back.origin.commit) == (None, back)
    assert any(note.startswith("Origins stop at 1") for note in found.scope.notes)


def test_a_clone_that_does_not_serve_leaves_the_answer_and_one_note(story, repo, app, tmp_path):
    repo.git("clone", "--no-local", ".", str(tmp_path / "old"))
    release(app, 3)
    heal(story, app)
    found = explain(story, tmp_path / "old")
    [revert] = found.reverts
    assert "path app" in revert.declaration.description
    assert (revert.origin.file, revert.fixes[-1].patch) == (None, None)
    assert sum(f"git -C {tmp_path}/old fetch" in note for note in found.scope.notes) == 1


def test_a_secret_has_a_position_and_no_patch(story, repo):
    secret = manifest("v1", "Secret", "login", "shop", data={"password": "aHVudGVyMg=="})
    repo.commit({"app/secret.yaml": secret})
    Synced(story, repo, secret)
    asked = {"repos": [repo.folder], "where": story.where()}
    blamed = forensics.blame("secret/login", **asked)
    predicted = forensics.predict("secret/login", "data.password", to="eA==", **asked)
    assert at(predicted.origin) == "app/secret.yaml:3"
    assert not any(fix.patch for fix in predicted.fixes)
    assert "app/secret.yaml:3" in printed(write_blame, blamed)
    assert "aHVudGVyMg" not in blamed.model_dump_json() + predicted.model_dump_json()


def test_subjects_authors_and_file_names_stay_text(story, repo, capsys):
    file, subject = "app/<b>*w*\x1b[2J\n$(x).yaml", "\x1b[2J <img src=x> [a](http://b) `c` @all"
    repo.commit({file: WEB}, subject, author="*eve*")
    heal(story, Synced(story, repo, live()))
    asked = {"repos": [repo.folder]}
    text = printed(write_explanation, forensics.explain(story.save(), **asked))
    markdown = to_markdown(forensics.report(story.save(), **asked))
    assert "<img src=x>" in text
    assert "\x1b" not in text + markdown
    tokens = [x for block in MarkdownIt().parse(markdown) for x in block.children or ()]
    assert not [x for x in tokens if x.type == "html_inline" or "http://b" in str(x.attrs)]
    assert {x.type for x in tokens if "@all" in x.content} == {"code_inline"}
    write_blame(Page(), forensics.blame("deploy/web", where=story.where(), **asked))
    assert yaml.safe_load(capsys.readouterr().out)["spec"]["replicas"] == 2


def test_redaction_covers_authors_wherever_they_stand(story, repo, app):
    repo.commit({"README": "Hello\n"}, author="carol")
    subject = "Merge Carol's bob-fix for Bob Stone, cc dave@example.org"
    release(app, 3, subject, author="Bob Stone")
    heal(story, app)
    path, asked = story.save(), {"repos": [repo.folder], "redact": True}
    found = forensics.explain(path, **asked)
    origin = found.reverts[0].origin
    assert origin.email == origin.author
    assert f"{origin.author}-fix for {origin.author}," in origin.subject
    asked["where"] = story.where()
    answers = [
        found,
        forensics.report(path, repos=[repo.folder], redact=True),
        forensics.predict("deploy/web", REPLICAS, to=5, **asked),
        *(
            ask("deploy/web", REPLICAS, **asked)
            for ask in (forensics.why, forensics.log, forensics.blame)
        ),
    ]
    for text in (answer.model_dump_json().lower() for answer in answers):
        assert "merge user-" in text
        assert not [word for word in ("bob", "stone", "carol", "dave", "alice") if word in text]
