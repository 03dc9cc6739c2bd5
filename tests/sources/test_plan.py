"""Which watches are held, and which objects a sieve lets through."""

import pytest

from forensics.errors import UsageError
from forensics.kube.identity import CONFIG_MAP, EVENT, POD, SECRET, GroupKind
from forensics.kube.kinds import Kinds
from forensics.kube.selectors import LabelSelector
from forensics.sources.cluster.plan import Choice, Needs, plan
from forensics.sources.cluster.selection import Selection
from forensics.sources.cluster.subscription import Subscription
from tests.support.stories import version

APP = GroupKind("", "App")
SETTINGS = Subscription(CONFIG_MAP, fields="metadata.name=settings")
CLUSTERS = Subscription(SECRET, labels="type=cluster")
GOVERNORS = (Subscription(APP), SETTINGS, CLUSTERS)


def planned(kind, needs=None, forbidden=lambda _: False, **choice):
    wanted = plan(Choice(GOVERNORS, **choice), needs or Needs(), Kinds(), "own", forbidden)
    return {subscription for subscription in wanted if subscription.kind == kind}


def test_a_narrow_watch_gives_way_to_a_wide_one_that_is_allowed():
    assert planned(CONFIG_MAP) == {Subscription(CONFIG_MAP)}
    assert planned(CONFIG_MAP, namespaces=("shop",)) == {SETTINGS, Subscription(CONFIG_MAP, "shop")}
    assert SETTINGS in planned(CONFIG_MAP, forbidden=lambda s: not s.fields)


def test_secrets_are_followed_only_for_a_reason():
    assert planned(SECRET) == {CLUSTERS}
    assert planned(SECRET, Needs(managed={(SECRET, "shop")})) == {Subscription(SECRET)}
    assert planned(SECRET, included=(SECRET,)) == {Subscription(SECRET)}
    assert planned(SECRET, Needs(managed={(SECRET, "shop")}), excluded=(SECRET,)) == set()


def test_without_wide_rights_known_namespaces_are_tried_but_not_for_secrets():
    needs = Needs(managed={(POD, "shop")}, namespaces={"other"})
    places = [
        {s.namespace for s in planned(k, needs, lambda s: not s.namespace)} for k in (POD, SECRET)
    ]
    assert places == [{"", "own", "shop", "other"}, {"", "own"}]


def test_a_namespace_keeps_the_governors_and_their_events():
    assert planned(APP, namespaces=("shop",)) == {Subscription(APP)}
    events = planned(EVENT, Needs(homes={"gitops"}), namespaces=("shop",))
    assert {subscription.namespace for subscription in events} == {"shop", "gitops"}


def test_an_application_brings_all_below_it_its_parents_and_its_rivals_in_any_order():
    def owned_by(name):
        return {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": name}]}

    seen = {
        "grandchild": version("grandchild", metadata=owned_by("child")),
        "child": version("child", metadata=owned_by("member")),
        "event": version(
            "event",
            kind="Event",
            involvedObject={"kind": "ConfigMap", "namespace": "shop", "name": "child"},
        ),
        **{name: version(name) for name in ("member", "stranger")},
        **{name: version(name, kind="App") for name in ("shop", "root", "rival", "sibling")},
    }
    selection = Selection(Choice(apps=("shop",), app_kind=APP), lambda *_: True)
    assert [name for name, each in seen.items() if selection.admits(each)] == ["shop"]
    members = {"root": "shop sibling", "shop": "member", "rival": "member", "sibling": "stranger"}
    for parent, listed in members.items():
        selection.set_members(
            seen[parent].identity, frozenset(seen[n].identity for n in listed.split())
        )
    released = {each.identity.name: each.object for each in selection.released()}
    assert released.keys() == {"member", "child", "grandchild", "event", "root", "rival"}
    assert released["child"] == seen["child"].object


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ("", True),
        ("app=web", True),
        ("app == web , example.com/tier", True),
        ("app!=web", False),
        ("missing!=x", True),
        ("app in (db, web),!canary", True),
        ("app notin (db,web)", False),
        ("missing notin (x)", True),
        ("!app", False),
        ("example.com/tier=", True),
    ],
)
def test_label_selectors(selector, matches):
    assert LabelSelector(selector).matches({"app": "web", "example.com/tier": ""}) is matches


@pytest.mark.parametrize("selector", ["=web", "app=web,", "app in (a", "a=b=c", "a b"])
def test_bad_label_selectors(selector):
    with pytest.raises(UsageError, match="not a label selector"):
        LabelSelector(selector)
