from dataclasses import replace
from itertools import pairwise

from forensics.evidence.observations import EventType, Source
from forensics.kube.diff import diff
from forensics.kube.identity import CONFIG_MAP, SECRET
from forensics.kube.leases import LEASE
from forensics.recorder.ledger import Ledger
from forensics.recording import resume
from forensics.recording.tables import Tables
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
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


def test_the_next_run_sees_a_url_s_credentials_change(writer):
    def linked(number, password, **how):
        return version(number=number, data={"url": f"amqp://app:{password}@mq"}, **how)

    Ledger(writer, "first").store(replace(linked(1, "old"), origin="first"), WIDE)
    second = Ledger(RecordingWriter(writer.db), "second")
    second.load("lab")
    later = [linked(1, "old", **LISTED), linked(1, "old", **LISTED), linked(2, "new")]
    assert [second.store(replace(v, origin="second"), WIDE) for v in later] == [True, False, True]
    history = RecordingView(writer.db).history(later[0].identity)
    assert [len(diff(a.object, b.object)) for a, b in pairwise(history)] == [0, 1]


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


def lease(number, holder):
    seen = version(number=number, spec={"holderIdentity": holder, "renewTime": str(number)})
    return replace(seen, identity=seen.identity.sibling(LEASE, "leader"))


def test_a_lease_is_stored_when_it_changes_hands_but_not_when_it_is_renewed(writer):
    ledger = Ledger(writer, "run")
    ledger.store_recalled([lease(n, holder) for n, holder in enumerate("aab", 1)])
    for number, holder in enumerate("cccdd", 4):
        ledger.store(lease(number, holder), WIDE)
    ledger.store(replace(lease(9, "d"), type=EventType.DELETED), WIDE)
    assert [number for number, _ in stored(writer)] == [1, 3, 4, 7, 9]


def test_resuming_reads_each_recalled_version_only_a_few_times(writer):
    ledger, steps = Ledger(writer, "run"), []
    ledger.store(version(number=1000), WIDE)
    recalled = [
        replace(version(number=n), time=None, origin="look-back:1", recalled_at=START)
        for n in range(1, 501)
    ]
    assert all(seen.recalled for seen in ledger.store_recalled(recalled))
    writer.db.set_progress_handler(lambda: steps.append(1), 500)
    (last,) = resume.last_seen(writer.db, "lab")
    assert last.resource_version == "1000" and len(steps) < 100
