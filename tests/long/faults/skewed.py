"""`nodeward` with a wrong wall clock: python skewed.py SECONDS ARGUMENTS..."""

import datetime
import runpy
import sys
import time


class Skewed(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.fromtimestamp(time.time(), tz)


if __name__ == "__main__":
    offset, true_time = float(sys.argv.pop(1)), time.time
    time.time, datetime.datetime = lambda: true_time() + offset, Skewed
    runpy.run_module("nodeward_cli")
