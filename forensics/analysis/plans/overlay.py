"""A view as it would be after some edits, for trying a fix out without touching anything."""

from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.view import Listing, Lookup
from forensics.kube.identity import GroupKind, Identity
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate


class Overlay(Estate):
    def __init__(self, view: Estate, edited: dict[Identity, Observation] | None = None) -> None:
        super().__init__(view, view.registry)
        self._unedited, self._edited = view, edited or {}

    def after(self, edit: Edit) -> "Overlay":
        edit = self.rebase(edit)
        result = replace(edit.target, body=edit.result, content_hash=None)
        return Overlay(self._unedited, {**self._edited, result.identity: result})

    def rebase(self, edit: Edit) -> Edit:
        return replace(edit, target=self._current(edit.target))

    def get(self, identity: Identity) -> Lookup:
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
        return self._edited.get(version.identity, version)

    def _listing(self, listing: Listing) -> Listing:
        return Listing(listing.presence, [self._current(version) for version in listing])
