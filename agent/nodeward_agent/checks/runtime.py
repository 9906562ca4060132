"""`runtime.config` judges the files, and `runtime.live` whether the daemon runs with them."""

from nodeward_agent.checks.runtime_handler import check_installed
from nodeward_agent.checks.runtime_settings import check_settings
from nodeward_agent.probes.runtime.cri import Running, Silent
from nodeward_agent.probes.runtime.settings import CRIO, ConfigProblem, RuntimeSettings
from nodeward_agent.probes.runtime.survey import RuntimeSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check, Status


def check_config(survey: RuntimeSurvey | None) -> Check:
    if survey is None:
        return reasons.RUNTIME_NOT_FOUND.verdict(
            "the host shows no sign of containerd or CRI-O for its pods"
        )
    if survey.doubt:
        return reasons.RUNTIME_NOT_FOUND.verdict(survey.doubt)
    checks = {release: _check_files(survey, each) for release, each in survey.by_release.items()}
    not_passing = [release for release, check in checks.items() if check.status is not Status.PASS]
    if len({check.status for check in checks.values()}) > 1:
        release = not_passing[0]
        return reasons.CONFIG_AMBIGUOUS.verdict(
            "these files work for some versions of containerd, "
            f"but on {release[0]}.{release[1]} {checks[release].message}"
        )
    return next(iter(checks.values()))


def _check_files(survey: RuntimeSurvey, settings: RuntimeSettings | ConfigProblem) -> Check:
    if isinstance(settings, RuntimeSettings):
        return check_settings(survey, settings)
    # containerd 1.x accepts much that TOML forbids, such as an inline table on several lines.
    daemon = survey.daemon
    is_1 = isinstance(daemon, Running) and survey.name != CRIO and daemon.version.startswith("1.")
    reason = reasons.CONFIG_NOT_STANDARD if settings.in_syntax and is_1 else settings.reason
    return reason.verdict(settings.message)


def check_live(survey: RuntimeSurvey | None, config: Check) -> Check:
    """Compares the daemon with its files. `config` is the result of `check_config`."""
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
    files = next(iter(survey.by_release.values()))
    if config.status is not Status.PASS or isinstance(files, ConfigProblem):
        return reasons.NEEDS_CONFIG.verdict(f"there is nothing to compare {who} with")
    difference = ""
    if config.reason == reasons.NVIDIA_HANDLER.name:
        if not daemon.settings and not daemon.handler_names:
            return reasons.DAEMON_SILENT.verdict(f"{who} does not tell its handlers")
        difference = _handler_difference(survey, files, daemon)
    elif config.reason != reasons.PLATFORM_PROVIDES.name and daemon.settings:
        difference = _cdi_difference(survey, daemon.settings, config)
    changed = f"{survey.config} has changed, but the running {survey.name}"
    if difference:
        return reasons.RESTART_NEEDED.verdict(f"{changed} {difference}")
    if daemon.settings and (live := check_settings(survey, daemon.settings)).status is Status.FAIL:
        return reasons.DAEMON_OUTDATED.verdict(f"{changed} has old settings: {live.message}")
    return reasons.DAEMON_AGREES.verdict(f"{who} runs with the GPU settings of {survey.config}")


def _handler_difference(survey: RuntimeSurvey, files: RuntimeSettings, daemon: Running) -> str:
    """Describes a difference that breaks GPU pods. Any other edit can wait for a restart."""
    live = daemon.settings
    names = [handler.name for handler in live.nvidia_handlers] if live else daemon.handler_names
    wanted = [each.name for each in files.nvidia_handlers if not check_installed(survey, each)]
    if not any(name in names for name in wanted):
        return f'has no NVIDIA handler "{wanted[0]}"'
    if live is None:
        return ""
    if wanted[0] == files.default and live.default not in names:
        return f'still has "{live.default}" as its default, not "{files.default}"'
    for handler in live.nvidia_handlers:
        if handler.name in wanted and handler.binary not in survey.toolkit.binaries:
            return f"still runs {handler.binary}, which does not exist"
    return ""


def _cdi_difference(survey: RuntimeSurvey, live: RuntimeSettings, config: Check) -> str:
    if not live.cdi:
        return "has CDI off"
    sees_a_spec = any(spec.folder in live.cdi_folders for spec in survey.toolkit.specs)
    if config.reason == reasons.CDI_SPEC.name and not sees_a_spec:
        return f"looks for CDI specs only in {', '.join(live.cdi_folders)}"
    return ""
