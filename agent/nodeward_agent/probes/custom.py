"""The admin's own commands. Each gives a check, and a fact if it prints something."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from nodeward_agent.config import CustomProbe
from nodeward_agent.hosts.host import CommandResult, Ending, Host
from nodeward_agent.probes.runs import new_run
from nodeward_api import reasons
from nodeward_api.checks import Check, Status
from nodeward_api.facts import CUSTOM_PREFIX, Facts

# A shell's "cannot execute" and "not found", and above them death by a signal.
_FIRST_SHELL_STATUS = 126
_RETRY_AFTER = 3  # probes


@dataclass(frozen=True, slots=True)
class CustomResult:
    check: Check
    facts: Facts


class CustomSchedule:
    """Runs one custom probe as often as its `every` asks, and keeps the result in between.

    A failure is run again sooner, because the operator acts only on two separate failing runs.
    """

    def __init__(self, probe: CustomProbe, clock: Callable[[], float] = time.monotonic) -> None:
        self._probe = probe
        self._clock = clock
        self._result: CustomResult | None = None
        self._ran_at = 0.0
        self._probes_since = 0

    def result(self, host: Host) -> CustomResult:
        if not self._probe.every:
            return run_custom(host, self._probe)
        self._probes_since += 1
        if self._result is None or self._is_due(self._result):
            self._ran_at, self._probes_since = self._clock(), 0
            fresh = run_custom(host, self._probe)
            self._result = replace(fresh, check=replace(fresh.check, run=new_run()))
        return self._result

    def _is_due(self, last: CustomResult) -> bool:
        if last.check.status is Status.FAIL and self._probes_since >= _RETRY_AFTER:
            return True
        return self._clock() >= self._ran_at + self._probe.every


def run_custom(host: Host, probe: CustomProbe) -> CustomResult:
    result = host.run(probe.command, timeout=probe.timeout, limit=probe.output_limit)
    name = CUSTOM_PREFIX + probe.name
    reason, message = _judge(probe, result)
    line = result.stdout.decode(errors="replace").strip().partition("\n")[0].strip()
    value = int(line) if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", line) else line
    facts = {name: value} if line and reason is reasons.COMMAND_SUCCEEDED else {}
    check = reason.verdict(message, check=name)
    if check.status is Status.FAIL:
        check = replace(check, harm=probe.harm)
    return CustomResult(check, facts)


def _judge(probe: CustomProbe, result: CommandResult) -> tuple[reasons.Reason, str]:
    program = probe.command[0]
    if result.ending is Ending.TIMED_OUT:
        return reasons.COMMAND_INCONCLUSIVE, f"{program} ran for more than {probe.timeout:g} s"
    if result.ending is Ending.TOO_MUCH_OUTPUT:
        return (
            reasons.COMMAND_INCONCLUSIVE,
            f"{program} printed more than {probe.output_limit} bytes",
        )
    if result.status is None:
        return reasons.COMMAND_INCONCLUSIVE, f"cannot start {result.last_line}"
    if result.status == 0:
        return reasons.COMMAND_SUCCEEDED, f"{program} succeeded"
    message = f"{program} ended with status {result.status}"
    if result.last_line:
        message += f": {result.last_line}"
    if 0 < result.status < _FIRST_SHELL_STATUS:
        return reasons.COMMAND_FAILED, message
    return reasons.COMMAND_INCONCLUSIVE, message
