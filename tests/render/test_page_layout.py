"""What can be read on the replay page, on a phone and on a laptop."""

import pytest
from playwright.sync_api import expect

from tests.support.answers import shipped
from tests.support.objects import config_map, owned

pytestmark = pytest.mark.browser

CUT = """(elements) => elements
  .filter((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)
  .map((e) => e.textContent)"""
CROSSED = """() => [...document.querySelectorAll(".caption, .caption-detail")].filter((text) => {
  const inside = ({ x, y, width, height }, p) =>
    p.x > x && p.x < x + width && p.y > y && p.y < y + height;
  const backing = text.parentNode.querySelector(".backing").getBBox();
  return [...document.querySelectorAll(".arc")].some((arc) =>
    Array.from({ length: arc.getTotalLength() / 3 }, (_, n) => arc.getPointAtLength(3 * n))
      .some((point) => inside(text.getBBox(), point) && !inside(backing, point)));
}).map((text) => text.textContent)"""


@pytest.mark.parametrize("width", [390, 844])
def test_a_narrow_screen_has_the_legend_lanes_and_buttons_beside_the_diff(show, width):
    page = show(shipped("three-loops"))
    page.set_viewport_size({"width": width, "height": 844})
    for part in ("#key", "#next", "#body .added"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.locator("#key, #lanes > div").evaluate_all(CUT) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.locator("#graph").scroll_into_view_if_needed()
    expect(page.locator("#next")).to_be_in_viewport(ratio=1)


def test_a_chosen_filter_shows_its_whole_name(show):
    page = show(shipped("three-loops"))
    menu = page.locator("#object")
    menu.select_option(label="Application/platform-staging -n argocd")
    needed = menu.evaluate("(menu) => widthOf(menu.selectedOptions[0].text, 0.9 * rem())")
    assert menu.bounding_box()["width"] > needed + 30


def test_marks_name_the_kind_and_no_line_crosses_them(show):
    page = show(shipped("three-loops"))
    expect(page.locator(".mark .caption").first).to_have_text("ConfigMap/settings")
    expect(page.locator(".mark .caption").nth(2)).to_have_text("app/platform-prod")
    expect(page.locator(".arc")).to_have_count(3)
    assert page.evaluate(CROSSED) == []


def test_a_tall_graph_scrolls_and_keeps_its_labels_legible(show, story):
    parent = story.create(config_map("level-0"))
    for level in range(1, 8):
        parent = story.create(owned(config_map(f"level-{level}"), story.objects[parent]))
    page = show(story.save())
    page.keyboard.press("End")
    expect(page.locator("#graph .node")).to_have_count(8)
    expect(page.locator("#graph .focus")).to_be_in_viewport(ratio=1)
    size = "(text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    assert page.locator("#graph .kind").first.evaluate(size) >= 10


def test_no_line_ends_inside_a_flag(show):
    flag = show(shipped("three-loops")).locator(".card.open .flag", has_text="--with")
    lines = """(flag) => Array.from({ length: 60 }, (_, n) => {
      flag.parentNode.style.width = `${100 + 5 * n}px`;
      return flag.getClientRects().length;
    })"""
    assert set(flag.evaluate(lines)) == {1}
