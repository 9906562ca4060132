"""Runs every probe on a host. One probe's failure costs only its own evidence."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from nodeward_agent.config import Config
from nodeward_agent.hosts.host import Host, UnreadableError, value_of
from nodeward_agent.probes.custom import CustomResult
from nodeward_agent.probes.gpu.survey import DriverReader, GpuSurvey, Logged, survey_gpus
from nodeward_agent.probes.network.interfaces import network_facts
from nodeward_agent.probes.runtime.survey import RuntimeSurvey, survey_runtime
from nodeward_agent.probes.system.disks import disk_facts
from nodeward_agent.probes.system.machine import machine_facts
from nodeward_agent.probes.system.memory import memory_facts
from nodeward_api import reasons
from nodeward_api.checks import Check
from nodeward_api.facts import Facts, FactValue

_T = TypeVar("_T")
_log = logging.getLogger(__name__)

_PROBES = (machine_facts, memory_facts, disk_facts, network_facts)


@dataclass(frozen=True, slots=True)
class ProbeError:
    """Stands in for the evidence that a probe could not get."""

    reason: reasons.Reason
    message: str


@dataclass(frozen=True, slots=True)
class HostEvidence:
    boot_id: str
    facts: Facts
    gpus: GpuSurvey | ProbeError
    runtime: RuntimeSurvey | ProbeError | None
    logged: Logged = Logged()  # noqa: RUF009
    trials: Mapping[str, Check] | None = None  # None where `gpu.compute` is not run
    custom: tuple[CustomResult, ...] = ()
    config_in_question: bool = False  # the user asks about one runtime config, GPU or not


@dataclass(frozen=True, slots=True)
class Overrides:
    """What `nodeward probe` can be handed in place of the host's own."""

    gpus: GpuSurvey | None = None
    runtime_config: str = ""
    runtime_files: Host | None = None  # where that file is, if not on the host


def gather(
    host: Host, config: Config, read_driver: DriverReader, overrides: Overrides
) -> HostEvidence:
    boot_id = value_of(host, "/proc/sys/kernel/random/boot_id")
    gpus = overrides.gpus or _guarded(survey_gpus, host, read_driver, config.gpu.driver_folders)
    runtime_config = overrides.runtime_config or config.runtime_config
    runtime = _guarded(survey_runtime, host, runtime_config, overrides.runtime_files)
    facts: dict[str, FactValue] = {}
    for probe in _PROBES:
        if not isinstance(found := _guarded(probe, host), ProbeError):
            facts |= found
    return HostEvidence(
        boot_id, facts, gpus, runtime, config_in_question=bool(overrides.runtime_config)
    )


def _guarded(probe: Callable[..., _T], *arguments: object) -> _T | ProbeError:
    try:
        return probe(*arguments)
    except Exception as error:
        if isinstance(error, UnreadableError) and probe is survey_gpus:
            return ProbeError(reasons.BUS_UNREADABLE, str(error))
        message = f"{probe.__name__} raised {type(error).__name__}: {error}"
        _log.error("%s", message)
        return ProbeError(reasons.PROBE_FAILED, message)
