"""Reboots a busy fleet in simulation, and prints the table for docs/figures.md.

python -m tests.bench.rolling_reboot [--nodes 400] [--seed 1]

The work is that of the replay. A job that is offered to a closed node runs elsewhere.
"""

import argparse
import heapq
from dataclasses import dataclass, replace

from nodeward_api.pool import pool_from_json
from nodeward_api.repair import RepairOrder
from nodeward_api.report import report_from_json
from nodeward_operator.policy import FiledReport, Fleet, Ledger, Node, World, load_of, simulate
from tests.bench.replay.operators import pod_of
from tests.bench.replay.trace import DAY, GPUS, START
from tests.bench.replay.workload import HOUR, Workload
from tests.support import builders

BEGINS = START + 10 * DAY  # the jobs are of every age by then
REBOOT = 900


@dataclass
class Cost:
    ended: int = BEGINS
    idle: float = 0.0  # GPU-hours
    jobs_lost: int = 0
    work_lost: float = 0.0
    most_closed: int = 0

    def add(self, jobs, closed, emptied):
        """A node that closed with these jobs on it, and was rebooted from `emptied`."""
        used = sum(len(job.gpus) * (min(job.end, emptied) - closed) for job in jobs)
        self.idle += (GPUS * (emptied + REBOOT - closed) - used) / HOUR
        killed = [job for job in jobs if job.end > emptied]
        self.jobs_lost += len(killed)
        self.work_lost += sum(len(job.gpus) * (emptied - job.start) for job in killed) / HOUR
        self.ended = max(self.ended, emptied + REBOOT)


def jobs_on(workload, time):
    return [job for job in workload.running(time) if not job.service]


def in_name_order(workloads, slots, *, waits):
    cost, free = Cost(most_closed=slots), [BEGINS] * slots
    for name in sorted(workloads):
        jobs = jobs_on(workloads[name], closed := heapq.heappop(free))
        emptied = max((job.end for job in jobs), default=closed) if waits else closed
        cost.add(jobs, closed, emptied)
        heapq.heappush(free, emptied + REBOOT)
    return cost


class Rollout:
    """The policy decides. This plays the jobs and the agents."""

    def __init__(self, workloads, slots):
        self.workloads, self.cost, self.now = workloads, Cost(), BEGINS - 1
        pool = pool_from_json(builders.gpu_pool(repair={"maxConcurrent": slots}))
        self.world, self.ledger = World({"gpu": pool}), Ledger()
        self.nodes = {name: Node(name, "uid", boot_id="old") for name in workloads}
        self.reports = dict.fromkeys(workloads, _report("old"))
        self.closed, self.evicted, self.back_at, self.wake = {}, set(), {}, []

    def play(self):
        self._decide(list(self.nodes))
        order, self.now = str(RepairOrder("Reboot", "old")), BEGINS
        self.nodes = {
            name: replace(node, repair_request=order) for name, node in self.nodes.items()
        }
        self._decide(list(self.nodes))
        while self.wake:
            self.now, name = heapq.heappop(self.wake)
            if self.back_at.get(name) == self.now:
                self.nodes[name], self.reports[name] = (
                    replace(self.nodes[name], boot_id="new"),
                    _report("new"),
                )
            self._decide([name])
        assert all(node.boot_id == "new" and not node.closed for node in self.nodes.values())
        return self.cost

    def _pods(self, name):
        running = self.workloads[name].running(self.now)
        last = self.closed.get(name, self.now)
        return tuple(pod_of(j) for j in running if j.start <= last and j.name not in self.evicted)

    def _decide(self, names):
        pods = {
            name: self._pods(name) for name, node in self.nodes.items() if node.boot_id == "old"
        }
        moved = [name for name in pods if self.nodes[name].load != load_of(pods[name])]
        state = self.nodes, self.reports, pods, self.now, self.ledger
        fleet = Fleet(self.world, *state, keeps_slots=True)
        future = simulate(fleet, dict.fromkeys((*moved, *names)), until=self.now)
        self.nodes, self.ledger = dict(future.fleet.nodes), future.fleet.ledger
        for change in future.changes:
            name, repair = change.after.name, change.decision.record.repair
            self.evicted.update(each.pod.uid for each in change.decision.evict)
            if change.after.closed and name not in self.closed:
                self.closed[name] = self.now
                for job in jobs_on(self.workloads[name], self.now):
                    heapq.heappush(self.wake, (job.end, name))
            if repair and repair.request and name not in self.back_at:
                jobs = jobs_on(self.workloads[name], self.closed[name])
                self.cost.add(jobs, self.closed[name], self.now)
                self.back_at[name] = self.now + REBOOT
                heapq.heappush(self.wake, (self.back_at[name], name))
        closed = sum(node.closed for node in self.nodes.values())
        self.cost.most_closed = max(self.cost.most_closed, closed)


def _report(boot):
    """It is never stale."""
    return FiledReport(
        report_from_json(builders.report(gpus=GPUS, boot=boot, remedies=["Reboot"])),
        START + 9999 * DAY,
        "uid",
    )


def compare(nodes, slots, seed):
    end = BEGINS + (10 + 3 * nodes // slots) * DAY
    workloads = {f"n{n:03}": Workload(f"n{n}", seed, end) for n in range(nodes)}
    return {
        "`repair --pool`": Rollout(workloads, slots).play(),
        "Cordon and drain in name order": in_name_order(workloads, slots, waits=False),
        "The same, waiting for jobs": in_name_order(workloads, slots, waits=True),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| At a time | How | Hours | Idle GPU-hours | Jobs lost | Their GPU-hours |")
    print("|---|---|---|---|---|---|")
    for slots in (1, 20):
        for how, cost in compare(options.nodes, slots, options.seed).items():
            assert cost.most_closed == slots
            figures = ((cost.ended - BEGINS) / HOUR, cost.idle, cost.jobs_lost, cost.work_lost)
            print(f"| {slots} | {how} | {' | '.join(f'{n:,.0f}' for n in figures)} |")
