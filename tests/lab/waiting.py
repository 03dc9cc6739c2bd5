"""Waiting on conditions. Which wait fails decides whether the test may be run again."""

import sys
import time
from contextlib import contextmanager

POLL = 0.1


class LabTimeout(Exception):
    """The lab was slow. That says nothing about the product."""


def until(condition, what, timeout=90, poll=POLL):
    """Waits on the lab for a true value of `condition()`. `what` is text, or a function."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            message = f"Waited {timeout} s for {what() if callable(what) else what}"
            # In a `finally`, the failure under way becomes the cause, which forbids a rerun.
            raise LabTimeout(message) from sys.exception()
        time.sleep(poll)
    return value


@contextmanager
def claiming():
    """Inside it, each wait on the lab states what the test claims, and so is an assertion."""
    try:
        yield
    except LabTimeout as timeout:
        raise AssertionError(*timeout.args) from timeout


def eventually(condition, what, timeout=90):
    """Asserts that `condition()` comes true: a wait on the product, or on what a test claims."""
    with claiming():
        return until(condition, what, timeout)


def stays(condition, what, seconds=2):
    """Fails as soon as `condition()` is false within the next `seconds`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition(), f"No longer true: {what}"
        time.sleep(POLL)


def dig(value, path):
    """The value at a dotted path (`spec.containers.0.image`) or a tuple of keys, else None."""
    for key in path.split(".") if isinstance(path, str) else path:
        if isinstance(value, list) and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict):
            value = value.get(key)
        else:
            return None
    return value
