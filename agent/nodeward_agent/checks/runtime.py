"""`runtime.config` judges the files, and `runtime.live` whether the daemon runs with them."""

from nodeward_agent.probes.runtime.cri import Running, Silent
from nodeward_agent.probes.runtime.settings import CRIO, Problem, Settings
from nodeward_agent.probes.runtime.survey import RuntimeSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check, Status


def check_config(survey: RuntimeSurvey | None) -> Check:
    if survey is None:
        return reasons.RUNTIME_NOT_FOUND.verdict(
            "the host shows no sign of containerd or CRI-O for its pods"
        )
    live = survey.daemon.settings if isinstance(survey.daemon, Running) else None
    if not survey.config_exists and live and live.nvidia_handlers:
        return reasons.RUNTIME_NOT_FOUND.verdict(
            f"{survey.config} does not exist, so the daemon has its NVIDIA handler from elsewhere"
        )
    verdicts = {version: _judge(survey, meaning) for version, meaning in survey.meanings.items()}
    failing = {v: check for v, check in verdicts.items() if check.status is not Status.PASS}
    if 0 < len(failing) < len(verdicts):
        version, check = next(iter(failing.items()))
        return reasons.CONFIG_AMBIGUOUS.verdict(
            f"these files work for some versions of containerd, "
            f"but on {version[0]}.{version[1]} {check.message}"
        )
    return next(iter(verdicts.values()))


def _judge(survey: RuntimeSurvey, meaning: Settings | Problem) -> Check:
    if isinstance(meaning, Problem):
        return _problem(survey, meaning)
    toolkit = survey.toolkit
    broken = None
    for handler in meaning.nvidia_handlers:
        where = f'the handler "{handler.name}" in {handler.source or survey.config}'
        if not handler.typed:
            broken = reasons.CONFIG_INVALID.verdict(f"{where} has no runtime_type")
        elif handler.binary not in toolkit.binaries:
            broken = reasons.HANDLER_BINARY_MISSING.verdict(
                f"{where} runs {handler.binary}, which does not exist"
            )
        else:
            return reasons.NVIDIA_HANDLER.verdict(f"{where} runs {handler.binary}")
        if handler.name == meaning.default:  # every pod goes through it, whatever else would work
            return broken
    specs = [toolkit.specs[folder] for folder in meaning.cdi_folders if folder in toolkit.specs]
    if meaning.cdi and specs:
        return reasons.CDI_SPEC.verdict(f"CDI is on, and {specs[0]} describes NVIDIA GPUs")
    if toolkit.platform:
        return reasons.PLATFORM_PROVIDES.verdict(f"{toolkit.platform} gives containers the GPU")
    if lost := meaning.lost_handler:
        return lost.reason.verdict(lost.message)
    return broken or reasons.NO_NVIDIA_RUNTIME.verdict(
        f"{survey.name} has no NVIDIA handler in {survey.config}{_about_cdi(meaning, specs)}"
    )


def _problem(survey: RuntimeSurvey, problem: Problem) -> Check:
    """containerd 1.x takes much that TOML forbids, such as an inline table on several lines."""
    daemon = survey.daemon
    lenient = isinstance(daemon, Running) and survey.name != CRIO and daemon.version[:2] == "1."
    reason = reasons.CONFIG_NOT_STANDARD if problem.in_syntax and lenient else problem.reason
    return reason.verdict(problem.message)


def _about_cdi(settings: Settings, specs: list[str]) -> str:
    if settings.cdi:
        return f", and no NVIDIA CDI spec in {' or '.join(settings.cdi_folders)}"
    return f", and CDI is off, so {specs[0]} is not used" if specs else ""


def check_live(survey: RuntimeSurvey | None, config: Check) -> Check:
    if survey is None:
        return reasons.NEEDS_CONFIG.verdict("no runtime was found")
    daemon, who = survey.daemon, f"{survey.name} at {survey.socket}"
    if isinstance(daemon, Silent):
        if daemon.without_cri:
            return reasons.CRI_NOT_SERVED.verdict(f"{who} does not serve CRI")
        return reasons.DAEMON_SILENT.verdict(f"{who} does not answer: {daemon.cause}")
    if config.status is Status.FAIL:
        return reasons.NOTHING_TO_COMPARE.verdict(
            f"{survey.config} does not give containers the GPU"
        )
    files = next(iter(survey.meanings.values()))
    if config.status is not Status.PASS or isinstance(files, Problem):
        return reasons.NEEDS_CONFIG.verdict(f"there is nothing to compare {who} with")
    by_handler = config.reason == reasons.NVIDIA_HANDLER.name
    if by_handler and not (daemon.settings or daemon.handler_names):
        return reasons.DAEMON_SILENT.verdict(f"{who} does not tell its handlers")
    difference = ""
    if by_handler:
        difference = _handler_difference(survey, files, daemon)
    elif config.reason == reasons.CDI_SPEC.name and daemon.settings:
        difference = _cdi_difference(survey, daemon.settings)
    if difference:
        return reasons.RESTART_NEEDED.verdict(
            f"{survey.config} has changed, but the running {survey.name} {difference}"
        )
    return reasons.DAEMON_AGREES.verdict(f"{who} runs with the GPU settings of {survey.config}")


def _handler_difference(survey: RuntimeSurvey, files: Settings, daemon: Running) -> str:
    """Only what would break a GPU pod counts: any other edit can wait for the next restart."""
    live = daemon.settings
    names = [h.name for h in live.nvidia_handlers] if live else daemon.handler_names
    wanted = [h for h in files.nvidia_handlers if h.typed and h.binary in survey.toolkit.binaries]
    if not any(handler.name in names for handler in wanted):
        return f'has no NVIDIA handler "{wanted[0].name}"'
    if live is None:
        return ""
    if wanted[0].name == files.default and live.default not in names:
        return f'still has "{live.default}" as its default, not "{files.default}"'
    binaries = {handler.name: handler.binary for handler in live.nvidia_handlers}
    gone = [
        h for h in wanted if h.name in binaries and binaries[h.name] not in survey.toolkit.binaries
    ]
    return f"still runs {binaries[gone[0].name]}, which does not exist" if gone else ""


def _cdi_difference(survey: RuntimeSurvey, live: Settings) -> str:
    if not live.cdi:
        return "has CDI off"
    found = any(folder in survey.toolkit.specs for folder in live.cdi_folders)
    return "" if found else f"looks for CDI specs only in {', '.join(live.cdi_folders)}"
