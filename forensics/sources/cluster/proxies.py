"""Chooses the proxy for a cluster as kubectl does."""

import re
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies_environment

import urllib3
from kubernetes.client.rest import should_bypass_proxies

from forensics.errors import ClusterError

_LOOPBACK = re.compile(r"https?://(localhost|127(\.\d+){3}|\[::1\])([:/]|$)")
# Go lets a SOCKS proxy resolve the name, which urllib3 spells with an `h`.
_SCHEMES = {"http": "http", "https": "https", "socks5": "socks5h", "socks5h": "socks5h"}


def set_proxy(configuration: Any, proxy_url: str) -> None:
    """A kubeconfig's `proxy-url` holds whatever the environment says."""
    chosen = proxy_url or _from_environment(configuration.host)
    configuration.proxy = configuration.no_proxy = None
    if not chosen:
        return
    try:
        url = urllib3.util.parse_url(chosen if "://" in chosen else f"http://{chosen}")
    except ValueError:
        url = urllib3.util.Url()
    if url.scheme not in _SCHEMES or not url.host:
        raise ClusterError(
            f"{'The proxy-url of the kubeconfig' if proxy_url else 'HTTPS_PROXY or HTTP_PROXY'} is "
            "no URL that starts with http://, https:// or socks5://. Mend it."
        )
    scheme, login = _SCHEMES[url.scheme], unquote(url.auth or "")
    if scheme == "socks5h":
        configuration.proxy = url._replace(scheme=scheme, port=url.port or 1080).url
        return
    configuration.proxy = url._replace(auth=None).url
    if login:
        login += "" if ":" in login else ":"
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)


def _from_environment(server: str) -> str:
    proxies = getproxies_environment()
    if _LOOPBACK.match(server) or should_bypass_proxies(server, proxies.get("no", "")):
        return ""
    return proxies.get(server.partition(":")[0], "")
