"""Judges one NVIDIA handler: would a GPU pod that runs through it start, and keep its GPU?"""

from collections.abc import Sequence

from nodeward_agent.probes.runtime.cdi import DEVICE_PLUGIN_KIND, MANAGEMENT_KIND, CdiSpec
from nodeward_agent.probes.runtime.plugins import DevicePlugin
from nodeward_agent.probes.runtime.settings import ConfigProblem, Handler, RuntimeSettings
from nodeward_agent.probes.runtime.survey import RuntimeSurvey
from nodeward_agent.probes.runtime.toolkit_config import CDI_MODE, LEGACY_MODE, ToolkitConfig
from nodeward_agent.probes.system.kubelet import CGROUPFS, SYSTEMD
from nodeward_api import reasons
from nodeward_api.checks import Check


def describe(survey: RuntimeSurvey, handler: Handler) -> str:
    return f'the handler "{handler.name}" in {handler.source or survey.config}'


def check_installed(survey: RuntimeSurvey, handler: Handler) -> Check | None:
    """Returns a failure if the handler lacks its type or its binary."""
    where = describe(survey, handler)
    if handler.type_dropped:
        return reasons.HANDLER_UNUSABLE.verdict(
            f"{where} has no runtime_type: containerd drops the older table that gives it one"
        )
    if not handler.runtime_type:
        return reasons.CONFIG_INVALID.verdict(f"{where} has no runtime_type")
    if handler.binary not in survey.toolkit.binaries:
        message = f"{where} runs {handler.binary}, which does not exist"
        return reasons.HANDLER_BINARY_MISSING.verdict(message)
    return None


def check_handler(survey: RuntimeSurvey, settings: RuntimeSettings, handler: Handler) -> Check:
    """Judges a handler that is installed."""
    where = describe(survey, handler)
    if handler.defect:
        return reasons.HANDLER_UNUSABLE.verdict(f"{where} {handler.defect}")
    if handler.shim in survey.toolkit.missing_files:
        message = f"{where} has the runtime_path {handler.shim}, which does not exist"
        return reasons.HANDLER_UNUSABLE.verdict(message)
    return (
        _check_cgroup_driver(survey, settings, handler)
        or _check_toolkit(survey, survey.toolkit.binaries[handler.binary])
        or reasons.NVIDIA_HANDLER.verdict(f"{where} runs {handler.binary}")
    )


def device_plugin_specs(survey: RuntimeSurvey, folders: Sequence[str]) -> list[CdiSpec]:
    """Returns the device plugin's own specs. It writes one exactly when it asks for CDI devices."""
    plugin = survey.plugins.device_plugin
    if plugin and plugin.strategies and not any("cdi" in each for each in plugin.strategies):
        return []  # any spec is left over from an earlier strategy
    specs = survey.toolkit.specs
    return [spec for spec in specs if spec.kind == DEVICE_PLUGIN_KIND and spec.folder in folders]


def check_spec(specs: Sequence[CdiSpec], folders: Sequence[str]) -> Check | None:
    """Returns a failure if the spec in use is stale. A later folder beats an earlier one."""
    if not specs:
        return None
    spec = max(specs, key=lambda each: folders.index(each.folder))
    return reasons.CDI_SPEC_STALE.verdict(f"{spec.path} {spec.defect}") if spec.defect else None


def _check_cgroup_driver(
    survey: RuntimeSurvey, settings: RuntimeSettings, handler: Handler
) -> Check | None:
    if handler.systemd_cgroup is None:
        return None
    own = SYSTEMD if handler.systemd_cgroup else CGROUPFS
    kubelet = survey.cgroups.driver or survey.kubelet.cgroup_driver
    if kubelet == own:
        return None
    setting = f"{describe(survey, handler)} has SystemdCgroup = {str(own == SYSTEMD).lower()}"
    differing = {
        each.name
        for each in settings.handlers
        if each.systemd_cgroup not in (None, handler.systemd_cgroup)
    }
    if kubelet not in (SYSTEMD, CGROUPFS):
        if settings.default not in differing:
            return None
        return reasons.CGROUP_DRIVER_UNKNOWN.verdict(
            f'{setting}, unlike "{settings.default}", and the kubelet\'s cgroup driver is not known'
        )
    if not differing and _kubelet_tolerates(survey, own):
        return None
    return reasons.CGROUP_DRIVER_MISMATCH.verdict(
        f"{setting}, but the kubelet uses the {kubelet} cgroup driver"
    )


def _kubelet_tolerates(survey: RuntimeSurvey, driver: str) -> bool:
    """True if pods run although every handler has this driver and the kubelet is set otherwise."""
    if driver == CGROUPFS and survey.cgroups.is_v1:  # they run outside the kubelet's slices
        return True
    # A kubelet asks containerd 2 for its driver, and then ignores its own setting.
    return not survey.cgroups.driver and any(release >= (2,) for release in survey.by_release)


def _check_toolkit(
    survey: RuntimeSurvey, config: ToolkitConfig | ConfigProblem | None
) -> Check | None:
    if config is None:
        return None
    if isinstance(config, ConfigProblem):
        return config.reason.verdict(config.message)
    if config.defect:
        return reasons.TOOLKIT_MISCONFIGURED.verdict(f"{config.path} {config.defect}")
    if own_specs := device_plugin_specs(survey, config.cdi_folders):
        return check_spec(own_specs, config.cdi_folders)
    plugin = survey.plugins.device_plugin
    if survey.plugins.dra_is_running and not plugin:
        return None
    if cause := _ignores_requests(config, plugin or DevicePlugin()):
        return reasons.TOOLKIT_MISCONFIGURED.verdict(f"{config.path} {cause}")
    return _check_cdi_mode(survey, config) if config.mode == CDI_MODE else None


def _ignores_requests(config: ToolkitConfig, plugin: DevicePlugin) -> str:
    """Returns why a pod that the device plugin gave a GPU would be left without it."""
    if config.mode == LEGACY_MODE and config.no_cgroups and not plugin.passes_devices:
        return "sets no-cgroups, so an unprivileged container may not open its GPU"
    accepted = {"envvar": config.accepts_environment, "volume-mounts": config.accepts_mounts}
    strategies = sorted(plugin.strategies or accepted)
    if any(accepted.get(strategy, True) for strategy in strategies):
        return ""
    return (
        "does not accept an unprivileged container's request for a GPU by "
        f"{' or '.join(strategies)}, which is how the device plugin asks"
    )


def _check_cdi_mode(survey: RuntimeSurvey, config: ToolkitConfig) -> Check | None:
    if config.cdi_kind == MANAGEMENT_KIND:
        return reasons.CDI_NOT_IN_USE.verdict(
            f"{config.path} sets the mode cdi, and the device plugin has written no spec yet"
        )
    folders = config.cdi_folders
    specs = [s for s in survey.toolkit.specs if s.kind == config.cdi_kind and s.folder in folders]
    if not specs:
        return reasons.TOOLKIT_MISCONFIGURED.verdict(
            f"{config.path} sets the mode cdi, but {' and '.join(folders)} hold no spec "
            f"for {config.cdi_kind}"
        )
    return check_spec(specs, folders)
