"""Coverage never runs ahead of what has been handed over."""

import threading

import pytest

from forensics.evidence.observations import Access, Gap
from forensics.kube.identity import POD
from forensics.kube.times import SECOND
from forensics.sources.cluster import logbook
from forensics.sources.cluster.inbox import Inbox
from forensics.sources.cluster.subscription import Subscription


@pytest.fixture
def book(monkeypatch):
    """Listed at second 10, and watching since."""
    monkeypatch.setattr(logbook, "now", lambda: 10 * SECOND)
    book = logbook.Logbook("lab", Subscription(POD))
    book.listed(10 * SECOND)
    book.connected()
    book.heard(12 * SECOND)
    return book


def spans(book, second):
    return [
        ("gap" if isinstance(e, Gap) else e.access, e.start // SECOND, e.end // SECOND)
        for e in book.entries(second * SECOND)
    ]


def test_a_quiet_watch_covers_the_present(book):
    assert spans(book, 30) == [(Access.WATCHED, 10, 30)]


def test_a_watch_that_is_held_up_covers_only_what_it_handed_over(book, monkeypatch):
    book.held_up()
    assert spans(book, 30) == [(Access.WATCHED, 10, 12)]
    monkeypatch.setattr(logbook, "now", lambda: 31 * SECOND)
    book.heard(13 * SECOND)
    book.heard(31 * SECOND)  # from the backlog
    book.broken()
    book.lost("410")
    assert spans(book, 32) == [(Access.WATCHED, 10, 12), ("gap", 11, 32)]


def test_a_gap_stays_open_until_the_next_list(book):
    book.lost("410")
    assert spans(book, 20)[-1] == ("gap", 11, 20)
    book.listing(25 * SECOND)
    assert spans(book, 28) == [("gap", 11, 25)]
    book.listed(25 * SECOND)
    assert spans(book, 30) == [("gap", 11, 25), (Access.WATCHED, 25, 25)]


def test_a_full_inbox_holds_the_watch_up_and_drops_nothing():
    inbox, taken = Inbox(capacity=3), []
    thread = threading.Thread(target=lambda: [inbox.put(number) for number in range(50)])
    thread.start()
    while thread.is_alive() or not inbox.empty:
        inbox.wait(0.01)
        taken.append(inbox.take())
    assert [number for batch in taken for number in batch] == list(range(50))
    assert max(map(len, taken)) <= 3
