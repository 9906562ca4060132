"""Probes the local host again and again, and holds what must last from one probe to the next."""

import threading
from dataclasses import replace
from pathlib import Path

from nodeward_agent.config import Config
from nodeward_agent.evidence import HostEvidence, Overrides, gather
from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.judge import judge
from nodeward_agent.probes.custom import CustomSchedule
from nodeward_agent.probes.gpu.bus import NVIDIA
from nodeward_agent.probes.gpu.nvidia.compute import ComputeTrials
from nodeward_agent.probes.gpu.nvidia.nvml import NvmlReader
from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_agent.probes.kernel_log.watch import XidWatch
from nodeward_agent.service.journal import Journal, JournalFile
from nodeward_api import reasons
from nodeward_api.checks import GPU_CHECKS, Status
from nodeward_api.errors import NodewardError
from nodeward_api.report import Report

_SECOND_LOOKS = 3
_DRIVER_DEADLINES = 12  # of the second looks, and of slow CUDA trials before one that hangs
_SLACK = 120.0  # for the runtime's deadlines, and for stopping children
_HARDWARE_CHECKS = ("gpu.driver", "gpu.devices", "gpu.health")


class Prober:
    """`probe` blocks for as long as a sick driver does, so other threads use `read_kernel_log`."""

    def __init__(
        self,
        root: Path,
        config: Config,
        *,
        overrides: Overrides | None = None,
        state_folder: Path | None = None,
    ) -> None:
        if not root.is_dir():
            raise NodewardError(f"the host root {root} is not a folder; check --host-root")
        self._host = LocalHost(root)
        self._config = config
        self._overrides = overrides or Overrides()
        self._file = JournalFile(state_folder)
        self._nvml = NvmlReader(config.gpu.timeout)
        self._trials = ComputeTrials(config.gpu.timeout)
        self._custom = [CustomSchedule(probe) for probe in config.probes]
        self._lock = threading.RLock()
        self._journal: Journal | None = None
        self._watch: XidWatch | None = None
        self._evidence: HostEvidence | None = None
        self._report = Report()

    @property
    def patience(self) -> float:
        """Seconds that no probe takes, even if it meets every deadline, unless it is stuck."""
        commands = sum(probe.timeout for probe in self._config.probes)
        return _SLACK + _DRIVER_DEADLINES * self._config.gpu.timeout + commands

    def probe(self) -> Report:
        evidence = self._steady_evidence()
        custom = tuple(schedule.result(self._host) for schedule in self._custom)
        evidence = replace(evidence, custom=custom)
        if self._config.gpu.compute and (survey := self._own_gpus(evidence)):
            trials = self._trials.run_due(self._host, survey, self._health(evidence))
            evidence = replace(evidence, trials=trials)
        with self._lock:
            self._evidence = self._with_log(evidence)
            self._report = judge(self._evidence, self._config.gpu)
            self._save()
            return self._report

    def settle(self) -> Report:
        """For a single report: waits until a slow driver has either answered or hung."""
        while _is_slow(report := self.probe()):
            pass
        return report

    def read_kernel_log(self) -> Report:
        """The last report, brought up to date with the kernel log. It never waits for a driver."""
        with self._lock:
            if self._evidence and (now := self._with_log(self._evidence)) != self._evidence:
                self._evidence, self._report = now, judge(now, self._config.gpu)
                self._save()
            return self._report

    def _steady_evidence(self) -> HostEvidence:
        """A probe that overlaps a change sees half of it, so a new verdict has to come twice."""
        before = _verdicts(self._report)
        for _ in range(_SECOND_LOOKS):
            self._host.refresh()
            evidence = gather(self._host, self._config, self._nvml, self._overrides)
            self._notice_boot_and_resets(evidence)
            report = judge(self._with_log(evidence), self._config.gpu)
            if not before or before == _verdicts(report) or _is_slow(report) or _is_hung(report):
                break
            before = _verdicts(report)
        return evidence

    def _notice_boot_and_resets(self, evidence: HostEvidence) -> None:
        with self._lock:
            if (
                self._watch is None
                or self._journal is None
                or self._journal.boot_id != evidence.boot_id
            ):
                if self._watch:
                    self._watch.close()
                self._journal = journal = self._file.load(evidence.boot_id)
                self._watch = XidWatch(self._host, journal.xids, journal.read_to)
                self._trials.restore(journal.computed)
            if survey := self._own_gpus(evidence):
                self._watch.notice_resets(survey)

    def _own_gpus(self, evidence: HostEvidence) -> GpuSurvey | None:
        """The survey, if it found NVIDIA GPUs on this very host."""
        survey = evidence.gpus
        if (
            isinstance(survey, GpuSurvey)
            and survey.bus.vendor == NVIDIA
            and not self._overrides.gpus
        ):
            return survey
        return None

    def _with_log(self, evidence: HostEvidence) -> HostEvidence:
        with self._lock:
            if self._watch is None or not self._own_gpus(evidence):
                return evidence
            logged = self._watch.poll()
            return evidence if logged == evidence.logged else replace(evidence, logged=logged)

    def _health(self, evidence: HostEvidence) -> Status:
        checks = judge(self._with_log(evidence), self._config.gpu).checks
        statuses = {check.status for check in checks if check.name in _HARDWARE_CHECKS}
        return next(s for s in (Status.FAIL, Status.UNKNOWN, Status.PASS) if s in statuses)

    def _save(self) -> None:
        if self._journal and self._watch:
            now = replace(self._journal, xids=self._watch.xids, computed=self._trials.passed)
            if now != self._journal:
                self._journal = replace(now, read_to=self._watch.read_to)
            self._file.save(self._journal)


def _verdicts(report: Report) -> list[str]:
    return [check.reason for check in report.checks if check.name in GPU_CHECKS]


def _is_slow(report: Report) -> bool:
    return reasons.DRIVER_SLOW.name in _verdicts(report)


def _is_hung(report: Report) -> bool:
    return reasons.DRIVER_HUNG.name in _verdicts(report)
