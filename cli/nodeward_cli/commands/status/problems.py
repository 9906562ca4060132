"""The nodes that need attention, as their pools' status has them. Like nodes share a row."""

from collections import defaultdict
from collections.abc import Iterator

from nodeward_api.cluster import Json
from nodeward_api.wait import WaitReason
from nodeward_cli.terminal.output import some_of

HEADER = ("POOL", "NODES", "STATE", "REASON", "MESSAGE")
_OF_THE_POOL = (WaitReason.HALTED, WaitReason.PAUSED)  # its condition says these, once


def with_next_step(problem: Json) -> Json:
    """Cuts the operator's message into `cause` and `next`."""
    if not (step := problem.get("wait", {}).get("message")):
        return problem
    return {**problem, "cause": problem["message"].removesuffix(f"; {step}"), "next": [step]}


def problem_rows(overview: Json) -> Iterator[list[str]]:
    groups = defaultdict[tuple[str, ...], list[tuple[str, str]]](list)
    for pool in overview["pools"]:
        for each in pool.get("problems", ()):
            wait, message = each.get("wait", {}), each.get("message", "")
            if wait.get("reason") in _OF_THE_POOL:
                message = each.get("cause", message)
            alike = message.replace(wait.get("until", "\0"), "").replace(f' {each["node"]}"', "")
            groups[pool["name"], each["state"], each["reason"], alike].append(
                (each["node"], message)
            )
    for each in overview.get("unwatched", ()):
        message = f"{each['check']} fails, and no pool acts on it: {each['message']}"
        groups["-", "-", each["reason"], message].append((each["node"], message))
    for (pool, state, reason, _), members in groups.items():
        node, message = min(members, key=lambda member: member[1])  # the soonest
        if any(other != message for _, other in members):
            message = f"as on {node}: {message}"
        yield [pool, some_of([name for name, _ in members]), state, reason, message]
