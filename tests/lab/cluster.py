"""etcd and an API server, with named users and an audit log."""

import json
import os
import secrets
import signal
import subprocess
from pathlib import Path

import yaml

from tests.lab import objects, tools
from tests.lab.client import Client
from tests.lab.processes import Processes
from tests.lab.recorder import Recorder
from tests.lab.waiting import POLL, dig, until
from tests.support.cli import forensics

ADMINS = ["lab", "alice", "bob", "recorder"]
ARGO_ACCOUNTS = [
    "argocd-server",
    "argocd-application-controller",
    "argocd-applicationset-controller",
]
FLUX_ACCOUNTS = ["kustomize-controller", "helm-controller", "source-controller"]
# The name of each kubeconfig, and the user that the API server takes it for.
USERS = {
    **{name: f"system:serviceaccount:operators:{name}" for name in ("keda", "prometheus-operator")},
    **{name: name for name in [*ADMINS, "unprivileged"]},
    **{name: f"system:serviceaccount:argocd:{name}" for name in ARGO_ACCOUNTS},
    "kube-controller-manager": "system:kube-controller-manager",
    "kubelet": "kubelet-stand-in",
    **{name: f"system:serviceaccount:flux-system:{name}" for name in FLUX_ACCOUNTS},
}
AUDIT_RULES = [
    {"level": "Metadata", "users": ["recorder", "unprivileged"]},
    {"level": "None", "verbs": ["get", "list", "watch"]},
    {"level": "None", "users": ["system:apiserver"]},
    {"level": "None", "resources": [{"group": "coordination.k8s.io"}]},
    {"level": "Metadata", "resources": [{"resources": ["secrets", "serviceaccounts/token"]}]},
    {"level": "RequestResponse"},
]


