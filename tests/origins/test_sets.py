"""Origins through an ApplicationSet. What it generated is each test's to state."""

import pytest
import yaml

import forensics
from forensics.kube.times import format_time
from tests.lab import git
from tests.support.origins import REPLICAS, URL, Synced, at, chart, live, logged, origin
from tests.support.stories import application_spec, by_applicationset, generate

APP, AUTOMATED = "app/shop-prod", "spec.syncPolicy.automated"
ENABLED, CONFIG = f"{AUTOMATED}.enabled", "envs/prod/config.yaml"
FILES = f"""\
    - git:
        repoURL: {URL}
        revision: main
        files:
          - path: envs/*/config.yaml
"""
LIST = """\
    - list:
        elements:
          - env: test
            auto: true
            count: 3
          - env: prod
            auto: true
            count: 3
"""
FILLED = """\
    spec:
      syncPolicy:
        automated:
          enabled: {{ .auto }}
          selfHeal: true
"""
GUARDED = """\
    {{- if .auto }}
    spec:
      syncPolicy:
        automated:
          selfHeal: true
    {{- end }}
"""
CHOSEN = """\
    spec:
      syncPolicy:
        automated:
    {{- if .auto }}
          enabled: true
    {{- else }}
          enabled: false
    {{- end }}
"""


def written(generators=FILES, patch=FILLED, source="path: app"):
    return f"""\
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  goTemplate: true
  generators:
{generators}\
  template:
    metadata:
      name: shop-{{{{ .env }}}}
    spec:
      project: default
      source:
        repoURL: {URL}
        targetRevision: main
        {source}
  templatePatch: |
{patch}"""


def config(auto="true", env="prod", count=3):
    return {f"envs/{env}/config.yaml": f"env: {env}\nalerts: true\nauto: {auto}\ncount: {count}\n"}


class Fleet:
    """A root Application that syncs the ApplicationSet, whose child is shop-prod."""

    def __init__(self, story, repo, monkeypatch):
        self.story, self.repo, self._patch = story, repo, monkeypatch
        repo.git("remote", "add", "origin", URL)

    def commit(self, files):
        """At the story's time."""
        date = format_time(self.story.now, "seconds")
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            self._patch.setitem(git._ISOLATED, name, date)
        self.story.wait(5)
        return self.repo.commit(files)

    def start(self, text, automated, files=None, **source):
        self.text = text
        first = self.commit(config() | config(env="test") | (files or {}) | {"root/set.yaml": text})
        self.root = Synced(self.story, self.repo, yaml.safe_load(text), "root", path="root")
        spec = application_spec({"automated": automated})
        spec["source"] |= {"targetRevision": "main", **source}
        self.child = generate(self.story, self.root.target, "shop-prod", spec)
        self.story.wait(600)
        return first

    def change(self, files, changes):
        commit = self.commit(files)
        if text := files.get("root/set.yaml"):
            self.text, self.root.source = text, yaml.safe_load(text)
            self.root.sync()
        by_applicationset(self.story, self.child, changes)
        self.story.wait(600)
        return commit

    def origin(self, field):
        return origin(self.story, self.repo, field, APP)

    def line(self, found):
        rows = (self.repo.folder / found.file).read_text().splitlines()
        return found.file, rows[found.line - 1].strip()


@pytest.fixture
def fleet(story, repo, monkeypatch):
    return Fleet(story, repo, monkeypatch)


def test_a_generators_file_is_the_origin_and_each_flip_has_its_own_commit(fleet):
    fleet.start(written(), {"enabled": True, "selfHeal": True})
    off = fleet.change(config("false"), {ENABLED: False})
    on = fleet.change(config("true", count=4), {ENABLED: True})
    fleet.commit(config(env="test", count=9))
    found = fleet.origin(ENABLED)
    assert (at(found), found.commit, found.confidence) == (f"{CONFIG}:3", on, "inferred")
    assert "rests on time" in found.reason
    changes = logged(fleet.story, fleet.repo, ENABLED, APP)
    assert [change.origin.commit for change in changes[1:]] == [off, on]


