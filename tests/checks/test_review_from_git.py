"""`review` renders by itself, and follows a change through ApplicationSets."""

import json
from pathlib import Path

import pytest

from forensics.api.review import check_review, review
from forensics.checks.review.conditions import OF_REVIEW
from forensics.errors import InputError, UsageError
from forensics.evidence.observations import EventType
from forensics.kube.values import ABSENT
from forensics.render.review import write_review
from tests.lab.objects import ARGO
from tests.support.answers import printed
from tests.support.cli import forensics
from tests.support.objects import (
    application,
    config_map,
    deployment,
    edited,
    held,
    manifest,
    owned,
    synced,
)
from tests.support.origins import URL

FINALIZER = "resources-finalizer.argocd.argoproj.io"
CONTROLLER = "argocd-applicationset-controller"
SAMPLE = Path(__file__).parents[1] / "compatibility" / "review-2.json"
KEEP, OLD = config_map("keep", a="1"), config_map("old", a="1")
ON = {"automated": {"selfHeal": True}}
CHART = "apiVersion: v2\nname: web\nversion: 1.0.0\n"


def source(path, **more):
    return {"repoURL": URL, "targetRevision": "main", "path": path, **more}


def root(clone, *members, **changes):
    own = {"spec.source": source("root"), "status.sync.revision": clone.head()}
    return edited(application(*members), own | changes)


def git(pattern="teams/*", kind="directories", revision="main"):
    return {"git": {"repoURL": URL, "revision": revision, kind: [{"path": pattern}]}}


def teams(*generators, name="{{.path.basename}}", **spec):
    own = application()["spec"] | {"source": source("{{.path.path}}"), "syncPolicy": {}}
    spec |= {"goTemplate": True, "generators": list(generators or [git()])}
    spec["template"] = {"metadata": {"name": name}, "spec": own}
    return manifest(ARGO, "ApplicationSet", "teams", "argocd", spec=spec)


def child(name, parent, *members, **changes):
    own = {"spec.source": source(f"teams/{name}"), "metadata.finalizers": [FINALIZER]}
    return owned(edited(application(*members, name=name), own | changes), parent)


class Fleet:
    """Application/shop has ApplicationSet/teams, which has `cart` and `mail`."""

    def __init__(self, story, clone, parent=None, files=None, managed=True, **changes):
        self.story, self.clone, self.parent = story, clone, parent or teams()
        own = [KEEP, self.parent] if managed else [KEEP]
        maps = {name: config_map(name, a="1") for name in ("cart", "mail")}
        folders = {f"teams/{name}/all.yaml": obj for name, obj in maps.items()}
        clone.commit({"root/all.yaml": own, **folders, **(files or {})})
        story.add(synced(KEEP), synced(self.parent) if managed else self.parent, root(clone, *own))
        for name, obj in maps.items():
            story.add(synced(obj, name), child(name, self.parent, obj, **changes))

    def review(self, files=None, parent=None, **options):
        revision = self.clone.commit(
            (files or {}) | ({"root/all.yaml": [KEEP, parent]} if parent else {})
        )
        return rendered(self.story, self.clone, revision, **options)

    def without_clone(self, parent, **options):
        given = self.story.file(KEEP, parent)
        return review("shop", given, revision="abcdef0", where=self.story.where(), **options)


def rendered(story, clone, revision, name="shop", **options):
    return review(name, revision=revision, repos=[clone.folder], where=story.where(), **options)


def names(items):
    return [item.name for item in items]


def failing(record):
    return {word for word, matches in OF_REVIEW.items() if matches(record)}


def said(record, kind):
    return " ".join(w.summary for w in record.warnings if w.kind == kind)


NO_CART = {"teams/cart/all.yaml": None}


