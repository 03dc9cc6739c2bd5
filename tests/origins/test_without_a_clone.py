"""With no clone, an answer says which files and which commits to look at."""

import subprocess
import sys

import pytest

import forensics
from forensics.render.governance import write_governance
from tests.support.answers import printed
from tests.support.cli import RECORDINGS
from tests.support.origins import REPLICAS, URL, WEB, Synced
from tests.support.stories import Deployed, web


@pytest.mark.parametrize(
    ("source", "files"),
    [
        (
            {"path": "charts/web", "helm": {"valueFiles": ["../../all.yaml", "/prod.yaml"]}},
            ["charts/web/values.yaml", "all.yaml", "prod.yaml"],
        ),
        (
            {"chart": "web", "helm": {"valueFiles": ["$env/prod.yaml"], "values": "a: 1"}},
            ["the defaults of the chart web", "$env/prod.yaml", "helm.values of Application/shop"],
        ),
        (
            {"path": "prod", "kustomize": {"images": ["web:2"]}},
            ["prod/kustomization.yaml", "kustomize of Application/shop"],
        ),
        ({"path": "plain"}, []),
    ],
)
def test_the_files_are_listed_from_the_weakest(story, source, files):
    Deployed(story, web(), source={"repoURL": URL, **source})
    found = forensics.why("deploy/web", REPLICAS, where=story.where())
    assert found.loops[0].declaration.files == files
    assert ", then ".join(files) in " ".join(printed(write_governance, found).split())


def test_the_git_log_command_lists_just_the_commits_of_that_sync(story, repo):
    repo.commit({"app/web.yaml": WEB})
    app = Synced(story, repo)
    story.set(app.target, {REPLICAS: 9})
    commits = [repo.commit({"app/web.yaml": WEB.replace(": 2", f": {n}")}) for n in (4, 3)]
    app.commit({REPLICAS: 3})
    found = forensics.why("deploy/web", REPLICAS, where=story.where())
    for command in found.git_log, found.overwrites[0].git_log:
        listed = repo.git(*command.split()[1:], "--format=%H", "--no-patch")
        assert listed.split() == commits[::-1]


def test_nothing_about_clones_is_imported(tmp_path):
    script = (
        "import sys; from forensics.api import blame, explain, log, predict, report, why; "
        "explain.explain(sys.argv[1]); "
        "print([m for m in sys.modules if m.startswith(('dulwich', 'forensics.analysis.origins'))])"
    )
    command = [sys.executable, "-c", script, RECORDINGS / "self-heal.rec"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "[]\n"