def test_a_literal_is_found_at_its_own_row_of_the_template_or_the_patch(fleet):
    first = fleet.start(written(), {"enabled": True, "selfHeal": True})
    longer = written(patch=FILLED.replace("    spec:", "    # Sync.\n    spec:"))
    fleet.change({"root/set.yaml": longer}, {})
    for field, row in [
        ("spec.project", "project: default"),
        ("spec.source.targetRevision", "targetRevision: main"),
        (f"{AUTOMATED}.selfHeal", "selfHeal: true"),
    ]:
        found = fleet.origin(field)
        assert fleet.line(found) == ("root/set.yaml", row)
        assert (found.commit, found.confidence) == (first, "proven")


def test_of_two_like_list_elements_the_childs_own_is_the_origin(fleet):
    first = fleet.start(written(LIST), {"enabled": True, "selfHeal": True})
    found = fleet.origin(ENABLED)
    assert (at(found), found.commit, found.confidence) == ("root/set.yaml:15", first, "proven")
    assert found.via[0].field == "spec.generators[0].list.elements[1].auto"


def test_what_a_condition_tests_is_the_origin_of_what_it_chooses(fleet):
    fleet.start(written(patch=CHOSEN), {"enabled": True})
    off = fleet.change(config("false"), {ENABLED: False})
    found = fleet.origin(ENABLED)
    assert (at(found), found.commit) == (f"{CONFIG}:3", off)
    unset = fleet.change(config("true"), {ENABLED: True})
    assert fleet.origin(ENABLED).commit == unset
    gone = fleet.change({CONFIG: "env: prod\n"}, {ENABLED: False})
    found = fleet.origin(ENABLED)
    assert (fleet.line(found), found.commit) == (("root/set.yaml", "enabled: false"), gone)


def test_a_guarded_block_comes_and_goes_with_its_switch(fleet):
    fleet.start(written(patch=GUARDED), {"selfHeal": True})
    assert fleet.line(fleet.origin(f"{AUTOMATED}.selfHeal")) == ("root/set.yaml", "selfHeal: true")
    off = fleet.change(config("false"), {"spec.syncPolicy": {}})
    found = fleet.origin(AUTOMATED)
    assert (at(found), found.commit) == (f"{CONFIG}:3", off)
    on = fleet.change(config("true"), {AUTOMATED: {"selfHeal": True}})
    for field in AUTOMATED, f"{AUTOMATED}.selfHeal":
        found = fleet.origin(field)
        assert (at(found), found.commit) == (f"{CONFIG}:3", on)


def test_the_removal_of_a_patch_is_the_commit_that_lets_the_template_count(fleet):
    patch = "    spec: {source: {path: other}}\n"
    fleet.start(written(LIST, patch), {}, path="other")
    removed = fleet.change({"root/set.yaml": written(LIST, "")}, {"spec.source.path": "app"})
    found = fleet.origin("spec.source.path")
    assert (fleet.line(found), found.commit) == (("root/set.yaml", "path: app"), removed)


def test_a_commit_that_the_generator_has_not_read_yet_is_passed_over(fleet):
    first = fleet.start(written(), {"enabled": True, "selfHeal": True})
    fleet.commit(config("false"))
    fleet.story.set(fleet.child, {"status.sync.revision": fleet.repo.head()})
    found = fleet.origin(ENABLED)
    assert (found.revision, found.commit) == (first, first)


def test_a_hand_edit_back_to_an_old_value_is_no_commits(fleet):
    fleet.start(written(), {"enabled": True, "selfHeal": True})
    off = fleet.change(config("false"), {ENABLED: False})
    fleet.story.set(fleet.child, {ENABLED: True})
    found = fleet.origin(ENABLED)
    assert (found.confidence, found.commit, found.declared.commit) == ("unknown", None, off)


def test_a_clone_that_is_out_of_date_gets_a_note_and_no_commit(fleet):
    fleet.start(written(), {"enabled": True, "selfHeal": True})
    fleet.story.set(fleet.child, {"status.sync.revision": "f" * 40})
    found = fleet.origin(ENABLED)
    assert found.commit is None
    assert "fetch --all" in found.notes[0]


def test_under_another_generator_a_literal_is_still_inferred(fleet):
    first = fleet.start(written("    - pullRequest: {github: {repo: shop}}\n"), {})
    found = fleet.origin("spec.project")
    assert (fleet.line(found)[1], found.commit) == ("project: default", first)
    assert found.confidence == "inferred"
    assert "pullRequest generator is not evaluated" in fleet.origin(AUTOMATED).notes[0]


