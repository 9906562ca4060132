"""Any order of pool edits, faults, reboots, restarts and foreign edits keeps the rules."""

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from nodeward_api.names import HOLD_ANNOTATION, STATE_ANNOTATION
from nodeward_api.pool import Pool
from nodeward_api.record import Record
from tests.support.builders import DRIFT, UNREADY, gpu_pod, gpu_pool, pool
from tests.unit.policy.model import Model

WORKERS = [f"n{number}" for number in range(4)]
CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}
AFTER = 60
NEW_DRIVER = [{"fact": "gpu.driverVersion", "operator": "Gte", "values": ["550"]}]

workers = st.sampled_from(WORKERS)
hosts = st.sampled_from(
    [{}, {"failing": ["gpu.driver"]}, {"unknown": ["gpu.driver"]}, {"gpus": 3}, {"gpus": 0}]
)
on_drifts = st.fixed_dictionaries(
    {
        "action": st.sampled_from(["Evict", "Evict", "Drain", "Quarantine"]),
        "maxConcurrent": st.integers(1, 2),
        "haltAbove": st.integers(1, 4),
        "after": st.just(f"{AFTER}s"),
    }
)
upkeep = st.sampled_from(["cordon", "hold", "pause"])
edits = st.sampled_from([{}, {}, {"require": NEW_DRIVER}, {"mode": "Preview"}, {"unknown": 1}])


class Watched(Model):
    """Judges each patch by what the hosts really reported, with none of the policy's helpers."""

    def __init__(self):
        self.failing_since = {}
        super().__init__()

    def evidence(self, name):
        node, filed = self.node(name), self.filed.get(name)
        if not filed or self.now - filed.written >= 900:
            return "missing"
        if (filed.owner, filed.report.boot_id) != (node.uid, node.boot_id):
            return "missing"
        statuses = {check.status for check in filed.report.checks}
        if "Fail" in statuses:
            return "failing"
        return "missing" if "Unknown" in statuses else filed.report.facts["gpu.count"]

    def settle(self):
        for name in self.bodies:
            if self.evidence(name) in ("missing", 4):
                self.failing_since.pop(name, None)
            else:
                self.failing_since.setdefault(name, self.now)
        running = {name: self.running(name) for name in self.bodies}
        super().settle()
        for name in self.bodies:
            if self.running(name) != running[name]:
                self.check_eviction(name)

    def on_patch(self, before, after):
        name = after.name
        assert name != "control-plane"
        if "hardware" in after.labels.keys() - before.labels.keys():
            assert self.evidence(name) in (3, 4)
        if "hardware" in before.labels.keys() - after.labels.keys():
            assert self.evidence(name) != "missing" or "gpu" in self.world.deleted
        if severity(after) > severity(before):
            self.check_eviction(name)
            self.check_budget(after)
            assert self.filed[name].written - self.failing_since[name] >= AFTER
        if not readable(before):
            assert before.labels == after.labels
            assert set(map(str, after.taints)) - set(map(str, before.taints)) == {UNREADY}

    def check_eviction(self, name):
        assert self.now - self.failing_since[name] >= AFTER
        assert not self.world.limits.paused
        assert not self.node(name).held_until
        assert self.world.pools["gpu"].spec.mode == "Enforce"

    def check_budget(self, node):
        on_drift = self.world.pools["gpu"].spec.on_drift
        assert not node.cordoned
        records = [self.node(name).record for name in WORKERS if readable(self.node(name))]
        entries = [record.pools["gpu"] for record in records if "gpu" in record.pools]
        counted = [n for n in WORKERS if readable(self.node(n)) and not self.node(n).held_until]
        drifted = [n for n in counted if severity(self.node(n)) and self.evidence(n) == "failing"]
        assert len(drifted) <= on_drift.halt_above.amount
        if node.record.pools["gpu"].slot:
            assert sum(entry.slot for entry in entries) <= on_drift.max_concurrent.amount


def readable(node):
    return isinstance(node.record, Record)


def severity(node):
    entry = node.record.pools.get("gpu") if readable(node) else None
    return (entry.state == "Drifted") + (entry.action in ("Evict", "Drain")) if entry else 0


