"""Makes one unary gRPC call on a unix socket. h2 does this in half the memory of grpcio."""

import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import h2.config
import h2.connection
import h2.events
import h2.exceptions

from nodeward_agent.hosts.host import MAX_FILE, CallError

TIMEOUT = 3.0
UNIMPLEMENTED = 12
_HEADER_SIZE = 5
_MAX_SOCKET_PATH = 100


def framed(message: bytes) -> bytes:
    """Puts gRPC's header before a message: not compressed, and its length."""
    return b"\0" + len(message).to_bytes(4) + message


def unframed(headers: Mapping[str, str], body: bytes) -> bytes:
    """Returns the message of an answer. Raises CallError if the answer is an error."""
    status = headers.get("grpc-status", "0")
    if status != "0":
        code = int(status) if status.isdecimal() else None
        raise CallError(headers.get("grpc-message") or f"gRPC status {status}", code)
    end = _HEADER_SIZE + int.from_bytes(body[1:_HEADER_SIZE])
    if len(body) < end or body[0]:
        raise CallError("its answer is not a whole gRPC message")
    return body[_HEADER_SIZE:end]


@contextmanager
def socket_address(path: str) -> Iterator[str]:
    """Yields an address for the socket. One holds 108 bytes, so a long path goes through /proc."""
    if len(os.fsencode(path)) <= _MAX_SOCKET_PATH:
        yield path
        return
    folder, _, name = path.rpartition("/")
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


def call(path: str, method: str, request: bytes) -> bytes:
    try:
        with socket.socket(socket.AF_UNIX) as channel, socket_address(path) as address:
            channel.settimeout(TIMEOUT)
            channel.connect(address)
            return _exchange(channel, method, request)
    except OSError as error:
        raise CallError(error.strerror or f"no answer within {TIMEOUT:g} s") from None
    except (h2.exceptions.H2Error, UnicodeError):
        raise CallError("it does not speak gRPC") from None


def _exchange(channel: socket.socket, method: str, request: bytes) -> bytes:
    connection = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="utf-8"))
    connection.initiate_connection()
    target = {":method": "POST", ":scheme": "http", ":path": method, ":authority": "localhost"}
    connection.send_headers(
        1, {**target, "content-type": "application/grpc", "te": "trailers"}.items()
    )
    connection.send_data(1, framed(request), end_stream=True)
    headers: dict[str, str] = {}
    body = b""
    deadline = time.monotonic() + TIMEOUT
    while len(body) <= MAX_FILE:
        if time.monotonic() > deadline:
            raise TimeoutError
        channel.sendall(connection.data_to_send())
        if not (received := channel.recv(1 << 16)):
            raise CallError("it closed the connection")
        for event in connection.receive_data(received):
            if isinstance(event, h2.events.ResponseReceived | h2.events.TrailersReceived):
                headers |= {str(name): str(value) for name, value in event.headers}
            elif isinstance(event, h2.events.DataReceived):
                body += event.data
                connection.acknowledge_received_data(event.flow_controlled_length, 1)
            elif isinstance(event, h2.events.StreamEnded | h2.events.StreamReset):
                return unframed(headers, body)
    raise CallError("its answer is too large")
