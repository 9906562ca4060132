"""A sandbox that outlives the command which started it. Run as a module, this is that process."""

import asyncio
import fcntl
import os
import platform
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_api.names import LEASE, LEASES_PATH
from nodeward_cli.cluster.waiting import until
from nodeward_cli.sandbox.binaries import check_platform, control_plane_programs, nvml_stand_in
from nodeward_cli.sandbox.fleet import fleet, rented
from nodeward_cli.sandbox.folder import Folder
from nodeward_cli.sandbox.lifetime import run_until_signalled
from nodeward_cli.sandbox.monitoring import write_prometheus_config
from nodeward_cli.sandbox.processes import free_ports

_UP = "up"
_BARE = "bare"


def start(root: Path, nodes: int | None) -> None:
    """With `nodes` None, the sandbox is bare."""
    check_platform(sys.platform, platform.machine())
    asyncio.run(control_plane_programs())  # here, where the user sees the progress
    if nodes:
        asyncio.run(nvml_stand_in())
    folder = Folder(root)
    folder.create()
    size = _BARE if nodes is None else str(nodes)
    with (folder.state / "sandbox.log").open("w") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(root), size],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        )
    answer = ""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        answer = child.stdout.readline().strip() if child.stdout else ""
    finally:
        signal.signal(signal.SIGTERM, previous)
        if answer != _UP:
            child.terminate()
            child.wait()
            folder.remove()
    if answer != _UP:
        raise NodewardError(answer or "the sandbox stopped while starting; check the free memory")


def stop(folder: Folder) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if pid := folder.running_pid():
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + 20
        while folder.running_pid() is not None and time.monotonic() < deadline:
            time.sleep(0.05)
    folder.remove()


async def _serve(folder: Folder, nodes: int | None) -> None:
    from nodeward_cli.sandbox.cluster import running_sandbox

    async with running_sandbox(folder) as sandbox:
        if nodes is not None:
            webhook, metrics, *agents = (f"127.0.0.1:{port}" for port in free_ports(nodes + 2))
            sandbox.agent_addresses = dict(zip((m.name for m in fleet(nodes)), agents, strict=True))
            write_prometheus_config(folder.prometheus_config, metrics, sandbox.agent_addresses)
            await sandbox.start_operator(
                f"--listen={metrics}",
                f"--webhook-listen={webhook}",
                f"--webhook-url=https://{webhook}",
            )
            await sandbox.start_karpenter()
            await sandbox.join(*map(rented, fleet(nodes)), interval=max(2, nodes / 5))
            await until(lambda: sandbox.admin.find(f"{LEASES_PATH}/{LEASE}"), "the operator")
        folder.bookmark()
        print(_UP, flush=True)
        await asyncio.Event().wait()


def _main(root: str, size: str) -> None:
    folder = Folder(Path(root))
    with folder.pid_file.open("w") as pid_file:
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        print(os.getpid(), file=pid_file, flush=True)
        try:
            run_until_signalled(_serve(folder, None if size == _BARE else int(size)))
        except (NodewardError, OSError) as error:
            print(error, flush=True)
        except KeyboardInterrupt:
            pass


if __name__ == "__main__":
    _main(*sys.argv[1:])
