"""Serves a recorder's health and Prometheus metrics."""

import socket
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from forensics.errors import UsageError
from forensics.kube.times import SECOND, now
from forensics.recorder import metrics
from forensics.recorder.progress import Progress

# A recorder that has stored nothing, not even a heartbeat, for this long is stuck.
_STUCK = 120 * SECOND
_TEXT = "text/plain; charset=utf-8"


class Endpoint(ThreadingHTTPServer, Collector):
    """Takes its port at once, so that a port in use stops the run before anything is written."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        host = host.strip("[]") or "127.0.0.1"
        if not (port.isascii() and port.isdigit() and int(port) < 65536):
            raise UsageError(f"--listen takes PORT or HOST:PORT, not {address!r}.")
        if host == "::" and not socket.has_dualstack_ipv6():
            host = "0.0.0.0"
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, int(port)), _Handler)
        except (OSError, TypeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UsageError(f"Cannot listen on {address}: {cause}. Choose another.") from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"
        self._progress: Progress | None = None
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6 and socket.has_dualstack_ipv6():
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        # HTTPServer's own would also look the host up in DNS.
        TCPServer.server_bind(self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A scraper that hangs up is none of the recorder's concern."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def report(self, progress: Progress) -> None:
        self._progress, progress.listening = progress, self.url

    def answer(self, path: str) -> tuple[int, str, bytes]:
        latest = self._progress.latest if self._progress else None
        if path == "/metrics":
            return 200, CONTENT_TYPE_LATEST, generate_latest(self._registry)
        if path not in ("/healthz", "/readyz"):
            return 404, _TEXT, b"Try /metrics, /healthz or /readyz.\n"
        if latest and now() - latest[1] > _STUCK:
            return 503, _TEXT, b"stuck\n"
        if path == "/readyz" and not (latest and latest[0].ready and latest[0].kinds):
            return 503, _TEXT, b"not recording\n"
        return 200, _TEXT, b"ok\n"

    def collect(self) -> Iterator[Metric]:
        if not (self._progress and self._progress.latest):
            return
        yield from metrics.of_status(*self._progress.latest)
        yield from metrics.of_findings(self._progress.tally.counts())
        watch = self._progress.pauses
        yield from metrics.of_pauses(watch.latest if watch else None)


class _Handler(BaseHTTPRequestHandler):
    server: Endpoint
    timeout = 10

    def do_GET(self) -> None:
        status, content_type, body = self.server.answer(self.path.partition("?")[0])
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
