"""`pauses`, on marked pauses, and which pauses its script takes on.

The marks here are stand-ins for those that scripts write. The live tests run the scripts.
"""

import pytest

import forensics
from forensics.analysis.plans import marks
from forensics.analysis.plans.literals import literal
from forensics.kube.identity import Identity
from forensics.kube.values import ABSENT
from tests.checks.test_pauses import (
    AUTOMATED,
    REPLICAS,
    SET_RULES,
    applied,
    ask,
    leaving,
    listed,
    wiped,
)
from tests.support import cli
from tests.support.objects import stamp
from tests.support.stories import (
    ENABLED,
    SELF_HEAL,
    Deployed,
    application_spec,
    generated,
    web,
)


def mark(story, holder, subject, name, facts, **told):
    on, about = (Identity.of("lab", story.objects[each]) for each in (holder, subject))
    lines = map(literal, [{"since": stamp(20), "by": "alice"}, *facts])
    text = "\n".join([marks.head(on, about, [], **told), *lines])
    story.set(holder, {f'metadata.annotations["{marks.PREFIX}{name}"]': text}, marks.MANAGER)


def freeze(story, app, holder=None, number=0, reason="INC-1 database", until=""):
    """Turns automated sync off. A `holder` above it is an ApplicationSet, and gets a rule."""
    subject, on = (Identity.of("lab", story.objects[name]) for name in (app, holder or app))
    place = {"object": marks.reference(subject), "path": ENABLED}
    facts = [place | {"was": True}, place | {"set": False, "rank": 0, "via": "kubectl-patch"}]
    if holder:
        rule = leaving(subject.name)
        story.set(
            holder, {SET_RULES: [*story.objects[holder]["spec"].get(SET_RULES[5:], []), rule]}
        )
        added = {"add": rule, "rank": 1, "via": "kubectl-patch"}
        facts.append({"object": marks.reference(on), "path": SET_RULES} | added)
    mark(story, holder or app, app, f"freeze-{number:010}", facts, reason=reason, until=until)
    story.set(app, {ENABLED: False})


def steps(story, *targets, **options):
    book = ask(story, *targets, lift=True, **options).runbook
    return [step.summary for step in book.steps], " ".join(book.warnings)


@pytest.fixture
def frozen(story):
    parent, child = generated(story, elements=("prod", "staging"))
    freeze(story, child, parent)
    return parent, child


def test_a_freeze_is_one_entry_on_what_was_frozen(story, frozen):
    parent, child = frozen
    (pause,) = ask(story).pauses
    assert (str(pause.object), pause.kind, pause.state) == (child, "marked", "in-force")
    assert (pause.by, pause.reason, pause.since.second) == ("alice", "INC-1 database", 20)
    assert [str(setting.object) for setting in pause.settings] == [child, parent]


def test_why_tells_it_once_and_not_to_a_sibling(story, frozen):
    (pause,) = forensics.why(frozen[1], where=story.where()).pauses
    assert pause.description == 'frozen for "INC-1 database"'
    assert pause.undo[0].startswith("forensics pauses Application/shop-prod -n argocd --reason")
    assert forensics.why("app/shop-staging", where=story.where()).pauses == []


def test_a_mark_whose_pause_is_gone_says_so(story, frozen):
    parent, child = frozen
    story.set(child, {ENABLED: True})
    (pause,) = ask(story).pauses
    assert (pause.state, [lost.field for lost in pause.lost]) == ("partial", [ENABLED])
    story.set(parent, {SET_RULES: ABSENT})
    saved = story.save()
    text = cli.forensics("pauses", "--from", saved, "--fail-on", "any").stdout
    assert "No pause in force" in text
    assert "LAPSED    Application/shop-prod" in text
    cli.forensics("pauses", "--from", saved, "--fail-on", "lapsed", status=1)


def test_the_mark_of_a_deleted_application_is_lifted_by_its_name(story, frozen):
    story.delete(frozen[1])
    assert steps(story, "shop-prod")[0] == [f"Lift the freeze of {frozen[1]} (INC-1 database)"]


def test_until_counts_from_the_moment_asked_about(story):
    shop = Deployed(story, web())
    freeze(story, shop.app, until="20s")
    story.set(shop.target, {"spec.replicas": 5})
    assert not forensics.pauses(where=story.where(30)).pauses[0].expired
    (pause,) = ask(story).pauses
    assert pause.expired
    assert wiped(pause) == [(shop.target, "spec.replicas", "reverted")]


def test_a_reason_is_matched_by_whole_words(story):
    for number, reason in enumerate(("INC-1 database", "INC-12", "after inc-1.")):
        freeze(story, applied(story, f"app-{number}"), number=number, reason=reason)
    found = [each[0] for each in listed(story, reason="INC-1")]
    assert found == ["Application/app-0", "Application/app-2"]


def test_the_script_lifts_the_marked_and_others_only_by_name(story):
    shop = Deployed(story, web())
    freeze(story, shop.app)
    story.set(shop.target, {"spec.replicas": 5})
    cart = applied(story, "cart")
    story.set(cart, {AUTOMATED: ABSENT})
    taken, told = steps(story)
    assert taken == ["Lift the freeze of Application/shop (INC-1 database)"]
    assert "lifting wipes Deployment/web spec.replicas" in told
    assert "It leaves pauses of Application/cart" in told
    (step,), _ = steps(story, "cart")
    assert cart in step
    taken, told = steps(story, shop.target)
    assert (taken, "It leaves pauses of Application/shop" in told) == ([], True)


def test_what_is_declared_stays_even_when_it_is_named(story):
    applied(story, spec=application_spec({"automated": {"enabled": False}}))
    taken, told = steps(story, "shop")
    assert (taken, "change that in its source" in told) == ([], True)


def test_a_removed_policy_comes_back_with_its_options(story):
    app = applied(story, spec=application_spec(SELF_HEAL | {"syncOptions": ["Prune=false"]}))
    story.set(app, {"spec.syncPolicy": ABSENT})
    (step,) = ask(story, app, lift=True).runbook.steps
    assert "Prune=false" in step.changes[0]


def test_lifting_a_fix_wipes_the_edit_that_it_was_for(story):
    shop = Deployed(story, web())
    rule = {"object": "Application.argoproj.io/argocd/shop", "path": "spec.ignoreDifferences"}
    edit = {"object": "Deployment.apps/shop/web", "path": "spec.replicas"}
    facts = [
        rule | {"add": REPLICAS, "rank": 1, "via": "kubectl-patch"},
        *(edit | {"was": 2}, edit | {"set": 5, "rank": 0, "via": marks.BY_ITS_LOOP}),
    ]
    mark(story, shop.app, shop.target, "fix-0123456789", facts, field="spec.replicas")
    story.set(shop.app, {rule["path"]: [REPLICAS]})
    story.set(shop.target, {"spec.replicas": 5})
    (pause,) = ask(story).pauses
    assert (str(pause.object), pause.description) == (shop.target, "a fix holds spec.replicas")
    assert wiped(pause) == [(shop.target, "spec.replicas", "reverted")]
