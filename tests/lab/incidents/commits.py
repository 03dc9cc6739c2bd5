"""Incidents whose culprit is a commit. Each ships with its repository."""

import yaml

from tests.lab import scenes
from tests.lab.incidents.incident import incident, reverted
from tests.lab.objects import application
from tests.lab.scenes import ENABLED, IMAGE

CHAIN = "Application/ledger", "Application/ledger-root"


def _ledger(repo, enabled, **labels):
    app = application("ledger", repo, "web", "ledger", {"enabled": enabled, "selfHeal": True})
    app["metadata"] |= {"labels": labels} if labels else {}
    return {"apps/ledger.yaml": app}


def _turned_off_and_on(explanation):
    [found] = explanation["changedBack"]
    assert (found["object"]["name"], found["field"]) == ("ledger", ENABLED)


@incident(
    reverted("Deployment/web", IMAGE, "auto-sync", *CHAIN),
    title="A commit about something else turns automated sync back on",
    commands=(
        "explain {} --repo a-commit-did-it",
        "blame app/ledger --from {} --repo a-commit-did-it",
        "report {} --repo a-commit-did-it",
    ),
    also=_turned_off_and_on,
)
def a_commit_did_it(lab, recording):
    """alice does it properly: she turns automated sync off in Git, and only then sets a hotfix
    image. Three more commits arrive in one sync, and her hotfix is gone. The newest of them is
    her own, and none says anything about syncing.
    """
    repo = lab.repo("ledger", scenes.web())
    lab.namespace("ledger")
    repo.commit(_ledger(repo, True), "Add the Application")
    lab.apply(application("ledger-root", repo, "apps", "argocd"))
    lab.synced("ledger-root", "ledger")
    with recording():
        scenes.release(lab, repo, "ledger-root", _ledger(repo, False), "Pause ledger for a hotfix")
        lab.wait("app/ledger", ENABLED, False)
        scenes.set_image(lab, "ledger", "web:1.0-hotfix")
        lab.wait("app/ledger", "status.sync.status", "OutOfSync")
        repo.commit({"README.md": "# Ledger\n"}, "Add a README", author="bob")
        labelled = _ledger(repo, True, team="payments")
        repo.commit(labelled, "Label the Applications by team", author="bob")
        restyled = {name: yaml.safe_dump(app, indent=4) for name, app in labelled.items()}
        revision = repo.commit(restyled, "Indent by four spaces")
        lab.refresh("ledger", "ledger-root")
        lab.synced("ledger-root", revision=revision)
        lab.wait("app/ledger", ENABLED, True)
        lab.synced("ledger", revision=revision)
    return repo
