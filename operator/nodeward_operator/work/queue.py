"""The queue of nodes to look at. An item is only a name, so work looks at what is."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterable
from enum import IntEnum
from math import inf


class Urgency(IntEnum):
    FAULT = 0  # may close a node to new pods
    SINGLE = 1
    SWEEP = 2  # something that every node depends on has changed


class WorkQueue:
    """A name waits once, at its highest urgency, and is never worked on twice at a time."""

    def __init__(self) -> None:
        self._lanes = [OrderedDict[str, None]() for _ in Urgency]
        self._waiting: dict[str, Urgency] = {}
        self._active: dict[str, bool] = {}  # whether it was uncounted
        self._uncounted: set[str] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._tickets = asyncio.Semaphore(0)

    @property
    def counted(self) -> bool:
        """No fault and no sweep is waiting, so the budget knows of every failing node."""
        return not self._uncounted

    @property
    def swept(self) -> bool:
        """Those have also been written, so a pool's status would be true."""
        return self.counted and not any(self._active.values())

    @property
    def idle(self) -> bool:
        return not self._waiting

    def __len__(self) -> int:
        return len(self._waiting)

    def is_waiting(self, name: str) -> bool:
        return name in self._waiting

    def add(self, name: str, urgency: Urgency) -> None:
        if urgency is not Urgency.SINGLE:
            self._uncounted.add(name)
        before = self._waiting.get(name)
        if before is not None and before <= urgency:
            return
        self._waiting[name] = urgency
        if name not in self._active:
            if before is None:
                self._tickets.release()
            else:
                del self._lanes[before][name]
            self._lanes[urgency][name] = None

    def add_all(self, names: Iterable[str], urgency: Urgency) -> None:
        for name in names:
            self.add(name, urgency)

    def add_after(self, name: str, delay: float) -> None:
        """Replaces the name's earlier timer. With an endless delay, only cancels it."""
        if timer := self._timers.pop(name, None):
            timer.cancel()
        if delay != inf:
            loop = asyncio.get_running_loop()
            self._timers[name] = loop.call_later(delay, self.add, name, Urgency.SINGLE)

    async def take(self) -> str:
        await self._tickets.acquire()
        name, _ = next(lane for lane in self._lanes if lane).popitem(last=False)
        del self._waiting[name]
        self._active[name] = name in self._uncounted
        self._uncounted.discard(name)
        return name

    def done(self, name: str) -> None:
        del self._active[name]
        if name in self._waiting:
            self._lanes[self._waiting[name]][name] = None
            self._tickets.release()
