"""GET requests to one API server. There is no way to send anything else from here."""

import queue
import re
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3
from kubernetes.client.rest import RESTClientObject

from forensics.errors import ClusterError
from forensics.kube.values import Object, string
from forensics.sources.cluster.answers import parsed
from forensics.sources.cluster.config import Context, Credentials

CONNECT_SECONDS = 5.0
READ_SECONDS = 30.0
_RENEWAL_PAUSE = 2.0
_THROTTLED_TRIES = 4
_JSON = "application/json"
_PROXY_REFUSAL = re.compile(r"(?:Tunnel connection failed:|0x0\d:|SOCKS5) ([\w ]{1,80})")


class ApiError(ClusterError):
    """A request failed. `status` is 0 if no answer came."""

    def __init__(self, context: Context, status: int, cause: str, retry_after: float = 0) -> None:
        self.status, self.cause, self.retry_after = status, cause, retry_after
        where = f"The cluster of context {context.name} ({context.server})"
        if status == 401:
            message = f"{where} refused the credentials. Log in again, or check the kubeconfig."
        elif status:
            message = f"{where} answered {cause}. Check that kubectl works with this context."
        else:
            message = (
                f"{where} cannot be reached: {cause}. Check that it is running and that this is "
                "the context you meant."
            )
        super().__init__(message)

    @property
    def is_fatal(self) -> bool:
        """Whether any other request would fail too."""
        return self.status in (0, 401)


class _OpenFirst(queue.LifoQueue[Any]):
    """A watch that was cut off returns a closed connection, and a new one costs two round trips."""

    def _put(self, connection: Any) -> None:
        closed = connection is None or connection.is_closed
        self.queue.insert(0 if closed else len(self.queue), connection)


class Client:
    """Safe to share between threads."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._lock = threading.Lock()
        self._session: tuple[Credentials, urllib3.PoolManager] | None = None
        self._loaded = 0.0

    def log_in(self) -> None:
        """Call it before requests go out side by side, or each would retry a plugin that fails."""
        with self._lock:
            self._session = self._session or self._connect()

    def close(self) -> None:
        if self._session:
            self._session[1].clear()

    def get(
        self, path: str, query: Mapping[str, str] | None = None, *, accept: str = _JSON
    ) -> Object:
        """One JSON document. It waits out a short throttling."""
        tries = _THROTTLED_TRIES
        while True:
            try:
                response = self.open(path, query or {}, READ_SECONDS, accept=accept)
                break
            except ApiError as error:
                tries -= 1
                if error.status != 429 or not tries or error.retry_after > 5:
                    raise
                time.sleep(error.retry_after or 1)
        try:
            document = parsed(response.read())
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise ApiError(self.context, 0, _cause(error)) from error
        if not isinstance(document, dict):
            raise ApiError(self.context, response.status, "with something that is no API object")
        return document

    def open(
        self, path: str, query: Mapping[str, str], silence: float, *, accept: str = _JSON
    ) -> urllib3.BaseHTTPResponse:
        """A successful response, unread. Reading it fails after `silence` seconds without data."""
        url = self.context.server + path + (f"?{urlencode(query)}" if query else "")
        response = self._send(url, accept, silence)
        if response.status == 401 and self._renew():
            response.drain_conn()
            response = self._send(url, accept, silence)
        if response.status == 200:
            return response
        try:
            detail = string(orjson.loads(response.read(1 << 16)), "message")
        except (urllib3.exceptions.HTTPError, OSError, orjson.JSONDecodeError):
            detail = ""
        finally:
            response.close()
            response.release_conn()
        wait = response.headers.get("Retry-After", "")
        cause = f"{response.status} ({detail[:300] or response.reason})"
        raise ApiError(self.context, response.status, cause, int(wait) if wait.isdecimal() else 0)

    def lines(self, response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
        """Each whole line as soon as it arrives."""
        partial: list[bytes] = []
        try:
            for chunk in response.stream(1 << 16) if response.chunked else _reads(response):
                start = 0
                while (end := chunk.find(b"\n", start)) >= 0:
                    yield b"".join((*partial, chunk[start:end]))
                    partial.clear()
                    start = end + 1
                if start < len(chunk):
                    partial.append(chunk[start:])
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise ApiError(self.context, 0, _cause(error)) from error
        if partial:
            raise ApiError(self.context, 0, "the connection was cut")

    def _send(self, url: str, accept: str, silence: float) -> urllib3.BaseHTTPResponse:
        with self._lock:
            credentials, pool = self._session = self._session or self._connect()
            headers = urllib3.HTTPHeaderDict({"Accept": accept, "User-Agent": "forensics"})
            headers.extend(credentials.impersonation)
            for setting in credentials.configuration.auth_settings().values():
                headers["Authorization"] = (setting["value"] or "").strip()
        try:
            return pool.urlopen(
                "GET",
                url,
                headers=headers,
                redirect=False,
                retries=False,
                preload_content=False,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=silence),
            )
        except ValueError:
            raise ApiError(self.context, 0, "its address or token is malformed") from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            # The kubernetes client never renews a client certificate, and one may have expired.
            if isinstance(error, urllib3.exceptions.SSLError):
                self._renew()
            proxy = credentials.configuration.proxy
            via = f", through the proxy {urllib3.util.parse_url(proxy).netloc}" if proxy else ""
            raise ApiError(self.context, 0, _cause(error) + via) from error

    def _connect(self) -> tuple[Credentials, urllib3.PoolManager]:
        credentials = self.context.load()
        self._loaded = time.monotonic()
        credentials.configuration.connection_pool_maxsize = 64
        if not credentials.configuration.verify_ssl:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        pools = RESTClientObject(credentials.configuration).pool_manager
        # A SOCKS proxy has a kind of pool of its own.
        pool = type("Pool", (pools.pool_classes_by_scheme["https"],), {"QueueCls": _OpenFirst})
        pools.pool_classes_by_scheme = pools.pool_classes_by_scheme | {"https": pool}
        return credentials, pools

    def _renew(self) -> bool:
        """Reads the credentials again, unless another request has just done so."""
        with self._lock:
            if time.monotonic() - self._loaded > _RENEWAL_PAUSE:
                try:
                    self._session = self._connect()
                except ClusterError:
                    self._loaded = time.monotonic()
                    return False
        return True


def _reads(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    while chunk := response.read1(1 << 16):
        yield chunk


def _cause(error: BaseException) -> str:
    link: Any = error
    while link is not None:
        if isinstance(link, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({link.verify_message})"
        if isinstance(link, ssl.SSLError):
            return f"TLS failed ({link.reason or 'unreadable certificate or key'})"
        if isinstance(link, TimeoutError):
            return "it did not answer in time"
        if isinstance(link, OSError) and link.strerror:
            return link.strerror.lower()
        if isinstance(link, OSError) and (refusal := _PROXY_REFUSAL.search(str(link))):
            return f"the tunnel was refused ({refusal[1]})"
        link = link.__cause__ or link.__context__
    return "the connection was cut"
