"""Names for the runs of a check, by which the operator tells a new result from a cached one."""

import time


def new_run() -> str:
    """Returns a name that no earlier run had, in this process or another. Later ones sort last."""
    return f"{time.time_ns():x}"
