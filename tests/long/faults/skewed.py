"""`nodeward` with a wrong wall clock: python skewed.py SECONDS ARGUMENTS..."""

import datetime
import runpy
import sys
import time

import nodeward_api.incident  # noqa: F401 - its fields must be of the true type, for msgspec

TrueDatetime = datetime.datetime


class Skewed(TrueDatetime):
    def __new__(cls, *args, **more):
        return TrueDatetime(*args, **more)

    @classmethod
    def now(cls, tz=None):
        return cls.fromtimestamp(time.time(), tz)


def restart(process, seconds):
    """Starts a sandbox's nodeward process again, with its clock this far ahead."""
    process.stop()
    process.command[2:4] = [__file__, str(seconds)]  # in place of -m and the module
    process.start()


if __name__ == "__main__":
    offset, true_time = float(sys.argv.pop(1)), time.time
    time.time, datetime.datetime = lambda: true_time() + offset, Skewed
    runpy.run_module("nodeward_cli")
