"""What a label that a person wrote, such as `disktype=ssd`, claims about the hardware."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from statistics import median

from nodeward_api.facts import Facts
from nodeward_api.pool import Operator, Requirement
from nodeward_api.units import parse_quantity


def requirement(fact: str, operator: Operator, *values: str) -> Requirement:
    return Requirement(fact=fact, operator=operator, values=values)


GPU = requirement("gpu.count", Operator.GT, "0")
SSD = requirement("disk.type", Operator.IN, "ssd")
HDD = requirement("disk.type", Operator.IN, "hdd")
NVME = requirement("disk.transport", Operator.IN, "nvme")
ARM = requirement("arch", Operator.IN, "arm64")
X86 = requirement("arch", Operator.IN, "amd64")
RDMA = requirement("net.rdma", Operator.IN, "true")

# The narrowest first, so that `nvme-ssd` means NVMe.
_WORDS = {
    "nvme": NVME,
    **dict.fromkeys(("ssd", "flash"), SSD),
    **dict.fromkeys(("hdd", "spinning", "rotational"), HDD),
    **dict.fromkeys(("gpu", "gpus", "nvidia", "cuda", "accelerator"), GPU),
    **dict.fromkeys(("arm", "arm64", "aarch64", "graviton"), ARM),
    **dict.fromkeys(("amd64", "x86", "x64"), X86),
    **dict.fromkeys(("rdma", "infiniband", "roce"), RDMA),
}
_FILLERS = {
    *("has", "is", "with", "node", "nodes", "worker", "pool", "type", "hardware", "disk", "64"),
    *("storage", "local", "fast", "slow", "enabled", "present", "available", "ready", "only"),
}
_NEGATIONS = {"no", "non", "not", "without"}
_ON = {"", "true", "yes", "on", "1", "enabled", "present"}
_OFF = {"false", "no", "off", "0", "disabled", "none"}
_ABOUT_PEOPLE = {"team", "owner", "project", "tenant", "app", "customer", "department"}
_ABOUT_GPUS = {"gpu", "gpus", "accelerator", "nvidia", "tesla"}
_KIND_OF_GPU = {*_ABOUT_GPUS, *_FILLERS, "model", "product", "name", "kind", "class", "card"}
_MUCH_MEMORY = re.compile(r"(high|hi|large|big)mem(ory)?|mem(ory)?(high|large|big|optimi[sz]ed)")
_GPU_MODEL = re.compile(r"[a-z]{1,3}\d{1,4}[a-z]?")
_OPPOSITES = {
    Operator.IN: Operator.NOT_IN,
    Operator.GT: Operator.LTE,
    Operator.GTE: Operator.LT,
}


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def opposite(claim: Requirement) -> Requirement:
    both_ways = _OPPOSITES | {other: one for one, other in _OPPOSITES.items()}
    return requirement(claim.fact, both_ways[claim.operator], *claim.values)


def meaning_of(
    key: str,
    value: str,
    *,
    labelled: Sequence[Facts],
    fleet: Collection[Facts],
    products: Collection[str],
) -> Requirement | None:
    """The hardware that a label claims. None if in doubt: a wrong guess blames a right label."""
    name, said = words_of(key.rpartition("/")[2]), words_of(value)
    if _ABOUT_PEOPLE.intersection(name):
        return None
    if value.isdecimal() and name in (["gpus"], ["gpu", "count"], ["num", "gpus"]):
        return requirement("gpu.count", Operator.IN, value)
    if value.lower() in _OFF:
        return opposite(claim) if (claim := _hardware_named(name)) else None
    if value.lower() in _ON:
        said = name
    if model := _model(name, said, products):
        return model
    if _MUCH_MEMORY.search("".join((*name, *said))):
        return _much_memory(labelled, fleet)
    return _hardware_named(said)


def _hardware_named(words: list[str]) -> Requirement | None:
    """The hardware that these words name, if they say nothing else."""
    if set(words) - _WORDS.keys() - _FILLERS - _NEGATIONS:
        return None
    claim = next((claim for word, claim in _WORDS.items() if word in words), None)
    return opposite(claim) if claim and _NEGATIONS.intersection(words) else claim


def _model(name: list[str], said: list[str], products: Collection[str]) -> Requirement | None:
    """The GPU model that a label names. `a100` could be a rack, so GPUs must be mentioned."""
    model = next((word for word in said if _GPU_MODEL.fullmatch(word) and word not in _WORDS), "")
    seen = sorted(product for product in products if model in words_of(product))
    of_a_kind = _ABOUT_GPUS.intersection((*name, *said)) and not set(name) - {*_KIND_OF_GPU, model}
    if model and (of_a_kind or (seen and "hardware" in name)):
        exact = [product for product in seen if set(said) - _ABOUT_GPUS <= set(words_of(product))]
        return requirement("gpu.product", Operator.IN, *(exact or seen or [model.upper()])[:32])
    return None


def memory_of(facts: Facts) -> Decimal:
    return parse_quantity(str(facts.get("memory.total", ""))) or Decimal(0)


def _much_memory(labelled: Sequence[Facts], fleet: Collection[Facts]) -> Requirement | None:
    """Requires the memory of the smallest labelled node that is above the unlabelled median."""
    chosen = set(map(id, labelled))
    others = [memory_of(facts) for facts in fleet if id(facts) not in chosen]
    usual = median(others) if others else 0
    large = [facts for facts in labelled if memory_of(facts) > usual]
    if not large:
        return None
    return requirement("memory.total", Operator.GTE, str(min(large, key=memory_of)["memory.total"]))
