"""Probes many hosts at once. A host that fails costs only its own result."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace

from nodeward_agent.config import Config
from nodeward_agent.evidence import (
    HostEvidence,
    HostHistory,
    Overrides,
    gather,
    gpu_vendors,
    inferred_events,
    message_parsers,
    with_history,
    with_sensors,
)
from nodeward_agent.hosts.host import Host
from nodeward_agent.hosts.ssh.client_config import ClientConfig
from nodeward_agent.hosts.ssh.connector import Connector
from nodeward_agent.hosts.ssh.destination import Destination
from nodeward_agent.hosts.ssh.remote import RemoteHost, Shell
from nodeward_agent.judge import judge
from nodeward_agent.probes.custom import run_custom
from nodeward_agent.probes.gpu.nvidia.smi import SmiReader
from nodeward_agent.probes.kernel_log.reader import messages_so_far
from nodeward_agent.probes.kernel_log.watch import LogWatch, boot_time
from nodeward_agent.probes.sensors.survey import survey_sensors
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
    """Yields each host's report or error, in the order in which they finish."""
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
    return judge(host.settle(lambda: _evidence(host, job)), job.config)


def _evidence(host: Host, job: Job) -> HostEvidence:
    config = job.config
    vendors = gpu_vendors(config.gpu, SmiReader(config.gpu.timeout))
    watch = LogWatch(lambda: messages_so_far(host), message_parsers(vendors), boot_time(host))
    log = watch.read()
    evidence = gather(host, config, vendors, Overrides(runtime_config=job.runtime_config))
    watch.apply(inferred_events(evidence, vendors, log), watch.read_to)
    custom = tuple(run_custom(host, probe) for probe in config.probes)
    evidence = replace(evidence, log=watch.summary, custom=custom)
    evidence = with_history(evidence, HostHistory(), config, now=0.0)
    return with_sensors(evidence, survey_sensors(host))
