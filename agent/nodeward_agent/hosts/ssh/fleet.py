"""Probes many hosts at once. A host that fails costs only its own result."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace

from nodeward_agent.config import Config
from nodeward_agent.evidence import HostEvidence, Overrides, gather
from nodeward_agent.hosts.host import Host, UnreadableError
from nodeward_agent.hosts.ssh.client_config import ClientConfig
from nodeward_agent.hosts.ssh.connector import Connector
from nodeward_agent.hosts.ssh.destination import Destination
from nodeward_agent.hosts.ssh.remote import RemoteHost, Shell
from nodeward_agent.judge import judge
from nodeward_agent.probes.custom import run_custom
from nodeward_agent.probes.gpu.bus import NVIDIA
from nodeward_agent.probes.gpu.nvidia import xid
from nodeward_agent.probes.gpu.nvidia.smi import SmiReader
from nodeward_agent.probes.gpu.survey import GpuSurvey, Logged
from nodeward_agent.probes.kernel_log.reader import messages_so_far
from nodeward_api.errors import NodewardError
from nodeward_api.report import Report


@dataclass(frozen=True, slots=True)
class Job:
    """What to do on each host."""

    config: Config = Config()  # noqa: RUF009
    root: str = "/"
    runtime_config: str = ""
    sudo: bool = False


def probe_fleet(
    destinations: Sequence[Destination], ssh: ClientConfig, job: Job, *, parallel: int
) -> Iterator[tuple[Destination, Report | NodewardError]]:
    """In the order in which they finish."""
    connector = Connector()

    def probe(destination: Destination) -> Report | NodewardError:
        try:
            with connector.shell(ssh.route(destination), sudo=job.sudo) as shell:
                return probe_shell(shell, job)
        except NodewardError as error:
            return error

    pool = ThreadPoolExecutor(parallel)
    try:
        futures = {pool.submit(probe, destination): destination for destination in destinations}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        connector.close()


def probe_shell(shell: Shell, job: Job) -> Report:
    host = RemoteHost(shell, job.root)
    return judge(host.settle(lambda: _evidence(host, job)), job.config.gpu)


def _evidence(host: Host, job: Job) -> HostEvidence:
    config = job.config
    evidence = gather(
        host, config, SmiReader(config.gpu.timeout), Overrides(runtime_config=job.runtime_config)
    )
    if isinstance(evidence.gpus, GpuSurvey) and evidence.gpus.bus.vendor == NVIDIA:
        evidence = replace(evidence, logged=_logged(host))
    return replace(evidence, custom=tuple(run_custom(host, probe) for probe in config.probes))


def _logged(host: Host) -> Logged:
    try:
        messages = messages_so_far(host)
    except UnreadableError as error:
        return Logged(problem=str(error))
    xids = xid.after(frozenset(), map(xid.Rejoiner(), messages or ()))
    return Logged(xids, available=messages is not None)
