"""How long to wait before trying again."""

import random
from dataclasses import dataclass


@dataclass(slots=True)
class Backoff:
    """The wait for one thing that keeps failing. It doubles with each failure, up to `longest`."""

    first: float
    longest: float
    failures: int = 0
    due: float = 0.0  # on the monotonic clock

    def fail(self, now: float, *, at_least: float = 0.0) -> float:
        """Returns the wait. Jitter keeps things that failed together from retrying together."""
        wait = min(self.first * 2.0 ** min(self.failures, 30), self.longest)
        wait = max(wait * random.uniform(0.8, 1.0), at_least)
        self.failures += 1
        self.due = now + wait
        return wait
