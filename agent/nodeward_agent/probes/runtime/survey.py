"""Gathers the evidence about a host's container runtime, and derives the runtime's facts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from nodeward_agent.hosts.host import Host, first_existing
from nodeward_agent.probes.runtime import containerd, crio
from nodeward_agent.probes.runtime.containerd_files import read_files
from nodeward_agent.probes.runtime.containerd_loader import newest_config_version
from nodeward_agent.probes.runtime.cri import Running, Silent, ask_daemon
from nodeward_agent.probes.runtime.discovery import (
    PROGRAM_FOLDERS,
    STOCK_CONFIG,
    RuntimeInstallation,
    find_runtime,
    rancher_installation,
    socket_path,
)
from nodeward_agent.probes.runtime.plugins import KubeletPlugins, find_plugins
from nodeward_agent.probes.runtime.settings import (
    CRIO,
    ConfigProblem,
    RuntimeConfigError,
    RuntimeSettings,
)
from nodeward_agent.probes.runtime.toolkit import Toolkit, find_toolkit
from nodeward_agent.probes.system.kubelet import (
    KubeletOptions,
    PodCgroups,
    find_kubelet,
    read_pod_cgroups,
)
from nodeward_agent.quantities import Version, version_of
from nodeward_api import reasons
from nodeward_api.facts import Facts, FactValue

# What the files mean to each release that the daemon may be.
SettingsByRelease = Mapping[Version, RuntimeSettings | ConfigProblem]

_RANCHER_DATA = "/agent/containerd"


@dataclass(frozen=True, slots=True)
class RuntimeSurvey:
    name: str
    config: str
    doubt: str  # why `config` may not be the daemon's file; empty if nothing speaks against it
    by_release: SettingsByRelease
    socket: str
    daemon: Running | Silent
    toolkit: Toolkit
    kubelet: KubeletOptions
    cgroups: PodCgroups
    plugins: KubeletPlugins

    @property
    def data_folder(self) -> str:
        """Where the runtime keeps images and containers, or "" if that is not known."""
        live = _live_settings(self.daemon)
        settings = [live] if live else []
        if not self.doubt:
            settings += _usable(self.by_release)
        return next((each.data_folder for each in settings if each.data_folder), "")


def survey_runtime(host: Host, config: str = "", files: Host | None = None) -> RuntimeSurvey | None:
    """Surveys the kubelet's runtime, or returns None if the host has none that is supported.

    `config` replaces the search for the config file, and `files` is where that file is read.
    """
    kubelet = find_kubelet(host)
    if (found := find_runtime(host, config, kubelet)) is None:
        return None
    files = files or host
    socket = found.socket
    if not found.socket_is_named:
        socket = _choose_socket(host, found, _read_settings(files, found, ()))
    daemon = ask_daemon(host, socket)
    live = _live_settings(daemon)
    if live and live.data_folder.endswith(_RANCHER_DATA) and not found.config_is_named:
        moved = rancher_installation(live.data_folder.removesuffix(_RANCHER_DATA))
        found = replace(moved, socket=socket)
    # A file from another machine need not be meant for the program that is installed here.
    is_foreign = files is not host and isinstance(daemon, Silent) and not _is_in_use(host, config)
    release = () if found.name == CRIO or is_foreign else _release(host, found, daemon)
    by_release = _read_settings(files, found, release)
    all_settings = _usable(by_release) + ([live] if live else [])
    return RuntimeSurvey(
        found.name,
        found.config,
        _doubt(files, found, _usable(by_release), live),
        by_release,
        socket,
        daemon,
        find_toolkit(host, all_settings, (*found.program_folders, *PROGRAM_FOLDERS)),
        kubelet,
        read_pod_cgroups(host),
        find_plugins(host, kubelet.folder),
    )


def _live_settings(daemon: Running | Silent) -> RuntimeSettings | None:
    return daemon.settings if isinstance(daemon, Running) else None


def _usable(by_release: SettingsByRelease) -> list[RuntimeSettings]:
    return [each for each in by_release.values() if isinstance(each, RuntimeSettings)]


def _is_in_use(host: Host, config: str) -> bool:
    found = find_runtime(host)
    return found is not None and found.config == config


def _doubt(
    files: Host,
    found: RuntimeInstallation,
    settings: list[RuntimeSettings],
    live: RuntimeSettings | None,
) -> str:
    """Returns what speaks against the config file being that of the kubelet's daemon."""
    if found.own_socket and found.socket not in {socket_path(each.socket) for each in settings}:
        return f"the kubelet uses {found.socket}, and {found.config} is not that daemon's config"
    if found.name == CRIO:
        return ""
    if settings and files.resolve(found.config) is None:
        if live and live.nvidia_handlers:
            return f"{found.config} does not exist, so the daemon has its settings from elsewhere"
        # Only the stock daemon runs without a file.
        return "" if live or found.config == STOCK_CONFIG else f"{found.config} does not exist"
    if live and live.data_folder and found.takes_root_from_config and not found.config_is_named:
        stated = settings[0].data_folder if settings else _stated_data_folder(files, found.config)
        if stated and stated.rstrip("/") != live.data_folder.rstrip("/"):
            return f"the daemon's root is {live.data_folder}, but {found.config} gives {stated}"
    return ""


