"""A small repository, and a reconciler that has synced it. Live values are the test's to state."""

import os
import shutil
import subprocess

import pytest

import forensics
from forensics.kube.paths import parse_path, put
from tests.lab import tools
from tests.lab.git import Repository
from tests.support.stories import Deployed, web

URL = "https://git.example.com/shop"
REPLICAS = "spec.replicas"
IMAGE = "spec.template.spec.containers[name=app].image"
MODE = "spec.template.spec.containers[name=app].env[name=MODE].value"
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
          image: web:1
          env:
            - name: MODE
              value: normal
"""
TEMPLATE = (
    WEB.replace("replicas: 2", "replicas: {{ .Values.replicas }}")
    .replace("web:1", '"{{ .Values.image.repository }}:{{ .Values.image.tag }}"')
    .replace("normal", "{{ .Values.mode | quote }}")
)
VALUES = 'replicas: 2\nmode: normal\nimage:\n  repository: web\n  tag: "1"\n'


def chart(folder="app", values=VALUES, template=TEMPLATE):
    return {
        f"{folder}/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        f"{folder}/values.yaml": values,
        f"{folder}/templates/web.yaml": template,
    }


@pytest.fixture
def programs(monkeypatch):
    """Puts the real helm and kustomize on PATH."""
    if not (shutil.which("helm") and shutil.which("kustomize")):
        monkeypatch.setenv("PATH", f"{tools.kubernetes()}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def repo(tmp_path_factory, programs):
    return Repository(tmp_path_factory.mktemp("git") / "shop", URL)


def live(changes=None):
    obj = web()
    for field, value in (changes or {}).items():
        obj = put(obj, parse_path(field), value)
    return obj


class Synced(Deployed):
    """An Application whose syncs are of the repository's newest commit."""

    def __init__(self, story, repo, obj=None, name="shop", sources=None, **source):
        self.repo = repo
        spec = {"source": {"repoURL": URL, "path": "app", **source}}
        super().__init__(
            story, obj or live(), name, **spec | ({"sources": sources} if sources else {})
        )

    def sync(self, user=None, **request):
        self.revision = self.repo.head()
        super().sync(user, **request)
        if sources := self.story.objects[self.app]["spec"].get("sources"):
            self._report({"status.sync.revisions": [self.revision] * len(sources)})


def origin(story, repo, field, target="deploy/web"):
    folder = getattr(repo, "folder", repo)
    return forensics.why(target, field, repos=[folder], where=story.where()).origin


def logged(story, repo, field=None, target="deploy/web"):
    return forensics.log(target, field, repos=[repo.folder], where=story.where()).changes


def at(found):
    return f"{found.file}:{found.line}"


def git_apply(repo, patch):
    """Returns the lines that it removed and added."""
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=repo.folder, check=True)
    lines = repo.git("diff", "--unified=0").splitlines()
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]
