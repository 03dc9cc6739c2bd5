"""python -m benchmarks.page: how the page and `graph KIND/NAME` scale, as ratios."""

import tempfile
import time
from pathlib import Path

from forensics.api.graph import graph
from forensics.api.replay import replay_page
from tests.support import examples
from tests.support.answers import where
from tests.support.chromium import chromium
from tests.support.stories import APP_CONTROLLER, Story, generate

STEPS = 60
MIDDLE = "change({ noise: true }); goTo(state.shown[state.shown.length >> 1]); steps.length"
NEXT = """async (times) => {
  for (let n = 0; n < times; n++) {
    move(1);
    await detailOf(state.step);
    await new Promise(requestAnimationFrame);
  }
}"""


def made(folder, applications):
    """Ten observations for each Application, four of them a revert or its edit."""
    story = examples.fleet(Story(folder=folder), 10)
    parent = examples.appset(story, "others")
    for number in range(applications):
        app = generate(story, parent, f"other-{number}")
        for value in "ab":
            examples.reverted(story, app, value)
        for phase in range(5):
            story.set(app, {"status.phase": phase}, APP_CONTROLLER)
    return story.save()


def graph_time(recording):
    times = []
    for _ in range(9):
        start = time.process_time()
        graph("app/app-7", where=where(recording))
        times.append(time.process_time() - start)
    return min(times) * 1000


def step_time(browser, recording):
    """The main thread's CPU time to show the next step, with every observation on the timeline."""
    saved = recording.with_suffix(".html")
    saved.write_text(replay_page(recording), encoding="utf-8")
    page = browser.new_page()
    page.goto(saved.as_uri())
    count = page.evaluate(MIDDLE)
    page.evaluate(NEXT, 5)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.evaluate(NEXT, STEPS)
    metrics = {m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]}
    page.close()
    return count, metrics["TaskDuration"] * 1000 / STEPS


def main():
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        small, large = made(folder, 20), made(folder, 2000)
        costs = graph_time(small), graph_time(large)
        print(f"graph KIND/NAME: {costs[0]:.1f} and {costs[1]:.1f} ms, {costs[1] / costs[0]:.1f}x")
        (few, quick), (many, slow) = step_time(browser, small), step_time(browser, large)
        print(f"a step at {few:,} and {many:,} observations: {quick:.1f} and {slow:.1f} ms")
        size = large.with_suffix(".html").stat().st_size / 1e6
        print(f"{slow / quick:.1f}x; the larger page is {size:.1f} MB")


if __name__ == "__main__":
    main()
