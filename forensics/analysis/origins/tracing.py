"""From a live field to its origin, through whichever reconcilers lie between."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from forensics.analysis.chains import TALLEST_CHAIN
from forensics.analysis.origins import commits, describe, guessing, joint, proof, syncs, unknowable
from forensics.analysis.origins.candidates import Line
from forensics.analysis.origins.questions import Question, Trace, probes, renders_live
from forensics.analysis.origins.rendering import Probe
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, format_path, get, overlap, parse_path
from forensics.kube.values import ABSENT, same
from forensics.recipes.inputs import Inputs, Tree
from forensics.recipes.recipe import Workshop
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.base import Link, Renders
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Confidence, Origin, Setting
from forensics.results.document import ObjectRef


class Tracer:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop

    def trace(self, view: Estate, question: Question) -> Trace | None:
        """None if no reconciler renders the object, or if no clone was named and none serves."""
        child, path = question.version, question.path
        if question.depth > TALLEST_CHAIN:
            return None
        for link in [question.link] if question.link else view.governors(child, path or None):
            renders = isinstance(link.reconciler, Renders)
            tried = self.rendering(view, link, question) if renders else None
            blind = not tried or renders_live(view, *tried, question) is None
            if blind and (copied := self._copied(view, link, question)):
                return copied
            if tried:
                return _Tracing(self, view, link, question, *tried).run()
        return None

    def rendering(self, view: Estate, link: Link, asked: Question) -> tuple[Probe, Inputs] | None:
        """The first recipe that renders the live value, else the likeliest."""
        first = None
        for probe, inputs in probes(self.workshop, view, link, asked):
            at_hand = any(isinstance(tree, Tree) for tree in inputs.trees)
            if not (at_hand or self.workshop.chosen or not inputs.trees):
                return first
            agrees = renders_live(view, probe, inputs, asked)
            # A generator that fails at one commit leaves the Applications of an earlier one.
            if agrees or (agrees is None and not probe.recipe.polled):
                return probe, inputs
            first = first or (probe, inputs)
        return first

    def _copied(self, view: Estate, link: Link, asked: Question) -> Trace | None:
        """Where nothing renders: a field that its parent's template holds word for word."""
        declared = view.declaration(link, asked.version, asked.path) if asked.path else None
        if not (declared and declared.field and declared.source == "template" and link.observation):
            return None
        path, value = parse_path(declared.field), get(asked.version.object, asked.path)
        if value is ABSENT or not same(get(link.observation.object, path), value):
            return None
        up = Question(link.observation, path, overrides=asked.overrides, depth=asked.depth + 1)
        if found := self.trace(view, up):
            found.origin.via.insert(
                0, Setting(object=ObjectRef.of(up.version), field=declared.field)
            )
            describe.doubt(found.origin, f"{link.parent} has the same value in its template.")
        return found


