"""Sync loops: each cause, what is none, and the fixes."""

import json

import pytest

from forensics.api.explain import explain
from forensics.api.status import status
from forensics.kube.paths import get, parse_path, put
from forensics.kube.values import ABSENT
from forensics.render.explanation import write_explanation
from forensics.render.status import write_status
from tests.analysis.properties import losses_with_more_evidence
from tests.support.answers import printed, where
from tests.support.flux import Applied
from tests.support.objects import edited, manifest
from tests.support.stories import ARGO, Deployed, generated, settings, web

IMAGE = "spec.template.spec.containers[name=app].image"
OPERATOR = "tuner-controller", "system:serviceaccount:tuner:tuner"


class Rewritten(Deployed):
    """Admission stores other values than it sends, so it never comes to be Synced."""

    def __init__(self, story, obj, stored, **options):
        store = story._store

        def admit(name, old, new, *rest, **more):
            store(name, old, edited(new, stored) if ARGO in rest else new, *rest, **more)

        story._store = admit
        super().__init__(story, obj, **options)

    def _report(self, changes):
        listed = self.entry | {"namespace": "shop", "status": "OutOfSync"}
        state = {"status": "OutOfSync", "revision": self.revision}
        super()._report(changes | {"status.resources": [listed], "status.sync": state})

    def heal(self, times=1):
        for attempt in range(times):
            self.sync(resources=[self.entry], autoHealAttemptsCount=attempt + 1)


def mirrored(story, heals=3, **options):
    app = Rewritten(story, web(), {IMAGE: "mirror/web:1"}, **options)
    app.heal(heals)
    return app


def rendered(story, obj, *fields, heals=3):
    app = Deployed(story, obj)
    for number in range(heals):
        app.source = edited(app.source, dict.fromkeys(fields, f"dmFsdW{number}x"))
        app.heal()
    return app


def contested(story, value="tuned", writer=OPERATOR, after=0, heals=3):
    app = Deployed(story, settings(mode="normal"))
    for _ in range(heals):
        story.wait(after - 9.9).set(app.target, {"data.mode": value}, *writer)
        story.wait(5)
        app.heal()
    return app


def deleted(story, user, agent, after=0):
    app = Deployed(story, settings(mode="normal"))
    for _ in range(3):
        story.wait(after - 9.9).delete(app.target, user, agent)
        story.wait(5)
        app.heal()


def causes(explanation):
    return [(x.object.kind, x.field, x.cause, x.reconciler.name) for x in explanation.sync_loops]


def loops(story, **options):
    return causes(story.explain(**options))


def test_admission_that_rewrites_each_apply_is_a_loop(story):
    mirrored(story)
    [loop] = story.explain().sync_loops
    assert (loop.field, loop.cause, loop.confidence) == (IMAGE, "admission", "inferred")
    assert (loop.requested.value, loop.rounds[-1].value.value) == ("web:1", "mirror/web:1")
    assert [write.resource_version for write in loop.rounds] == [None] * 3


@pytest.mark.parametrize(
    "question",
    [
        {"target": "deploy/web"},
        {"target": "deploy/web", "field": "spec.template.spec.containers[0].image"},
        {"target": "app/shop"},
        {"namespace": "shop"},
        {"namespace": "argocd"},
        {"since": "15s"},
        {"since": "2s"},
        {"target": "deploy/web", "since": "2s"},
    ],
    ids=str,
)
def test_every_question_finds_an_object_that_never_changed_under_one_id(story, question):
    mirrored(story, heals=6)
    path = story.save()
    [loop] = explain(path).sync_loops
    assert [found.id for found in explain(path, **question).sync_loops] == [loop.id]


def test_a_question_about_something_else_finds_no_loop(story):
    mirrored(story)
    story.create(settings(mode="normal"))
    path = story.wait(3600).add(manifest("v1", "ConfigMap", "late")).save()
    assert explain(path, "deploy/web", "spec.replicas").sync_loops == []
    assert explain(path, "app/shop", "spec.syncPolicy").sync_loops == []
    assert explain(path, "cm/settings").sync_loops == []
    assert explain(path, since="10m").sync_loops == []


