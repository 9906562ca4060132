"""Dates the reports that the API server no longer dates.

A report's time is that of its entry in managedFields. Once someone has cleared managedFields, the
API server stops keeping them for that object.
"""

from dataclasses import replace

from nodeward_api.clock import Clock
from nodeward_api.cluster import Json
from nodeward_operator.cache.parse import filed_report_from_json, server_stamp
from nodeward_operator.policy.world import FiledReport


class ReportTimes:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._undated: dict[
            str, tuple[object, float]
        ] = {}  # the agent's own time, and the true one

    def parse(self, body: Json) -> FiledReport | None:
        """An undated report counts as written when the operator saw the agent change it."""
        name, filed = body["metadata"]["name"], filed_report_from_json(body)
        if filed is None or server_stamp(body):
            self.forget(name)
            return filed
        claimed, now = body["status"].get("time"), self._clock.now()
        claimed_before, written = self._undated.get(name, (claimed, min(filed.written, now)))
        if claimed != claimed_before:
            written = now
        self._undated[name] = (claimed, written)
        return replace(filed, written=written)

    def forget(self, name: str) -> None:
        self._undated.pop(name, None)
