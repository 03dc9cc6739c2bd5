"""The replay page's filters, links, keys and questions."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import examples
from tests.support.answers import shipped
from tests.support.objects import config_map
from tests.support.stories import ARGO, Deployed, generated, web

pytestmark = pytest.mark.browser

IMAGE = "spec.template.spec.containers[name=app].image"
REPLICASETS = "system:serviceaccount:kube-system:replicaset-controller"


@pytest.fixture
def busy(show, story):
    """Two edits that one self-heal undoes, a revert of another object, and a controller's work."""
    deployed = Deployed(story, web())
    story.set(deployed.target, {IMAGE: "web:0.9.0"})
    story.wait(1).set(deployed.target, {"spec.replicas": 5}, user="bob")
    deployed.heal()
    examples.reverted(story, generated(story)[1], "maintenance")
    examples.scale(story, story.create(web(name="other")), 4)
    scratch = story.wait(1).create(config_map("scratch"), examples.KCM, REPLICASETS)
    story.wait(1).delete(scratch, REPLICASETS, "")
    return show(story.save(), with_files=[story.file(*story.log())])


def test_a_writer_is_found_by_its_account_as_by_its_field_manager(busy):
    for name in (ARGO, "argocd-application-controller"):
        busy.locator("#writer").select_option(label=name)
        expect(busy.locator(".mark.undo")).to_have_count(1)
    busy.locator("#writer").select_option(label="replicaset-controller")
    expect(busy.locator(".mark .caption-detail")).to_have_text(["created", "deleted"])
    expect(busy.locator("#lanes b")).to_have_text([examples.KCM])


def test_search_finds_what_the_timeline_shows(busy):
    for words, captions in {
        "maintenance": ["shop-prod"] * 2,
        "0.9.0": ["web"] * 2,
        "deleted": ["scratch"],
        "deploy/other": ["other"] * 2,
        "argocd-application-controller spec.replicas": ["web"],
    }.items():
        busy.locator("#search").fill(words)
        expect(busy.locator(".mark .caption")).to_contain_text(captions)
        expect(busy.locator("#position")).to_contain_text(f"of {len(captions)}")


def test_a_link_keeps_which_of_a_steps_findings_is_open(busy):
    busy.locator(".card > button", has_text="spec.replicas").click()
    busy.get_by_role("button", name=re.compile("^revert ·")).click()
    link = busy.locator("#link").evaluate("link => link.href")
    busy.goto("about:blank")
    busy.goto(link)
    expect(busy.locator("#step")).to_contain_text("REVERTDeployment/web")
    expect(busy.locator(".card.open > button")).to_contain_text("spec.replicas")


def test_a_filter_narrows_the_findings_and_outlasts_the_keys(busy):
    busy.locator("#object").select_option(label="Deployment/web -n shop")
    expect(busy.locator(".card > button b")).to_have_text(["Deployment/web"] * 2)
    expect(busy.locator("#findings-title")).to_contain_text("(2 of ")
    for _ in range(3):
        busy.keyboard.press("ArrowDown")
    expect(busy.locator(".card.open > button")).to_contain_text("spec.replicas")
    expect(busy.locator("#object")).not_to_have_value("")


def test_with_no_match_no_step_stays_on_screen(busy):
    busy.locator("#search").fill("no such thing")
    expect(busy.locator("#step")).to_have_text("No step passes the filters.")
    expect(busy.locator("#body *, #graph *, .card")).to_have_count(0)


def test_arrows_step_after_a_writer_was_picked(show):
    page = show(shipped("three-loops"))
    page.locator("#writer").focus()
    page.locator("#writer").select_option(label="kubectl-patch")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#position")).to_have_text("Step 2 of 3")
    expect(page.locator("#writer")).to_have_value("kubectl-patch")


def test_enter_reveals_the_answer_after_a_step_button_was_clicked(show):
    page = show(shipped("turned-back-on"), quiz=True)
    page.locator("#next").click()
    page.keyboard.press("Enter")
    expect(page.locator(".card.open")).to_contain_text("by ApplicationSet/shop")


def test_play_waits_at_each_question(show):
    page = show(shipped("three-loops"), quiz=True)
    page.evaluate("window.setInterval = (tick) => (window.tick = tick, 0)")
    for position in ("Step 1 of", "Step 3 of"):
        page.locator("#play").click()
        page.evaluate("tick(); tick(); tick()")
        expect(page.locator("#play")).to_have_text("Play")
        expect(page.locator("#position")).to_contain_text(position)
        expect(page.locator("#reveal")).to_be_visible()
        page.keyboard.press("Enter")


def test_questions_are_worded_alike_whatever_the_answer(show):
    page, asked = show(shipped("turned-back-on"), quiz=True), set()
    for name in ("blog", "shop-prod"):
        page.locator(".card > button", has_text=name).click()
        asked.add(page.locator(".card .answer").inner_text().replace(name, "NAME"))
    assert len(asked) == 1


def test_it_opens_at_the_revert_and_says_what_the_template_holds(show):
    card = show(shipped("turned-back-on")).locator(".card.open")
    expect(card).to_contain_text("REVERTEDApplication/shop-prod")
    expect(card).to_contain_text("spec.template.spec.syncPolicy.automated.enabled, which says true")


def test_a_fix_stays_open_and_in_view(show):
    page = show(shipped("three-loops"))
    page.get_by_text("Fix: for good").click()
    for key in ("ArrowRight", "ArrowRight", "r"):
        page.keyboard.press(key)
    page.set_viewport_size({"width": 1000, "height": 600})
    expect(page.locator("#position")).to_contain_text("Step 3 of")
    expect(page.locator(".card details[open] summary")).to_be_in_viewport()


def test_the_link_is_copied(show):
    page = show(shipped("three-loops"))
    page.locator("#link").click()
    expect(page.locator("#notice")).to_have_text("Link copied.")
    link = page.url
    page.locator("#search").press("Control+v")
    expect(page.locator("#search")).to_have_value(link)


def test_back_goes_to_what_was_shown_before(show):
    page = show(shipped("three-loops"))
    page.keyboard.press("ArrowDown")
    expect(page).to_have_url(re.compile("finding=2"))
    page.go_back()
    expect(page.locator(".card.open")).to_contain_text("ConfigMap/settings")
    page.go_forward()
    expect(page.locator("#position")).to_contain_text("Step 3 of")


def test_the_focus_stays_on_what_was_pressed(show):
    page = show(shipped("who-did-it"))
    for control in (page.locator(".card > button").last, page.locator(".jumps button").last):
        control.press("Enter")
        expect(control).to_be_focused()
    page.locator("#next").press("End")
    expect(page.locator("#next")).to_be_disabled()
    expect(page.locator("#next")).to_be_focused()


def test_the_chosen_theme_outlasts_a_reload(show):
    page = show(shipped("turned-back-on"))
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
