"""Opens a shell on a host: directly, through a proxy command, or through jump hosts."""

import logging
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import paramiko

from nodeward_agent.hosts.ssh.client_config import Route
from nodeward_agent.hosts.ssh.known_hosts import KnownHosts
from nodeward_agent.hosts.ssh.login import log_in
from nodeward_api.errors import NodewardError

_MAX_OUTPUT = 128 << 20

# Its threads log a traceback for each error that they also raise.
logging.getLogger("paramiko").setLevel(logging.CRITICAL + 1)


class ChannelShell:
    """A shell that runs on an SSH channel."""

    def __init__(self, channel: paramiko.Channel, command: str) -> None:
        self._channel = channel
        self._command = command

    def exchange(self, script: bytes, *, until: bytes, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        output = bytearray()
        try:
            self._channel.settimeout(timeout)
            self._channel.sendall(script)
            while not output.endswith(until):
                self._channel.settimeout(max(deadline - time.monotonic(), 0.001))
                if not (chunk := self._channel.recv(1 << 20)) or len(output) > _MAX_OUTPUT:
                    raise self._early_exit_error(output)
                output += chunk
        except TimeoutError:
            raise NodewardError(f"its shell gave no answer within {timeout:g} s") from None
        except (OSError, EOFError, paramiko.SSHException):
            raise self._early_exit_error(output) from None
        return bytes(output[: -len(until)])

    def _early_exit_error(self, output: bytearray) -> NodewardError:
        last_output = (
            self._channel.recv_stderr(1 << 12)
            if self._channel.recv_stderr_ready()
            else output[-200:]
        )
        words = " ".join(last_output.decode(errors="replace").split()) or "the connection closed"
        needs = "sudo with no password" if "sudo" in self._command else "an account with a shell"
        return NodewardError(f'"{self._command}" ended early ({words}); this needs {needs}')


class Connector:
    """Opens shells, from any thread. Hosts share a jump host's connection, to spare its limits."""

    def __init__(self) -> None:
        self._known_hosts = KnownHosts()
        self._jumps: dict[Route, paramiko.Transport | NodewardError] = {}
        self._locks: dict[Route, threading.Lock] = {}
        self._open_connections = ExitStack()

    def close(self) -> None:
        """Closes every connection, also those that are in use."""
        self._open_connections.close()

    @contextmanager
    def shell(self, route: Route, *, sudo: bool) -> Iterator[ChannelShell]:
        command = "sudo -n sh" if sudo else "sh"
        with self._open_connections.enter_context(ExitStack()) as stack:
            transport = self._connect(route, stack)
            # paramiko puts no deadline on a command's start.
            watchdog = threading.Timer(2 * route.timeout, transport.close)
            with _connection_errors(route):
                watchdog.start()
                try:
                    channel = transport.open_session(timeout=route.timeout)
                    channel.exec_command(command)
                finally:
                    watchdog.cancel()
            yield ChannelShell(channel, command)

    def _connect(self, route: Route, stack: ExitStack) -> paramiko.Transport:
        with _connection_errors(route):
            transport = paramiko.Transport(self._dial(route, stack))
            stack.callback(transport.close)
            transport.banner_timeout = transport.auth_timeout = route.timeout
            options, known = transport.get_security_options(), self._known_hosts.key_types(route)
            options.key_types = sorted(options.key_types, key=lambda kind: kind not in known)
            transport.start_client(timeout=route.timeout)
            if not transport.initial_kex_done:
                raise TimeoutError
            self._known_hosts.verify(route, transport.get_remote_server_key())
            log_in(transport, route)
        return transport

    def _dial(self, route: Route, stack: ExitStack) -> socket.socket | paramiko.Channel:
        if route.jump:
            return self._jump(route.jump).open_channel(
                "direct-tcpip", (route.host, route.port), ("", 0), timeout=route.timeout
            )
        if route.proxy_command:
            # Not paramiko's ProxyCommand, which uses no shell and spins once the command ends.
            ours, theirs = socket.socketpair()
            with theirs:
                proxy = subprocess.Popen(
                    f"exec {route.proxy_command}",
                    shell=True,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                )
            stack.enter_context(proxy)
            stack.callback(proxy.kill)
            return stack.enter_context(ours)
        connection = socket.create_connection((route.host, route.port), route.timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stack.enter_context(connection)

    def _jump(self, route: Route) -> paramiko.Transport:
        with self._locks.setdefault(route, threading.Lock()):
            if route not in self._jumps:
                try:
                    self._jumps[route] = self._connect(route, self._open_connections)
                except NodewardError as error:
                    self._jumps[route] = error
        if isinstance(jump := self._jumps[route], NodewardError):
            raise NodewardError(f"its jump host failed: {jump}")
        return jump


@contextmanager
def _connection_errors(route: Route) -> Iterator[None]:
    """Turns a network or protocol error into a NodewardError that names the host."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, paramiko.SSHException) as error:
        cause = getattr(error, "strerror", None) or str(error) or "no answer"
        raise NodewardError(
            f"cannot reach {route.host} on port {route.port} ({cause}); "
            "check the name, and that sshd runs there"
        ) from None
