"""From evidence to a report, as a pure function."""

from nodeward_agent.checks.compute import check_compute
from nodeward_agent.checks.nvidia.devices import check_devices
from nodeward_agent.checks.nvidia.driver import check_driver
from nodeward_agent.checks.nvidia.health import check_health
from nodeward_agent.checks.runtime import check_config, check_live
from nodeward_agent.config import GpuConfig
from nodeward_agent.evidence import HostEvidence, ProbeError
from nodeward_agent.probes.gpu.bus import NVIDIA
from nodeward_agent.probes.gpu.survey import GpuSurvey, gpu_details, gpu_facts
from nodeward_agent.probes.runtime.survey import RuntimeSurvey, runtime_facts
from nodeward_api import reasons
from nodeward_api.checks import GPU_CHECKS, Check
from nodeward_api.report import Report

CHECK_NAMES = (*GPU_CHECKS, "gpu.compute")


def judge(evidence: HostEvidence, config: GpuConfig) -> Report:
    gpus, runtime = evidence.gpus, evidence.runtime
    facts = dict(evidence.facts)
    if isinstance(gpus, GpuSurvey):
        facts |= gpu_facts(gpus)
    if isinstance(runtime, RuntimeSurvey):
        facts |= runtime_facts(runtime, from_files=evidence.config_in_question)
    for result in evidence.custom:
        facts |= result.facts
    given = {check.name: check for check in _applicable(evidence, config)}
    reason, message = _why_not(gpus)
    checks = [given.get(name) or reason.verdict(message, check=name) for name in CHECK_NAMES]
    return Report(
        evidence.boot_id,
        facts,
        gpu_details(gpus) if isinstance(gpus, GpuSurvey) else (),
        (*checks, *(result.check for result in evidence.custom)),
    )


def _applicable(evidence: HostEvidence, config: GpuConfig) -> list[Check]:
    gpus = evidence.gpus
    if isinstance(gpus, GpuSurvey) and gpus.bus.vendor == NVIDIA:
        return [
            check_driver(gpus),
            check_devices(gpus),
            check_health(gpus, evidence.logged, config),
            check_compute(gpus, evidence.trials),
            *_runtime_checks(evidence.runtime),
        ]
    others = [check_driver(gpus)] if isinstance(gpus, GpuSurvey) and gpus.bus.gpus else []
    return others + (_runtime_checks(evidence.runtime) if evidence.config_in_question else [])


def _runtime_checks(runtime: RuntimeSurvey | ProbeError | None) -> list[Check]:
    if isinstance(runtime, ProbeError):
        names = ("runtime.config", "runtime.live")
        return [runtime.reason.verdict(runtime.message, check=name) for name in names]
    config = check_config(runtime)
    return [config, check_live(runtime, config)]


def _why_not(gpus: GpuSurvey | ProbeError) -> tuple[reasons.Reason, str]:
    """The reason for each check that has no verdict of its own."""
    if isinstance(gpus, ProbeError):
        return gpus.reason, gpus.message
    if gpus.bus.gpus:
        return reasons.NOT_NVIDIA, f"the GPUs are from {gpus.bus.vendor}"
    if gpus.bus.passed_through:
        return reasons.NO_GPU, "every GPU is passed through to virtual machines"
    return reasons.NO_GPU, "there is no GPU on the PCI bus"