def _stated_data_folder(files: Host, config: str) -> str:
    try:
        return containerd.data_folder(read_files(files, config, ()))
    except RuntimeConfigError:
        return ""


def _choose_socket(host: Host, found: RuntimeInstallation, by_release: SettingsByRelease) -> str:
    stated = [each.socket for each in _usable(by_release) if each.socket]
    # The usual socket is still the right one if the file was edited after the daemon started.
    present = [socket for socket in (*stated, found.socket) if host.resolve(socket)]
    return (*present, *stated, found.socket)[0]


def _release(host: Host, found: RuntimeInstallation, daemon: Running | Silent) -> Version:
    """Returns containerd's release. If the daemon is down, it asks the installed program."""
    if isinstance(daemon, Running):
        return version_of(daemon.version)
    paths = [f"{folder}/containerd" for folder in found.program_folders or PROGRAM_FOLDERS]
    if (program := first_existing(host, paths)) is None:
        return ()
    result = host.run((host.root + program, "--version"), timeout=5, limit=4096)
    return version_of(result.stdout.decode(errors="replace")) if result.status == 0 else ()


def _read_settings(host: Host, found: RuntimeInstallation, release: Version) -> SettingsByRelease:
    try:
        if found.name == CRIO:
            return {(): crio.read_settings(host, found.config, found.drop_in_folder)}
        files = read_files(host, found.config, release)
    except RuntimeConfigError as error:
        return {release: error.problem}
    # The file is taken to be meant for a release that is new enough for it.
    needed = files[0].version if files else 0
    possible = [each for each in containerd.RELEASES if newest_config_version(each) >= needed]
    if not release and not possible:
        message = f"{found.config} has version {needed}, which is newer than nodeward knows"
        return {(): ConfigProblem(reasons.CONFIG_TOO_NEW, message)}
    by_release: dict[Version, RuntimeSettings | ConfigProblem] = {}
    for each in [release] if release else possible:
        try:
            by_release[each] = containerd.interpret(files, each)
        except RuntimeConfigError as error:
            by_release[each] = error.problem
    return by_release


def runtime_facts(survey: RuntimeSurvey, *, from_files: bool) -> Facts:
    """Returns what the daemon says, or else what the files mean to every possible release."""
    daemon = survey.daemon
    facts: dict[str, FactValue] = {"runtime.name": survey.name}
    if isinstance(daemon, Running) and daemon.version:
        facts["runtime.version"] = daemon.version
    if (live := _live_settings(daemon)) and not from_files:
        facts |= _shared_facts([live])
    elif not survey.doubt and (settings := _usable(survey.by_release)):
        facts |= _shared_facts(settings)
    if isinstance(daemon, Running) and daemon.handler_names and not from_files:
        facts["runtime.handlers"] = daemon.handler_names
    return facts


def _shared_facts(settings: list[RuntimeSettings]) -> Facts:
    """Returns the facts on which all these settings agree."""
    facts: dict[str, FactValue] = {}
    names = set.intersection(*({handler.name for handler in each.handlers} for each in settings))
    if names:
        facts["runtime.handlers"] = tuple(sorted(names))
    if len({each.default for each in settings}) == 1 and settings[0].default:
        facts["runtime.default"] = settings[0].default
    if len({each.cdi for each in settings}) == 1:
        facts["runtime.cdi"] = settings[0].cdi
    return facts
