"""`gpu.compute`, from the verdict of each GPU's own trial."""

from collections.abc import Mapping
from dataclasses import replace

from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check, Status


def check_compute(survey: GpuSurvey, trials: Mapping[str, Check] | None) -> Check:
    if trials is None:
        return reasons.COMPUTE_NOT_RUN.verdict("the kernel is not run in this kind of probe")
    # A process sees one MIG instance at most, and the instances belong to jobs.
    split = {device.address for device in survey.answering if device.mig_devices is not None}
    addresses = [gpu.address for gpu in survey.bus.gpus if gpu.address not in split]
    if not addresses:
        return reasons.COMPUTE_NOT_RUN.verdict("every GPU is in MIG mode")
    verdicts = [
        trials.get(address)
        or reasons.COMPUTE_WAITING.verdict(f"GPU {address} has not been idle and healthy yet")
        for address in addresses
    ]
    for status in (Status.FAIL, Status.UNKNOWN):
        if found := [check for check in verdicts if check.status is status]:
            return replace(found[0], run=max(check.run for check in found))
    passed = reasons.COMPUTE_CORRECT.verdict(
        f"{len(verdicts)} of {len(verdicts)} GPUs gave the right answer"
    )
    return replace(passed, run=max(check.run for check in verdicts))
