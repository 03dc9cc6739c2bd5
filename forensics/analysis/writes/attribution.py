"""On whose behalf a write was made: rules that are tried in order, until one applies."""

from collections.abc import Callable
from dataclasses import replace

from forensics.analysis.writes import deleters
from forensics.analysis.writes.author import Actor, Author
from forensics.evidence.observations import EventType
from forensics.kube.users import is_person
from forensics.reconcilers.base import Claim, Link
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import builtin, deletions
from forensics.reconcilers.managers import Nature
from forensics.results.causes import Mechanism
from forensics.results.deletions import DeletionCause


def attribute(view: Estate, author: Author) -> None:
    """Completes an author of whom only the names are known. `view` is at the write's moment."""
    program = author.manager or (author.audit.agent if author.audit else "")
    author.rule = next(
        (name for name, rule in RULES.items() if rule(view, author, program)), "none"
    )
    if author.actor is Actor.CLIENT and _is_deletion(author):
        author.cause = DeletionCause.DELETED


def _as(author: Author, actor: Actor, mechanism: Mechanism, *evidence: str) -> bool:
    author.actor, author.mechanism = actor, mechanism
    author.evidence += evidence
    return True


def _borrowed_manager(view: Estate, author: Author, program: str) -> bool:
    request, manager = author.audit, author.manager
    if not (request and manager and view.registry.is_impostor(manager, request)):
        return False
    evidence = (
        f"the audit log shows that {request.user} sent this with {request.agent}, "
        f"under the borrowed field manager {manager}"
    )
    return _as(author, Actor.CLIENT, Mechanism.CLIENT, evidence)


def _through_a_server(view: Estate, author: Author, program: str) -> bool:
    write = author.write
    if write.after.type is EventType.VANISHED:
        return False
    found = view.person(write if program == write.manager else replace(write, manager=program))
    if not found:
        return False
    author.person, server = found
    author.manager = author.manager or ("" if author.delta.starts_deletion else server)
    return _as(author, Actor.CLIENT, Mechanism.CLIENT)


def _claimed(view: Estate, author: Author, program: str) -> bool:
    is_client = view.registry.programs.is_client(program)
    if is_client:
        return False
    if _is_deletion(author):
        return _claimed_deletion(view, author)
    write = author.write

    def claims(links: list[Link]) -> list[Claim]:
        return [claim for link in links if (claim := link.reconciler.claim(view, link, write))]

    found = claims(view.governors(write.after, write.path))
    if not found and view.registry.writing_as(write.manager):
        found = claims([link for link in view.links(write.after) if link.governs])
    if len(found) > 1:
        found = [claim for claim in found if claim.tied]
    if len(found) != 1:
        return False
    author.claim = claim = found[0]
    author.manager, author.person = claim.manager, claim.person
    author.reconciler = claim.link.reconciler.name
    return _as(author, Actor.RECONCILER, claim.mechanism, *claim.evidence)


def _claimed_deletion(view: Estate, author: Author) -> bool:
    """The claim's manager is left out, since a deletion is made under none."""
    if why := deletions.expired(view, author.write):
        author.cause = DeletionCause.EXPIRED
        return _as(author, Actor.CONTROLLER, Mechanism.CONTROLLER, why)
    found = deleters.claims(view, author.write)
    if not found:
        return False
    claim = next((claim for claim in found if claim.tied), found[0])
    if rivals := [str(x.link.parent) for x in found if x.link.parent != claim.link.parent]:
        claim = replace(claim, tied=False)
        author.unknown.append(f"Whether it was rather for {' or '.join(rivals)}, which also fits.")
    author.claim, author.person, author.cause = claim, claim.person, claim.cause
    author.reconciler = claim.link.reconciler.name
    return _as(author, Actor.RECONCILER, claim.mechanism, *claim.evidence)


def _is_deletion(author: Author) -> bool:
    return not author.write.path and (author.version.gone or author.delta.starts_deletion)


def _bookkeeper(view: Estate, author: Author, program: str) -> bool:
    kind = author.version.identity.group_kind
    if program not in view.registry.bookkeepers(kind) or _is_deletion(author):
        return False
    evidence = f"{program} saves the whole object as it works, and drops what its version lacks"
    return _as(author, Actor.CONTROLLER, Mechanism.CONTROLLER, evidence)


def _unclaimed(view: Estate, author: Author, program: str) -> bool:
    if not (reconciler := view.registry.writing_as(program)):
        return False
    author.reconciler = reconciler.name if author.manager else ""
    author.unknown.append(_unaccounted(view, author))
    # A user agent alone says only that it runs by itself.
    return _as(author, Actor.RECONCILER if author.manager else Actor.CONTROLLER, Mechanism.UNKNOWN)


def _known_program(view: Estate, author: Author, program: str) -> bool:
    nature = view.registry.programs.nature(program, author.audit)
    if nature is Nature.CLIENT:
        return _as(author, Actor.CLIENT, Mechanism.CLIENT)
    return nature is Nature.AUTOMATIC and _as(author, Actor.CONTROLLER, Mechanism.CONTROLLER)


def _service_account(view: Estate, author: Author, program: str) -> bool:
    """A pipeline's script may run as one too, so it is not taken to act by itself."""
    by_machine = bool(author.account) and not is_person(author.account)
    return by_machine and _as(author, Actor.UNKNOWN, Mechanism.CONTROLLER)


def _built_in(view: Estate, author: Author, program: str) -> bool:
    write = author.write
    if program or author.account or not write.promptly_removed_from:
        return False
    why = builtin.restores(view, write.after, write.path)
    return why is not None and _as(author, Actor.CONTROLLER, Mechanism.CONTROLLER, why)


#: Each returns whether it applied. docs/reference/findings.md lists them.
RULES: dict[str, Callable[[Estate, Author, str], bool]] = {
    "borrowed-manager": _borrowed_manager,
    "through-a-server": _through_a_server,
    "claimed": _claimed,
    "bookkeeper": _bookkeeper,
    "unclaimed": _unclaimed,
    "known-program": _known_program,
    "service-account": _service_account,
    "built-in": _built_in,
}


def _unaccounted(view: Estate, author: Author) -> str:
    parents = [x for x in view.governors(author.version) if x.reconciler.name == author.reconciler]
    name = author.manager or "a controller"
    if parents and parents[0].observation is None:
        missing = f"{parents[0].parent} is {parents[0].presence.value}"
        return f"Why {name} wrote: {missing}. A dump of it may tell (--with FILE)."
    subject = f"{parents[0].parent} shows" if parents else "the evidence shows"
    settle = "The controller's own log would tell."
    if not author.audit:
        settle = "Any client can use that name; an audit log would show who did."
    return f"Why {name} wrote: {subject} nothing that accounts for this write. {settle}"
