"""The replay page in a tab of headless Chromium."""

import pytest

from forensics.api.replay import replay_page

WIDE = {"width": 1280, "height": 720}


@pytest.fixture(scope="session")
def tab(browser):
    """One for all tests, since a new tab's process costs more than most tests do."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    page = browser.new_page(viewport=WIDE)
    yield page
    page.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a recording's page. Any error, and any request for something else, fails the test."""
    saved, problems = tmp_path / "replay.html", []
    listeners = {
        "pageerror": lambda error: problems.append(error.stack),
        "console": lambda message: problems.append(message.text),
        "request": lambda r: r.url.startswith(saved.as_uri()) or problems.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(recording, **options):
        saved.write_text(replay_page(recording, **options), encoding="utf-8")
        tab.goto(saved.as_uri())
        return tab

    yield open_page
    tab.evaluate("location.protocol === 'file:' && localStorage.clear()")
    tab.emulate_media(color_scheme="light")
    tab.set_viewport_size(WIDE)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems
