"""Proxies and credentials, as kubectl takes them. The server and the proxies are stand-ins."""

import base64
import json
import os
import pty
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from kubernetes.client import Configuration

from forensics.errors import ClusterError
from forensics.sources.cluster import logins
from forensics.sources.cluster.client import Client
from forensics.sources.cluster.config import find_contexts
from forensics.sources.cluster.proxies import set_proxy
from tests.recorder.mock import kubeconfig
from tests.support.cli import COMMAND

VERSION = "client.authentication.k8s.io/v1"


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        headers = {name.lower(): self.headers.get_all(name) for name in self.headers}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(headers).encode())

    def log_message(self, *_):
        pass


class Tunnel(socketserver.StreamRequestHandler):
    """SOCKS5 or CONNECT. It notes what it was asked, and always leads to the stand-in."""

    rbufsize = 0

    def handle(self):
        read, write = self.rfile.read, self.wfile.write
        if read(1) == b"\5":
            login = ""
            if 2 in read(read(1)[0]):
                write(b"\5\2")
                login = f"{read(read(2)[1]).decode()}:{read(read(1)[0]).decode()}"
                write(b"\1\0")
            else:
                write(b"\5\0")
            host = read(read(1)[0]).decode() if read(4)[3] == 3 else read(4).hex()
            read(2)
            write(b"\5\0\0\1" + bytes(6))
        else:
            head = [line.decode().split() for line in iter(self.rfile.readline, b"\r\n")]
            sent = [words[2] for words in head if words[0].lower() == "proxy-authorization:"]
            host, login = head[0][1].partition(":")[0], base64.b64decode("".join(sent)).decode()
            write(b"HTTP/1.1 %s\r\n\r\n" % (b"407 Who" if login == "eve:" else b"200 OK"))
        self.server.asked.append((host, login))
        with socket.create_connection(self.server.target) as far, suppress(OSError):
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@contextmanager
def running(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key"
    names = "-out ca -subj /CN=stand-in -addext subjectAltName=DNS:localhost"
    subprocess.run(f"{make} {names}".split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "ca", folder / "key")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
    server.socket, server.ca = tls.wrap_socket(server.socket, server_side=True), folder / "ca"
    with running(server):
        yield server


@pytest.fixture
def proxy(server):
    with running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)) as proxy:
        proxy.target, proxy.asked = server.server_address, []
        proxy.address = f"127.0.0.1:{proxy.server_address[1]}"
        yield proxy


@pytest.fixture
def config(tmp_path, server):
    def write(user=None, **cluster):
        cluster = {key.replace("_", "-"): value for key, value in cluster.items()}
        cluster["certificate-authority"] = str(server.ca)
        path = tmp_path / "kube" / "config"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            kubeconfig(f"https://localhost:{server.server_port}", user, cluster=cluster)
        )
        return path

    return write


def connect(path):
    return Client(find_contexts([], path)[0])


def sent(path):
    return connect(path).get("/version")


@pytest.mark.parametrize("scheme", ["socks5", "http"])
@pytest.mark.parametrize(("written", "login"), [("", ""), ("alice:p%40ss@", "alice:p@ss")])
def test_proxy_url_holds_against_no_proxy(config, proxy, monkeypatch, scheme, written, login):
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")
    headers = sent(config(proxy_url=f"{scheme}://{written}{proxy.address}"))
    assert proxy.asked == [("localhost", login)]
    assert "authorization" in headers and "proxy-authorization" not in headers


def test_a_proxy_that_fails_is_named_without_its_login(config, proxy):
    with pytest.raises(ClusterError, match=rf"\(407 Who\), through the proxy {proxy.address}"):
        sent(config(proxy_url=f"http://eve@{proxy.address}"))
    with pytest.raises(ClusterError, match=r"proxy-url .* socks5://"):
        sent(config(proxy_url=f"ftp://{proxy.address}"))


@pytest.mark.parametrize(
    ("environment", "chosen"),
    [
        ({"HTTPS_PROXY": "proxy.invalid:3128"}, "http://proxy.invalid:3128"),
        ({"HTTPS_PROXY": "socks5://proxy.invalid"}, "socks5h://proxy.invalid:1080"),
        ({"HTTPS_PROXY": "http://proxy.invalid", "NO_PROXY": "a,.prod.invalid"}, None),
        ({"HTTP_PROXY": "http://proxy.invalid", "ALL_PROXY": "http://proxy.invalid"}, None),
    ],
)
def test_which_proxy_the_environment_gives(monkeypatch, environment, chosen):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    configuration = Configuration(host="https://api.prod.invalid")
    set_proxy(configuration, "")
    assert configuration.proxy == chosen


