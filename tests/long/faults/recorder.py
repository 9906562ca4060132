"""Every version of every object that the checker judges."""

import asyncio
from contextlib import suppress

from nodeward_api.api_errors import ApiError
from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH, POOLS_PATH, REPORTS_PATH
from tests.support.lab import BUDGETS, PODS, wait

PATHS = (NODES_PATH, REPORTS_PATH, POOLS_PATH, PODS, BUDGETS)


class Recorder:
    def __init__(self, lab):
        self.events = []
        self._lab = lab
        for path in PATHS:
            lab.in_background(self._follow(path, lab.api.get(path)))

    def catch_up(self):
        """Returns once all that exists now has been recorded."""
        for path in PATHS:
            wanted = {body["metadata"]["resourceVersion"] for body in self._lab.list(path)}
            wait(
                lambda w=wanted: w <= {e[2]["metadata"]["resourceVersion"] for e in self.events[:]}
            )

    async def _follow(self, path, listed):
        admin, kind = self._lab.sandbox.admin, path.rpartition("/")[2]
        while True:
            self.events += [(kind, "ADDED", body) for body in listed["items"]]
            version, listed = listed["metadata"]["resourceVersion"], None
            while listed is None:
                try:
                    async for event in admin.watch(path, resourceVersion=version):
                        self.events.append((kind, event["type"], event["object"]))
                        version = event["object"]["metadata"]["resourceVersion"]
                except NodewardError as error:
                    # Only after a restart of the API server, during which no operator can write.
                    if isinstance(error, ApiError) and error.status == 410:
                        with suppress(NodewardError):
                            listed = await admin.get(path)
                    await asyncio.sleep(0.2)
