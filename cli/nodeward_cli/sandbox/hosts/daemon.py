"""A simulated containerd: it answers CRI's Version and Status, over real gRPC."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import h2.exceptions

from nodeward_agent.hosts.grpc import UNIMPLEMENTED, framed, socket_address
from nodeward_agent.probes.runtime.cri import STATUS, VERSION
from nodeward_cli.sandbox.hosts.folder import condition_of, machine_of
from nodeward_cli.sandbox.hosts.layout import HANDLER_BINARY
from nodeward_cli.sandbox.hosts.machine import CONTAINERD_VERSION

# The answer to each method; None while the daemon is down.
Answers = Callable[[], Mapping[str, bytes] | None]


@asynccontextmanager
async def serve_runtime(root: Path) -> AsyncIterator[None]:
    """Serves the containerd of the simulated host in `root`, with whatever faults it has."""
    async with serve_grpc(root / "run/containerd/containerd.sock", lambda: _answers(root)):
        yield


@asynccontextmanager
async def serve_grpc(path: Path, answers: Answers) -> AsyncIterator[None]:
    """Serves fixed answers on a unix socket. `answers` is called once for each connection."""
    loop = asyncio.get_running_loop()
    with listening_socket(path) as listener:
        server = await loop.create_unix_server(lambda: _GrpcConnection(answers()), sock=listener)
        try:
            yield
        finally:
            server.close()


@contextmanager
def listening_socket(path: Path) -> Iterator[socket.socket]:
    """Binds a unix socket, however long its path, and removes it afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with socket_address(str(path)) as address:
        listener.bind(address)
    try:
        yield listener
    finally:
        path.unlink(missing_ok=True)


def field(number: int, value: str | bytes) -> bytes:
    """Encodes a string or message field in protobuf's wire format."""
    content = value.encode() if isinstance(value, str) else value
    size, prefix = len(content), bytearray([number << 3 | 2])
    while size > 0x7F:
        prefix.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*prefix, size]) + content


def containerd_answers(
    version: str,
    binaries: Mapping[str, str],
    default: str,
    *,
    cdi: bool,
    systemd_cgroup: Collection[str] = (),
    data_folder: str = "/var/lib/containerd",
) -> dict[str, bytes]:
    """Returns containerd's answer to each method.

    `binaries` has each handler's binary, and `systemd_cgroup` the handlers with that option.
    """
    runtimes = {
        name: {
            "runtimeType": "io.containerd.runc.v2",
            "options": {"BinaryName": binary, "SystemdCgroup": name in systemd_cgroup},
        }
        for name, binary in binaries.items()
    }
    config = {
        "containerd": {"defaultRuntimeName": default, "runtimes": runtimes},
        "enableCDI": cdi,
        "cdiSpecDirs": ["/etc/cdi", "/var/run/cdi"],
        "containerdRootDir": data_folder,
    }
    status = field(2, field(1, "config") + field(2, json.dumps(config)))
    if not version.startswith("1."):  # containerd 2 lists its handlers; the default has no name
        status += b"".join(field(3, field(1, name)) for name in ("", *binaries))
    return {VERSION: field(2, "containerd") + field(3, f"v{version}"), STATUS: status}


def _answers(root: Path) -> dict[str, bytes] | None:
    condition = condition_of(root)
    if not condition.daemon_up:
        return None
    nvidia = (
        {"nvidia": HANDLER_BINARY}
        if machine_of(root).nvidia_gpus and condition.handler_in_daemon
        else {}
    )
    return containerd_answers(
        CONTAINERD_VERSION, {"runc": "", **nvidia}, "nvidia" if nvidia else "runc", cdi=True
    )


class _GrpcConnection(asyncio.Protocol):
    _transport: asyncio.WriteTransport

    def __init__(self, answers: Mapping[str, bytes] | None) -> None:
        self._answers = answers
        self._methods: dict[int, str] = {}
        config = h2.config.H2Configuration(client_side=False, header_encoding="utf-8")
        self._h2 = h2.connection.H2Connection(config)
        self._h2.initiate_connection()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        if self._answers is None:
            self._transport.close()
            return
        try:
            for event in self._h2.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    headers = {str(name): str(value) for name, value in event.headers}
                    self._methods[event.stream_id] = headers[":path"]
                elif isinstance(event, h2.events.StreamEnded):
                    self._answer(event.stream_id, self._answers.get(self._methods[event.stream_id]))
        except h2.exceptions.H2Error:
            self._transport.close()
        else:
            self._transport.write(self._h2.data_to_send())

    def _answer(self, stream: int, message: bytes | None) -> None:
        headers = [(":status", "200"), ("content-type", "application/grpc")]
        if message is None:
            self._h2.send_headers(
                stream, [*headers, ("grpc-status", str(UNIMPLEMENTED))], end_stream=True
            )
            return
        self._h2.send_headers(stream, headers)
        self._h2.send_data(stream, framed(message))
        self._h2.send_headers(stream, [("grpc-status", "0")], end_stream=True)
