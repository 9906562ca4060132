"""Durations, quantities, versions, limits and times, in the spellings that users write."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

DURATION_PATTERN = r"^([0-9]{1,6}[dhms]){1,4}$"
QUANTITY_PATTERN = r"^([0-9]+([.][0-9]+)?)([KMGTPE]i|[kMGTPE])?$"
VERSION_PATTERN = r"^v?[0-9]+([.][0-9]+)*"
PERCENT_PATTERN = r"^(100|[1-9]?[0-9])%$"

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_MULTIPLIERS = {
    **{suffix: Decimal(1000) ** -power for power, suffix in enumerate("mun", 1)},
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
}
_RESOURCE_QUANTITY = re.compile(
    r"([-+]?(?:[0-9]+(?:[.][0-9]*)?|[.][0-9]+))([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?"
)


def parse_duration(text: str) -> int:
    if not re.fullmatch(DURATION_PATTERN, text):
        raise ValueError(f"{text!r} is not a duration; write it like 30s, 2m, 1h30m or 7d")
    return sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\w)", text))


def parse_quantity(text: str) -> Decimal | None:
    """The value of a fact's quantity, such as `256Gi`. None unless it fits QUANTITY_PATTERN."""
    return parse_resource_quantity(text) if re.fullmatch(QUANTITY_PATTERN, text) else None


def parse_resource_quantity(text: str) -> Decimal:
    """The value of any Kubernetes quantity, also `500m`, `.5` or `1e3`."""
    if not (match := _RESOURCE_QUANTITY.fullmatch(text)):
        raise ValueError(f"{text!r} is not a quantity; write it like 2, 500m or 4Gi")
    number, suffix = match.groups()
    if suffix in _MULTIPLIERS:
        return Decimal(number) * _MULTIPLIERS[suffix]
    return Decimal(text)


def parse_version(text: str) -> tuple[int, ...] | None:
    """The leading dotted numbers, so `6.8.0-45-generic` is (6, 8, 0)."""
    match = re.match(VERSION_PATTERN, text)
    return tuple(int(part) for part in match[0].lstrip("v").split(".")) if match else None


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True, slots=True)
class Limit:
    """A number of nodes, or a share of them."""

    amount: int
    percent: bool = False

    def of(self, nodes: int) -> int:
        """Rounded up, so that a pool of one can handle a fault."""
        return -(-self.amount * nodes // 100) if self.percent else self.amount

    def __str__(self) -> str:
        return f"{self.amount}{'%' if self.percent else ''}"


def parse_limit(value: object) -> Limit:
    text = str(value).strip()
    if re.fullmatch(PERCENT_PATTERN, text):
        return Limit(int(text[:-1]), percent=True)
    if re.fullmatch(r"[0-9]{1,19}", text):
        return Limit(int(text))
    raise ValueError(f"{value!r} is not a limit; write a number of nodes, or a percentage like 10%")