def test_a_chart_is_rendered_with_the_application_s_own_settings(story, repo):
    text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: keep}, data: {a: '{{.Values.a}}'}}"
    files = {"root/Chart.yaml": CHART, "root/templates/a.yaml": text, "root/prod.yaml": "a: 1"}
    repo.commit(files | {"root/templates/old.yaml": OLD})
    own = {"spec.source.helm": {"valueFiles": ["prod.yaml"]}}
    story.add(synced(KEEP), synced(OLD), root(repo, KEEP, OLD, **own))
    record = rendered(
        story, repo, repo.commit({"root/prod.yaml": "a: 2", "root/templates/old.yaml": None})[:8]
    )
    assert [(c.field, c.desired.raw) for c in record.modifications[0].changes] == [("data.a", "2")]
    assert (names(record.removals), record.format_version) == (["old"], 1)
    assert record.revision_basis.startswith("rendered")


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"root/all.yaml": None}, "no folder root"),
        ({"root/all.yaml": "a: [}"}, "not valid YAML"),
        ({"root/all.yaml": "kind: ConfigMap"}, "apiVersion"),
        ({"root/more.jsonnet": "{}"}, "Jsonnet"),
        ({"root/kustomization.yaml": "resources: [absent.yaml]"}, "cannot be rendered"),
    ],
)
def test_what_does_not_render_is_an_error(story, repo, files, complaint):
    repo.commit({"root/all.yaml": KEEP})
    story.add(synced(KEEP), root(repo, KEEP))
    with pytest.raises(InputError, match=complaint):
        rendered(story, repo, repo.commit(files))


def test_a_missing_revision_a_branch_and_no_clone_are_refused(story, repo, tmp_path):
    repo.commit({"root/all.yaml": KEEP})
    story.add(synced(KEEP), root(repo, KEEP))
    with pytest.raises(InputError, match="git clone"):
        rendered(story, repo, "abcdef0")
    with pytest.raises(UsageError, match="can move"):
        rendered(story, repo, "main")
    args = "review", "shop", "--revision", repo.head(), "--from", story.save()
    assert "--repo" in forensics(*args, cwd=tmp_path, status=2).stderr
    assert "1 unchanged" in forensics(*args, cwd=repo.folder).stdout


