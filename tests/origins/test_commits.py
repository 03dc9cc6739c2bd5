"""The commit is the one that changed the value."""

import pytest

from forensics.analysis.origins.answers import of_field, of_write
from forensics.api.repos import open_repos
from forensics.api.targets import resolve
from forensics.kube.values import ABSENT
from tests.support.cli import forensics
from tests.support.origins import (
    MODE,
    REPLICAS,
    VALUES,
    WEB,
    Synced,
    at,
    chart,
    live,
    logged,
    origin,
)

THREE = WEB.replace("replicas: 2", "replicas: 3")
PROD = {"valueFiles": ["prod.yaml"]}


def test_moving_restyling_and_renaming_change_nothing(story, repo):
    repo.commit({"old/a.yaml": WEB.replace("normal", "safe")})
    changed = repo.commit({"old/a.yaml": WEB})
    repo.commit({"old/a.yaml": "# Ours\n" + WEB.replace("normal", '"normal"')})
    repo.git("mv", "old/a.yaml", "old/b.yaml")
    repo.commit({})
    repo.git("mv", "old", "app")
    repo.commit({})
    Synced(story, repo)
    found = origin(story, repo, MODE)
    assert (at(found), found.commit) == ("app/b.yaml:15", changed)


def test_a_commit_that_moves_a_file_under_another_tool_is_not_blamed(story, repo):
    repo.commit({"app/components/web.yaml": WEB.replace("normal", "safe"), "app/README": "Ours\n"})
    changed = repo.commit({"app/components/web.yaml": WEB})
    repo.git("mv", "app/components", "app/base")
    repo.commit({"app/kustomization.yaml": "resources:\n- base/web.yaml\n"})
    Synced(story, repo)
    found = origin(story, repo, MODE)
    assert (at(found), found.commit, found.confidence) == (
        "app/base/web.yaml:14",
        changed,
        "inferred",
    )


def test_a_value_that_moves_to_another_key_and_file_keeps_its_commit(story, repo):
    repo.commit(chart() | {"app/production.yaml": "# For production\nmode: normal\n"})
    changed = repo.commit({"app/production.yaml": "# For production\nmode: normal\nreplicas: 3\n"})
    repo.git("mv", "app/production.yaml", "app/prod.yaml")
    repo.commit({})
    files = chart(values=VALUES.replace("replicas: 2", "count: 3"))
    files["app/templates/web.yaml"] = files["app/templates/web.yaml"].replace(".replicas", ".count")
    repo.commit(files | {"app/prod.yaml": "mode: normal\n"})
    Synced(story, repo, live({REPLICAS: 3}), helm=PROD)
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.commit) == ("app/values.yaml:1", changed)


@pytest.mark.parametrize("in_the_merge", [False, True])
def test_a_merge_is_the_commit_only_if_no_parent_has_the_value(story, repo, in_the_merge):
    repo.commit({"app/web.yaml": WEB})
    repo.git("switch", "-c", "side")
    on_side = repo.commit({"app/web.yaml": THREE})
    repo.git("switch", "main")
    repo.commit({"app/web.yaml": WEB.replace("normal", "safe")})
    repo.git("merge", "--no-commit", "side")
    merge = repo.commit({"app/web.yaml": WEB.replace(": 2", ": 4")} if in_the_merge else {})
    Synced(story, repo, live({REPLICAS: 3 + in_the_merge}))
    assert origin(story, repo, REPLICAS).commit == (merge if in_the_merge else on_side)


def test_after_a_pull_the_synced_branch_is_followed(story, repo):
    repo.commit({"app/web.yaml": WEB})
    repo.git("branch", "stale")
    repo.commit({"app/web.yaml": THREE})
    app = Synced(story, repo, live({REPLICAS: 3}))
    back = repo.commit({"app/web.yaml": WEB})
    repo.git("switch", "stale")
    repo.commit({"README.md": "Shop\n"})
    repo.git("merge", "--no-edit", "main")
    app.commit({REPLICAS: 2})
    assert logged(story, repo, REPLICAS)[-1].origin.commit == back


