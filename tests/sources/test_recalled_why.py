"""`why` without a recording, on what has gone or keeps changing, against a stand-in on loopback."""

import json

import pytest

from forensics.api.log import log
from forensics.api.why import why
from forensics.errors import UsageError
from forensics.render.governance import write_governance
from tests.analysis.test_deletions import ARGO_CD, CASCADES, mark_deleted, owned, syncing
from tests.recorder.conftest import no_cluster_of_this_machine, serve  # noqa: F401
from tests.sources.test_look_back import start  # noqa: F401
from tests.support.answers import printed
from tests.support.remembering import Remembering, number
from tests.support.stories import Deployed, settings, web

# ruff: noqa: F811


@pytest.fixture
def asked(story, start):
    return lambda: why("cm/settings", namespace="shop", where=start(Remembering(story)))


def test_an_object_went_with_an_application_that_is_gone_too(story, asked):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    app.heal()
    mark_deleted(story, app.app, CASCADES)
    story.delete(app.target, *ARGO_CD)
    story.delete(app.app, *ARGO_CD)
    answer = asked()
    assert (answer.deletion.cause, answer.deletion.chain[0].name) == ("collected", "shop")
    assert [revert.mechanism for revert in answer.reverts] == ["self-heal"]


def test_a_prune_is_found_behind_a_later_sync(story, asked):
    app = Deployed(story, settings())
    with syncing(app):
        story.delete(app.target, *ARGO_CD)
    app.entry = app.entry | {"name": "other"}
    app._report({"status.resources": [app.entry | {"namespace": "shop"}]})
    with syncing(app, "Synced"):
        pass
    assert asked().deletion.cause == "pruned"


def test_a_field_that_commits_changed_back_is_told(story, asked):
    app = Deployed(story, settings(mode="normal"))
    app.commit({"data.mode": "debug"})
    app.commit({"data.mode": "normal"})
    answer = asked()
    assert "CHANGED BACK  ConfigMap/settings" in printed(write_governance, answer)
    assert answer.save


def test_the_chain_goes_on_above_an_owner_that_is_gone(story, start):
    deployment = story.create(web())
    replicas = owned(story, deployment, "ReplicaSet", "web-1")
    child = owned(story, replicas, "ConfigMap", "c", "v1")
    for name in (deployment, replicas, child):
        story.wait(1).delete(name)
    answer = why("cm/c", namespace="shop", where=start(Remembering(story)))
    assert [ref.name for ref in answer.deletion.chain] == ["web-1", "web"]


def test_a_namespace_that_is_gone_still_has_a_log(story, start):
    story.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}})
    story.delete(story.create(settings()))
    server = Remembering(story)

    def listing_namespaces(url):
        if url.partition("?")[0].endswith("/api/v1/namespaces"):
            return 200, json.dumps({"metadata": {}, "items": [story.objects["Namespace/other"]]})
        return server(url)

    where = start(listing_namespaces)
    assert [c.action for c in log(namespace="shop", where=where).changes] == ["created", "deleted"]
    with pytest.raises(UsageError, match="no namespace shpo"):
        log(namespace="shpo", where=where)


def test_a_deletion_just_before_the_cache_begins_is_found(story, start):
    app = Deployed(story, settings(mode="normal"))
    for count in range(20):
        app._report({"status.reconciledAt": str(count)})
    story.delete(app.target)
    server = Remembering(story, cached_after=number(story.observations[-1]) + 1)
    story.wait(30)
    app.sync("bob")
    answer = why("cm/settings", namespace="shop", where=start(server))
    assert [(found.field, found.mechanism) for found in answer.reverts] == [(None, "manual-sync")]