def first_port():
    """Each of pytest's workers has a lab of its own."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    return int(os.environ.get("LAB_PORT", "21000")) + 20 * worker


class Cluster:
    """Takes three ports. No controller runs, so nothing writes but the test."""

    default_namespace = "default"
    poll = POLL

    def __init__(self, folder, port=None, context="bare", flags=()):
        self.folder = Path(folder).resolve()
        self.port = port or first_port() + 15
        self.context = context
        self.flags = list(flags)
        self.server = f"https://127.0.0.1:{self.port}"
        self.authority = self.folder / "certs" / "apiserver.crt"
        self.audit_log = self.folder / "audit.log"
        self.tokens = {name: secrets.token_hex(16) for name in USERS}
        self.processes = Processes(self.folder)
        self.api = self.client("lab")
        self.programs = tools.kubernetes()

    def __enter__(self):
        self.processes.guard()
        return self.up()

    def __exit__(self, *_):
        self.down()

    def up(self):
        try:
            self._start()
        except BaseException:
            self.down()
            raise
        return self

    def down(self):
        self.processes.stop()

    def kill(self):
        """Ends the API server with SIGKILL. etcd keeps the objects."""
        self.processes.kill("kube-apiserver")

    def restart(self):
        if "kube-apiserver" in self.processes.running:
            self.kill()
        self._start_api_server()

    def freeze(self):
        """Stops the API server with its connections open."""
        self.processes.running["kube-apiserver"].send_signal(signal.SIGSTOP)

    def thaw(self):
        self.processes.running["kube-apiserver"].send_signal(signal.SIGCONT)
        self.until(self.api.ready, "the API server")

    def kubeconfig(self, user="alice"):
        return self.folder / f"{user}.kubeconfig"

    def client(self, user):
        return Client(self.server, self.authority, self.tokens[user])

    def env(self, user="alice"):
        """The variables that point kubectl, Helm and forensics at this cluster."""
        return {
            "PATH": f"{self.folder / 'bin'}:{self.programs}:{os.environ['PATH']}",
            "KUBECONFIG": str(self.kubeconfig(user)),
            "KUBECACHEDIR": str(self.folder / "cache"),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def environment(self, user="alice"):
        """`env` over this process's variables, less those that name another cluster."""
        foreign = ("KUBERNETES_", "ARGOCD_", "HELM_", "GIT_")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
        return inherited | {"XDG_CONFIG_HOME": str(self.folder / "config")} | self.env(user)

    def run(self, *command, user="alice", stdin=None):
        done = subprocess.run(
            list(map(str, command)),
            env=self.environment(user),
            cwd=self.folder,
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=180,
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def shell(self, line, user="alice"):
        return self.run("sh", "-ec", line, user=user)

    def kubectl(self, *args, user="alice", stdin=None):
        return self.run("kubectl", *args, user=user, stdin=stdin)

    def apply(self, *manifests, user="alice", flags=()):
        self.kubectl("apply", *flags, "-f", "-", user=user, stdin=yaml.safe_dump_all(manifests))

    def patch(self, target, patch, namespace=None, user="alice", type=None):
        """`kubectl patch`: a list is a JSON patch, a dict a merge patch. Returns the response."""
        type = type or ("json" if isinstance(patch, list) else "merge")
        flags = ["-n", namespace or self.default_namespace, "--type", type, "-o", "json"]
        flags += ["--show-managed-fields", "-p", json.dumps(patch)]
        return json.loads(self.kubectl("patch", target, *flags, user=user))

    def path(self, target, namespace=None):
        kind, name = target.split("/")
        return self.api.path(kind, namespace or self.default_namespace, name)

    def get(self, target, namespace=None):
        return self.api.request("GET", self.path(target, namespace))

    def value(self, target, path, namespace=None):
        return dig(self.get(target, namespace), path)

    def list(self, kind, namespace=None):
        return (self.api.request("GET", self.api.path(kind, namespace)) or {}).get("items", [])

    def create(self, *manifests):
        """Sets the scene, as the user and field manager `lab`."""
        for manifest in manifests:
            namespace = manifest["metadata"].get("namespace", self.default_namespace)
            made = self.api.request("POST", self.api.path(manifest["kind"], namespace), manifest)
            assert made, f"Could not create {manifest['kind']} in {namespace}"

    def merge(self, target, patch, namespace=None):
        path = self.path(target, namespace)
        return self.api.request("PATCH", path, patch, "application/merge-patch+json")

    def namespace(self, name):
        def phase():
            return self.value(f"namespace/{name}", "status.phase")

        self.until(lambda: phase() != "Terminating", f"the old namespace {name} to go")
        if not phase():
            self.create(objects.manifest("v1", "Namespace", name))
        return name

    def define(self, *definitions):
        """Creates CustomResourceDefinitions and waits until they are served."""
        self.create(*definitions)
        for definition in definitions:
            kind = definition["spec"]["names"]["kind"]
            self.until(lambda kind=kind: self._lists(kind), f"the kind {kind}")

    def grant(self, namespace=None, resources=("*",), groups=("*",)):
        """Lets `unprivileged` read in one namespace, or everywhere."""
        self.create(*objects.read_rights("unprivileged", namespace, resources, groups))

    def until(self, condition, what, timeout=90):
        """`waiting.until`, which also fails as soon as one of the lab's processes has died."""
        return until(lambda: self.processes.check() or condition(), what, timeout, self.poll)

    def wait(self, target, path, value, namespace=None, timeout=90):
        self.until(
            lambda: self.value(target, path, namespace) == value,
            lambda: f"{target} {path} = {value!r}: {json.dumps(self.get(target, namespace))}",
            timeout,
        )

    def audit_mark(self):
        return self.audit_log.stat().st_size

    def audit(self, since=0):
        """The audit events after a mark."""
        with open(self.audit_log, "rb") as log:
            if since:
                # A mark may fall inside a line that was being written.
                log.seek(since - 1)
                log.readline()
            return [json.loads(line) for line in log if line.endswith(b"\n")]

    def record(self, path, *args, user="recorder", env=None, look_back=False):
        """`forensics record` as a context manager, entered once it is ready.

        A cluster that tests share remembers the earlier ones, so it looks back only if asked to.
        """
        args = args if look_back else (*args, "--no-look-back")
        return Recorder(path, args, self.environment(user) | (env or {}), self.processes)

    def save(self, path, *args, user="recorder"):
        """`forensics record --once`, which looks back."""
        return forensics(
            "record", path, "--once", *args, env=self.env(user) | {"FORENSICS_DEBUG": "1"}
        )

    def _lists(self, kind):
        return self.api.serves(kind) and self.api.request("GET", self.api.path(kind))

    def _start(self):
        self._write_users()
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": AUDIT_RULES}
        policy["omitStages"] = ["RequestReceived"]
        (self.folder / "audit-policy.json").write_text(json.dumps(policy))
        self.run("openssl", "genrsa", "-out", "accounts.key", "2048")
        clients, peers = (f"http://127.0.0.1:{self.port + offset}" for offset in (1, 2))
        self.spawn(
            "etcd",
            "--unsafe-no-fsync",
            data_dir="etcd",
            listen_client_urls=clients,
            advertise_client_urls=clients,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        self._start_api_server()
        self.until(lambda: self.get("namespace/default"), "the default namespace")

    def _start_api_server(self):
        self.spawn(
            "kube-apiserver",
            *self.flags,
            etcd_servers=f"http://127.0.0.1:{self.port + 1}",
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=self.port,
            cert_dir="certs",
            endpoint_reconciler_type="none",
            service_cluster_ip_range="127.99.0.0/16",
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="https://127.0.0.1",
            service_account_key_file="accounts.key",
            service_account_signing_key_file="accounts.key",
            disable_admission_plugins="ServiceAccount",
            feature_gates="MutatingAdmissionPolicy=true",
            runtime_config="admissionregistration.k8s.io/v1beta1=true",
            audit_policy_file="audit-policy.json",
            audit_log_path=self.audit_log,
            audit_log_maxsize=10_000,
        )
        self.until(self.api.ready, "the API server", timeout=180)

    def start_controller_manager(self):
        self.spawn(
            "kube-controller-manager",
            "--use-service-account-credentials",
            kubeconfig=self.kubeconfig("kube-controller-manager"),
            leader_elect="false",
            secure_port=0,
            service_account_private_key_file="accounts.key",
            horizontal_pod_autoscaler_sync_period="2s",
        )

    def spawn(self, program, *args, env=None, **flags):
        """Starts a server. Each keyword is a flag, with `_` for `-`."""
        written = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        environment = self.environment(program if program in USERS else "lab") | (env or {})
        environment["GOGC"] = "300"  # The lab is short of CPU time, not of memory.
        self.processes.start(Path(program).name, [program, *args, *written], environment)

    def _write_users(self):
        rows = []
        for name, user in USERS.items():
            group = "viewers" if name == "unprivileged" else "system:masters"
            rows.append(f"{self.tokens[name]},{user},{name},{group}\n")
            # Entries are named after the context, so that two clusters' files can be merged.
            account = f"{self.context}-{name}"
            cluster = {"server": self.server, "certificate-authority": str(self.authority)}
            context = {"cluster": self.context, "user": account}
            context["namespace"] = self.default_namespace
            config = {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": self.context,
                "clusters": [{"name": self.context, "cluster": cluster}],
                "users": [{"name": account, "user": {"token": self.tokens[name]}}],
                "contexts": [{"name": self.context, "context": context}],
            }
            self.kubeconfig(name).write_text(yaml.safe_dump(config))
        (self.folder / "tokens.csv").write_text("".join(rows))
