"""Writes what a predicate found into a receipt, and checks a saved one."""

from typing import Any

from forensics.checks.manifests import checksum
from forensics.checks.verify.result import PredicateResult
from forensics.errors import InputError
from forensics.kube.times import Time, maybe_datetime, parse_time
from forensics.kube.values import Object, dig, mapping, string
from forensics.results.document import Scope
from forensics.results.receipts import (
    PREDICATE_TYPE,
    RECEIPT_FORMAT,
    Delivery,
    Predicate,
    PredicateName,
    Receipt,
    ReceiptCheck,
    ReceiptState,
    ReceiptVerdict,
    Subject,
)

_LATEST = 253402300799 * 10**6


def write_receipt(
    name: PredicateName,
    outcome: PredicateResult,
    *,
    subjects: dict[str, str],
    live: bool,
    cluster: str,
    observed: Time | None,
    ttl: int,
    delivery: list[Delivery],
    scope: Scope,
) -> Receipt:
    """`subjects` maps each input to its digest, the manifests first."""
    receipt = Receipt(
        subject=[
            Subject(name=file, digest={"sha256": digest.removeprefix("sha256:")})
            for file, digest in subjects.items()
        ],
        predicate=Predicate(
            predicate_name=name,
            verdict=outcome.verdict,
            summary=outcome.summary,
            observed_at=maybe_datetime(observed),
            expires_at=maybe_datetime(None if observed is None else min(observed + ttl, _LATEST)),
            source="live" if live else "recording",
            cluster=cluster,
            input_digest=next(iter(subjects.values())),
            results=outcome.results,
            extras=outcome.extras,
            left_out=outcome.left_out,
            does_not_cover=outcome.does_not_cover,
            delivery=delivery,
            scope=scope,
        ),
    )
    receipt.predicate.checksum = _checksum(receipt.model_dump(mode="json"))
    return receipt


def check_saved(saved: Any, file: str, now: Time) -> list[ReceiptCheck]:
    """It reads the JSON itself, not today's model, so that receipts of any release stay valid."""
    listed = dig(saved, "receipts")
    statements = listed if isinstance(listed, list) else [saved]
    if not any(
        dig(s, "predicateType") == PREDICATE_TYPE or dig(s, "predicate", "predicateName")
        for s in statements
    ):
        raise InputError(f"{file} holds no receipt. Save one with: forensics verify -o json.")
    return [_check(statement, file, now) for statement in statements]


def _check(statement: Any, file: str, now: Time) -> ReceiptCheck:
    predicate = mapping(statement, "predicate")
    name, version = string(predicate, "predicateName") or None, predicate.get("formatVersion")
    if isinstance(version, int) and version > RECEIPT_FORMAT:
        raise InputError(
            f"{file} is a receipt of format {version}, and this release reads up to "
            f"{RECEIPT_FORMAT}. Upgrade forensics."
        )
    verdict = ReceiptVerdict.__members__.get(string(predicate, "verdict"))
    if verdict is None or predicate.get("checksum") != _checksum(statement):
        return ReceiptCheck(predicate_name=name, state=ReceiptState.CORRUPT)
    expires = parse_time(predicate.get("expiresAt"))
    state = ReceiptState.UNDATED
    if expires is not None:
        state = ReceiptState.CURRENT if now < expires else ReceiptState.EXPIRED
    return ReceiptCheck(
        predicate_name=name,
        state=state,
        verdict=verdict,
        observed_at=maybe_datetime(parse_time(predicate.get("observedAt"))),
        expires_at=maybe_datetime(expires),
    )


def _checksum(statement: Object) -> str:
    predicate = {k: v for k, v in statement["predicate"].items() if k != "checksum"}
    return checksum(statement | {"predicate": predicate})
