"""Credentials in URLs are never stored, and a change to one still shows."""

import json

import pytest

from forensics.evidence.secrets import SecretTokens, masked
from forensics.kube.diff import diff
from forensics.kube.tokens import with_masked_urls
from forensics.recipes.repository import address

URLS = {
    "postgres://app:{}@db:5432/x": "postgres://***@db:5432/x",
    "redis://:{}@cache": "redis://***@cache",
    "nats://{}@bus": "nats://***@bus",
    "ssh://git:{}@host/a.git": "ssh://***@host/a.git",
    "https://bot:{}/x?y#z@git.example/a.git": "https://***@git.example/a.git",
    "https://me@corp:p@{}@host/a@v1": "https://***@host/a@v1",
    "https://me:a&<{}@host": "https://***@host",
    "--to=amqp://a:{0}@one/,amqp://b:{0}@two/ -v": "--to=amqp://***@one/,amqp://***@two/ -v",
    "https://host/a?ref=main&private_token={}&x=1": "https://host/a?ref=main&private_token=***&x=1",
    "s3://b/o?X-Amz-Credential={0}&X-Amz-Signature={0}": (
        "s3://b/o?X-Amz-Credential=***&X-Amz-Signature=***"
    ),
    "(see https://host/hook?sig={}).": "(see https://host/hook?sig=***).",
    "jdbc:sqlserver://db;user=a;password={};x=1": "jdbc:sqlserver://db;user=a;password=***;x=1",
    "url: 'https://host?api_key={}'\nport: 1": "url: 'https://host?api_key=***'\nport: 1",
}


@pytest.mark.parametrize(("url", "shown"), URLS.items())
def test_it_is_a_token_that_compares_under_one_key(url, shown):
    tokens = SecretTokens()
    old, new = (tokens.scrub({"args": [url.format(word)]}) for word in ("hunter2", "marlin"))
    assert with_masked_urls(old["args"][0]) == shown == masked(url.format("hunter2"))
    assert len(diff(old, new)) == 1
    assert diff(old, SecretTokens().scrub({"args": [url.format("marlin")]})) == []
    assert SecretTokens().scrub(old) == old


@pytest.mark.parametrize("url", URLS)
def test_the_copy_that_go_escaped_has_the_same_token(url):
    url = url.format("hunter2")
    copy = json.dumps({"url": url}).replace("&", "\\u0026").replace("<", "\\u003c")
    clean = SecretTokens().scrub({"url": url, "copy": copy})
    assert json.loads(clean["copy"])["url"] == clean["url"] != url


@pytest.mark.parametrize(
    "url",
    [
        "ssh://git@host:22/a.git",
        "git@host:a/b.git",
        "docker-pullable://web@sha256:abc",
        "docker-pullable://registry:5000/web@sha256:abc",
        "https://host:8443/@scope/package?ref=v1&timeout=30&authSource=admin",
        "https://host?notify=me@example.com",
        "postgres://$(USER):$(PASSWORD)@db/x?password=${PASSWORD}",
        "https://ci:{{.token}}@host/{{.repo}}",
    ],
)
def test_what_is_no_credential_stays(url):
    assert SecretTokens().scrub({"url": url}) == {"url": url}


def test_an_early_recording_s_mask_compares_with_no_token_but_the_rest_does():
    def at(host):
        return SecretTokens().scrub({"url": f"https://me:pw@{host}"})

    assert diff({"url": "https://***@a"}, at("a")) == []
    assert len(diff({"url": "https://***@a"}, at("b"))) == len(diff(at("a"), at("b"))) == 1


@pytest.mark.parametrize("url", ["https://me:a/b@host/shop.git", "https://host/shop.git?token=x"])
def test_a_clone_is_still_matched(url):
    stored = SecretTokens().scrub({"url": url})["url"]
    assert address(stored) == address(url) == address("git@host:shop")
