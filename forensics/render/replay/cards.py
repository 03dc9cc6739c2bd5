"""The findings as the replay page's script reads them."""

from typing import Any

from forensics.analysis.graph.network import object_node
from forensics.render.stories import on_timeline
from forensics.render.story import Cite
from forensics.render.terminal import printable
from forensics.results.fixes import Fix, FixKind
from forensics.results.timeline import Timeline

_VERBS = {
    "REVERTED": "reverted",
    "OVERWRITTEN": "overwrote",
    "FIGHT": "fights",
    "SYNC LOOP": "loops",
    "CHANGED BACK": "changed back",
    "DELETED": "deleted",
}
_TONES = dict.fromkeys(_VERBS, "undo") | {"CHANGED BACK": "edit", "HELD": "good", "REFUTED": "good"}
_FIX_TITLES = {FixKind.PAUSE: "Fix: pause now", FixKind.LASTING: "Fix: for good"}


def cards(timeline: Timeline, nodes: dict[str, int]) -> list[dict[str, Any]]:
    """`nodes` gives each node's place in the page's list."""
    latest = {step.object.identity: index for index, step in enumerate(timeline.steps)}
    return [
        {
            "word": story.word,
            "tone": _TONES.get(story.word, "edit"),
            "verb": _VERBS.get(story.word, ""),
            "subject": printable(story.subject or str(story.object)),
            "home": latest.get(story.object.identity),
            "arcs": story.word not in ("DELETED", "SYNC LOOP"),
            "fields": _lines(story.fields),
            "question": printable(story.question),
            "answer": printable(story.answer),
            "cites": [_cite(cite, step, nodes) for cite, step in placed],
            "rows": [(label, _lines(texts)) for label, texts in story.rows.items()],
            "fixes": [_fix(fix) for fix in story.fixes],
        }
        for story, placed in on_timeline(timeline)
    ]


def _lines(texts: list[str]) -> list[str]:
    return [printable(text) for text in texts]


def _cite(cite: Cite, step: int, nodes: dict[str, int]) -> dict[str, Any]:
    party = cite.party and nodes.get(object_node(cite.party.identity, cite.party.uid).id)
    label = printable(str(cite.object)) if cite.deletion else None
    return {"step": step, "part": cite.part, "name": cite.name, "party": party, "label": label}


def _fix(fix: Fix) -> dict[str, Any]:
    return {
        "title": _FIX_TITLES[fix.kind],
        "summary": printable(f"{fix.summary}."),
        "commands": _lines(fix.commands),
        "undo": _lines(fix.undo),
        "effects": _lines(fix.side_effects),
    }
