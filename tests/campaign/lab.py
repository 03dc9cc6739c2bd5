"""One cluster with every controller, for many edits at once."""

import requests
import yaml

from tests.campaign.draw import OPERATORS, tracking
from tests.lab import Lab, argo, objects, operators
from tests.lab.flux import WithFlux

WIDGETS = "example.com/v1"


class CampaignLab(WithFlux, Lab):
    poll = 1.5

    def __init__(self, folder, edits):
        super().__init__(folder)
        self._edits = edits

    def until(self, condition, what, timeout=90):
        """A controller may have a whole batch in its queue."""
        return super().until(condition, what, 2 * timeout)

    def ask_for_sync(self, name):
        """As bob would in the web interface. False if a sync is running."""
        session = yaml.safe_load((self.folder / "bob.argocd").read_text())["users"][0]
        with requests.Session() as client:
            client.trust_env = False
            answer = client.post(
                f"http://{argo.address(self, argo.SERVER)}/api/v1/applications/{name}/sync",
                json={},
                headers={"Authorization": f"Bearer {session['auth-token']}"},
                timeout=120,
            )
        if not answer.ok and "already in progress" not in answer.text:
            raise RuntimeError(f"Could not sync {name}: {answer.text}")
        return answer.ok

    def _start(self):
        super()._start()
        edits = self._edits
        if method := tracking(edits[0].seed, edits[0].number):
            self.configure({"application.resourceTrackingMethod": method})
        self.define(objects.definition(WIDGETS, "Widget"))
        if any({"Kustomization", "HelmRelease"} & set(each.reconcilers) for each in edits):
            self._start_flux()
        if any(each.neighbour in OPERATORS for each in edits):
            operators.start(self)
