from forensics.evidence.observations import EventType, Source
from forensics.kube.identity import CONFIG_MAP, SECRET
from forensics.recorder.ledger import Ledger
from forensics.recording.tables import Tables
from forensics.sources.cluster.stream import Disappearance
from forensics.sources.cluster.subscription import Subscription
from tests.support.objects import START
from tests.support.stories import version

WIDE, NARROW = Subscription(CONFIG_MAP), Subscription(CONFIG_MAP, labels="tier=web")
LISTED = {"source": Source.LIST, "type": EventType.ADDED}


def stored(writer):
    return [(int(row.resource_version), row.type) for row in Tables(writer.db).observations()]


def test_overlapping_watches_store_each_version_once_and_in_order(writer):
    ledger = Ledger(writer, "run")
    for number, via in ((1, WIDE), (2, WIDE), (1, NARROW), (2, NARROW), (3, NARROW), (3, WIDE)):
        ledger.store(version(number=number), via)
    ledger.store(version(number=5, type=EventType.DELETED), WIDE)
    ledger.store(version(number=4), NARROW)
    ledger.store(version(number=5, type=EventType.DELETED), NARROW)
    assert [number for number, _ in stored(writer)] == [1, 2, 3, 5]
    assert ledger.objects == 0


def test_a_restored_cluster_may_go_back(writer):
    ledger = Ledger(writer, "run")
    assert ledger.store(version(number=9), WIDE)
    assert ledger.store(version(number=4, **LISTED), WIDE)


def test_the_next_run_stores_again_only_secrets_whose_tokens_need_its_key(writer):
    first, second = Ledger(writer, "first"), Ledger(writer, "second")
    for kind in ("ConfigMap", "Secret"):
        first.store(version(kind=kind), WIDE)
    second.load("lab")
    assert not second.store(version(**LISTED), WIDE)
    assert second.store(version(kind="Secret", **LISTED), Subscription(SECRET))


def test_a_narrower_run_does_not_miss_what_it_never_asked_for(writer):
    first, second = Ledger(writer, "first"), Ledger(writer, "second")
    first.store(version("web", metadata={"labels": {"tier": "web"}}), WIDE)
    first.store(version("db"), WIDE)
    first.store(version("old", type=EventType.DELETED), WIDE)
    second.load("lab")
    assert [identity.name for identity in second.present("lab", NARROW)] == ["web"]
    assert {identity.name for identity in second.present("lab", WIDE)} == {"web", "db"}
    assert not second.present("lab", WIDE._replace(namespace="other"))


def test_an_object_vanishes_once_with_its_last_body(writer):
    ledger, last = Ledger(writer, "run"), version(number=2, data={"value": "last"})
    ledger.store(version(number=1), WIDE)
    ledger.store(last, WIDE)
    disappearance = Disappearance(last.identity, last.uid, EventType.VANISHED, START * 2)
    farewell = ledger.farewell(disappearance, Tables(writer.db))
    assert farewell.object == last.object and ledger.store(farewell, WIDE)
    assert ledger.farewell(disappearance, Tables(writer.db)) is None
    assert stored(writer)[-1] == (2, EventType.VANISHED)
