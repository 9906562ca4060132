"""Turns evidence into a report, as a pure function."""

from collections.abc import Sequence
from dataclasses import replace

from nodeward_agent.checks.compute import check_compute
from nodeward_agent.checks.disks import check_disks
from nodeward_agent.checks.links import check_links
from nodeward_agent.checks.memory import check_memory
from nodeward_agent.checks.pcie import check_pcie
from nodeward_agent.checks.rdma import check_ports
from nodeward_agent.checks.runtime import check_config, check_live
from nodeward_agent.checks.sensors import check_sensors
from nodeward_agent.checks.throttling import check_throttling
from nodeward_agent.checks.vendors import vendor_checks
from nodeward_agent.checks.verdicts import failures_of
from nodeward_agent.config import Config
from nodeward_agent.evidence import HostEvidence, ProbeError
from nodeward_agent.probes.gpu.bus import NVIDIA
from nodeward_agent.probes.gpu.history import GpuHistory
from nodeward_agent.probes.gpu.survey import GpuSurvey, gpu_counts, gpu_details, gpu_facts
from nodeward_agent.probes.network.rdma import RdmaSurvey, rdma_counts, rdma_facts
from nodeward_agent.probes.runtime.survey import RuntimeSurvey, runtime_facts
from nodeward_agent.probes.sensors.readings import sensor_counts
from nodeward_api import reasons
from nodeward_api.checks import GPU_STACK_CHECKS, Check
from nodeward_api.facts import Facts
from nodeward_api.report import Gpu, Report

_GPU_CHECK_NAMES = (*GPU_STACK_CHECKS, "gpu.compute", "gpu.links", "gpu.throttling")


def judge(evidence: HostEvidence, config: Config) -> Report:
    judged = {check.name: check for check in _gpu_checks(evidence, config)}
    gpu_checks = [
        _with_last_uuids(judged[name], evidence.history.gpus)
        if name in judged
        else _not_judged(name, evidence.gpus)
        for name in _GPU_CHECK_NAMES
    ]
    gpus = gpu_details(evidence.gpus) if isinstance(evidence.gpus, GpuSurvey) else ()
    history, pcie = evidence.history, _with_last_uuids(_pcie_check(evidence), evidence.history.gpus)
    return Report(
        evidence.boot_id,
        _facts(evidence),
        tuple(_with_problem(gpu, [*gpu_checks, pcie]) for gpu in gpus),
        (
            *gpu_checks,
            _rdma_check(evidence, config),
            _disk_check(evidence, config),
            _memory_check(evidence),
            pcie,
            check_sensors(evidence.sensors, history.sensors, accepted=bool(history.accepted)),
            *(result.check for result in evidence.custom),
        ),
        counts=_counts(evidence),
    )


def _counts(evidence: HostEvidence) -> dict[str, int]:
    counts = sensor_counts(evidence.sensors)
    if isinstance(evidence.gpus, GpuSurvey):
        counts |= gpu_counts(evidence.gpus)
    if isinstance(evidence.rdma, RdmaSurvey):
        counts |= rdma_counts(evidence.rdma.ports)
    return counts


def _facts(evidence: HostEvidence) -> Facts:
    facts = dict(evidence.facts)
    if isinstance(evidence.gpus, GpuSurvey):
        facts |= gpu_facts(evidence.gpus)
    if isinstance(evidence.runtime, RuntimeSurvey):
        facts |= runtime_facts(evidence.runtime, from_files=evidence.config_in_question)
    if isinstance(evidence.rdma, RdmaSurvey):
        facts |= rdma_facts(evidence.rdma.ports)
    if not isinstance(evidence.disks, ProbeError):
        facts |= evidence.disks.facts
    for result in evidence.custom:
        facts |= result.facts
    return facts


