"""The admin's own commands. Each gives a check, and a fact if it prints something."""

import re
from dataclasses import dataclass

from nodeward_agent.config import CustomProbe
from nodeward_agent.hosts.host import CommandResult, Ending, Host
from nodeward_api import reasons
from nodeward_api.checks import Check
from nodeward_api.facts import CUSTOM_PREFIX, Facts

# A shell's "cannot execute" and "not found", and above them death by a signal.
_FIRST_SHELL_STATUS = 126


@dataclass(frozen=True, slots=True)
class CustomResult:
    check: Check
    facts: Facts


def run_custom(host: Host, probe: CustomProbe) -> CustomResult:
    result = host.run(probe.command, timeout=probe.timeout, limit=probe.output_limit)
    name = CUSTOM_PREFIX + probe.name
    reason, message = _judge(probe, result)
    line = result.stdout.decode(errors="replace").strip().partition("\n")[0].strip()
    value = int(line) if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", line) else line
    facts = {name: value} if line and reason is reasons.COMMAND_SUCCEEDED else {}
    return CustomResult(reason.verdict(message, check=name), facts)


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
    failed = 0 < result.status < _FIRST_SHELL_STATUS
    message = f"{program} ended with status {result.status}: {result.last_line}"
    return reasons.COMMAND_FAILED if failed else reasons.COMMAND_INCONCLUSIVE, message.removesuffix(
        ": "
    )
