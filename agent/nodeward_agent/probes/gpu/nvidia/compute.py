"""When the CUDA kernel runs: once a boot and after a repair, and only on an idle, healthy GPU."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import replace

from nodeward_agent.hosts.host import MAX_FILE, CommandResult, Ending, Host
from nodeward_agent.probes.gpu.nvidia.isolation import child_command
from nodeward_agent.probes.gpu.nvidia.readings import HUNG_AFTER, Answered, Library, NvidiaGpu
from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_agent.probes.runs import new_run
from nodeward_api import reasons
from nodeward_api.checks import Check, Status

_CUDA = "libcuda.so.1"
_RETRY_AFTER = 6  # probes, so that a repair which no other check notices is noticed here
# Out of memory, or held by an exclusive user: a job arrived since the GPU was seen idle.
_TAKEN = (2, 46)
# ECC, NVLink, a fault in the kernel or the hardware, the fabric, and a driver mismatch.
_BROKEN = frozenset({214, 220, 700, 702, 714, 715, 716, 717, 718, 719, 802, 803})


class ComputeTrials:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout * HUNG_AFTER
        self._verdicts: dict[str, Check] = {}
        self._driver = ""
        self._probes = 0

    @property
    def passed(self) -> Mapping[str, str]:
        """For each GPU that passed, the driver version that it passed with."""
        good = (a for a, check in self._verdicts.items() if check.status is Status.PASS)
        return dict.fromkeys(good, self._driver)

    def restore(self, passed: Mapping[str, str]) -> None:
        self._verdicts = {address: replace(_correct(address), run="0") for address in passed}
        self._driver = next(iter(passed.values()), "")

    def run_due(self, host: Host, survey: GpuSurvey, health: Status) -> Mapping[str, Check]:
        """`health` is the worst verdict of the other GPU checks. The result is by PCI address."""
        self._probes += 1
        reading = survey.reading
        if health is Status.FAIL:
            self._verdicts = {}
        if health is not Status.PASS or not isinstance(reading, Answered):
            return dict(self._verdicts)
        if reading.driver_version != self._driver:
            self._verdicts, self._driver = {}, reading.driver_version
        for device in filter(self._is_due, survey.answering):
            command = child_command("compute_child", _cuda(host, reading.library), device.address)
            result = host.run(command, timeout=self._timeout, limit=MAX_FILE)
            verdict = replace(_verdict(device.address, result), run=new_run())
            self._verdicts = {**self._verdicts, device.address: verdict}
            if result.ending is Ending.TIMED_OUT:
                break
        return dict(self._verdicts)

    def _is_due(self, device: NvidiaGpu) -> bool:
        if device.busy is not False or device.mig_devices is not None:
            return False
        last = self._verdicts.get(device.address)
        return last is None or (last.status is not Status.PASS and self._probes % _RETRY_AFTER == 0)


def _cuda(host: Host, nvml: Library) -> str:
    """The CUDA library that came with the NVML that answered."""
    if not nvml.path:
        return _CUDA
    path = f"{posixpath.dirname(nvml.path)}/{_CUDA}"
    return host.root + (host.resolve(path) or path)


def _correct(address: str) -> Check:
    return reasons.COMPUTE_CORRECT.verdict(f"GPU {address} gave the right answer")


def _verdict(address: str, result: CommandResult) -> Check:
    if result.ending is Ending.TIMED_OUT:
        return reasons.COMPUTE_FAILED.verdict(f"the kernel did not finish on GPU {address}")
    try:
        answer = json.loads(result.stdout.splitlines()[-1])
    except (ValueError, IndexError):
        answer = {"unloadable": f"CUDA's process ended with status {result.status}"}
    if "unloadable" in answer:
        return reasons.CUDA_UNAVAILABLE.verdict(answer["unloadable"])
    if "wrong" in answer:
        wrong = reasons.COMPUTE_FAILED.verdict(f"GPU {address} gave a wrong answer")
        return wrong if answer["wrong"] else _correct(address)
    said = f"{answer['call']} gave CUDA error {answer['code']} on GPU {address}"
    if answer["code"] in _TAKEN:
        return reasons.COMPUTE_WAITING.verdict(said)
    return (
        reasons.COMPUTE_FAILED if answer["code"] in _BROKEN else reasons.CUDA_UNAVAILABLE
    ).verdict(said)
