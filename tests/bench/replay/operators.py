"""Who answers the faults: nobody, an operator that knows all, or nodeward's policy."""

from dataclasses import replace

from nodeward_api.pool import TRAINING_CHECKS, pool_from_json
from nodeward_api.report import report_from_json
from nodeward_operator.policy import Fleet, Ledger, TaskState, TaskStatus, simulate
from nodeward_operator.policy.lifecycle.phases import wants_task
from nodeward_operator.policy.world import Demand, DraDevice, FiledReport, Node, Owner, Pod, World
from tests.bench.replay.trace import DAY, GPUS, RETEST, START
from tests.support import builders

PROBE = 60  # until a check sees that a fault has begun or ended
GRACE = 120  # until an evicted pod is gone
TEST = 900
ALL = frozenset(range(GPUS))
_WAITS = {"Halted": "halted", "RiskLimit": "halted", "DrainSlot": "slot", "RepairSlot": "slot"}
_ADDRESSES = [f"0000:0{gpu}:00.0" for gpu in range(GPUS)]


class Nobody:
    def __init__(self, replay):
        self.replay = replay

    def fault_changed(self, name):
        pass

    def closed_gpus(self, name):
        return frozenset()

    def waits_for(self, name):
        return None


class AllKnowing(Nobody):
    """Closes just what a check could see, for just as long as the fault lasts."""

    def closed_gpus(self, name):
        seen = [each for each in self.replay.faults[name] if each.by_a_check]
        return frozenset(gpu for gpu in ALL if any(each.touches([gpu]) for each in seen))


