"""What a pod asks of a node, added up as the scheduler does."""

from collections.abc import Mapping
from functools import lru_cache
from math import ceil
from typing import Any

from nodeward_api.units import parse_resource_quantity
from nodeward_cli.scheduling.model import Amounts

_Json = Mapping[str, Any]
_Thousandths = dict[str, int]
_BYTES = ("memory", "ephemeral-storage", "hugepages-")


@lru_cache(maxsize=4096)
def _thousandths(quantity: str | float) -> int:
    """The quantity in thousandths, rounded up. A file may hold a number where the API has text."""
    return ceil(parse_resource_quantity(str(quantity)) * 1000)


def _read(quantities: _Json) -> _Thousandths:
    return {name: _thousandths(quantity) for name, quantity in quantities.items()}


def _rounded(amounts: _Thousandths) -> Amounts:
    """Keeps CPU in thousandths, and rounds the rest up to whole units."""
    return {
        name: amount if name == "cpu" else (amount + 999) // 1000
        for name, amount in sorted(amounts.items())
        if amount
    }


def _sum(left: _Thousandths, right: _Thousandths) -> _Thousandths:
    return {name: left.get(name, 0) + right.get(name, 0) for name in left | right}


def _peak(left: _Thousandths, right: _Thousandths) -> _Thousandths:
    return {name: max(left.get(name, 0), right.get(name, 0)) for name in left | right}


def amounts_from_json(quantities: _Json) -> Amounts:
    return _rounded(_read(quantities))


def is_device(resource: str) -> bool:
    """True for an extended resource, such as nvidia.com/gpu, which a device plugin offers."""
    return "/" in resource


def is_sidecar(init_container: _Json) -> bool:
    return init_container.get("restartPolicy") == "Always"


def pod_requests(spec: _Json, status: _Json) -> Amounts:
    """The pod's total requests. Init containers run one by one, beside earlier sidecars."""
    statuses = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    held = {each["name"]: each for each in statuses}
    infeasible = any(each.get("reason") == "Infeasible" for each in status.get("conditions", ()))

    def requests(container: _Json) -> _Thousandths:
        resources = container.get("resources", {})
        # The API server copies limits to a pod's missing requests, but not to a template's.
        asked = _read(resources.get("limits", {}) | resources.get("requests", {}))
        if "resources" not in (now := held.get(container.get("name"), {})):
            return asked
        # During a resize the container counts at the larger of its old and new size.
        has = _read(now["resources"].get("requests", {}))
        has = _peak(has, _read(now.get("allocatedResources", {})))
        return has if infeasible else _peak(asked, has)

    running: _Thousandths = {}
    starting: _Thousandths = {}
    for container in spec.get("initContainers", ()):
        together = _sum(running, requests(container))
        starting = _peak(starting, together)
        if is_sidecar(container):
            running = together
    for container in spec.get("containers", ()):
        running = _sum(running, requests(container))
    total = _peak(running, starting) | _read(spec.get("resources", {}).get("requests", {}))
    return _rounded(_sum(total, _read(spec.get("overhead", {}))))


def format_amount(name: str, amount: int) -> str:
    if name == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if name.startswith(_BYTES):
        for power, unit in ((40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")):
            if amount >= 1 << power:
                return f"{amount / (1 << power):.4g}{unit}"
    return str(amount)