class Cluster(RuleBasedStateMachine):
    @initialize(on_drift=on_drifts)
    def start(self, on_drift):
        self.model = model = Watched()
        self.foreign = {name: set() for name in WORKERS}
        self.damaged = {}
        model.add_node("control-plane", labels=CONTROL_PLANE)
        model.add_nodes(len(WORKERS))
        model.apply(gpu_pool(onDrift=on_drift))
        self.schedule()

    @rule(on_drift=on_drifts, edit=edits)
    def edit_pool(self, on_drift, edit):
        self.model.apply(gpu_pool(onDrift=on_drift, **edit))

    @rule(value=st.sampled_from("ab"))
    def edit_second_pool(self, value):
        taints = [{"key": "dedicated", "value": "gpu", "effect": "NoSchedule"}]
        self.model.apply(pool("team", labels={"team": value}, taints=taints))

    @rule(name=st.sampled_from(["gpu", "team"]), proven=st.booleans())
    def delete_pool(self, name, proven):
        self.model.delete(name, proven=proven)

    @rule(names=st.sets(workers, min_size=1), host=hosts, seconds=st.sampled_from([0, 30, 70]))
    def report(self, names, host, seconds):
        self.model.report(*sorted(names), **host)
        self.model.wait(seconds)

    @rule(name=workers, what=upkeep)
    def fault_during_maintenance(self, name, what):
        self.maintain(name, True, what)
        self.lasting_fault({name})
        self.maintain(name, False, what)

    @rule(names=st.sets(workers, min_size=1))
    def lasting_fault(self, names):
        self.schedule()
        self.model.fail(*sorted(names))
        self.model.wait(AFTER + 5)

    @rule(name=workers)
    def fail_once_and_fall_silent(self, name):
        self.model.fail(name)
        self.model.kill_agent(name)
        self.model.wait(AFTER + 5)

    @rule(name=workers, how=st.sampled_from(["reboot", "kill_agent"]))
    def go_silent(self, name, how):
        getattr(self.model, how)(name)

    @rule(name=workers)
    def rejoin(self, name):
        self.foreign[name].clear()
        self.damaged.pop(name, None)
        self.model.add_node(name, silent=True)

    @rule()
    def restart_operator(self):
        self.model.restart_operator()

    @rule(seconds=st.sampled_from([10, 70, 1000, 1600]))
    def wait(self, seconds):
        self.model.wait(seconds)

    @rule()
    def schedule(self):
        for name in WORKERS:
            if "hardware" in self.model.labels(name) and UNREADY not in self.model.taints(name):
                self.model.run_pod(name, gpu_pod(f"job-{len(self.model.pods[name])}"))

    @rule(name=workers)
    def foreign_edit(self, name):
        key = f"foreign-{len(self.foreign[name])}"
        self.foreign[name].add(key)
        taints = self.model.bodies[name]["spec"].get("taints", [])
        spec = {"taints": [{"key": key, "effect": "NoSchedule"}, *taints]}
        self.model.edit(name, metadata={"labels": {key: "x"}}, spec=spec)

    @rule(name=workers, on=st.booleans(), what=upkeep)
    def maintain(self, name, on, what):
        if what == "cordon":
            self.model.edit(name, spec={"unschedulable": on})
        elif what == "hold":
            self.model.annotate(name, HOLD_ANNOTATION, str(on))
        else:
            self.model.set_limits(paused=str(on))

    @rule(name=workers)
    def damage_the_record(self, name):
        if name not in self.damaged and self.model.taints(name).isdisjoint({DRIFT}):
            annotations = self.model.bodies[name]["metadata"].get("annotations", {})
            self.damaged[name] = annotations.get(STATE_ANNOTATION)
            self.model.annotate(name, STATE_ANNOTATION, "{")

    @invariant()
    def foreign_marks_stay(self):
        for name, keys in self.foreign.items():
            assert keys <= self.model.labels(name).keys()
            assert keys <= {taint.key for taint in self.model.node(name).taints}

    @invariant()
    def a_failing_node_takes_no_new_pods(self):
        gpu = self.model.world.pools.get("gpu")
        if isinstance(gpu, Pool) and gpu.spec.mode == "Enforce":
            for name in WORKERS:
                if self.model.evidence(name) == "failing" and "hardware" in self.model.labels(name):
                    assert UNREADY in self.model.taints(name)

    @invariant()
    def only_a_failing_node_has_no_execute(self):
        for name in WORKERS:
            if DRIFT in self.model.taints(name):
                self.model.check_eviction(name)

    def teardown(self):
        """Once all is repaired every node is Ready, and without pools it is as it was."""
        if not (model := getattr(self, "model", None)):
            return
        for name in WORKERS:
            model.annotate(name, HOLD_ANNOTATION, None)
        model.report(*WORKERS)
        for name, text in self.damaged.items():
            model.annotate(name, STATE_ANNOTATION, text)
        model.apply(gpu_pool())
        model.wait(7200)
        patches = model.patches
        model.restart_operator()
        assert (model.in_state("Ready"), model.patches) == (WORKERS, patches)
        model.delete("gpu")
        model.delete("team")
        for name, keys in self.foreign.items():
            assert model.labels(name).keys() == keys
            assert {taint.key for taint in model.node(name).taints} == keys
            assert model.bodies[name]["metadata"]["annotations"] == {}


TestCluster = Cluster.TestCase
TestCluster.settings = settings(  # shrinking takes minutes
    max_examples=100, stateful_step_count=30, phases=[Phase.generate], report_multiple_bugs=False
)
