"""A child process that can neither hang its parent nor flood it."""

import atexit
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from nodeward_agent.hosts.host import CommandResult, Ending

_GRACE = 1.0
_living: set["Child"] = set()


class Child:
    def __init__(self, command: Sequence[str], *, limit: int, env: Mapping[str, str]) -> None:
        self._limit = limit
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **env},
            start_new_session=True,
        )
        self._pipes = [pipe for pipe in (self._process.stdout, self._process.stderr) if pipe]
        self._output = {pipe.fileno(): bytearray() for pipe in self._pipes}
        self._open = selectors.PollSelector()
        for descriptor in self._output:
            self._open.register(descriptor, selectors.EVENT_READ)
        _living.add(self)

    def wait(self, seconds: float) -> CommandResult:
        """Waits for the child to end. One that times out runs on, and can be waited for again."""
        deadline = time.monotonic() + seconds
        while self._open.get_map() and (left := deadline - time.monotonic()) > 0:
            # A background process may keep the pipes open after the child itself has gone.
            exited = self._process.poll() is not None
            if not self._collect(0 if exited else min(left, 0.2)) and exited:
                break
            if any(len(output) > self._limit for output in self._output.values()):
                return self._result(Ending.TOO_MUCH_OUTPUT)
        try:
            self._process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            return self._result(Ending.TIMED_OUT)
        return self._result(Ending.EXITED)

    def stop(self) -> bool:
        """Ends the child; False while it is stuck. TERM comes first, as KILL can freeze a GPU."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE)
        if self._process.returncode is None:
            return False
        for pipe in self._pipes:
            pipe.close()
        _living.discard(self)
        _reap_orphans(self._process.pid)
        return True

    def _collect(self, seconds: float) -> bool:
        ready = self._open.select(seconds)
        for key, _ in ready:
            if chunk := os.read(key.fd, 1 << 16):
                self._output[key.fd] += chunk
            else:
                self._open.unregister(key.fd)
        return bool(ready)

    def _result(self, ending: Ending) -> CommandResult:
        stdout, stderr = (bytes(output[: self._limit]) for output in self._output.values())
        status = self._process.returncode if ending is Ending.EXITED else None
        return CommandResult(ending, status, stdout, stderr)


class Runner:
    """Runs commands to their end. One that is stuck is not started a second time."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._stuck: dict[str, Child] = {}

    def run(self, command: Sequence[str], *, timeout: float, limit: int) -> CommandResult:
        self._stuck = {key: child for key, child in self._stuck.items() if not child.stop()}
        key = "\0".join(command)
        if key in self._stuck:
            return CommandResult(Ending.TIMED_OUT)
        try:
            child = Child(command, limit=limit, env=self._env)
        except OSError as error:
            return CommandResult(
                Ending.NOT_STARTED, stderr=f"{command[0]}: {error.strerror}".encode()
            )
        result = child.wait(timeout)
        if not child.stop():
            self._stuck[key] = child
        return result


def _reap_orphans(group: int) -> None:
    """Reaps what a child left behind, which the agent inherits as process 1 of its container."""
    deadline = time.monotonic() + _GRACE
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-group, os.WNOHANG)[0]:
                time.sleep(0.01)


@atexit.register
def _stop_all() -> None:
    """Stops every child. Each has its own session, so a signal to the agent misses it."""
    for child in tuple(_living):
        child.stop()
