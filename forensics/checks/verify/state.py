"""How far one object has converged."""

from typing import NamedTuple

from forensics.checks.verify.pods import Wait
from forensics.results.receipts import ReceiptVerdict


class State(NamedTuple):
    verdict: ReceiptVerdict
    summary: str
    fields: tuple[str, ...] = ("status.conditions",)
    waits: tuple[Wait, ...] = ()
    #: What a PASS does not vouch for.
    caveat: str = ""
