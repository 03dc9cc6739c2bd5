"""Rules that were written to take long, or by mistake."""

import pytest

from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import now
from forensics.reconcilers.argocd import globs, windows
from forensics.reconcilers.argocd.generators import plain
from forensics.reconcilers.flux.reader import IgnoreRules
from tests.support.answers import predict
from tests.support.cli import forensics_json
from tests.support.stories import ENABLED, Deployed, generated, version, web

ENDLESS = ".spec | until(false; .)"


def deployed(story, *expressions):
    rule = {"group": "apps", "kind": "Deployment", "jqPathExpressions": list(expressions)}
    return Deployed(story, web(), ignoreDifferences=[rule]).target


@pytest.mark.parametrize(
    ("expressions", "verdict"),
    [
        (["def scale: .replicas; .spec | scale"], "on-next-sync"),
        (['.spec | .[range(1) | "replicas"]'], "on-next-sync"),
        ([".spec.replicas.name"], "reverted"),
        ([".spec | select($ENV.PATH) | .replicas"], "reverted"),
        ([".spec.replicas |"], "unknown"),
        ([ENDLESS], "unknown"),
        (['.spec | select(("x" * 2e9) == "")'], "unknown"),
        ([ENDLESS, ".spec.replicas"], "on-next-sync"),
    ],
)
def test_a_jq_rule_counts_if_it_ends_within_the_limits(story, expressions, verdict):
    assert predict(story, deployed(story, *expressions), "spec.replicas", 5).verdict == verdict


def test_an_applicationsets_endless_rule_is_named(story):
    _, child = generated(story, ignoreApplicationDifferences=[{"jqPathExpressions": [ENDLESS]}])
    answer = predict(story, child, ENABLED, False)
    assert answer.verdict == "unknown"
    assert f"{ENDLESS!r} is unevaluated: it takes more than 1 s" in answer.model_dump_json()


@pytest.mark.parametrize(("name", "covers"), [("a{60}", True), ("(", False), ("(a+)+b", None)])
def test_a_flux_pattern_that_does_not_end_may_cover_the_field(name, covers):
    rules = IgnoreRules([{"paths": ["/data"], "target": {"name": name}}])
    assert rules.cover(version(metadata={"name": "a" * 60}), ("data", "mode")) is covers


@pytest.mark.parametrize("zone", ["Europe", "a/" * 3000 + "b", "\0", "../x", "tzdata.zi"], ids=len)
def test_a_zone_that_is_none_is_utc_or_spoils_the_schedule(zone):
    window = {"schedule": "* * * * *", "duration": "1h"}
    assert windows._is_open(window | {"timeZone": zone}, now())
    with pytest.raises(ValueError, match="cannot read the schedule"):
        windows._is_open(window | {"schedule": f"TZ={zone} * * * * *"}, now())


@pytest.mark.parametrize("text", ["{{" + " " * 10**6, "{{" * 10**6, "{{if .a}}" * 10**5], ids=len)
def test_a_template_that_is_never_closed_is_unevaluated(text):
    with pytest.raises(plain.UnevaluatedError):
        plain.filled(text, {"a": "b"}, go=True)


@pytest.mark.parametrize("pattern", ["[" * 10**6, "{a,b}" * 40, "*a" * 400 + "b"], ids=len)
def test_a_pattern_that_would_take_long_matches_nothing(pattern):
    assert not globs.matches(pattern, "a" * 253)


@pytest.mark.parametrize("depth", [300, 1000, 5000])
def test_deep_json_in_last_applied_still_gets_an_answer(story, depth):
    target = Deployed(story, web()).target
    applied = '{"spec":{"replicas":2,"x":' + "[" * depth + "]" * depth + "}}"
    story.set(target, {f'metadata.annotations["{LAST_APPLIED}"]': applied})
    recording = story.save()
    assert forensics_json("why", target, "spec.x", "--from", recording)["verdict"]
    assert forensics_json("status", "--from", recording)["entries"]
