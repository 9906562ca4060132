"""Lets history be written only while no node waits, and says once why it cannot be."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Self

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.errors import NodewardError
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.work.backoff import Backoff
from nodeward_operator.work.queue import WorkQueue
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_SAY_AGAIN_AFTER = 3600.0  # without that failure


def _new_backoff() -> Backoff:
    return Backoff(1.0, 300.0)


@dataclass
class Turns:
    """Paces one loop. `loss` says what a failure costs."""

    clock: Clock
    gate: Gate
    queue: WorkQueue
    changed: Signal
    loss: str
    _backoff: Backoff = field(default_factory=_new_backoff)
    _failed_at: dict[int, float] = field(default_factory=dict)  # by HTTP status

    def sibling(self) -> Self:
        """For another loop with the same `loss`: it backs off alone, and repeats no warning."""
        return replace(self, _backoff=_new_backoff())

    def wake(self) -> None:
        """Tells the loop that there is work."""
        if self.queue.idle:
            self.changed.notify()

    async def wait(self, has_work: Callable[[], object], *, within: float | None = None) -> bool:
        """Waits for work and for a turn. False if `within` seconds pass first."""
        await asyncio.sleep(max(self._backoff.due - self.clock.monotonic(), 0))
        return await self.changed.until(
            lambda: has_work() and self.queue.idle and self.gate.open and self.gate.caught_up,
            within=within,
        )

    async def attempt(self, work: Awaitable[object]) -> bool:
        """Returns False if the work is to be tried again. The next turn then comes later."""
        try:
            await work
        except ClosedError:
            return False
        except NodewardError as error:
            status = error.status if isinstance(error, ApiError) else 0
            self._say_once(status, error)
            if status in (400, 413, 422):  # the object is at fault, so the others may go on
                return True
            self._backoff.fail(self.clock.monotonic())
            return False
        except Exception:  # a fault of ours in the history must not stop the operator
            log.exception("%s", self.loss)
        self._backoff.failures = 0
        return True

    def _say_once(self, status: int, error: NodewardError) -> None:
        now, last = self.clock.monotonic(), self._failed_at.get(status)
        self._failed_at[status] = now
        if status != 409 and (last is None or now - last > _SAY_AGAIN_AFTER):
            log.warning("%s: %s", self.loss, error)
