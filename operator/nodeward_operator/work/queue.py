"""The queue of nodes to look at. An item is only a name, so work sees the newest state."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Iterable
from enum import IntEnum
from math import inf

from nodeward_operator.work.signal import Signal


class Urgency(IntEnum):
    FAULT = 0  # may close a node to new pods
    SINGLE = 1
    SWEEP = 2  # something that every node depends on has changed
    RETRY = 3  # the last attempt failed


_AFFECTS_THE_BUDGET = (Urgency.FAULT, Urgency.SWEEP)


class WorkQueue:
    """Hands out names, the most urgent first.

    A name waits once, at its highest urgency, and is never worked on twice at a time. Retries come
    last and take at most `max_retries` workers, so requests that hang cannot hold up fresh work.
    """

    def __init__(self, changed: Signal, *, max_retries: int = 1) -> None:
        self._changed = changed
        self._max_retries = max_retries
        self._lanes = {urgency: OrderedDict[str, None]() for urgency in Urgency}
        self._waiting: dict[str, Urgency] = {}
        self._active: dict[str, Urgency] = {}
        self._uncounted: set[str] = set()
        self._being_counted: set[str] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._takers = deque[asyncio.Future[None]]()

    @property
    def counted(self) -> bool:
        """True if no fault and no sweep is waiting, so the budget knows of every failing node."""
        return not self._uncounted

    @property
    def swept(self) -> bool:
        """True if those have also been written, so a pool's status would be true."""
        return not self._uncounted and not self._being_counted

    @property
    def idle(self) -> bool:
        """True if nothing but retries could be handed out."""
        lanes = self._lanes
        return not (lanes[Urgency.FAULT] or lanes[Urgency.SINGLE] or lanes[Urgency.SWEEP])

    @property
    def fault_waits(self) -> bool:
        return bool(self._lanes[Urgency.FAULT])

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, name: str, urgency: Urgency) -> None:
        if urgency in _AFFECTS_THE_BUDGET:
            self._uncounted.add(name)
        before = self._waiting.get(name)
        if before is not None and before <= urgency:
            return
        self._waiting[name] = urgency
        if name not in self._active:
            if before is not None:
                del self._lanes[before][name]
            self._lanes[urgency][name] = None
            self._wake_a_taker()

    def reverse_faults(self) -> None:
        self._lanes[Urgency.FAULT] = OrderedDict.fromkeys(reversed(self._lanes[Urgency.FAULT]))

    def add_all(self, names: Iterable[str], urgency: Urgency) -> None:
        for name in names:
            self.add(name, urgency)

    def add_after(self, name: str, delay: float, urgency: Urgency = Urgency.SINGLE) -> None:
        """Adds the name later, in place of its earlier timer. An endless delay cancels that."""
        if timer := self._timers.pop(name, None):
            timer.cancel()
        if delay != inf:
            self._timers[name] = asyncio.get_running_loop().call_later(
                delay, self.add, name, urgency
            )

    async def take(self) -> tuple[str, Urgency]:
        """Waits for the next name. The caller must call `done` with it."""
        while (urgency := self._next_lane()) is None:
            taker = asyncio.get_running_loop().create_future()
            self._takers.append(taker)
            await taker
        name, _ = self._lanes[urgency].popitem(last=False)
        del self._waiting[name]
        self._active[name] = urgency
        if name in self._uncounted:
            self._uncounted.remove(name)
            self._being_counted.add(name)
        return name, urgency

    def done(self, name: str) -> None:
        was_retry = self._active.pop(name) is Urgency.RETRY
        self._being_counted.discard(name)
        if name in self._waiting:
            self._lanes[self._waiting[name]][name] = None
        if was_retry or name in self._waiting:
            self._wake_a_taker()
        if self.swept:
            self._changed.notify()

    def _next_lane(self) -> Urgency | None:
        urgency = next((urgency for urgency, lane in self._lanes.items() if lane), None)
        if urgency is Urgency.RETRY:
            retrying = sum(each is Urgency.RETRY for each in self._active.values())
            return urgency if retrying < self._max_retries else None
        return urgency

    def _wake_a_taker(self) -> None:
        while self._takers:
            taker = self._takers.popleft()
            if not taker.cancelled():
                taker.set_result(None)
                return