@dataclass
class _Tracing:
    tracer: Tracer
    view: Estate
    link: Link
    asked: Question
    probe: Probe
    inputs: Inputs

    def run(self) -> Trace | None:
        trace = Trace(describe.start(self.probe.recipe, self.inputs), self.probe, self.inputs)
        try:
            manifest = self.probe.manifest(self.inputs)
        except Unavailable as error:
            self._guess(trace, str(error))
            return self._if_heard(trace)
        origin, value = trace.origin, self.probe.field.of(manifest)
        origin.confidence = Confidence.PROVEN
        agrees = renders_live(self.view, self.probe, self.inputs, self.asked)
        if manifest is None and not self.asked.gone:
            describe.fail(origin, f"Its source does not render {self.asked.version.identity}.")
            origin.notes += self.probe.recipe.caveats
        elif not agrees and unknowable.rests_on_a_token(self.probe, self.inputs):
            describe.fail(origin, unknowable.REASON)
        elif value is ABSENT or not self.asked.path:
            self._without_line(trace, bool(agrees))
        else:
            self._with_lines(trace, value)
            if not agrees:
                trace.origin = describe.differing(self.asked.version, self.probe, origin)
            stored = self.probe.field.of(describe.scrubbed(self.view, manifest))
            if self.probe.field.is_secret or describe.has_token(stored):
                describe.conceal(trace.origin)
        return self._if_heard(trace)

    def _if_heard(self, trace: Trace) -> Trace | None:
        """Nobody asked about a value that no clone has anything to do with."""
        heard = self.inputs.trees or trace.above or trace.origin.commit
        return trace if heard or self.tracer.workshop.chosen else None

    def _with_lines(self, trace: Trace, value: Any) -> None:
        origin, probe, inputs = trace.origin, self.probe, self.inputs
        lines = trace.lines = proof.deciding(probe, inputs, value)
        in_git = [x.file.source for x in lines if isinstance(x.file.source, int)]
        sources = in_git[-1:] if lines else list(range(len(inputs.trees)))[:1]
        turn = self._commit(trace, sources) if sources else None
        lines.sort(key=lambda line: _prominence(line, value, turn))
        if len(lines) > 1 and len(in_git) < len(lines):
            lines.sort(key=lambda line: (line.scalar.text in str(value), self._age(line, origin)))
        if not lines:
            describe.fail(origin, "No line that was tried moves this field.")
        else:
            self._name(trace)
            if not in_git:
                self._credit_another(trace)
            if self._switched(trace, value):
                origin, lines = trace.origin, []
            elif lines[-1].file.source != probe.recipe.objects[0].version.identity:
                self._doubt(origin)
            self._credit_jointly(trace)
        if lines and self.asked.overrides and not isinstance(value, dict | list):
            origin.overrides += (
                describe.place(self.view, probe, layer.line, layer.value)
                for layer in proof.overridden(probe, inputs, lines)
            )
        origin.value = describe.shown(self.view, probe, value)
        if probe.field.opaque:
            describe.doubt(origin, "A hidden live value is not compared with its source.")

    def _doubt(self, origin: Origin) -> None:
        for reason in self.probe.recipe.doubts:
            describe.doubt(origin, reason)

    def _switched(self, trace: Trace, value: Any) -> bool:
        """Where a condition chooses the lines, what it tests may be the origin, or changed last."""
        if not self.probe.recipe.switches:
            return False
        found = proof.switch(self.probe, self.inputs, value)
        if found and _position(found.line) in map(_position, trace.lines):
            return False
        other = Trace(describe.start(self.probe.recipe, self.inputs), self.probe, self.inputs)
        other.origin.confidence, other.lines = Confidence.PROVEN, [found.line] if found else []
        sources = [found.line.file.source] if found else self.probe.recipe.polled
        in_git = [source for source in sources if isinstance(source, int)]
        turn = self._commit(other, in_git) if in_git else None
        if found:
            self._name(other)
        if in_git:
            self._doubt(other.origin)
        # The commit that made the object flipped nothing.
        later = self._is_later(other.origin, trace.origin) and not (turn and turn.made)
        if not found:
            if later:
                describe.take_commit(trace.origin, other.origin)
                self._doubt(trace.origin)
            return False
        chosen = isinstance(value, dict | list) or (
            isinstance(value, bool) and found.value is not ABSENT
        )
        if not (later or value is ABSENT or chosen) or self._is_later(trace.origin, other.origin):
            return False
        other.origin.parts += (describe.place(self.view, self.probe, x) for x in trace.lines)
        trace.origin, trace.above = other.origin, other.above
        trace.lines = [*trace.lines, found.line]
        return True

    def _is_later(self, one: Origin, other: Origin) -> bool:
        if not (one.commit and other.commit and one.time and other.time):
            return False
        for clone in (tree.clone for tree in self.inputs.trees if isinstance(tree, Tree)):
            if one.commit != other.commit and all(map(clone.resolve, (one.commit, other.commit))):
                return clone.descends(one.commit, other.commit)
        return one.time > other.time

    def _credit_jointly(self, trace: Trace) -> None:
        """A template and its parameters may change in one commit, or begin to meet."""
        if not (self.probe.recipe.generates and trace.origin.commit):
            return
        holder = self.probe.recipe.objects[0].version
        view, asked = self._as_of(holder), Question(holder, ())
        for link in (x for x in view.governors(holder) if isinstance(x.reconciler, Renders)):
            maker = self.tracer.rendering(view, link, asked)
            turn = joint.last_change(trace, *maker) if maker else None
            if turn and turn.rendered and not (turn.made or turn.commit.cut):
                describe.credit(trace.origin, turn.commit)

    def _credit_another(self, trace: Trace) -> None:
        """A setting that was there all along came to count, as when its override went."""
        if not (earlier := syncs.previous(self.view, self.link, self.asked, trace)):
            return
        cause = syncs.cause(earlier[0].recipe, earlier[1], trace)
        paths = [line.scalar.path for line in trace.lines]
        if isinstance(cause, syncs.NewSetting) and not any(overlap(cause.path, p) for p in paths):
            self._credit_setting(trace, cause)

    def _age(self, line: Line, origin: Origin) -> float:
        """Larger for a part that changed later. A setting that no commit made may be the latest."""
        if not isinstance(line.file.source, int):
            above = self._above(describe.holder(self.probe, line), line.scalar.path)
            origin = above.origin if above else Origin()
            return origin.time.timestamp() if origin.time else math.inf
        return origin.time.timestamp() if origin.time else 0

    def _without_line(self, trace: Trace, agrees: bool) -> None:
        origin, asked = trace.origin, self.asked
        if agrees and not asked.path:
            self._commit(trace, range(len(self.inputs.trees)))
            if origin.commit and self.probe.recipe.polled:
                self._doubt(origin)
            return
        if not asked.path:
            describe.fail(origin, f"Its source still renders {asked.version.identity}.")
            return
        if agrees and self._switched(trace, ABSENT):
            trace.origin.reason = trace.origin.reason or "This line keeps the field from being set."
            return
        if (asked.depth and asked.before) or syncs.previous(self.view, self.link, asked, trace):
            self._commit(trace, range(len(self.inputs.trees)))
            if origin.commit and self.probe.recipe.polled:
                self._doubt(origin)
        origin.reason = f"Its source does not set this field. {origin.reason or ''}".strip()
        if not agrees:
            origin.confidence = Confidence.INFERRED if origin.commit else Confidence.UNKNOWN
            setter = describe.other_writer(asked.version, asked.path)
            origin.reason += f" {setter or 'It is a default, or was added in the cluster.'}"
            origin.notes += self.probe.recipe.caveats

    def _guess(self, trace: Trace, note: str) -> None:
        origin, live = trace.origin, self.probe.field.of(self.asked.version.object)
        origin.reason = "Its source could not be rendered."
        origin.notes.append(note)
        if self.probe.recipe.generates or not self.asked.path:
            return
        if describe.other_writer(self.asked.version, self.asked.path):
            return
        if not (line := guessing.likely(self.inputs, self.probe.field, live)):
            return
        trace.lines, origin.confidence = [line], Confidence.INFERRED
        origin.reason += " This line has the value, under a like name."
        if line.file.path:
            try:
                self._credit(
                    origin, commits.line_change(self.probe, self.inputs, line), line.file.source
                )
            except Unavailable as error:
                origin.notes.append(str(error))
        self._name(trace)

    def _name(self, trace: Trace) -> None:
        """Names the last line and, if that is in a cluster object, goes on to its own origin."""
        *others, line = trace.lines
        origin, recipe = trace.origin, self.probe.recipe
        origin.parts = [describe.place(self.view, self.probe, other) for other in others]
        if isinstance(source := line.file.source, int):
            origin.repository = recipe.checkouts[source].url or None
            origin.revision = self.inputs.tree(source).commit
            origin.file, origin.line = line.file.path, line.number
            return
        holder = describe.holder(self.probe, line)
        setting = Setting(object=ObjectRef.of(holder), field=format_path(line.scalar.path))
        trace.above = self._above(holder, line.scalar.path)
        describe.continue_above(origin, setting, trace.above.origin if trace.above else None)

    def _above(
        self, holder: Observation, path: Path, old: Observation | None = None
    ) -> Trace | None:
        up = Question(holder, path, before=old, overrides=self.asked.overrides)
        return self.tracer.trace(self._as_of(holder), replace(up, depth=self.asked.depth + 1))

    def _as_of(self, holder: Observation) -> Estate:
        now = self.view.get(holder.identity).last_seen
        if now is None or now.resource_version != holder.resource_version:
            return self.view.at(holder.moment, nearest=True)
        return self.view

    def _commit(self, trace: Trace, sources: Sequence[int]) -> commits.Turn | None:
        """Sets the commit. With an earlier sync in the evidence, it lies between the two."""
        origin, since = trace.origin, ""
        if earlier := syncs.previous(self.view, self.link, self.asked, trace):
            cause = syncs.cause(earlier[0].recipe, earlier[1], trace)
            if not isinstance(cause, syncs.NewCommits):
                self._credit_setting(trace, cause)
                return None
            sources, since = [cause.source], cause.since
        if not sources:
            return None
        try:
            turn = commits.last_change(self.probe, self.inputs, sources[0], trace.lines, since)
            if since and self.inputs.tree(sources[0]).clone.descends(since, turn.commit.id):
                origin.notes.append(f"No new commit did this: it went back from {since[:7]}.")
                return None
        except Unavailable as error:
            origin.notes.append(str(error))
            return None
        if turn.before is ABSENT and self.probe.value(self.inputs) is ABSENT:
            return None
        self._credit(origin, turn, sources[0])
        return turn

    def _credit_setting(self, trace: Trace, cause: syncs.NewSetting | None) -> None:
        """Such as the removal of a parameter."""
        if cause is None:
            trace.origin.notes.append("No one commit or setting moves this field.")
            return
        where = f"{format_path(cause.path)} of {cause.after.identity}"
        trace.origin.notes.append(f"The value changed with {where}.")
        if above := self._above(cause.after, cause.path, cause.before):
            describe.take_commit(trace.origin, above.origin)

    def _credit(self, origin: Origin, turn: commits.Turn, source: Any) -> None:
        if turn.commit.cut:
            folder = self.inputs.tree(source).clone.folder
            command = f"git -C {shlex.quote(folder)} fetch --unshallow"
            origin.notes.append(f"{folder} is too shallow to show the commit. Run `{command}`.")
            return
        describe.credit(origin, turn.commit)
        if not turn.rendered and origin.confidence is Confidence.PROVEN:
            describe.doubt(origin, "An earlier commit does not render, so this is the line's own.")


def _position(line: Line) -> object:
    return line.file, line.scalar.path


def _prominence(line: Line, value: Any, turn: commits.Turn | None) -> tuple[bool, bool]:
    """Of a value's parts, the origin is the one that changed last, else the last."""
    text = line.scalar.text
    fresh = turn is not None and turn.before is not ABSENT and text not in str(turn.before)
    return text in str(value), fresh
