"""The kubernetes client's loader, with kubectl's rules for token files and credential plugins."""

import base64
import logging
from pathlib import Path
from typing import Any

from kubernetes.config import kube_config

from forensics.kube.times import Time, now, parse_time
from forensics.kube.values import Object, mappings, string
from forensics.sources.cluster.exec_plugin import PluginFailure, run_plugin

_Loader: Any = kube_config.KubeConfigLoader
_STATIC = ("client-certificate", "client-certificate-data", "username")
_TOLD = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
_PLUGIN_SETTINGS = "client.authentication.k8s.io/exec"
_SECOND = 10**6
_FILE_LIFE, _RETRY = 60 * _SECOND, 10 * _SECOND


class Login(_Loader):  # type: ignore[misc]
    #: When the token is to be read again.
    _due: Time | None = None

    def load_and_set(self, client_configuration: Any) -> None:
        super().load_and_set(client_configuration)
        if self._due is not None:
            client_configuration.refresh_api_key_hook = self._renew

    def _renew(self, configuration: Any) -> None:
        """Runs before each request. If it fails, the old token may still serve."""
        if self._due is not None and now() >= self._due:
            self._due = now() + _RETRY
            try:
                self._load_authentication()
            except (PluginFailure, OSError, UnicodeError) as error:
                logging.getLogger("forensics").warning(
                    "warning: The credentials were not renewed: %r", str(error)
                )
            configuration.api_key["BearerToken"] = self.token

    def _load_user_token(self) -> bool:
        token, file = string(self._user.value, "token"), string(self._user.value, "tokenFile")
        if file:
            try:
                token = (
                    Path(self._get_base_path(self._user.path), file).read_text().strip() or token
                )
            except OSError:
                if not token:
                    raise
            self._due = now() + _FILE_LIFE
        if token:
            self.token = f"Bearer {token}"
        return bool(token)

    def _load_from_exec_plugin(self) -> bool:
        user = self._user.value
        if not user.get("exec") or any(map(user.get, _STATIC)):
            return False
        folder = Path(self._get_base_path(self._user.path))
        status = run_plugin(user["exec"], folder, self._told())
        if string(status, "token"):
            self.token = f"Bearer {status['token']}"
        if string(status, "clientKeyData"):
            self.cert_file, self.key_file = (
                kube_config.FileOrData(status, None, key, base64_file_content=False).as_file()
                for key in ("clientCertificateData", "clientKeyData")
            )
        self._due = parse_time(status.get("expirationTimestamp"))
        return True

    def _told(self) -> Object:
        """What a plugin with `provideClusterInfo` learns of the cluster."""
        cluster = self._cluster.value
        told = {key: cluster[key] for key in _TOLD if cluster.get(key)}
        if authority := string(cluster, "certificate-authority-data"):
            told["certificate-authority-data"] = authority
        elif file := string(cluster, "certificate-authority"):
            pem = Path(self._get_base_path(self._cluster.path), file).read_bytes()
            told["certificate-authority-data"] = base64.b64encode(pem).decode()
        extensions = {
            string(e, "name"): e.get("extension") for e in mappings(cluster, "extensions")
        }
        return told | {"config": extensions.get(_PLUGIN_SETTINGS)}
