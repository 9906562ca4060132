"""`gpu.throttling`: a slowdown that the hardware imposes, once it has lasted."""

from nodeward_agent.checks.verdicts import devices_of, failed_queries
from nodeward_agent.config import GpuConfig
from nodeward_agent.probes.gpu.history import GpuHistory
from nodeward_agent.probes.gpu.survey import GpuSurvey, Topic
from nodeward_api import reasons
from nodeward_api.checks import Check, worst


def check_throttling(
    survey: GpuSurvey, history: GpuHistory, config: GpuConfig, now: float
) -> Check:
    if not any(gpu.answers for gpu in survey.gpus):
        return reasons.NEEDS_DRIVER.verdict(
            "no GPU can be asked about its clocks", check="gpu.throttling"
        )
    findings = list(failed_queries(survey.gpus, "gpu.throttling", Topic.CLOCKS))
    if not findings and all(gpu.slowdown is None for gpu in survey.gpus):
        return reasons.SLOWDOWN_NOT_REPORTED.verdict(
            "these GPUs do not report why their clocks are low"
        )
    for gpu in survey.gpus:
        past = history.of(gpu)
        if past.slow_since is None:
            continue
        counted = gpu.slowdown_seconds if gpu.slowdown else 0.0
        lasting = max(now - past.slow_since, counted) >= config.slowdown_for
        reason = reasons.SLOWED_DOWN if lasting else reasons.SLOWDOWN_SEEN
        message = f"GPU {gpu.address} is held back by {', '.join(past.slowdown)}"
        findings.append(reason.verdict(message, devices=devices_of(gpu)))
    return worst(findings) or reasons.FULL_SPEED.verdict("no GPU is in hardware slowdown")
