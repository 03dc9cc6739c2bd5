"""The shipped incidents as text."""

import shlex
from dataclasses import replace
from pathlib import Path

from forensics.render.asked import Asked
from forensics.render.explanation import write_explanation
from forensics.render.terminal import Page, count
from forensics.results.demo import Demo, Incident


def write_demo(page: Page, demo: Demo) -> None:
    if demo.explanation is None:
        _write_list(page, demo)
        return
    [incident] = demo.incidents
    page.text(incident.title, style="bold")
    page.blank()
    page.text(incident.story)
    page.blank()
    page.asked = _asked(page.asked, demo)
    write_explanation(page, demo.explanation)
    page.blank()
    if demo.saved:
        page.text(f"Saved as {demo.saved[0]}. Look further:")
        folder = Path(demo.saved[0]).parent
        first = [] if folder == Path() else [f"cd {shlex.quote(str(folder))}"]
    else:
        page.text("Save the recording, and look further:")
        first = [_saving(incident)]
    for command in (*first, *incident.commands):
        page.verbatim(f"  {command}")


def _asked(asked: Asked, demo: Demo) -> Asked:
    """Other commands can read the recording, and its clone, only once they are saved."""
    [incident] = demo.incidents
    recording = Path(demo.saved[0] if demo.saved else f"{incident.name}.rec")
    return replace(
        asked,
        recording=str(recording),
        repos=[str(recording.with_suffix(""))] * _has_clone(incident),
        after="" if demo.saved else _saving(incident),
    )


def _has_clone(incident: Incident) -> bool:
    return any("--repo" in shlex.split(command) for command in incident.commands)


def _saving(incident: Incident) -> str:
    return f"forensics demo {incident.name} --save ."


def _write_list(page: Page, demo: Demo) -> None:
    page.text("Incidents recorded from real Argo CD and Flux. They need no cluster.")
    page.blank()
    page.table([["NAME", "WHAT HAPPENS"], *([each.name, each.title] for each in demo.incidents)])
    page.blank()
    page.verbatim(f"Explain one:    forensics demo {demo.incidents[0].name}")
    if demo.saved:
        page.text(f"Saved {count(len(demo.saved), 'recording')} in {Path(demo.saved[0]).parent}")
        for incident, recording in zip(demo.incidents, demo.saved, strict=True):
            if _has_clone(incident):
                clone = shlex.quote(str(Path(recording).with_suffix("")))
                page.verbatim(f"With a Git clone, for {incident.name}:  --repo {clone}")
    else:
        page.verbatim("Get the files:  forensics demo --save DIR")
