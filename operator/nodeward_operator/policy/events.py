"""What happened to a node in one decision. Incidents, metrics and Events are made from these."""

from dataclasses import dataclass

from nodeward_api.checks import Check
from nodeward_api.pool import Action
from nodeward_api.record import Attempt, BurnIn, Request
from nodeward_api.wait import Wait
from nodeward_api.waivers import Waiver


@dataclass(frozen=True, slots=True)
class Failed:
    """A check has begun to fail, or fails for another reason."""

    check: Check
    first: bool = True


@dataclass(frozen=True, slots=True)
class Waived:
    waiver: Waiver


@dataclass(frozen=True, slots=True)
class Waiting:
    """The node has begun to wait for this."""

    wait: Wait


@dataclass(frozen=True, slots=True)
class Drifted:
    pools: tuple[str, ...]
    action: Action


@dataclass(frozen=True, slots=True)
class RemedyRequested:
    remedy: str
    request: Request


@dataclass(frozen=True, slots=True)
class RemedyEnded:
    request: Request
    attempt: Attempt


@dataclass(frozen=True, slots=True)
class BurnInStarted:
    run: BurnIn


@dataclass(frozen=True, slots=True)
class BurnInEnded:
    run: BurnIn  # as it was while it ran
    result: BurnIn | None  # None if it was cut short


@dataclass(frozen=True, slots=True)
class Retested:
    result: BurnIn


@dataclass(frozen=True, slots=True)
class GpusChanged:
    """The node has a card that it did not have before. Both are the serials of all its cards."""

    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Reopened:
    """The node's episode is over."""

    still_failing: tuple[str, ...]  # checks that no pool names any more


Event = (
    Failed
    | Waived
    | Waiting
    | Drifted
    | RemedyRequested
    | RemedyEnded
    | BurnInStarted
    | BurnInEnded
    | Retested
    | GpusChanged
    | Reopened
)
