"""Finds the fact or check that a mistyped name probably means."""

from collections.abc import Collection

from nodeward_api.facts import CUSTOM_PREFIX, FACTS
from nodeward_cli.scheduling.offers import nearest

# What other tools call them. By spelling alone, gpu.model would be taken for cpu.model.
_SYNONYMS = {
    "gpu.model": "gpu.product",
    "gpu.name": "gpu.product",
    "gpu.type": "gpu.product",
    "gpu.driver": "gpu.driverVersion",
    "gpu.cuda": "gpu.cudaVersion",
    "gpu.arch": "gpu.family",
    "cpu.arch": "arch",
    "cpu.cores": "cpu.count",
    "cpu.product": "cpu.model",
    "memory.size": "memory.total",
    "system.model": "system.product",
}


def nearest_name(name: str, known: Collection[str]) -> str | None:
    """The known name that was meant. A name in a known group, such as `gpu.`, stays in it."""
    if (synonym := _SYNONYMS.get(name.lower())) in known:
        return synonym
    group = name.lower().partition(".")[0]
    return nearest(name, [each for each in known if each.startswith(f"{group}.")] or known)


def unknown_fact_fix(name: str) -> str:
    """What to do about a name that is no fact. Empty if it is one."""
    if name in FACTS or name.startswith(CUSTOM_PREFIX):
        return ""
    if near := nearest_name(name, FACTS):
        return f"did you mean {near}?"
    return f"remove it, or begin its name with {CUSTOM_PREFIX}"
