"""Plays one batch of edits in a new lab, and scores every answer."""

import json
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field

import forensics
from forensics.kube.values import ABSENT
from tests.campaign import editors, fixes, truth
from tests.campaign.lab import CampaignLab
from tests.campaign.scene import QUIET, Scene, now
from tests.campaign.scoring import RIGHT, UNKNOWN, WRONG, Judge, Score
from tests.lab import dig
from tests.lab.waiting import LabTimeout

#: A Helm release does not tell the recorder which kinds it manages.
_UNLISTED = "--include", "role", "--include", "widget"


@dataclass
class Result:
    edit: object
    #: By question.
    scores: dict = field(default_factory=dict)
    #: Why the lab could not play it to the end.
    trouble: str | None = None


class Played:
    """The script of one edit, and the answers that were given along the way."""

    def __init__(self, scene, asker):
        self.scene, self.asker, self.result = scene, asker, Result(scene.edit)
        self.edited_at = self.forced_at = self.stored = None
        self.answers = {}
        #: Her commit arrived, and the reconciler then saw no drift.
        self.accepted = False
        edit = scene.edit
        self.change = {"remove": True} if edit.value is ABSENT else {"to": edit.value}
        self.how = {
            "field_manager": editors.MANAGERS[edit.editor],
            "server_side": edit.editor == "server-side apply",
        }

    def ask(self, function, **options):
        scene, edited = self.scene, self.scene.edit.field
        about = scene.target, edited and edited.text
        answer = self.asker(function, *about, namespace=scene.target_namespace, **options)
        file = f"{scene.edit.name}-{now():%H%M%S}-{function.__name__}.json"
        (scene.lab.folder.parent / file).write_text(answer.model_dump_json(indent=1))
        return answer

    def stands(self):
        edited, obj = self.scene.edit.field, self.scene.read()
        return edited.read(obj) == self.stored if edited else obj is None

    def play(self):
        scene, edit = self.scene, self.scene.edit
        scene.set_up()
        if edit.editor == "commit":
            self._commit_and_revert()
        elif edit.committed:
            self._edit_and_commit()
        else:
            self._answer("predict", forensics.predict, **self.change, **self.how)
            self.edited_at = now()
            editors.make(scene, edit.editor)
            scene.wake()
            self.forced_at = now()
            self._force_a_sync()
        self._answer("why", forensics.why)

    def _force_a_sync(self):
        scene, edit = self.scene, self.scene.edit
        scene.suspended = False
        if edit.sync != "request":
            scene.release += 1
            scene.value = edit.field.released if edit.sync == "release" else scene.value
            scene.commit()
        scene.sync(requested=edit.sync == "request")
        if scene.neighbours:
            scene.wake()

    def _edit_and_commit(self):
        scene, edit = self.scene, self.scene.edit
        self.edited_at = now()
        editors.make(scene, edit.editor)
        time.sleep(QUIET)
        scene.value = edit.value
        scene.commit(author="alice", stamped=False)
        if scene.governor.kind != "Application":
            scene.sync()
        scene.wake()
        self.accepted = dig(scene.governor.read(), "status.sync.status") != "OutOfSync"
        self.forced_at = now()
        scene.value = edit.field.released if edit.sync == "release" else edit.field.declared
        scene.release += 1
        scene.commit()
        scene.sync()

    def _commit_and_revert(self):
        scene, edited = self.scene, self.scene.edit.field
        self.edited_at = self.forced_at = now()
        first, scene.value, scene.suspended = scene.value, scene.edit.value, False
        before = edited.read(scene.read())
        scene.commit(author="alice")
        scene.sync()
        live = edited.read(scene.read())
        if live != before and live == scene.value is not ABSENT:
            self.commit = scene.repo.head()
            self._answer("origin", forensics.why, repos=[scene.repo.folder], look_back=False)
        scene.value = first
        scene.commit()
        scene.sync()

    def _answer(self, question, function, **options):
        try:
            self.answers[question] = self.ask(function, **options)
        except ProductError as error:
            self.result.scores[question] = Score(WRONG, str(error))


class ProductError(Exception):
    pass


def play(edits, folder):
    """Leaves the recording, the audit logs and the answers in `folder`."""
    with (
        CampaignLab(folder / "lab", edits) as lab,
        ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as product,
        ThreadPoolExecutor(len(edits)) as threads,
    ):
        where = forensics.Where(kubeconfig=lab.kubeconfig("recorder"))

        def asker(function, *args, **options):
            try:
                return product.submit(_call, lab.env(), function, *args, **options).result()
            except Exception as error:
                raise ProductError(f"{function.__name__} raised {error!r}") from error

        def live(function, *args, **options):
            return asker(function, *args, where=where, **options)

        def each_of(step, scripts):
            list(threads.map(lambda played: _attempt(step, played), scripts))
            return [played for played in scripts if not played.result.trouble]

        scripts = [Played(Scene(lab, edit), live) for edit in edits]
        with lab.record(folder / "watch.rec", *_UNLISTED):
            ended = each_of(Played.play, scripts)
            time.sleep(QUIET)
        events = lab.audit()
        explained = _explain(asker, folder, events)
        histories = truth.histories(events)
        judged = each_of(lambda played: _score(played, histories, explained), ended)
        each_of(_fix, [played for played in judged if played.stored is not None])
    return [played.result for played in scripts]


def _call(env, function, *args, **options):
    os.environ["PATH"] = env["PATH"]  # For helm and kustomize.
    return function(*args, **options)


def _attempt(step, played):
    try:
        step(played)
    except (LabTimeout, RuntimeError) as error:
        played.result.trouble = str(error)[:600]


def _explain(asker, folder, events):
    """By the kind of evidence."""
    watch, audit, bodiless = (folder / n for n in ("watch.rec", "audit.log", "bodiless.log"))
    bodies = "requestObject", "responseObject"
    stripped = (
        {key: value for key, value in event.items() if key not in bodies} | {"level": "Metadata"}
        for event in events
    )
    for file, lines in ((audit, events), (bodiless, stripped)):
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    evidence = {
        "watch": (watch, []),
        "watch and audit log": (watch, [audit]),
        "watch and bodiless log": (watch, [bodiless]),
        "audit log": (audit, []),
    }

    def explain(name):
        return asker(forensics.explain, evidence[name][0], with_files=evidence[name][1])

    with ThreadPoolExecutor() as threads:
        return dict(zip(evidence, threads.map(explain, evidence), strict=True))


def _score(played, histories, explained):
    judge, scores, answers = Judge(played, histories), played.result.scores, played.answers
    if judge.outcome is None and played.scene.edit.editor != "commit":
        raise RuntimeError("The edit changed nothing.")
    if "predict" in answers:
        scores["predict"] = judge.prediction(answers["predict"])
    for name, said in explained.items():
        scores[f"explain: {name}"] = judge.explanation(said, audited="log" in name)
    if "why" in answers:
        scores["why"] = judge.explanation(answers["why"], audited=False, only_the_field=True)
    if "origin" in answers:
        scores["origin"] = _origin(answers["origin"].origin, played.commit)
    if judge.outcome and judge.outcome.undoing and played.scene.edit.fix:
        played.stored = judge.outcome.edit.after


def _origin(said, commit):
    if said is None or said.commit is None:
        return Score(UNKNOWN, said and said.reason)
    return Score(RIGHT) if said.commit == commit else Score(WRONG, f"{said.subject}, not {commit}")


def _fix(played):
    try:
        played.result.scores |= fixes.follow(played)
    except ProductError as error:
        played.result.scores["fix"] = Score(WRONG, str(error))