def test_the_audit_log_proves_it_and_names_the_webhook(story, tmp_path):
    mirrored(story)
    note = json.dumps({"configuration": "mirror", "webhook": "images.example.com", "mutated": True})
    marks = {"mutation.webhook.admission.k8s.io/round_0_index_0": note}
    log = tmp_path / "audit.log"
    with log.open("w") as out:
        for event in story.log():
            if event["objectRef"]["resource"] == "deployments":
                event.update(requestObject=web(), annotations=marks)
            print(json.dumps(event), file=out)
    [loop] = explain(story.save(), with_files=[log]).sync_loops
    assert (loop.field, loop.confidence, loop.unknown) == (IMAGE, "proven", [])
    assert loop.rewritten_by == ["images.example.com"]


def test_without_the_manifest_the_cause_is_unknown(story):
    app = Rewritten(story, web(), {})
    app.heal(3)
    [loop] = story.explain().sync_loops
    assert (loop.field, loop.cause, loop.fixes) == (None, "unknown", [])
    assert "argocd app diff argocd/shop" in loop.unknown[0]


def test_an_object_that_was_not_recorded_still_shows_its_loop(story):
    mirrored(story)
    [loop] = story.hide("Deployment", None).explain().sync_loops
    assert (loop.object.name, loop.field, loop.cause) == ("web", None, "unknown")
    assert "a recording that has Deployment objects" in loop.unknown[0]


