"""`gpu.compute`, from the verdict of each GPU's own trial."""

from collections.abc import Mapping
from dataclasses import replace

from nodeward_agent.checks.verdicts import devices_of
from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check, Status


def check_compute(survey: GpuSurvey, trials: Mapping[str, Check] | None) -> Check:
    if trials is None:
        return reasons.COMPUTE_NOT_RUN.verdict("the kernel is not run in this kind of probe")
    # A process sees one MIG instance at most, and the instances belong to jobs.
    gpus = [gpu for gpu in survey.gpus if gpu.mig_devices is None]
    if not gpus:
        return reasons.COMPUTE_NOT_RUN.verdict("every GPU is in MIG mode")
    tried = [(gpu, trials[gpu.address]) for gpu in gpus if gpu.address in trials]
    if failed := [(gpu, check) for gpu, check in tried if check.status is Status.FAIL]:
        return replace(
            failed[0][1],
            message="; ".join(check.message for _, check in failed),
            devices=devices_of(*(gpu for gpu, _ in failed)),
            run=max(check.run for _, check in failed),
        )
    for gpu in gpus:
        if gpu.address not in trials:
            message = f"GPU {gpu.address} has not been idle and healthy yet"
            return reasons.COMPUTE_WAITING.verdict(message)
        if trials[gpu.address].status is not Status.PASS:
            return trials[gpu.address]
    passed = reasons.COMPUTE_CORRECT.verdict(
        f"{len(gpus)} of {len(gpus)} GPUs gave the right answer"
    )
    return replace(passed, run=max(check.run for _, check in tried))
