"""Runs a kubeconfig's credential plugin as kubectl does.

The Kubernetes client hides a plugin's prompts, and goes on without credentials when it fails.
"""

import asyncio
import json
import os
import ssl
import tempfile
import time
from base64 import b64encode
from datetime import UTC, datetime
from pathlib import Path

import aiohttp

from nodeward_api.cluster import Json
from nodeward_api.connection.kubeconfig import KubeContext
from nodeward_api.errors import NodewardError

_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)


class ExecPlugin:
    """Keeps a plugin's answer until it expires or the server rejects it."""

    def __init__(self, context: KubeContext, tls: ssl.SSLContext) -> None:
        self._config: Json = context.user["exec"]
        self._cluster = context.cluster
        self._tls = tls
        self._lock = asyncio.Lock()
        self._token: str | None = None  # empty where the plugin gave only a certificate
        self._expiry: datetime | None = None

    async def token(self) -> str:
        """The current token. A client certificate goes into the TLS context instead."""
        async with self._lock:
            if self._token is None or (self._expiry and self._expiry.timestamp() < time.time()):
                self._token = self._accept(await self._run())
            return self._token

    async def keep_fresh(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """An aiohttp middleware: after a 401, the next request runs the plugin again."""
        if not self._token:  # a certificate, which the client never asks about
            await self.token()
        response = await send(request)
        if response.status == 401:
            self._token = None
        return response

    async def _run(self) -> bytes:
        mode = self._config.get("interactiveMode")
        interactive = mode != "Never" and os.isatty(0)
        if mode == "Always" and not interactive:
            raise self._error("needs a terminal", "run this command in one")
        spec: Json = {"interactive": interactive}
        if self._config.get("provideClusterInfo"):
            spec["cluster"] = _cluster_info(self._cluster)
        request = {"kind": "ExecCredential", "apiVersion": self._config["apiVersion"], "spec": spec}
        env = {each["name"]: each.get("value") or "" for each in self._config.get("env") or ()}
        try:
            process = await asyncio.create_subprocess_exec(
                self._config["command"],
                *self._config.get("args") or (),
                stdin=None if interactive else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                env={**os.environ, **env, "KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
            )
        except OSError as error:
            hint = " ".join((self._config.get("installHint") or "install it").split())
            raise self._error(f"cannot be started ({error.strerror})", hint) from None
        try:
            output, _ = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
        if process.returncode:
            raise self._error(f"failed with exit status {process.returncode}", "log in again")
        return output

    def _accept(self, output: bytes) -> str:
        """Takes the expiry and any certificate from the plugin's output, and returns its token."""
        try:
            answer = json.loads(output)
            status = answer["status"]
            token, certificate = status.get("token") or "", status.get("clientCertificateData")
            if answer["apiVersion"] != self._config["apiVersion"] or not (token or certificate):
                raise ValueError
            expiry = status.get("expirationTimestamp")
            self._expiry = datetime.fromisoformat(expiry).astimezone(UTC) if expiry else None
            if certificate:
                with tempfile.NamedTemporaryFile("w") as file:  # Python loads a key from no string
                    print(certificate, status["clientKeyData"], sep="\n", file=file, flush=True)
                    self._tls.load_cert_chain(file.name)
        except (ValueError, KeyError, TypeError, AttributeError, ssl.SSLError):
            problem = f"printed no valid ExecCredential of {self._config['apiVersion']}"
            raise self._error(problem, "check the user's exec entry") from None
        return str(token)

    def _error(self, problem: str, fix: str) -> NodewardError:
        return NodewardError(
            f"the kubeconfig's credential plugin {self._config['command']} {problem}; {fix}"
        )


def _cluster_info(cluster: Json) -> Json:
    info = {field: cluster[field] for field in _CLUSTER_FIELDS if field in cluster}
    if path := cluster.get("certificate-authority"):
        info["certificate-authority-data"] = b64encode(Path(path).read_bytes()).decode()
    extensions = {each["name"]: each["extension"] for each in cluster.get("extensions", ())}
    return info | {"config": extensions.get(_EXTENSION)}
