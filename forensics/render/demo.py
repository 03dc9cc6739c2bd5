"""The shipped incidents as text."""

import shlex
from pathlib import Path

from forensics.render.explanation import write_explanation
from forensics.render.terminal import Page, count
from forensics.results.demo import Demo


def write_demo(page: Page, demo: Demo) -> None:
    if demo.explanation is None:
        _write_list(page, demo)
        return
    [incident] = demo.incidents
    page.text(incident.title, style="bold")
    page.blank()
    page.text(incident.story)
    page.blank()
    write_explanation(page, demo.explanation)
    page.blank()
    if demo.saved:
        page.text(f"Saved as {demo.saved[0]}. Look further:")
        folder = Path(demo.saved[0]).parent
        first = [] if folder == Path() else [f"cd {shlex.quote(str(folder))}"]
    else:
        page.text("Save the recording, and look further:")
        first = [f"forensics demo {incident.name} --save ."]
    for command in (*first, *incident.commands):
        page.verbatim(f"  {command}")


def _write_list(page: Page, demo: Demo) -> None:
    page.text("Incidents recorded from real Kubernetes and Argo CD. They need no cluster.")
    page.blank()
    page.table([["NAME", "WHAT HAPPENS"], *([each.name, each.title] for each in demo.incidents)])
    page.blank()
    page.verbatim(f"Explain one:    forensics demo {demo.incidents[0].name}")
    if demo.saved:
        page.text(f"Saved {count(len(demo.saved), 'recording')} in {Path(demo.saved[0]).parent}")
    else:
        page.verbatim("Get the files:  forensics demo --save DIR")