@pytest.mark.parametrize(("file", "token"), [("token", "newer"), ("gone", "older")])
def test_a_token_file_comes_before_a_token(config, file, token):
    path = config({"token": "older", "tokenFile": file})
    path.with_name("token").write_text("newer\n")
    assert sent(path)["authorization"] == [f"Bearer {token}"]


def test_a_token_file_is_read_again_after_a_minute(config, monkeypatch):
    path = config({"tokenFile": "token"})
    path.with_name("token").write_text("first")
    client = connect(path)
    client.log_in()
    path.with_name("token").write_text("second")
    assert client.get("/")["authorization"] == ["Bearer first"]
    later = logins.now() + 61 * 10**6
    monkeypatch.setattr(logins, "now", lambda: later)
    assert client.get("/")["authorization"] == ["Bearer second"]


def test_impersonation_has_its_extras(config):
    extras = {"example.com/reason": ["incident", "on call"]}
    headers = sent(config({"token": "t", "as": "bob", "as-user-extra": extras}))
    assert headers["impersonate-user"] == ["bob"]
    assert headers["impersonate-extra-example.com%2freason"] == ["incident", "on call"]


def plugin(config, body, **spec):
    """A kubeconfig whose plugin lies beside it. `body` sets `status`."""
    exec_ = {"apiVersion": VERSION, "command": "./bin/login", "interactiveMode": "IfAvailable"}
    path = config({"exec": exec_ | spec})
    (program := path.with_name("bin") / "login").parent.mkdir()
    program.write_text(
        f"#!{sys.executable} -I\nimport json, os\n{body}\n"
        f"print(json.dumps(dict(apiVersion='{VERSION}', kind='ExecCredential', status=status)))"
    )
    program.chmod(0o700)
    return path


def test_a_plugin_is_found_beside_the_kubeconfig_and_runs_where_the_command_does(
    config, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    path = plugin(config, "status = {'token': os.getcwd()}")
    assert sent(path)["authorization"] == [f"Bearer {tmp_path}"]


def test_a_plugin_is_told_of_the_cluster(config, server):
    body = "status = {'token': os.environ['KUBERNETES_EXEC_INFO'].strip()}"
    (header,) = sent(plugin(config, body, provideClusterInfo=True))["authorization"]
    assert json.loads(header.removeprefix("Bearer "))["spec"] == {
        "interactive": False,
        "cluster": {
            "server": f"https://localhost:{server.server_port}",
            "certificate-authority-data": base64.b64encode(server.ca.read_bytes()).decode(),
            "config": None,
        },
    }


def test_a_token_serves_until_it_expires_and_while_its_renewal_fails(config, monkeypatch, caplog):
    body = (
        "if os.path.exists(__file__ + '.stop'): exit('session expired')\n"
        "status = {'token': str(os.getpid()), 'expirationTimestamp': '2026-03-01T09:01:00Z'}"
    )
    clock = [logins.parse_time("2026-03-01T09:00:00Z")]
    monkeypatch.setattr(logins, "now", lambda: clock[0])
    client = connect(path := plugin(config, body))

    def token(seconds):
        clock[0] += seconds * 10**6
        return client.get("/")["authorization"]

    first, second, third = token(0), token(59), token(2)
    assert first == second != third
    (path.with_name("bin") / "login.stop").touch()
    assert token(1) == third and "session expired" in caplog.text


def test_a_missing_plugin_gives_its_hint(config):
    path = plugin(config, "", command="no-such-login", installHint="Run: brew install login")
    with pytest.raises(ClusterError, match="no-such-login was not found: Run: brew install login"):
        sent(path)


def test_on_a_terminal_a_failing_plugin_speaks_for_itself(config):
    path = plugin(config, "exit('session expired')")
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    done = subprocess.run([*COMMAND, "status", "--kubeconfig", path], **streams, timeout=120)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while data := terminal.read(4096):
            shown += data
    assert done.returncode == 2
    assert b"session expired" in shown and b"login exited with 1" in shown
