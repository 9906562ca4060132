"""All the evidence about a host's container runtime, and the facts that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, first_existing
from nodeward_agent.probes.runtime import containerd, crio
from nodeward_agent.probes.runtime.containerd_files import read_files
from nodeward_agent.probes.runtime.cri import Running, Silent, ask_daemon
from nodeward_agent.probes.runtime.discovery import PROGRAM_FOLDERS, Installation, find_runtime
from nodeward_agent.probes.runtime.settings import CRIO, ConfigError, Problem, Settings
from nodeward_agent.probes.runtime.toolkit import Toolkit, find_toolkit
from nodeward_agent.quantities import Version, version_of
from nodeward_api.facts import Facts, FactValue

Meanings = Mapping[Version, Settings | Problem]


@dataclass(frozen=True, slots=True)
class RuntimeSurvey:
    name: str
    config: str
    config_exists: bool
    meanings: Meanings  # what the files mean to each version that the daemon may be
    toolkit: Toolkit
    socket: str
    daemon: Running | Silent


def survey_runtime(host: Host, config: str = "", files: Host | None = None) -> RuntimeSurvey | None:
    """`config` overrides the search for the config file, and `files` is where that is read."""
    if (found := find_runtime(host, config)) is None:
        return None
    files = files or host
    meanings = _meanings(files, found, ())
    socket = _socket(host, found, meanings)
    daemon = ask_daemon(host, socket)
    # A file that was brought along need not be meant for the program that is installed here.
    brought = files is not host and isinstance(daemon, Silent) and not _is_own(host, config)
    if found.name != CRIO and not brought and (version := _version(host, found, daemon)):
        meanings = _meanings(files, found, version)
    settings = [meaning for meaning in meanings.values() if isinstance(meaning, Settings)]
    if isinstance(daemon, Running) and daemon.settings:
        settings.append(daemon.settings)
    return RuntimeSurvey(
        found.name,
        found.config,
        config_exists=files.resolve(found.config) is not None or found.name == CRIO,
        meanings=meanings,
        toolkit=find_toolkit(host, settings, (*found.folders, *PROGRAM_FOLDERS)),
        socket=socket,
        daemon=daemon,
    )


def _is_own(host: Host, config: str) -> bool:
    own = find_runtime(host)
    return own is not None and own.config == config


def _socket(host: Host, found: Installation, meanings: Meanings) -> str:
    if found.socket_is_certain:
        return found.socket
    stated = [
        each.socket for each in meanings.values() if isinstance(each, Settings) and each.socket
    ]
    # The usual socket serves where the file has been edited since the daemon started.
    present = [socket for socket in (*stated, found.socket) if host.resolve(socket)]
    return (*present, *stated, found.socket)[0]


def _version(host: Host, found: Installation, daemon: Running | Silent) -> Version:
    """From the program where the daemon is down, which a bad config may be the cause of."""
    if isinstance(daemon, Running):
        return version_of(daemon.version)
    paths = [f"{folder}/containerd" for folder in found.folders or PROGRAM_FOLDERS]
    if (program := first_existing(host, paths)) is None:
        return ()
    outcome = host.run((host.root + program, "--version"), timeout=5, limit=4096)
    return version_of(outcome.stdout.decode(errors="replace")) if outcome.status == 0 else ()


def _meanings(host: Host, found: Installation, version: Version) -> Meanings:
    try:
        if found.name == CRIO:
            return {(): crio.read_settings(host, found.config, found.drop_ins)}
        files = read_files(host, found.config, version)
    except ConfigError as error:
        return {version: error.problem}
    # A daemon that is too old for the root file is taken not to be the one that is meant.
    needed = files[0].version if files else 0
    able = [each for each in containerd.RELEASES if containerd.newest_format(each) >= needed]
    meanings: dict[Version, Settings | Problem] = {}
    for release in [version] if version else able or containerd.RELEASES[-1:]:
        try:
            meanings[release] = containerd.interpret(files, release)
        except ConfigError as error:
            meanings[release] = error.problem
    return meanings


def runtime_facts(survey: RuntimeSurvey, *, from_files: bool) -> Facts:
    """The daemon's word if it gives one. Otherwise what the files mean to every version."""
    daemon = survey.daemon
    facts: dict[str, FactValue] = {"runtime.name": survey.name}
    settings = [each for each in survey.meanings.values() if isinstance(each, Settings)]
    if isinstance(daemon, Running):
        facts |= {"runtime.version": daemon.version} if daemon.version else {}
        if daemon.settings and not from_files:
            settings = [daemon.settings]
    if settings:
        names = set.intersection(
            *({handler.name for handler in each.handlers} for each in settings)
        )
        facts |= {"runtime.handlers": tuple(sorted(names))} if names else {}
        if len({each.default for each in settings}) == 1 and settings[0].default:
            facts["runtime.default"] = settings[0].default
        if len({each.cdi for each in settings}) == 1:
            facts["runtime.cdi"] = settings[0].cdi
    if isinstance(daemon, Running) and daemon.handler_names and not from_files:
        facts["runtime.handlers"] = daemon.handler_names
    return facts