def test_an_override_that_came_and_went_is_found_among_many_commits(story, repo):
    repo.commit(chart() | {"app/prod.yaml": "other: 0\n"})
    repo.commit({"app/prod.yaml": "other: 0\nreplicas: 7\n"})
    removed = repo.commit({"app/prod.yaml": "other: 0\n"})
    for number in range(1, 12):
        repo.commit({"app/prod.yaml": f"other: {number}\n"})
    Synced(story, repo, helm=PROD)
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.commit) == ("app/values.yaml:1", removed)


def test_the_log_names_each_syncs_own_commit(story, repo):
    first = repo.commit({"app/web.yaml": WEB})
    app = Synced(story, repo)
    up = repo.commit({"app/web.yaml": THREE}, "Scale up")
    repo.commit({"app/web.yaml": THREE + "# Done\n"})
    app.commit({REPLICAS: 3})
    story.set(app.target, {REPLICAS: 8})
    story.wait(10)
    app.heal()
    gone = repo.commit({"app/web.yaml": WEB.replace("  replicas: 2\n", "")})
    app.commit({REPLICAS: ABSENT})
    commits = [change.origin and change.origin.commit for change in logged(story, repo, REPLICAS)]
    assert commits == [first, up, None, up, gone]
    printed = forensics("log", "deploy/web", "--from", story.save(), cwd=repo.folder).stdout
    assert f'from app/web.yaml:6, {up[:7]} by alice: "Scale up"' in printed


def test_a_rollback_blames_no_commit(story, repo):
    first = repo.commit({"app/web.yaml": WEB})
    repo.commit({"app/web.yaml": THREE})
    app = Synced(story, repo, live({REPLICAS: 3}))
    repo.git("switch", "--detach", first)
    app.commit({REPLICAS: 2})
    found = logged(story, repo, REPLICAS)[-1].origin
    assert (at(found), found.commit) == ("app/web.yaml:6", None)
    assert "went back" in found.notes[0]


def test_a_parameter_that_was_taken_away_blames_no_commit_of_the_chart(story, repo):
    repo.commit(chart())
    helm = {"parameters": [{"name": "replicas", "value": "5"}]}
    app = Synced(story, repo, live({REPLICAS: 5}), helm=helm)
    story.set(app.app, {"spec.source.helm": ABSENT})
    app.commit({REPLICAS: 2})
    for found in origin(story, repo, REPLICAS), logged(story, repo, REPLICAS)[-1].origin:
        assert (at(found), found.commit) == ("app/values.yaml:1", None)
        assert "spec.source.helm of Application/shop" in found.notes[0]


def test_a_commit_that_mends_a_broken_chart_is_not_blamed(story, repo):
    repo.commit(chart(values=VALUES.replace(": 2", ": 1")))
    changed = repo.commit(chart())
    repo.commit({"app/templates/web.yaml": "{{ oops"})
    repo.commit(chart())
    Synced(story, repo)
    assert origin(story, repo, REPLICAS).commit == changed


def test_many_values_and_commits_take_few_renders(story, repo):
    def values(number):
        return VALUES + "".join(f"s{n}:\n  replicas: {2 + (n < number)}\n" for n in range(1000))

    first = repo.commit(chart(values=values(0)))
    for number in range(1, 60):
        repo.commit({"app/values.yaml": values(number)})
    Synced(story, repo)
    with story.view() as view, open_repos([repo.folder]) as tracer:
        found = of_field(
            tracer, view, resolve(view, "deploy/web", None, None), ("spec", "replicas")
        )
        assert (at(found.origin), found.origin.commit) == ("app/values.yaml:1", first)
        assert tracer.workshop.programs.runs <= 8


def test_an_object_is_from_the_commits_that_added_and_removed_it(story, repo):
    repo.commit({"app/README.md": "Shop\n"})
    added = repo.commit({"app/web/web.yaml": WEB})
    repo.commit({"app/web/web.yaml": WEB + "# Ours\n"})
    app = Synced(story, repo, directory={"recurse": True})
    assert logged(story, repo)[0].origin.commit == added
    removed = repo.commit({"app/web/web.yaml": None})
    repo.commit({"app/README.md": "Empty\n"})
    story.delete(app.target)
    with story.view() as view, open_repos([repo.folder]) as tracer:
        last = story.observations[-1]
        assert of_write(tracer, view, last, (), [repo.head()]).commit == removed
