"""What the benchmarks ask of each stream, and the answer that must come back."""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measure import FORENSICS, run
from benchmarks.streams import ARGO_CD, AUTOSCALER, REVERTS_A_STORM

Answer = dict[str, Any]
#: The field whose edit ends each of these streams.
EDITED_FIELDS = {
    "edited-env": "spec.template.spec.containers[name=app].env[name=LOG_LEVEL].value",
    "edited-replicas": "spec.replicas",
}
_FIGHT = [("spec.replicas", ["Application", "HorizontalPodAutoscaler"], "proven")]


class Question(NamedTuple):
    arguments: tuple[str | Path, ...]
    #: Reduces the command's JSON to what is compared with `expected`.
    summary: Callable[[Answer], object]
    expected: object


class Inputs:
    """Streams and their recordings, each made once and in a process of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stream(self, name: str, count: int) -> Path:
        path = self.folder / f"{name}-{count}.jsonl"
        if not path.exists():
            part = path.with_suffix(".part")
            run(sys.executable, "-m", "benchmarks.streams", name, str(count), out=part, timeout=600)
            part.rename(path)
        return path

    def recording(self, name: str, count: int) -> Path:
        stream = self.stream(name, count)
        if not (path := stream.with_suffix(".rec")).exists():
            run(*FORENSICS, "import", path, stream, timeout=600)
        return path


def _reverts(answer: Answer) -> object:
    return dict(Counter(each["confidence"] for each in answer["reverts"]))


def _fights(answer: Answer) -> object:
    return [
        (fight["field"], sorted(party["kind"] for party in fight["parties"]), fight["confidence"])
        for fight in answer["fights"]
    ]


def _recent_fight(answer: Answer) -> object:
    latest = [each["mechanism"] for fight in answer["fights"] for each in fight["rounds"][-4:]]
    return _fights(answer), answer["reverts"], latest


def _whole_fight(answer: Answer) -> object:
    rounds = (each for fight in answer["fights"] for each in fight["rounds"])
    writers = Counter((each["mechanism"], each["user"]) for each in rounds)
    return _fights(answer), answer["reverts"], dict(writers)


def _transitions(answer: Answer) -> object:
    """Each entry's last two states, and the write that led to each."""
    return [
        (each["sync"], [(write["kind"], write["mechanism"]) for write in each["precededBy"][-1:]])
        for entry in answer["entries"]
        for each in entry["transitions"][-2:]
    ]


def _logged_rounds(answer: Answer) -> object:
    """What made each of the last changes that the log marks as a round of a fight."""
    return [
        change["mechanism"]
        for change in answer["changes"]
        if any(cited["role"] == "fight-round" for cited in change["findings"])
    ][-4:]


def _findings_drawn(answer: Answer) -> object:
    edges = [edge for edge in answer["edges"] if edge["mechanism"]]
    return sorted({(edge["kind"], edge["mechanism"], edge["confidence"]) for edge in edges})


def _tracked(answer: Answer) -> object:
    return sum(edge["kind"] == "tracking" for edge in answer["edges"]), _findings_drawn(answer)


def _reviewed(answer: Answer) -> object:
    lists = "additions", "modifications", "removals", "unchanged", "undetermined"
    return {name: len(answer[name]) for name in lists if answer[name]}


def _reported(answer: Answer) -> object:
    return _reverts(answer["findings"])


def explain_storms(inputs: Inputs, count: int) -> Question:
    expected = {"proven": count * REVERTS_A_STORM}
    return Question(("explain", inputs.recording("storms", count)), _reverts, expected)


def explain_one_in_storms(inputs: Inputs, count: int) -> Question:
    arguments = "explain", inputs.recording("storms", count), "deployment/web", "-n", "orders3"
    return Question(arguments, _reverts, {"proven": 2})


def graph_one_in_storms(inputs: Inputs, count: int) -> Question:
    recording = inputs.recording("storms", count)
    arguments = "graph", "deployment/web", "-n", "orders3", "--from", recording
    return Question(arguments, _findings_drawn, [("revert", "self-heal", "proven")])


def explain_recent_fight(inputs: Inputs, rounds: int) -> Question:
    arguments = "explain", inputs.recording("fight", rounds), "--since", "10m"
    return Question(arguments, _recent_fight, (_FIGHT, [], ["autoscaler", "self-heal"] * 2))


def status_of_recent_fight(inputs: Inputs, rounds: int) -> Question:
    arguments = "status", "--from", inputs.recording("fight", rounds), "--since", "10m"
    expected = [("OutOfSync", [("fight", "autoscaler")]), ("Synced", [("fight", "self-heal")])]
    return Question(arguments, _transitions, expected)


def log_of_recent_fight(inputs: Inputs, rounds: int) -> Question:
    arguments = "log", "--from", inputs.recording("fight", rounds), "--since", "10m"
    return Question(arguments, _logged_rounds, ["autoscaler", "self-heal"] * 2)


def graph_of_fight(inputs: Inputs, rounds: int) -> Question:
    arguments = "graph", "deployment/web", "--from", inputs.recording("fight", rounds)
    expected = [("fight", "autoscaler", "proven"), ("fight", "self-heal", "proven")]
    return Question(arguments, _findings_drawn, expected)


def explain_fight(inputs: Inputs, rounds: int) -> Question:
    writers = {("autoscaler", None): rounds, ("self-heal", None): rounds}
    arguments = "explain", inputs.recording("fight", rounds)
    return Question(arguments, _whole_fight, (_FIGHT, [], writers))


def explain_fight_with_log(inputs: Inputs, rounds: int) -> Question:
    writers = {("autoscaler", AUTOSCALER): rounds, ("self-heal", ARGO_CD): rounds}
    log = inputs.stream("fight-log", rounds)
    arguments = "explain", inputs.recording("fight", rounds), "--with", log
    return Question(arguments, _whole_fight, (_FIGHT, [], writers))


def review_wide(inputs: Inputs, count: int) -> Question:
    manifests = "--file", inputs.stream("wide-manifests", count), "--revision", "1" * 40
    arguments = "review", "platform-prod", *manifests, "--from", inputs.recording("wide", count)
    return Question(arguments, _reviewed, {"modifications": 1, "unchanged": count - 1})


def graph_wide(inputs: Inputs, count: int) -> Question:
    expected = count, [("revert", "self-heal", "proven")]
    return Question(("graph", "--from", inputs.recording("wide", count)), _tracked, expected)


def report_wide(inputs: Inputs, count: int) -> Question:
    return Question(("report", inputs.recording("wide", count)), _reported, {"proven": 1})


def explain_large(inputs: Inputs, count: int) -> Question:
    return Question(("explain", inputs.recording("large", count)), _reverts, {"proven": 1})


def _origin(answer: Answer) -> object:
    return [answer["origin"][key] for key in ("file", "line", "subject", "confidence")]


def origin_in_chart(inputs: Inputs, count: int) -> tuple[Question, Path]:
    """With the chart's folder. The last two arguments name the clone."""
    folder = inputs.folder / f"chart-{count}"
    if not (recording := folder / "synced.rec").exists():
        run(sys.executable, "-m", "benchmarks.chart", folder, str(count), timeout=600)
    asked = "why", "deploy/web", "spec.replicas", "--from", recording, "--repo", folder / "clone"
    line = count + (count + 9) // 10 + 2
    expected = ["app/values.yaml", line, "Scale up", "proven"]
    return Question(asked, _origin, expected), folder / "clone/app"
