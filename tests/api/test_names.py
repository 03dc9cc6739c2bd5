"""Objects and fields, as a user names them."""

import pytest

from forensics.errors import UsageError
from tests.support.answers import predict
from tests.support.stories import (
    web,
)

REPLICAS = "spec.replicas"


@pytest.mark.parametrize(
    ("target", "field", "hint"),
    [
        ("deploymnt/web", REPLICAS, "Did you mean Deployment.apps"),
        ("deploy/wbe", REPLICAS, "Did you mean Deployment/web -n shop"),
        ("deploy/web", "spec.template.spec.containers.app.image", "It has: [name=app]"),
        ("deploy/web", "metadata.labels.example.com", 'metadata.labels["example.com"]'),
        ("deploy/web", "image", "Did you mean spec.template.spec.containers[name=app].image?"),
        ("deploy/web", "metadata.labels.app.example.com/name", 'labels["app.example.com/name"]'),
        ("deploy", REPLICAS, "such as deploy/NAME"),
        ("deploy/web", "spec.replicas.count", "single value"),
    ],
)
def test_a_name_that_matches_nothing_gets_a_suggestion(story, target, field, hint):
    story.create(web(labels={"a": "b"}))
    with pytest.raises(UsageError) as error:
        predict(story, target, field, 1)
    assert hint in str(error.value)
