"""The replay page, driven in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from forensics.api.replay import replay
from forensics.render.terminal import printable
from tests.analysis.test_sync_loops import mirrored
from tests.support import examples
from tests.support.answers import shipped
from tests.support.objects import config_map

pytestmark = pytest.mark.browser


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_every_step_and_finding_can_be_shown(show, example):
    steps, page = replay(example).steps, show(example)
    page.evaluate("cards.forEach(choose); state.shown.forEach((step) => goTo(step))")
    expect(page.locator("#position")).to_have_text(f"Step {len(steps)} of {len(steps)}")
    expect(page.locator("#body")).to_have_attribute("data-step", str(steps[-1].number))
    expect(page.locator("#graph .focus")).to_contain_text(steps[-1].object.name)


def test_arrow_keys_show_each_diff_in_its_writers_lane(show):
    page = show(shipped("who-did-it"))
    expect(page.locator("#lanes b")).to_have_text(
        ["alice", "bob", "argocd-applicationset-controller"]
    )
    expect(page.locator("#body .added")).to_have_text("+ false")
    press(page, "ArrowRight")
    expect(page.locator("#step")).to_contain_text("by argocd-applicationset-controller")
    expect(page.locator("#body .added").first).to_have_text("+ true")
    expect(page.locator("#graph .finding")).to_have_text("reverted")
    press(page, "r")
    expect(page.locator("#body .changed")).to_have_text("      enabled: true")
    press(page, "ArrowLeft")
    expect(page.locator("#body .changed")).to_have_text("      enabled: false")


def test_a_burst_is_spread_out_and_a_gap_is_shaded(show, plain):
    page = show(plain)
    edit, undo = (
        page.locator(f".mark.{part} .shape").first.bounding_box() for part in ("edit", "undo")
    )
    gap = page.locator("#marks .gap").bounding_box()
    expect(page.locator("#marks .delta", has_text="+21 ms")).to_be_visible()
    assert edit["x"] + 50 < undo["x"] < gap["x"]
    assert gap["width"] > 40


def test_the_graph_is_that_of_the_chosen_step(show):
    page = show(shipped("recreated-parent"))
    page.locator(".card", has_text="REVERTED").locator("button").first.click()
    expect(page.locator("#step")).to_contain_text("Application/fleet-prod")
    expect(page.locator("#graph")).not_to_contain_text("ApplicationSet")
    page.get_by_role("button", name=re.compile("^revert ·")).click()
    expect(page.locator("#graph .edge.controller")).to_contain_text("controls")


def test_a_link_leads_back_to_its_step(show):
    page = show(shipped("three-loops"))
    press(page, "ArrowRight", "ArrowRight")
    link, step = page.locator("#link").get_attribute("href"), page.locator("#position").inner_text()
    expect(page).to_have_url(re.compile(re.escape(link) + "$"))
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    expect(page.locator("#position")).to_have_text(step)


def test_filters_narrow_the_steps_but_never_hide_a_findings_evidence(show):
    recording = shipped("three-loops")
    page, timeline = show(recording), replay(recording)
    position = page.locator("#position")
    page.locator("#writer").select_option(label="kubectl-patch")
    expect(position).to_contain_text("of 3")
    page.locator("#search").fill("data.mode")
    expect(position).to_have_text("Step 1 of 1")
    page.locator("#search").fill("no such thing")
    expect(page.locator("#marks")).to_contain_text("No step passes the filters")
    page.locator("#search").fill("")
    page.locator(".card > button").last.click()
    expect(position).to_have_text("Step 3 of 3")
    page.locator(".jumps button").last.click()
    expect(page.locator("#notice")).to_contain_text("Cleared the writer filter")
    expect(position).to_contain_text(f"of {len(timeline.steps)}")
    page.locator("#noise").check()
    expect(position).to_contain_text(f"of {timeline.scope.observations}")
    page.locator("#noise").uncheck()
    page.locator("#object").select_option(label="ApplicationSet/platform -n argocd")
    expect(position).to_contain_text("of 2")


def test_hidden_answers_give_nothing_away_until_revealed(show):
    page = show(shipped("who-did-it"), quiz=True)
    expect(page.locator("#findings")).to_contain_text("Will that hold?")
    for hidden in ("#findings", "#timeline", "#step"):
        expect(page.locator(hidden)).not_to_contain_text(re.compile("revert|applicationset", re.I))
    expect(page.locator(".mark")).to_have_count(1)
    press(page, "Enter")
    expect(page.locator(".card.open")).to_contain_text("by ApplicationSet/payments")
    expect(page.locator(".card").nth(1)).to_contain_text("Question 2")


def test_light_and_dark(show):
    page = show(shipped("turned-back-on"))
    expect(page.locator("body")).to_have_css("background-color", "rgb(238, 240, 244)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")
    page.locator("#theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(238, 240, 244)")


def test_text_stays_text(show, awkward):
    text, page = awkward[0], show(awkward[1])
    expect(page.locator("#step .subject")).to_contain_text(f"Application/{printable(text)}")
    page.evaluate("change({noise: true}); state.shown.forEach((step) => goTo(step))")
    press(page, "r")
    expect(page.locator("#body")).to_contain_text("annotations")
    expect(page.locator("#pwn, img")).to_have_count(0)
    assert not re.search("[\x1b\x9b\u202e]|hunter2", page.locator("body").inner_text())


def test_evidence_without_versions_says_so(show, story):
    page = show(story.save())
    expect(page.locator("#step")).to_contain_text("no version")


def test_at_20000_observations_only_what_is_in_view_is_drawn_or_unpacked(show, story):
    for name in range(100):
        settings = story.create(config_map(f"c{name}", n="0"), "kubectl")
        for number in range(1, 200):
            story.set(settings, {"data.n": str(number)}, "kubectl")
    page = show(story.save())
    press(page, "End", "ArrowLeft")
    expect(page.locator("#position")).to_have_text("Step 19,999 of 20,000")
    expect(page.locator("#body .added")).to_have_text('+ "198"')
    assert page.locator("#marks *").count() < 500
    assert page.evaluate("chunks.size") <= 2 < page.evaluate("data.chunks.length")


def test_a_changed_line_of_a_long_text_is_picked_out(show, story):
    values = "".join(f"key{n}: {n}\n" for n in range(100))
    name = story.create(config_map("chart", values=values))
    story.set(name, {"data.values": values.replace("key70: 70", "key70: 71")})
    page = show(story.save())
    page.evaluate("goTo(state.shown.at(-1))")
    expect(page.locator("#body .changed")).to_have_text('line 71: "key70: 70" -> "key70: 71"')


def test_a_mass_deletion_is_one_card_that_jumps_to_each_object(show, story):
    page = show(examples.mass_deletion(story).save())
    page.locator(".card > button", has_text="DELETED").click()
    expect(page.locator(".card.open")).to_contain_text("8 Applications")
    expect(page.locator(".card.open")).to_contain_text("8 ConfigMaps")
    page.locator(".jumps button", has_text="shop-env5").click()
    expect(page.locator("#step")).to_contain_text("Application/shop-env5")
    expect(page.locator("#step")).to_contain_text("removed by ApplicationSet/shop")
    expect(page.locator("#graph .finding")).to_have_text("deleted")


def test_a_loop_that_stored_nothing_jumps_to_its_syncs(show, story):
    mirrored(story)
    page = show(story.save())
    expect(page.locator(".card.open")).to_contain_text("SYNC LOOP")
    page.locator(".jumps button", has_text="round 3").click()
    expect(page.locator("#step")).to_contain_text("ROUND 3Application/shop")
    expect(page.locator("#body")).to_contain_text("stored nothing in Deployment/web")


def test_a_change_back_is_a_question_until_it_is_revealed(show, story):
    page = show(examples.changed_back(story).save(), quiz=True)
    expect(page.locator("#findings")).not_to_contain_text("CHANGED BACK")
    press(page, "Enter")
    expect(page.locator(".card.open")).to_contain_text("followed its source both times")
    expect(page.locator("#body .added").first).to_have_text("+ normal")
