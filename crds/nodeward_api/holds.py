"""Reads the annotation that holds a node, which both the operator and the agent obey."""

from math import inf

from nodeward_api.units import parse_time


def held_until(text: str | None) -> float:
    """Returns when the hold ends. Text that is no time, such as a reason, holds for ever."""
    if text is None or text.strip().lower() == "false":
        return 0.0
    try:
        return parse_time(text.strip()) if "T" in text else inf
    except (ValueError, OverflowError):
        return inf