def test_a_source_that_does_not_render_leaves_the_rest_and_fails_every_gate(story, repo):
    repo.commit({"root/all.yaml": KEEP})
    chart = {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": "1.0.0"}
    own = {"spec.source": ABSENT, "spec.sources": [source("root"), chart]}
    story.add(synced(KEEP), synced(OLD), root(repo, KEEP, OLD, **own))
    revision = repo.commit({"root/all.yaml": config_map("keep", a="2")})
    with pytest.raises(UsageError, match="one for each"):
        rendered(story, repo, revision)
    record = rendered(story, repo, f"{revision},1.0.0")
    assert [names(x) for x in (record.modifications, record.removals, record.undetermined)] == [
        ["keep"],
        [],
        ["old"],
    ]
    assert failing(record) == set(OF_REVIEW)
    assert "INCOMPLETE" in printed(write_review, record)


def test_what_only_argo_cd_renders_is_no_removal(story, repo):
    text = '{{ if .Capabilities.APIVersions.Has "example.com/v1" }}' + json.dumps(OLD) + "{{ end }}"
    repo.commit(
        {"root/Chart.yaml": CHART, "root/templates/a.yaml": KEEP, "root/templates/b.yaml": text}
    )
    story.add(synced(KEEP), synced(OLD), root(repo, KEEP, OLD))
    record = rendered(story, repo, repo.commit({}))
    assert (record.removals, names(record.undetermined)) == ([], ["old"])
    assert "unapproved-removal" in failing(record)


@pytest.mark.parametrize("managed", [True, False], ids=["its own set", "another's set"])
def test_a_folder_that_goes_or_comes_is_an_application(story, repo, managed):
    fleet = Fleet(story, repo, managed=managed)
    assert failing(fleet.review()) == set()
    record = fleet.review(NO_CART | {"teams/web/all.yaml": config_map("web")})
    (removal,) = record.removals
    assert (removal.name, str(removal.generated_by)) == ("cart", "ApplicationSet/teams")
    assert [str(ref) for ref in removal.collected] == ["ConfigMap/cart"]
    assert (names(record.additions), record.modifications, record.moves) == (["web"], [], [])
    assert "unapproved-removal" in failing(record)
    assert fleet.review(approve_removals=["app/cart"]).removal_decision == "approved"


def test_the_child_s_own_review_shows_that_it_goes_with_its_folder(story, repo):
    Fleet(story, repo)
    record = rendered(story, repo, repo.commit(NO_CART), "cart")
    assert (names(record.removals), len(record.unrendered)) == (["cart"], 1)


def test_a_generator_on_another_branch_does_not_read_the_commit(story, repo):
    assert Fleet(story, repo, teams(git(revision="release"))).review(NO_CART).removals == []


def test_a_policy_that_keeps_children_removes_none(story, repo):
    parent = teams(syncPolicy={"applicationsSync": "create-update"})
    record = Fleet(story, repo, parent).review(NO_CART)
    assert (record.removals, record.at_risk) == ([], [])
    assert "cart, which its policy leaves" in said(record, "applicationset")


def test_a_child_s_own_finalizer_decides_what_goes_with_it(story, repo):
    parent = teams(syncPolicy={"preserveResourcesOnDeletion": True})
    (removal,) = Fleet(story, repo, parent, **{"metadata.finalizers": []}).review(NO_CART).removals
    assert (removal.collected, "deployed stays" in removal.note) == ([], True)


def test_preserving_resources_in_the_same_commit_is_too_late(story, repo):
    late = teams(git("teams/mail"), syncPolicy={"preserveResourcesOnDeletion": True})
    record = Fleet(story, repo).review(parent=late)
    assert names(record.removals[0].collected) == ["cart"]
    assert "earlier commit" in said(record, "applicationset")


def test_moving_the_folders_with_the_glob_puts_every_child_at_risk(story, repo):
    moved = {f"apps/{name}/all.yaml": config_map(name, a="1") for name in ("cart", "mail")}
    gone = NO_CART | {"teams/mail/all.yaml": None}
    record = Fleet(story, repo).review(moved | gone, teams(git("apps/*")))
    assert (record.removals, names(record.at_risk)) == ([], ["cart", "mail"])


def test_a_removed_set_takes_its_children_and_its_approval_covers_them(story, repo):
    record = Fleet(story, repo).review({"root/all.yaml": KEEP}, approve_removals=["appset/teams"])
    assert (names(record.removals), record.removal_decision) == (
        ["teams", "cart", "mail"],
        "approved",
    )


def test_a_matrix_with_clusters_loses_only_the_folder_s_children(story, repo):
    fleet = Fleet(story, repo, teams({"matrix": {"generators": [git(), {"clusters": {}}]}}))
    assert failing(fleet.review()) == set()
    record = fleet.review(NO_CART)
    assert names([*record.removals, *record.at_risk]) == ["cart"]


def test_without_a_clone_a_narrower_glob_is_certain_and_another_is_a_risk(story, repo):
    fleet = Fleet(story, repo)
    assert names(fleet.without_clone(teams(git("teams/mail"))).removals) == ["cart"]
    record = fleet.without_clone(teams(git("apps/*")))
    assert (record.removals, names(record.at_risk)) == ([], ["cart", "mail"])
    assert failing(record) >= {"unapproved-removal", "undetermined"}
    unchanged = fleet.without_clone(teams())
    assert failing(unchanged) == set()
    assert "was not reviewed" in unchanged.scope.notes[0]
    assert names(fleet.without_clone(teams(), repos=[repo.folder]).at_risk) == ["cart", "mail"]


def test_generated_output_settles_another_generator(story, repo, tmp_path):
    old, new = (teams({"scmProvider": {"github": {"organization": o}}}) for o in ("a", "b"))
    fleet, output = Fleet(story, repo, old), tmp_path / "generated.json"
    assert "--generated teams=FILE" in fleet.without_clone(new).at_risk[0].note
    for apps, gone in ([child("mail", old)], ["cart"]), ([], ["cart", "mail"]):
        output.write_text(json.dumps(apps))
        record = fleet.without_clone(new, generated={"teams": output})
        assert (names(record.removals), record.at_risk) == (gone, [])
    with pytest.raises(UsageError, match="no ApplicationSet"):
        fleet.without_clone(new, generated={"team": output})
    output.write_text("")
    with pytest.raises(InputError, match="no list of Applications"):
        fleet.without_clone(new, generated={"teams": output})


def hotfixed(story):
    live = edited(synced(deployment(), "cart"), {"spec.replicas": 9})
    story.add(held(live, "kubectl-edit", {"f:spec": {"f:replicas": {}}}))
    return {"status.resources[0].status": "OutOfSync", "status.sync.status": "OutOfSync"}


def hotfixes(record):
    found = (w for w in record.warnings if w.kind == "hotfix")
    return [(w.object.name, w.field, w.writers[0].manager) for w in found]


def test_automated_sync_that_a_manifest_turns_on_over_a_hotfix(story):
    cart = edited(application(name="cart"), {"status": ABSENT})
    status = edited(application(deployment()), hotfixed(story))["status"]
    story.add(synced(cart) | {"status": status}, application(cart))

    def reviewed(**changes):
        return review(
            "shop", story.file(edited(cart, changes)), revision="abcdef0", where=story.where()
        )

    assert hotfixes(reviewed(**{"spec.syncPolicy": ON})) == [
        ("web", "spec.replicas", "kubectl-edit")
    ]
    assert hotfixes(reviewed(**{"spec.syncPolicy.automated.enabled": False})) == []


def test_automated_sync_that_a_generator_s_file_turns_on_over_a_hotfix(story, repo):
    patch = "{{- if .auto }}\nspec: {syncPolicy: {automated: {selfHeal: true} } }\n{{- end }}"
    parent = teams(git("teams/*/config.json", "files"), templatePatch=patch)
    files = {f"teams/{name}/config.json": '{"auto": false}' for name in ("cart", "mail")}
    fleet = Fleet(story, repo, parent, files)
    story.add(child("cart", parent, deployment(), **hotfixed(story)))
    record = fleet.review({"teams/cart/config.json": '{"auto": true}'})
    assert names(record.modifications) == ["cart"]
    assert hotfixes(record) == [("web", "spec.replicas", "kubectl-edit")]
    committed = {"teams/cart/web.yaml": edited(deployment(), {"spec.replicas": 9})}
    assert fleet.review(committed).warnings == []


@pytest.mark.parametrize("migrated", ["kubectl-edit", "another"])
def test_a_resumed_server_side_sync_drops_the_fields_that_it_migrates(story, repo, migrated):
    key = 'metadata.annotations["argocd.argoproj.io/client-side-apply-migration-manager"]'
    settings = {key: migrated, "spec.syncPolicy": {"syncOptions": ["ServerSideApply=true"]}}
    paused = edited(teams(), {f"spec.template.{field}": v for field, v in settings.items()})
    fleet = Fleet(story, repo, paused, {"teams/cart/web.yaml": deployment()}, **settings)
    status = hotfixed(story)
    live = edited(synced(deployment(), "cart"), {"spec.minReadySeconds": 9})
    story.add(held(live, "kubectl-edit", {"f:spec": {"f:minReadySeconds": {}}}))
    story.add(child("cart", paused, deployment(), **settings, **status))
    resumed = edited(paused, {"spec.template.spec.syncPolicy.automated": ON["automated"]})
    wiped = [("web", "spec.minReadySeconds", "kubectl-edit")] * (migrated == "kubectl-edit")
    assert hotfixes(fleet.review(parent=resumed)) == wiped


@pytest.mark.parametrize("clone", [True, False], ids=["with a clone", "without"])
def test_an_ignore_rule_that_goes_ends_a_pause(story, repo, clone):
    rules = [{"name": "cart", "jsonPointers": ["/spec/syncPolicy/automated"]}]
    resumed = edited(teams(), {"spec.template.spec.syncPolicy": ON})
    paused = edited(resumed, {"spec.ignoreApplicationDifferences": rules})
    fleet = Fleet(story, repo, paused, **{"spec.syncPolicy": ON})
    story.add(child("cart", paused, deployment(), **hotfixed(story)))
    ask = (lambda parent: fleet.review(parent=parent)) if clone else fleet.without_clone
    assert hotfixes(ask(edited(paused, {"metadata.labels.a": "b"}))) == []
    assert hotfixes(ask(resumed)) == [("web", "spec.replicas", "kubectl-edit")]


@pytest.mark.parametrize(("manager", "modified"), [(CONTROLLER, []), ("kubectl-edit", ["teams"])])
def test_empty_values_count_only_if_a_person_added_them(story, manager, modified):
    empty = {"metadata": {}, "spec": {"destination": {}, "project": ""}}
    live = edited(
        synced(teams()), {"spec.generators": [{"git": git()["git"] | {"template": empty}}]}
    )
    story.add(held(live, manager, {"f:spec": {"f:generators": {}}}), application(live))
    record = review("shop", story.file(teams()), revision="abcdef0", where=story.where())
    assert names(record.modifications) == modified


def test_a_record_of_format_2_is_checked(story, repo):
    """The sample has `cart` as a removal, and `mail` at risk."""
    fleet = Fleet(story, repo)
    check = check_review(SAMPLE, where=story.where())
    assert {item.outcome for item in check.items} == {"untouched"}
    assert check.moved is False
    story.wait(5).add(*(child(n, fleet.parent) for n in ("cart", "mail")), type=EventType.DELETED)
    check = check_review(SAMPLE, where=story.where())
    assert [(d.object.name, "approv" in d.summary) for d in check.departures] == [
        ("cart", True),
        ("mail", True),
    ]


@pytest.mark.parametrize(
    "data", ["{80: a}", "{a: 2026-01-01}", "{a: .inf}", "{a: 99999999999999999999999}"]
)
def test_odd_yaml_is_reviewed(story, repo, data):
    repo.commit({"root/all.yaml": KEEP})
    story.add(synced(KEEP), root(repo, KEEP))
    text = f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: keep}}, data: {data}}}"
    assert names(rendered(story, repo, repo.commit({"root/all.yaml": text})).modifications) == [
        "keep"
    ]


