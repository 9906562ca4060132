"""The `rig` fixture: whole operators, on the simulated server and the stepped clock."""

import asyncio
import itertools

import pytest

from nodeward_api import names
from nodeward_api.units import format_time
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.controller import Controller, OperatorOptions
from tests.support import builders
from tests.unit.operator.simulated import SimulatedServer, SteppedClock, SteppedLoop

BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"


class Rig:
    def __init__(self, loop):
        self.loop, self.clock = loop, SteppedClock(loop)
        self.server = SimulatedServer(self.clock)
        self.tasks = {}  # by operator
        self.remedies = []  # that every agent allows
        self._failing = {}
        for crd in (names.POOL_CRD, names.REPORT_CRD):
            self.server.put(names.CRDS_PATH, {"metadata": {"name": crd}})
        self.set_limits()
        self.tasks[None] = [loop.create_task(self._report_failures())]

    @property
    def now(self):
        return self.clock.monotonic()

    def start(self, **options):
        usual = {"max_writes": 8, "deletion_grace": 15, "dead_watch_after": 120}
        server = self.server
        operator = Controller(
            server, self.clock, server.watch_pools, OperatorOptions(**usual | options)
        )
        self.loop.run_until_complete(operator.elector.campaign({}))
        self.tasks[operator] = [self.loop.create_task(each) for each in operator.loops()]
        return operator

    def crash(self, operator):
        tasks = self.tasks.pop(operator)
        for task in tasks:
            task.cancel()
        self.loop.run_until_complete(asyncio.wait(tasks))

    def run(self, seconds):
        self.loop.run_until_complete(asyncio.sleep(seconds))
        for task in itertools.chain(*self.tasks.values()):
            assert not task.done(), task.result()

    def until(self, condition, within=60):
        deadline = self.now + within
        while not (result := condition()):
            assert self.now < deadline, f"it did not happen within {within} s"
            self.run(0.1)
        return result

    def running(self, *nodes, **on_drift):
        """An operator, once these nodes are Ready in a pool that drifts at once."""
        for name in nodes:
            self.add_node(name)
        quick = {"after": "0s", "recoverAfter": "0s", "haltAbove": "100%", "maxConcurrent": "100%"}
        self.apply(builders.gpu_pool(onDrift=quick | on_drift))
        operator = self.start()
        self.until(lambda: self.status().get("ready") == len(nodes))
        return operator

    # Writing

    def set_limits(self, **data):
        metadata = {"name": names.LIMITS_CONFIG_MAP, "namespace": names.NAMESPACE}
        self.server.put(names.CONFIG_MAPS_PATH, {"metadata": metadata, "data": data})

    def apply(self, pool):
        old = self.server.objects[names.POOLS_PATH].get(pool["metadata"]["name"], {})
        generation = old.get("metadata", {}).get("generation", 0) + 1
        metadata = pool["metadata"] | {"generation": generation}
        self.server.put(names.POOLS_PATH, old | pool | {"metadata": metadata})

    def add_node(self, name, *, labels=None, taints=(), **report):
        status = {
            "nodeInfo": {"bootID": builders.BOOT},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        metadata = {"name": name, "labels": labels or {}}
        spec = {"taints": list(taints)}
        self.server.put(names.NODES_PATH, {"metadata": metadata, "spec": spec, "status": status})
        self.report(name, **report)

    def report(self, name, *, dated=True, **report):
        self._failing.pop(name, None)
        now = format_time(self.clock.now())
        old = self.server.objects[names.REPORTS_PATH].get(name, {"metadata": {}})
        metadata = {
            "name": name,
            "annotations": old["metadata"].get("annotations", {}),
            "ownerReferences": [{"kind": "Node", "uid": f"uid-{name}"}],
            "managedFields": [{"subresource": "status", "time": now}] if dated else [],
        }
        status = builders.report(**report) | {"time": now, "remedies": self.remedies}
        self.server.put(names.REPORTS_PATH, {"metadata": metadata, "status": status})

    def break_node(self, name, **more):
        """Its agent reports the failure now, and every 2 s until `report` is called."""
        self.report(name, **{"failing": ["gpu.driver"]} | more)
        self._failing[name] = more

    def add_pod(self, name, node, **more):
        """It has not started, so it has no work to lose."""
        pod = builders.gpu_pod(name, nodeName=node, **more)
        pod["metadata"]["namespace"] = "default"
        self.server.put(names.PODS_PATH, pod)

    def run_pod(self, name, node, *, owner="Job", **more):
        self.add_pod(name, node, restartPolicy="Never" if owner == "Job" else "Always", **more)
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.server.edit(names.PODS_PATH, name, metadata=builders.owned_by(owner), status=status)

    def add_budget(self, app, *, allows):
        budget = builders.disruption_budget(app, keeps=1)
        self.server.put(BUDGETS, budget | {"status": {"disruptionsAllowed": allows}})

    def annotate(self, node, key, value):
        self.server.edit(names.NODES_PATH, node, metadata={"annotations": {key: value}})

    def refuse(self, error, when):
        def intercept(request):
            if when(request):
                raise error

        self.server.intercept = intercept

    def allow(self):
        self.server.intercept = lambda request: None

    async def _report_failures(self):
        while True:
            await asyncio.sleep(2)
            for name, more in list(self._failing.items()):
                self.break_node(name, **more)

    # Reading

    def node(self, name):
        return node_from_json(self.server.objects[names.NODES_PATH][name])

    def taints(self, name):
        return {str(taint) for taint in self.node(name).taints}

    def wait(self, name):
        """The reason that the node waits for."""
        return (wait := self.node(name).record.wait) and wait.reason

    def pods(self):
        return set(self.server.objects[names.PODS_PATH])

    def status(self, pool="gpu"):
        return self.server.objects[names.POOLS_PATH][pool].get("status", {})

    def condition(self, kind, pool="gpu"):
        conditions = self.status(pool).get("conditions", ())
        return next((c for c in conditions if c["type"] == kind and c["status"] == "True"), None)

    def problem(self, node, pool="gpu"):
        problems = self.status(pool).get("problems", ())
        return next((p for p in problems if p["node"] == node), {"reason": "", "message": ""})

    def lease(self):
        return self.server.objects[names.LEASES_PATH][names.LEASE]

    def node_patches(self, since=0):
        sent = self.server.sent("PATCH", names.NODES_PATH, since)
        return [each for each in sent if "dryRun" not in each.query]


@pytest.fixture
def loop():
    stepped = SteppedLoop()
    yield stepped
    if tasks := asyncio.all_tasks(stepped):
        for task in tasks:
            task.cancel()
        stepped.run_until_complete(asyncio.wait(tasks))
    stepped.close()


@pytest.fixture
def rig(loop, caplog):
    yield Rig(loop)
    assert not [each for each in caplog.get_records("call") if each.exc_info]
