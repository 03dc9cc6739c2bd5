"""A fault injector: a loopback proxy in front of the lab's real API server."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml


@dataclass
class Fault:
    """Answers the next `times` requests whose URL has all of `words`."""

    words: tuple
    code: int
    times: float
    as_event: bool
    served: int = 0


class FaultInjector(ThreadingHTTPServer):
    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.cluster = cluster
        self.faults, self.watches, self.requests = [], set(), []
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(cluster.authority, cluster.authority.with_suffix(".key"))
        self.upstream_tls = ssl.create_default_context(cafile=cluster.authority)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        self.shutdown()
        self.server_close()

    def finish_request(self, request, address):
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            self.tls.wrap_socket(request, server_side=True) as secured,
        ):
            super().finish_request(secured, address)

    def kubeconfig(self, folder, user="recorder"):
        config = yaml.safe_load(self.cluster.kubeconfig(user).read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{self.server_port}"
        path = folder / "injected.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def fail(self, code, *words, times=float("inf"), as_event=False):
        self.faults.append(fault := Fault(words, code, times, as_event))
        return fault

    def mend(self):
        self.faults.clear()

    def watching(self, word):
        return [relay for relay in list(self.watches) if word in relay.path and not relay.stalled]

    def cut(self, word=""):
        """Drops the open watches' connections."""
        for relay in list(self.watches):
            if word in relay.path:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(relay.connection, socket.SHUT_RDWR)
                self.watches.discard(relay)

    def stall(self, word):
        """Leaves the open watches connected, but passes nothing more on."""
        for relay in self.watching(word):
            relay.stalled = True


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    stalled = False

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        for fault in list(self.server.faults):
            if fault.served < fault.times and all(word in self.path for word in fault.words):
                fault.served += 1
                self._inject(fault)
                return
        port, tls = self.server.cluster.port, self.server.upstream_tls
        with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", port, context=tls)) as up:
            up.request("GET", self.path, headers=dict(self.headers))
            answer = up.getresponse()
            self._begin(answer.status)
            if "watch=true" in self.path:
                self.server.watches.add(self)
            try:
                while data := answer.read1(1 << 16):
                    self._send(data)
                self._send(b"")
                if self.stalled:
                    self.rfile.read()
            finally:
                self.server.watches.discard(self)

    def _inject(self, fault):
        status = {"kind": "Status", "status": "Failure", "code": fault.code, "message": "injected"}
        self._begin(200 if fault.as_event else fault.code)
        body = {"type": "ERROR", "object": status} if fault.as_event else status
        self._send(json.dumps(body).encode() + b"\n")
        self._send(b"")

    def _begin(self, code):
        self.send_response(code)
        self.send_header("Transfer-Encoding", "chunked")
        if code == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()

    def _send(self, data):
        if not self.stalled:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