def test_a_set_that_cannot_be_read_puts_what_it_may_drop_at_risk(story, repo):
    fleet = Fleet(story, repo)
    story.hide("ApplicationSet")
    record = fleet.review(NO_CART)
    assert (record.removals, names(record.at_risk)) == ([], ["cart"])


def test_a_list_needs_no_clone_and_a_renamed_element_is_a_move(story, repo):
    def listing(*pairs):
        elements = [{"name": name, "path": {"path": f"teams/{path}"}} for name, path in pairs]
        return teams({"list": {"elements": elements}}, name="{{.name}}")

    fleet = Fleet(story, repo, listing(("cart", "cart"), ("mail", "mail")))
    record = fleet.without_clone(listing(("basket", "cart"), ("mail", "mail")))
    assert [(move.removed.name, move.added.name) for move in record.moves] == [("cart", "basket")]
    assert names(record.removals[0].collected) == ["cart"]


def test_a_generator_s_file_that_does_not_parse_is_no_removal(story, repo):
    files = {f"teams/{name}/config.json": "{}" for name in ("cart", "mail")}
    fleet = Fleet(story, repo, teams(git("teams/*/config.json", "files")), files)
    record = fleet.review({"teams/cart/config.json": "{"})
    assert (record.removals, names(record.at_risk)) == ([], ["cart", "mail"])