def _gpu_checks(evidence: HostEvidence, config: Config) -> list[Check]:
    """Returns the verdicts of the GPU and runtime checks that apply to this host."""
    survey, history, now = evidence.gpus, evidence.history.gpus, evidence.now
    checks = []
    is_nvidia = isinstance(survey, GpuSurvey) and survey.bus.vendor == NVIDIA
    if isinstance(survey, GpuSurvey) and survey.gpus:
        checks += vendor_checks(survey, evidence.log, history, config.gpu, now)
        checks.append(check_links(survey, history, accepted=bool(evidence.history.accepted)))
        if is_nvidia:
            checks.append(check_compute(survey, evidence.trials))
            checks.append(check_throttling(survey, history, config.gpu, now))
    if is_nvidia or evidence.config_in_question:
        checks += _runtime_checks(evidence.runtime)
    return checks


def _runtime_checks(runtime: RuntimeSurvey | ProbeError | None) -> list[Check]:
    if isinstance(runtime, ProbeError):
        return [_unknown(name, runtime) for name in ("runtime.config", "runtime.live")]
    config = check_config(runtime)
    return [config, check_live(runtime, config)]


def _rdma_check(evidence: HostEvidence, config: Config) -> Check:
    if isinstance(evidence.rdma, ProbeError):
        return _unknown("rdma.ports", evidence.rdma)
    ports, history = evidence.rdma.ports, evidence.history
    return check_ports(
        ports, evidence.log, history.ports, config.rdma, accepted=bool(history.accepted)
    )


def _memory_check(evidence: HostEvidence) -> Check:
    if isinstance(evidence.memory, ProbeError):
        return _unknown("host.memory", evidence.memory)
    return check_memory(evidence.memory, evidence.log)


def _pcie_check(evidence: HostEvidence) -> Check:
    if isinstance(evidence.pcie, ProbeError):
        return _unknown("host.pcie", evidence.pcie)
    gpus = evidence.gpus.gpus if isinstance(evidence.gpus, GpuSurvey) else ()
    ports = evidence.rdma.ports if isinstance(evidence.rdma, RdmaSurvey) else ()
    past, accepted = evidence.history.ports, bool(evidence.history.accepted)
    return check_pcie(evidence.pcie, gpus, ports, evidence.log, past, accepted=accepted)


def _disk_check(evidence: HostEvidence, config: Config) -> Check:
    if isinstance(evidence.disks, ProbeError):
        return _unknown("disk.health", evidence.disks)
    return check_disks(evidence.disks, evidence.log, config.disk)


def _unknown(name: str, error: ProbeError) -> Check:
    return error.reason.verdict(error.message, check=name)


def _not_judged(name: str, survey: GpuSurvey | ProbeError) -> Check:
    """Says why a GPU check has no verdict of its own."""
    if isinstance(survey, ProbeError):
        return _unknown(name, survey)
    if survey.gpus:
        return reasons.NOT_NVIDIA.verdict(f"the GPUs are from {survey.bus.vendor}", check=name)
    if survey.bus.on_chip:
        return reasons.GPU_ON_CHIP.verdict("a Jetson's GPU is not on the PCI bus", check=name)
    if survey.bus.passed_through:
        return reasons.NO_GPU.verdict("every GPU is passed through to virtual machines", check=name)
    return reasons.NO_GPU.verdict("there is no GPU on the PCI bus", check=name)


def _with_last_uuids(check: Check, history: GpuHistory) -> Check:
    """Gives a GPU that no longer answers the UUID that it last reported."""
    devices = (
        replace(device, uuid=device.uuid or history.gpus[device.address].uuid)
        if device.address in history.gpus
        else device
        for device in check.devices
    )
    findings = (_with_last_uuids(finding, history) for finding in check.findings)
    return replace(check, devices=tuple(devices), findings=tuple(findings))


def _with_problem(gpu: Gpu, checks: Sequence[Check]) -> Gpu:
    """Names in the GPU's own row the reasons for which it fails.

    Only such a GPU keeps its counters: a healthy one's corrected errors would each cost a write.
    """
    failures = dict.fromkeys(
        failure.reason
        for failure in failures_of(checks)
        if any(device.address == gpu.address for device in failure.devices)
    )
    problem = gpu.problem or ", ".join(failures)
    return replace(gpu, problem=problem, counters=gpu.counters if problem else {})
