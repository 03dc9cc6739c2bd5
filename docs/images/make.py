"""Draws the manual's pictures from the shipped recordings. It needs Graphviz and Chromium."""

import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from forensics.api.graph import draw, fold, graph  # noqa: E402
from forensics.api.replay import replay_page  # noqa: E402
from tests.support.answers import shipped, where  # noqa: E402
from tests.support.chromium import chromium  # noqa: E402


def main() -> None:
    recording = shipped("three-loops")
    incident = fold(graph(where=where(recording), incident=True))
    (HERE / "graph.png").write_bytes(draw(incident, "png"))
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "replay.html")
        saved.write_text(replay_page(recording), encoding="utf-8")
        page = browser.new_page(viewport={"width": 1440, "height": 780}, device_scale_factor=1.25)
        page.goto(saved.as_uri())
        for key in ("ArrowDown", "ArrowRight"):
            page.keyboard.press(key)
        page.locator("#body .added", has_text="true").first.wait_for()
        page.screenshot(path=HERE / "replay.png")


if __name__ == "__main__":
    main()
