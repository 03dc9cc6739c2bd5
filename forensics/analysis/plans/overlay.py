"""A view as it would be after some edits, for trying a fix out without touching anything."""

from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.view import Listing, Lookup, Presence
from forensics.kube.identity import GroupKind, Identity
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate


class Overlay(Estate):
    def __init__(
        self, view: Estate, edited: dict[Identity, Observation | None] | None = None
    ) -> None:
        super().__init__(view, view.registry)
        self.unedited, self._edited = view, edited or {}

    def after(self, edit: Edit) -> "Overlay":
        edit = self.rebase(edit)
        result = replace(edit.target, body=edit.result, content_hash=None)
        left = result if edit.path else None
        return Overlay(self.unedited, {**self._edited, result.identity: left})

    def rebase(self, edit: Edit) -> Edit:
        return replace(edit, target=self._current(edit.target))

    def get(self, identity: Identity) -> Lookup:
        if self._is_deleted(identity):
            return Lookup(Presence.ABSENT)
        found = self._view.get(identity)
        now, before = (o and self._current(o) for o in (found.observation, found.before_gap))
        return replace(found, observation=now, before_gap=before)

    def find(
        self,
        kind: GroupKind,
        *,
        cluster: str | None = None,
        namespace: str | None = None,
        name: str | None = None,
    ) -> Listing:
        return self._listing(self._view.find(kind, cluster=cluster, namespace=namespace, name=name))

    def referrers(self, identity: Identity, kind: GroupKind, *, anywhere: bool = False) -> Listing:
        return self._listing(self._view.referrers(identity, kind, anywhere=anywhere))

    def _current(self, version: Observation) -> Observation:
        return self._edited.get(version.identity) or version

    def _is_deleted(self, identity: Identity) -> bool:
        return identity in self._edited and self._edited[identity] is None

    def _listing(self, listing: Listing) -> Listing:
        return Listing(
            listing.presence,
            [self._current(v) for v in listing if not self._is_deleted(v.identity)],
        )