def test_a_field_that_is_ignored_is_not_blamed(story):
    rule = {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/template"]}
    mirrored(story, ignoreDifferences=[rule])
    assert loops(story) == [("Deployment", None, "unknown", "shop")]


@pytest.mark.parametrize("heals", [2, 3])
def test_three_values_at_one_revision_are_an_unstable_render(story, heals):
    rendered(story, settings(salt="first"), "data.salt", heals=heals)
    assert loops(story) == [("ConfigMap", "data.salt", "unstable-render", "shop")]


@pytest.mark.parametrize("value", ["tuned", ABSENT], ids=["changes", "drops"])
@pytest.mark.parametrize("audit", [False, True])
def test_a_controller_that_undoes_each_apply_is_another_writer(story, value, audit):
    contested(story, value)
    assert loops(story, audit=audit) == [("ConfigMap", "data.mode", "another-writer", "shop")]


@pytest.mark.parametrize("audit", [False, True])
def test_so_is_one_that_deletes_the_object(story, audit):
    deleted(story, OPERATOR[1], OPERATOR[0])
    assert loops(story, audit=audit) == [("ConfigMap", None, "another-writer", "shop")]


def test_a_known_controller_may_take_its_time(story):
    contested(story, after=300)
    assert len(loops(story)) == 1


def test_its_reverts_stay_in_json_and_are_told_once_in_text(story):
    app = contested(story)
    story.set(app.target, {"data.mode": "debug"})
    app.heal()
    found = story.explain()
    assert found.sync_loops[0].retells == [revert.id for revert in found.reverts[:3]]
    text = printed(write_explanation, found)
    assert (text.count("SYNC LOOP"), text.count("REVERTED")) == (1, 1)
    assert "tuned" not in text.partition("SYNC LOOP")[0]


def _by_people(story):
    contested(story, writer=("kubectl-patch", "alice"), heals=5)


def _by_a_script(story):
    contested(story, writer=("nightly", "system:serviceaccount:ci:nightly"), after=300)


def _removed_by_hand(story):
    contested(story, ABSENT, ("kubectl-patch", "alice"), after=20)


def _deleted_by_hand(story):
    deleted(story, "alice", "kubectl", after=20)


def _pressing_sync(story):
    app = Rewritten(story, web(), {IMAGE: "mirror/web:1"})
    for _ in range(4):
        app.sync("alice", resources=[app.entry])


def _settled_after_two(story):
    mirrored(story, heals=2)


def _seen_now_and_then(story):
    app = mirrored(story, heals=0)
    for _ in range(3):
        story.gap(60)
        app.heal()


def _one_more_value(story):
    rendered(story, settings(salt="first"), "data.salt", heals=1)


def _commits(story):
    app = Deployed(story, settings(mode="0"))
    for number in range(4):
        app.commit({"data.mode": str(number + 1)})


def _parameters(story):
    app = Deployed(story, settings(mode="first"))
    for number in range(4):
        story.set(app.app, {"spec.source.helm": {"values": f"mode: {number}"}})
        app.source = edited(app.source, {"data.mode": str(number)})
        app.heal()


def _a_program_with_news(story):
    app = Deployed(story, settings(mode="normal"))
    for number in range(4):
        story.wait(300).set(app.target, {"data.mode": f"hash-{number}"}, *OPERATOR)
        app.heal()


def _with_results(**changed):
    def play(story):
        mirrored(story, heals=4)
        for seen in story.observations:
            for field, value in changed.items():
                path = parse_path(f"status.operationState.{field}")
                if get(seen.object, parse_path("status.operationState.syncResult")) is not ABSENT:
                    seen.body = put(seen.object, path, value)

    return play


NO_LOOPS = {
    **{
        play.__name__.strip("_"): play
        for play in (
            *(_by_people, _by_a_script, _removed_by_hand, _deleted_by_hand, _pressing_sync),
            _seen_now_and_then,
            *(_settled_after_two, _one_more_value, _commits, _parameters, _a_program_with_news),
        )
    },
    "failing": _with_results(phase="Failed"),
    "retried": _with_results(retryCount=2),
    "hook": _with_results(**{"syncResult.resources[0].hookType": "PreSync"}),
}


@pytest.mark.parametrize("play", NO_LOOPS.values(), ids=NO_LOOPS)
@pytest.mark.parametrize("audit", [False, True])
def test_these_are_no_sync_loop(story, play, audit):
    play(story)
    assert loops(story, audit=audit) == []


def test_two_applications_make_a_fight_and_no_loop(story):
    apps = [Deployed(story, settings(mode=name), name) for name in ("blue", "green")]
    for app in apps * 4:
        app.heal()
    found = story.explain()
    assert ([fight.field for fight in found.fights], found.sync_loops) == (["data.mode"], [])


def test_the_audit_log_says_so_when_it_refutes_a_loop(story):
    deleted(story, "alice", "kubectl")
    [loop], logged = story.explain().sync_loops, story.explain(audit=True)
    assert "Who does it" in loop.unknown[0]
    assert logged.sync_loops == []
    assert [(x.id, "alice" in x.reason) for x in logged.refuted] == [(loop.id, True)]


@pytest.mark.parametrize(
    "play",
    [
        mirrored,
        contested,
        lambda story: contested(story, ABSENT),
        lambda story: rendered(story, settings(salt="first"), "data.salt"),
        lambda story: deleted(story, OPERATOR[1], OPERATOR[0]),
        lambda story: deleted(story, "alice", "kubectl"),
    ],
)
def test_more_evidence_loses_no_loop(story, tmp_path, play):
    play(story)
    watch = tmp_path / "watch.jsonl"
    watch.write_text("".join(json.dumps(event) + "\n" for event in story.stream()))
    assert explain(watch).sync_loops
    assert losses_with_more_evidence(watch, story.log(), tmp_path) == []


def test_an_image_is_ignored_only_with_a_warning_and_after_a_better_fix(story):
    mirrored(story)
    better, ignoring, lasting = story.explain().sync_loops[0].fixes
    assert "IncludeMutationWebhook=true" in better.commands[0]
    assert "RespectIgnoreDifferences=true" in ignoring.commands[0]
    assert ignoring.side_effects[0].startswith("This stops releases")
    assert better.checked
    assert ignoring.checked
    assert "mirror/web" not in lasting.model_dump_json()


def test_one_fix_covers_every_field_and_shows_no_secret(story):
    secret = manifest("v1", "Secret", "login", data={"cert": "Zmlyc3Q=", "key": "Zmlyc3Q="})
    rendered(story, secret, "data.cert", "data.key")
    found = story.explain()
    cert, key = found.sync_loops
    assert cert.fixes == key.fixes
    assert cert.fixes[0].checked
    assert all(f"/data/{name}" in cert.fixes[0].commands[0] for name in ("cert", "key"))
    text = printed(write_explanation, found)
    assert text.count("SYNC LOOP") == 1
    assert "dmFsdW" not in text + found.model_dump_json()


def test_a_programs_value_is_never_committed(story):
    contested(story)
    pause, lasting = story.explain().sync_loops[0].fixes
    assert pause.checked
    assert "remove data.mode from ConfigMap/settings" in lasting.summary
    assert "tuned" not in pause.model_dump_json() + lasting.model_dump_json()


def test_a_loop_that_has_been_stopped_gets_no_pause(story):
    app = mirrored(story)
    options = "ServerSideDiff=true,IncludeMutationWebhook=true"
    story.set(app.app, {'metadata.annotations["argocd.argoproj.io/compare-options"]': options})
    assert [fix.commands for fix in story.explain().sync_loops[0].fixes] == [[]]


def test_the_rule_is_also_given_for_the_template_that_would_undo_it(story):
    parent, _ = generated(story, elements=("other",))
    app = rendered(story, settings(salt="first"), "data.salt")
    story.set(app.app, {"metadata.ownerReferences": story.owned_by(parent)})
    pause, template, _ = story.explain().sync_loops[0].fixes
    assert "/spec/ignoreApplicationDifferences" in pause.commands[0]
    [command] = template.commands
    assert "applicationset" in command
    assert "/spec/template/spec/ignoreDifferences" in command
    assert (pause.checked, template.checked, template.kind) == (True, True, "lasting")


def test_a_job_that_expires_gets_fixes_although_it_is_gone(story):
    app = Deployed(
        story, manifest("batch/v1", "Job", "sweep", spec={"ttlSecondsAfterFinished": 60})
    )
    for number in range(4):
        if number:
            app.heal()
        done = {"type": "Complete", "status": "True", "lastTransitionTime": story._stamp()}
        story.set(app.target, {"status.conditions": [done]}, "kube-controller-manager")
        story.wait(60).delete(app.target)
        story.wait(5)
    found = story.explain()
    [loop] = found.sync_loops
    pause, lasting = loop.fixes
    assert (loop.field, loop.cause, pause.checked) == (None, "another-writer", True)
    assert '"selfHeal":false' in pause.commands[0]
    assert "remove spec.ttlSecondsAfterFinished" in lasting.summary
    text = printed(write_explanation, found)
    assert "CAME BACK" not in text
    assert "DELETED" not in text


def _flux_runs(story, kind, before=lambda app: None, **spec):
    app = Applied(story, settings(mode="normal"), kind, interval="1m", **spec)
    for _ in range(4):
        before(app)
        with app.run(after=50):
            app.write({"data.mode": "normal"})
            reason = "DriftCorrected" if app.helm else "Progressing"
            app.event(reason, "ConfigMap/shop/settings configured")


@pytest.mark.parametrize("kind", ["Kustomization", "HelmRelease"])
def test_flux_against_a_controller(story, kind):
    _flux_runs(story, kind, lambda app: story.set(app.target, {"data.mode": "tuned"}, *OPERATOR))
    [loop] = story.explain().sync_loops
    assert (loop.field, loop.cause, loop.reconciler.kind) == ("data.mode", "another-writer", kind)
    assert loop.fixes[0].checked
    assert '"paths":["/data/mode"]' in loop.fixes[0].commands[0]


@pytest.mark.parametrize("kind", ["Kustomization", "HelmRelease"])
def test_flux_against_a_person(story, kind):
    _flux_runs(story, kind, lambda app: story.set(app.target, {"data.mode": "debug"}))
    assert loops(story) == []


def test_a_kustomization_that_configures_at_every_run(story):
    _flux_runs(story, "Kustomization")
    assert loops(story) == [("ConfigMap", None, "unknown", "shop")]


def test_status_names_the_field_and_the_cause(story):
    mirrored(story)
    report = status(where=story.where())
    [found] = report.entries[0].out_of_sync
    assert (found.field, found.cause) == (IMAGE, "admission")
    assert found.finding == story.explain().sync_loops[0].id
    assert "(admission)" in printed(write_status, report)


def test_status_of_one_dump_gives_no_cause(story):
    mirrored(story)
    report = status(where=where(story.file(*story.objects.values())))
    [entry] = report.entries
    [found] = entry.out_of_sync
    assert (found.field, found.cause, entry.self_heals) == (IMAGE, None, 3)
    assert (found.applied.value, found.live.value) == ("web:1", "mirror/web:1")
    assert "admission" not in printed(write_status, report).lower()
