"""The page of a report, before its appendix."""

import re
import shlex

import pytest

from forensics.api.demo import demo
from forensics.api.report import report, to_markdown
from tests.support import examples
from tests.support.answers import sections, shipped
from tests.support.cli import forensics
from tests.support.objects import manifest
from tests.support.stories import Deployed, generate, generated, web


def page(recording):
    return to_markdown(report(recording), appendix=False)


def many_causes(story, size):
    for number in range(size):
        app = generate(story, examples.appset(story, f"set-{number}"), f"app-{number}")
        examples.reverted(story, app, "other")
    return story


def test_it_answers_four_questions_and_the_appendix_follows():
    recording = shipped("three-loops")
    told, whole = page(recording), to_markdown(report(recording))
    headings = re.findall("^## (.*)", told, re.M)
    assert headings == ["Summary", "Why", "What to do", "What is not known"]
    assert "`ApplicationSet/platform` applied its own value: its template says true" in told
    assert whole.startswith(f"{told}\n## Appendix\n")
    assert "kubectl " not in whole


def test_its_length_does_not_grow_with_the_incident(new_story):
    small, large = (page(many_causes(new_story(), size).save()) for size in (15, 45))
    assert len(small.splitlines()) == len(large.splitlines()) < 45
    assert len(large) < 1.1 * len(small)
    assert "38 more causes" in large


def test_what_flaps_comes_first_and_a_milder_harm_is_not_hidden(story):
    examples.changed_back(story)
    many_causes(story, 9)
    for value in "abc":
        examples.reverted(story, "Application/app-8", value)
    first, *_, last, rest = re.findall("^- (.*)", sections(story.save())["Summary"], re.M)
    assert "4 edits" in first
    assert "**ApplicationSet/set-8** (cause 1," in first
    assert "**changed it back**" in last
    assert "(cause 7," in last
    assert rest.startswith("3 more causes")


def test_namesakes_are_told_apart_by_their_namespaces(story):
    spec = story.objects[generated(story)[0]]["spec"]
    for team in ("red", "blue"):
        parent = story.create(
            manifest("argoproj.io/v1alpha1", "ApplicationSet", "apps", team, spec=spec)
        )
        owner = {"ownerReferences": story.owned_by(parent)}
        child = spec["template"]["spec"]
        app = manifest("argoproj.io/v1alpha1", "Application", "web", team, owner, spec=child)
        examples.reverted(story, story.create(app), "other")
    summary = sections(story.save())["Summary"]
    for team in ("red", "blue"):
        assert re.search(f"`Application/web -n {team}`.*ApplicationSet/apps -n {team}", summary)


def test_its_command_runs_and_names_no_file(story):
    app = Deployed(story, web())
    story.set(app.target, {"spec.replicas": 5})
    app.heal()
    recording = story.save()
    told = forensics("report", recording, "--no-appendix").stdout
    assert "Appendix" not in told
    assert recording.name not in told
    (command,) = re.findall("`forensics (fix .*?)`", told)
    assert "spec.replicas --to 5 -n shop" in command
    assert "Application/shop" in forensics(*shlex.split(command), "--from", recording).stdout


def test_a_graph_that_mermaid_would_refuse_is_left_to_graphviz(story):
    draft = sections(examples.mass_deletion(story, 260).save())
    assert "too large for Mermaid" in draft["Ownership graph at the time"]


@pytest.fixture
def with_clone(tmp_path):
    (recording,) = demo("a-commit-did-it", save=tmp_path).saved
    return recording, recording.removesuffix(".rec")


def test_it_sends_the_reader_to_the_commit_and_not_to_the_synced_revision(with_clone):
    recording, clone = with_clone
    facts = report(recording, repos=[clone])
    (found,) = facts.findings.changed_back
    assert found.back.origin.commit != found.back.revision
    assert f"change back in `{found.back.origin.commit[:7]}` was not meant" in to_markdown(facts)


def test_without_a_clone_it_says_that_the_commit_is_open(with_clone):
    told = page(with_clone[0])
    assert "If the change back was not meant" in told
    assert re.search("commit may be any that `git log .*` lists, and `--repo`", told)


def test_with_a_clone_it_still_names_no_file(with_clone, tmp_path):
    recording, clone = with_clone
    told = to_markdown(report(recording, repos=[clone], redact=True))
    assert str(tmp_path) not in told
    (command,) = re.findall("^forensics (.* -o patch)$", told, re.M)
    done = forensics(*shlex.split(command), "--from", recording, "--repo", clone)
    assert "+        image: registry.example.com/web:1.0-hotfix" in done.stdout
