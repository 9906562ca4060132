"""A way to wait for a condition without polling it."""

import asyncio
from collections.abc import Callable


class Signal:
    """Whoever changes something calls `notify`, and the waiters test their conditions again."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event.clear()

    async def until(self, condition: Callable[[], object], *, within: float | None = None) -> bool:
        """Waits until the condition holds. Returns False if `within` seconds pass first."""
        try:
            async with asyncio.timeout(within):
                while not condition():
                    await self._event.wait()
        except TimeoutError:
            return False
        return True
