"""`nodeward probe`.

fleet   probes many hosts over SSH
result  one host's report, and what the given pools would make of it
view    prints the results
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nodeward_api.errors import NodewardError
from nodeward_cli.terminal.host_options import config_flag, host_root_flag
from nodeward_cli.terminal.options import FINDING, output_flag

if TYPE_CHECKING:
    from nodeward_agent.config import Config
    from nodeward_api.report import Report

_FILE = click.Path(path_type=Path)


@dataclass(frozen=True, slots=True)
class _Request:
    hosts: tuple[str, ...]
    ssh: bool
    hosts_file: Path | None
    sudo: bool
    ssh_config: Path | None
    accept_new_host_keys: bool
    parallel: int
    host_root: Path
    runtime_config: str
    nvidia_smi_xml: Path | None

    @property
    def remote(self) -> bool:
        return self.ssh or self.hosts_file is not None


@click.command()
@click.argument("hosts", nargs=-1, metavar="[--ssh HOST...]")
@host_root_flag
@click.option(
    "--runtime-config",
    metavar="FILE",
    default="",
    help="Judge this containerd or CRI-O config, GPU or not.",
)
@click.option(
    "--nvidia-smi-xml",
    type=_FILE,
    metavar="FILE",
    help='Take the GPUs from saved "nvidia-smi -q -x" output.',
)
@click.option(
    "--pool", type=_FILE, metavar="FILE", help="Say whether these NodePools would admit each host."
)
@config_flag
@click.option("--ssh", is_flag=True, help="Probe each [USER@]HOST[:PORT] instead of this machine.")
@click.option(
    "--hosts-file", type=_FILE, metavar="FILE", help="Probe these hosts over SSH, one on each line."
)
@click.option("--sudo", is_flag=True, help="Probe as root, through sudo with no password.")
@click.option("--ssh-config", type=_FILE, metavar="FILE", help="Use this instead of ~/.ssh/config.")
@click.option(
    "--accept-new-host-keys",
    is_flag=True,
    help="Trust and record a host key that is not known yet.",
)
@click.option(
    "--parallel",
    type=click.IntRange(1, 256),
    default=32,
    metavar="N",
    show_default=True,
    help="Hosts at once.",
)
@output_flag
def probe(pool: Path | None, config: Path | None, output: str | None, **flags: Any) -> int:
    """Show a host's facts and checks, with no cluster.

    Exit status 1: a check fails, or a host cannot be reached. With --pool: a host would not be
    admitted.
    """
    from nodeward_agent.config import read_config
    from nodeward_cli.commands.probe import view as probe_view
    from nodeward_cli.commands.probe.result import result_for
    from nodeward_cli.files.pools import read_pools
    from nodeward_cli.terminal.output import print_data

    request = _Request(**flags)
    _check_usage(request)
    pools = read_pools(pool) if pool else []
    found = (_over_ssh if request.remote else _here)(request, read_config(config))
    results = [result_for(host, report, pools) for host, report in found.items()]
    # A file gives a list even if it has one line, so that a script can rely on the shape.
    only = results[0] if len(request.hosts) <= 1 and not request.hosts_file else None
    if output:
        print_data(only.to_json() if only else [result.to_json() for result in results], output)
    elif only is None:
        probe_view.print_fleet(results)
    elif only.report:
        probe_view.print_report(only.report)
        if pools:
            probe_view.print_admissions(only)
    if all(result.report is None for result in results):
        raise NodewardError(f"{only.host}: {only.error}" if only else "no host could be probed")
    return FINDING if any(result.is_finding for result in results) else 0


def _check_usage(request: _Request) -> None:
    if not request.remote and (
        request.hosts or request.sudo or request.ssh_config or request.accept_new_host_keys
    ):
        raise click.UsageError("hosts, --sudo and the SSH options need --ssh or --hosts-file")
    if request.ssh and not (request.hosts or request.hosts_file):
        raise click.UsageError("--ssh needs at least one host, or --hosts-file")
    if request.remote and request.nvidia_smi_xml:
        raise click.UsageError("--nvidia-smi-xml cannot be used over SSH, which runs nvidia-smi")


def _here(request: _Request, config: "Config") -> "dict[str, Report | NodewardError]":
    from nodeward_agent.evidence import Overrides
    from nodeward_agent.probes.gpu.nvidia.smi import saved_survey
    from nodeward_agent.probes.runtime.named_config import locate_config
    from nodeward_agent.service.prober import Prober

    gpus = saved_survey(request.nvidia_smi_xml) if request.nvidia_smi_xml else None
    named = (
        locate_config(request.host_root, request.runtime_config)
        if request.runtime_config
        else ("", None)
    )
    return {"": Prober(request.host_root, config, overrides=Overrides(gpus, *named)).settle()}


def _over_ssh(request: _Request, config: "Config") -> "dict[str, Report | NodewardError]":
    from rich.console import Console
    from rich.progress import track

    from nodeward_agent.hosts.ssh.client_config import ClientConfig
    from nodeward_agent.hosts.ssh.destination import parse_destination, read_hosts_file
    from nodeward_cli.commands.probe.fleet import Job, probe_fleet

    listed = read_hosts_file(request.hosts_file) if request.hosts_file else []
    destinations = list(dict.fromkeys([*map(parse_destination, request.hosts), *listed]))
    ssh = ClientConfig(request.ssh_config, accept_new=request.accept_new_host_keys)
    job = Job(config, str(request.host_root), request.runtime_config, request.sudo)
    console = Console(stderr=True)
    finished = dict(
        track(
            probe_fleet(destinations, ssh, job, parallel=request.parallel),
            "Probing",
            total=len(destinations),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
    )
    return {destination.label: finished[destination] for destination in destinations}
