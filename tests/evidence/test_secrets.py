import base64
import json

import pytest

from forensics.evidence.secrets import SecretTokens
from forensics.kube.diff import diff
from forensics.kube.schema import LAST_APPLIED
from tests.support.stories import manifest

PLAIN = "hunter2-canary"
ENCODED = base64.b64encode(PLAIN.encode()).decode()


def secret(metadata=None, **rest):
    return manifest("v1", "Secret", "db", metadata=metadata, **rest)


INNER = secret(stringData={"password": PLAIN})


@pytest.mark.parametrize(
    "obj",
    [
        secret(data={"password": ENCODED}),
        secret(data=ENCODED),
        secret({"annotations": {LAST_APPLIED: json.dumps(INNER)}}),
        secret({"annotations": {LAST_APPLIED: json.dumps(INNER)[:-2]}}),
        secret({"annotations": {"kapp.k14s.io/original": json.dumps(INNER)}}),
        secret({"labels": {"argocd.argoproj.io/secret-type": "cluster"}}, data={"config": ENCODED}),
        manifest("example.com/v1", "Bundle", "b", spec={"objects": [INNER]}),
        manifest("example.com/v1", "Bundle", "b", spec={"copy": json.dumps(INNER)}),
        manifest("v1", "Event", "e", message=f'Secret "db" is invalid: map[data:map[p:{ENCODED}]]'),
        manifest("example.com/v1", "Repo", "r", spec={"url": f"https://me:{PLAIN}@example.com/x"}),
        manifest("example.com/v1", "Repo", "r", spec={"url": f"https://{PLAIN}@example.com/x"}),
    ],
)
def test_no_value_survives(obj):
    text = SecretTokens().scrubbed_json(obj).decode()
    assert PLAIN not in text and ENCODED not in text


@pytest.mark.parametrize(
    "body",
    [
        {"data": {"password": ENCODED}},
        [{"op": "replace", "path": "/data/password", "value": ENCODED}],
        [{"op": "add", "path": "/stringData", "value": {"password": PLAIN}}],
        [{"op": "replace", "path": "", "value": INNER}],
    ],
)
def test_no_value_survives_in_a_patch(body):
    text = json.dumps(SecretTokens().scrub_request(body))
    assert "secret-token" in text and PLAIN not in text and ENCODED not in text


def test_tokens_compare_only_under_one_key():
    tokens, old, new = SecretTokens(), secret(data={"p": ENCODED}), secret(data={"p": "b3RoZXI="})
    assert tokens.token(PLAIN) == tokens.token(ENCODED, encoded=True)
    assert len(diff(tokens.scrub(old), tokens.scrub(new))) == 1
    assert diff(tokens.scrub(old), tokens.scrub(secret(data={"p": "e3sgLmEgfX0="})))  # {{ .a }}
    assert diff(tokens.scrub(old), SecretTokens().scrub(new)) == []
    assert SecretTokens().scrub(tokens.scrub(old)) == tokens.scrub(old)
