"""Judges whether a runtime with given settings gives a GPU to the pods that ask for one.

A pod gets its GPU in one of three ways: through an NVIDIA handler, through a CDI spec that a
kubelet plugin asks for, or from the platform.
"""

from nodeward_agent.checks.runtime_handler import (
    check_handler,
    check_installed,
    check_spec,
    device_plugin_specs,
)
from nodeward_agent.probes.runtime.cdi import DEVICE_PLUGIN_KIND, MANAGEMENT_KIND, CdiSpec
from nodeward_agent.probes.runtime.plugins import DRA_DRIVER
from nodeward_agent.probes.runtime.settings import RuntimeSettings
from nodeward_agent.probes.runtime.survey import RuntimeSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check, Status


def check_settings(survey: RuntimeSurvey, settings: RuntimeSettings) -> Check:
    check = _check_gpu_access(survey, settings)
    if check.status is Status.FAIL:
        return check
    if settings.rejection:
        return reasons.CONFIG_REJECTED.verdict(
            f"{survey.name} would serve no pods with {survey.config}: {settings.rejection}"
        )
    for handler in settings.handlers:
        if handler.base_spec in survey.toolkit.missing_files:
            return reasons.CONFIG_REJECTED.verdict(
                f"{survey.name} would serve no pods with {survey.config}: the base_runtime_spec "
                f'of "{handler.name}", {handler.base_spec}, does not exist'
            )
    return check


def _check_gpu_access(survey: RuntimeSurvey, settings: RuntimeSettings) -> Check:
    through_cdi = _check_cdi_requests(survey, settings)
    not_installed = None
    for handler in settings.nvidia_handlers:
        is_default = handler.name == settings.default  # then every pod goes through it
        if not_installed := check_installed(survey, handler):
            if is_default:
                return not_installed
            continue
        check = check_handler(survey, settings, handler)
        if check.status is Status.PASS:
            if through_cdi and through_cdi.status is Status.FAIL:
                return through_cdi
            return _check_cdi_is_on(survey, settings) or check
        return through_cdi if through_cdi and not is_default else check
    if through_cdi:
        return through_cdi
    if platform := survey.toolkit.platform:
        return reasons.PLATFORM_PROVIDES.verdict(f"{platform} gives containers the GPU")
    return _check_without_handler(survey, settings, not_installed)


def _uses_only_dra(survey: RuntimeSurvey) -> bool:
    return survey.plugins.dra_is_running and not survey.plugins.device_plugin


def _check_cdi_requests(survey: RuntimeSurvey, settings: RuntimeSettings) -> Check | None:
    """Judges the CDI devices that a kubelet plugin asks for. Returns None if none does."""
    if not settings.cdi:
        return None
    if specs := device_plugin_specs(survey, settings.cdi_folders):
        return check_spec(specs, settings.cdi_folders) or reasons.CDI_SPEC.verdict(
            f"CDI is on, and {specs[0].path} describes NVIDIA GPUs"
        )
    if _uses_only_dra(survey) and {"/var/run/cdi", "/run/cdi"} & {
        folder.rstrip("/") for folder in settings.cdi_folders
    }:
        return reasons.DRA_DRIVER.verdict(
            f"CDI is on, and the DRA driver {DRA_DRIVER} writes a spec for each claim"
        )
    return None


def _check_cdi_is_on(survey: RuntimeSurvey, settings: RuntimeSettings) -> Check | None:
    """Returns a failure if GPUs are asked for only in a way that the handler never sees."""
    plugin = survey.plugins.device_plugin
    if settings.cdi:
        return None
    if _uses_only_dra(survey):
        asker = f"the DRA driver {DRA_DRIVER}"
    elif plugin and plugin.strategies == {"cdi-cri"}:
        asker = "the device plugin"
    else:
        return None
    return reasons.CDI_DISABLED.verdict(
        f"{asker} asks for CDI devices, but CDI is off in {survey.config}"
    )


def _check_without_handler(
    survey: RuntimeSurvey, settings: RuntimeSettings, not_installed: Check | None
) -> Check:
    """Judges a host on which no NVIDIA handler works and nothing is known to ask for CDI."""
    specs = [spec for spec in survey.toolkit.specs if spec.folder in settings.cdi_folders]
    plugins = survey.plugins
    if settings.cdi and plugins.dra_has_run and not plugins.device_plugin:
        return reasons.CDI_NOT_IN_USE.verdict(
            f"there is no NVIDIA handler, and the DRA driver {DRA_DRIVER} has stopped, or writes "
            "its specs outside cdi_spec_dirs"
        )
    for_pods = [spec for spec in specs if spec.kind not in (MANAGEMENT_KIND, DEVICE_PLUGIN_KIND)]
    may_be_used = settings.cdi and for_pods and not plugins.device_plugin
    if may_be_used and (check := _check_specs_for_pods(for_pods, settings)):
        return check
    # A handler in the files shows how the admin means pods to get their GPUs.
    if ignored := settings.ignored:
        return ignored.reason.verdict(ignored.message)
    if not_installed:
        return not_installed
    message = (
        f"{survey.name} has no NVIDIA handler in {survey.config}"
        f"{_about_cdi(survey, settings, specs)}"
    )
    if may_be_used:
        return reasons.CDI_NOT_IN_USE.verdict(
            f"{message}, and no kubelet plugin asks for the devices of {for_pods[0].path} yet"
        )
    if settings.cdi and specs:
        cause = "the device plugin does not ask for CDI devices"
        if specs[0].kind == MANAGEMENT_KIND:
            cause = "it is only for the GPU Operator's own pods"
        return reasons.CDI_NOT_REQUESTED.verdict(
            f"{message}; {specs[0].path} does not help, because {cause}"
        )
    return reasons.NO_NVIDIA_RUNTIME.verdict(message)


def _check_specs_for_pods(specs: list[CdiSpec], settings: RuntimeSettings) -> Check | None:
    if stale := check_spec(specs, settings.cdi_folders):
        return stale
    # An admin who wrote a spec means to use it, with a plugin that nodeward need not know.
    if deliberate := [spec for spec in specs if not spec.is_automatic]:
        return reasons.CDI_SPEC.verdict(
            f"CDI is on, and {deliberate[0].path} describes NVIDIA GPUs"
        )
    return None


def _about_cdi(survey: RuntimeSurvey, settings: RuntimeSettings, specs: list[CdiSpec]) -> str:
    if not settings.cdi_folders:
        return ", and cdi_spec_dirs is empty"
    if settings.cdi:
        return "" if specs else f", and no NVIDIA CDI spec in {' or '.join(settings.cdi_folders)}"
    if survey.plugins.dra_is_running:
        return f", and CDI is off, which the DRA driver {DRA_DRIVER} needs"
    return f", and CDI is off, so {specs[0].path} is not used" if specs else ""
