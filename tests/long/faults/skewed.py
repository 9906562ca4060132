"""`nodeward` with a wrong wall clock: python skewed.py SECONDS ARGUMENTS...

Only `time.time` is skewed. ruff keeps the source from reading the clock through `datetime`.
"""

import runpy
import sys
import time


def restart(process, seconds):
    """Starts a sandbox's nodeward process again, with its clock this far ahead."""
    process.stop()
    process.command[2:4] = [__file__, str(seconds)]  # in place of -m and the module
    process.start()


if __name__ == "__main__":
    offset, true_time = float(sys.argv.pop(1)), time.time
    time.time = lambda: true_time() + offset
    runpy.run_module("nodeward_cli")