class Nodeward(Nobody):
    def __init__(self, replay, **spec):
        super().__init__(replay)
        self.nodes = {name: _node(name) for name in replay.workloads}
        self.reports = dict.fromkeys(self.nodes, _HEALTHY)
        self.seen, self.leaving, self.tasks, self.timers = {}, {}, {}, {}
        self.ledger, self.waiting, self.doubted = Ledger(), set(), set()
        self._apply({key: value for key, value in spec.items() if key != "burnIn"})
        self._apply(spec)  # so the nodes are in service, and untested
        self.every = (
            self.world.pools["gpu"].spec.burn_in and self.world.pools["gpu"].spec.burn_in.every
        )
        for name, workload in replay.workloads.items() if self.every else ():
            for begins, ends in workload.gaps():
                replay.at(begins, self._idle, name, ends)

    def _apply(self, spec):
        self.world = World({"gpu": pool_from_json(builders.gpu_pool(checks=["training"], **spec))})
        self._decide(*self.nodes)

    def closed_gpus(self, name):
        node = self.nodes[name]
        return ALL if node.closed else frozenset(map(_ADDRESSES.index, node.record.closed_gpus))

    def waits_for(self, name):
        wait = self.nodes[name].record.wait
        return wait and _WAITS.get(wait.reason)

    def fault_changed(self, name):
        self.replay.at(self.replay.now + PROBE, self._probe, name, list(self.replay.faults[name]))

    def _probe(self, name, faults):
        self.seen[name] = [each for each in faults if each.by_a_check]
        self.reports[name] = _report(self.seen[name]) if self.seen[name] else _HEALTHY
        test = self.nodes[name].record.burn_in
        if test and test.state.failed and not any(each.seen_by == RETEST for each in faults):
            self.nodes[name] = replace(self.nodes[name], release="true")  # a person has mended it
        self._decide(name, *self.waiting)

    def _idle(self, name, until):
        """The policy is told only of the idle times in which it could start a test."""
        last = self.nodes[name].record.last_test
        if self.doubted or last is None or last.since + self.every < until:
            self._set_demand(name, Demand.IDLE)
            self.replay.at(until, self._set_demand, name, Demand.NEEDED)

    def _set_demand(self, name, demand):
        self.nodes[name] = replace(self.nodes[name], demand=demand)
        self._decide(name)

    def _end_test(self, name, task):
        record = self.nodes[name].record
        if record.task == task:
            fails = any(each.seen_by == RETEST for each in self.replay.faults[name])
            self.tasks[name] = TaskStatus(task.name, TaskState["FAILED" if fails else "SUCCEEDED"])
            self._decide(name, *self.doubted)
            self.replay.figures.tests += 1

    def _wake(self, name):
        if self.timers.get(name) == self.replay.now:
            self._decide(name, *(self.waiting if self.nodes[name].record.faults else ()))

    def _decide(self, *names):
        replay, now = self.replay, self.replay.now
        names = sorted(set(names))
        failing = [name for name in names if self.reports[name] is not _HEALTHY]
        self.reports |= {name: replace(self.reports[name], written=now) for name in failing}
        pods = {name: self._pods(name) for name in failing}
        state = self.nodes, self.reports, pods, now, self.ledger, self.tasks
        future = simulate(Fleet(self.world, *state, grace=GRACE), names, until=now)
        for change in future.changes:
            replay.account(change.after.name)
        self.nodes, self.ledger = future.fleet.nodes, future.fleet.ledger
        for change in future.changes:
            name, task = change.after.name, change.decision.record.task
            for fate in change.decision.evict:
                self.leaving[fate.pod.uid] = name, replace(fate.pod, deadline=now + GRACE)
                replay.evict(name, fate.pod.uid)
            if task and task != change.before.record.task and wants_task(change.decision.record):
                replay.at(now + TEST, self._end_test, name, task)
            replay.follow(name)
        for name, decision in future.decisions.items():
            self._note(name, decision)

    def _note(self, name, decision):
        record, now = decision.record, self.replay.now
        waits = record.faults and (decision.needs_budget or record.drain)
        (self.waiting.add if waits else self.waiting.discard)(name)
        doubt = record.last_test and record.last_test.in_doubt
        (self.doubted.add if doubt else self.doubted.discard)(name)
        asks = decision.notice and self.reports[name].written <= now
        timer = min(decision.timer, now + PROBE) if asks else decision.timer
        unused = record.in_service and self.nodes[name].demand is Demand.NEEDED
        if timer < now + 400 * DAY and not unused and timer != self.timers.get(name):
            self.timers[name] = timer
            self.replay.at(timer, self._wake, name)

    def _pods(self, name):
        now = self.replay.now
        self.leaving = {uid: each for uid, each in self.leaving.items() if each[1].deadline > now}
        leaving = (pod for node, pod in self.leaving.values() if node == name)
        started = (job for job in self.replay.running(name) if job.start < now)
        return (*map(pod_of, started), *leaving)


def _node(name):
    devices = {DraDevice("gpu.nvidia.com", name, f"gpu-{n}"): f"GPU-{n}" for n in range(GPUS)}
    return Node(
        name,
        "uid",
        boot_id=builders.BOOT,
        conditions=(("Ready", "True"),),
        created=START,
        sliced_gpus=GPUS,
        devices=devices,
        demand=Demand.NEEDED,
    )


def pod_of(job):
    return Pod(
        "default",
        job.name,
        job.name,
        job.start,
        running=True,
        runs_to_completion=not job.service,
        owner=Owner("v1", "ReplicaSet" if job.service else "Job", job.name, job.name),
        devices=tuple(f"GPU-{gpu}" for gpu in job.gpus),
    )


def _report(faults):
    checks = {name: {} for name in TRAINING_CHECKS}
    for name in {each.seen_by for each in faults}:
        its = [each for each in faults if each.seen_by == name]
        harm = "Risk" if all(each.harm == "Risk" for each in its) else "GPUs"
        gpus = [each.gpu for each in its]
        devices = [] if None in gpus else [{"uuid": f"GPU-{gpu}"} for gpu in gpus]
        checks[name] = {"status": "Fail", "reason": "Broken", "harm": harm, "devices": devices}
    status = builders.report(gpus=GPUS, checks=checks, holders={})
    return FiledReport(report_from_json(status), START + 9999 * DAY, "uid")


_HEALTHY = _report([])  # never stale