@pytest.mark.parametrize(
    ("helm", "given"),
    [
        (
            "{parameters: [{name: replicas, value: '{{ .count }}'}]}",
            {"parameters": [{"name": "replicas", "value": "5"}]},
        ),
        ("{values: 'replicas: {{ .count | default 1 }}'}", {"values": "replicas: 5"}),
    ],
)
def test_a_workloads_field_is_followed_through_its_application(fleet, helm, given):
    story, repo = fleet.story, fleet.repo
    text = written(patch="", source=f"path: app\n        helm: {helm}")
    fleet.commit(config() | config(env="test", count=5) | chart() | {"root/set.yaml": text})
    root = Synced(story, repo, yaml.safe_load(text), "root", path="root")
    scaled = fleet.commit(config(count=5))
    fleet.commit({"README.md": "The shop.\n"})
    app = Synced(story, repo, live({REPLICAS: 5}), "shop-prod", helm=given, targetRevision="main")
    by_applicationset(story, app.app, {"metadata.ownerReferences": story.owned_by(root.target)})
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.commit) == (f"{CONFIG}:4", scaled)
    assert [(other.file, other.value.raw) for other in found.overrides][-1] == (
        "app/values.yaml",
        2,
    )


def test_a_computed_value_leads_to_its_parameter(fleet):
    text = written(patch="", source="path: v{{ mul .count 2 }}x")
    fleet.start(text, {}, path="v6x")
    doubled = fleet.change(config(count=4), {"spec.source.path": "v8x"})
    found = fleet.origin("spec.source.path")
    assert (at(found), found.commit) == (f"{CONFIG}:4", doubled)


@pytest.mark.parametrize("patch", [FILLED, CHOSEN])
def test_a_patch_changes_the_childs_own_parameter(fleet, patch):
    fleet.start(written(patch=patch), {"enabled": True})
    where = fleet.story.where()
    found = forensics.fix(APP, ENABLED, to=False, repos=[fleet.repo.folder], where=where).patch
    assert (found.files, found.shared, found.warnings) == ([CONFIG], False, [])
    assert "-auto: true\n+auto: false\n" in found.diff


def test_a_patch_to_the_template_names_the_siblings(fleet):
    fleet.start(written(), {"enabled": True, "selfHeal": True})
    field, where = f"{AUTOMATED}.selfHeal", fleet.story.where()
    found = forensics.fix(APP, field, to=False, repos=[fleet.repo.folder], where=where).patch
    assert (found.files, found.shared) == (["root/set.yaml"], True)
    assert [change.object.name for change in found.also_changes] == ["shop-test"]


def test_one_child_is_excepted_from_a_template_that_does_not_set_the_field(fleet):
    fleet.start(written(LIST, patch="").removesuffix("  templatePatch: |\n"), {})
    where = fleet.story.where()
    found = forensics.fix(APP, ENABLED, to=False, repos=[fleet.repo.folder], where=where)
    assert (found.patch.shared, found.override.shared) == (True, False)
    assert "+          enabled: false\n" in found.patch.diff
    assert '(.env)) "shop-prod" }}\n' in found.override.diff


def test_a_parameter_that_is_renamed_in_its_file_and_the_template_is_passed_over(fleet):
    fleet.start(written(), {"enabled": True})
    off = fleet.change(config("false"), {ENABLED: False})
    files = config("false") | config(env="test") | {"root/set.yaml": written()}
    renamed = {name: text.replace("auto:", "on_:") for name, text in files.items()}
    renamed["root/set.yaml"] = written(patch=FILLED.replace(".auto ", ".on_ "))
    fleet.change(renamed, {})
    found = fleet.origin(ENABLED)
    assert (fleet.line(found), found.commit) == ((CONFIG, "on_: false"), off)


@pytest.mark.parametrize("generators", [FILES, LIST])
def test_the_commit_that_has_the_template_read_an_old_parameter_changed_the_value(
    fleet, generators
):
    fixed = written(generators, FILLED.replace("{{ .auto }}", "false"))
    fleet.commit(config() | config(env="test") | {"root/set.yaml": fixed})
    reading = fleet.start(written(generators), {"enabled": True})
    found = fleet.origin(ENABLED)
    assert (fleet.line(found)[1], found.commit) == ("auto: true", reading)
