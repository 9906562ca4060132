"""Judges the policy by what the hosts really reported. It uses none of the policy's helpers."""

from collections import defaultdict
from math import inf

from nodeward_api.names import ACCEPT_ANNOTATION
from nodeward_api.pool import Pool
from nodeward_api.record import NO_RECORD, Record
from tests.support.builders import DRIFT, STARTUP, UNREADY
from tests.support.neighbours import is_marked
from tests.unit.policy.model import Model

AFTER = 60
REQUIRE = "require"  # every pool here requires the same, or nothing
REPAIR_WINDOW = 72 * 3600
OPERAND = "nvidia.com/gpu.deploy.dcgm"
INSTALLER = "nvidia-driver"


class Refereed(Model):
    """A model that checks every patch and every deleted pod against the rules."""

    def __init__(self):
        # Where the rules leave room, a node is known both by what is certain and what is possible.
        self.may_have_passed, self.has_passed = defaultdict(set), defaultdict(set)
        self.most_gpus, self.admitted_gpus = defaultdict(int), defaultdict(int)
        self.closed_for, self.faults = defaultdict(set), defaultdict(set)
        self.failing_since, self.runs = {}, defaultdict(set)
        self.accepted = {}  # the GPU counts that the admin has accepted
        self.requests, self.remedies, self.asked_by_hand = set(), defaultdict(list), set()
        self.jobs = set()  # the uids of the pods that would lose work
        self.has_held = defaultdict(set)  # the GPUs that each pod was ever reported to hold
        self.forgotten = set()  # the requests that were in a record when someone destroyed it
        self.closed_at, self.left_closed = {}, set()
        self.waived = {}  # until when gpu.health does not count on each node
        self.died, self.replacements = {}, {}  # when, by node and by uid
        super().__init__()

    def accept_gpus(self, name):
        self.accepted[name] = self.gpus(name)
        self.annotate(name, ACCEPT_ANNOTATION, str(self.gpus(name)))

    def run_job(self, node, name, **spec):
        super().run_job(node, name, **spec)
        self.jobs.add(self.pods[node][-1].uid)

    # What is true

    def record(self, name):
        record = self.node(name).record
        return record if isinstance(record, Record) else NO_RECORD

    def results(self, name):
        """Each check's status, or nothing if the node has no report that counts."""
        node, filed = self.node(name), self.filed.get(name)
        if not filed or self.now - filed.written >= 900:
            return {}
        if (filed.owner, filed.report.boot_id) != (node.uid, node.boot_id):
            return {}
        results = {check.name: str(check.status) for check in filed.report.checks}
        results["node.ready"] = "Unknown" if name in self.died else "Pass"
        version = filed.report.facts.get("gpu.driverVersion")
        results[REQUIRE] = "Unknown" if version is None else "Pass" if version > "55" else "Fail"
        if self.gpus(name) < self.admitted_gpus[name]:
            results["gpu.devices"] = "Fail"
        if self.now < self.waived.get(name, 0) and results["gpu.health"] != "Pass":
            results["gpu.health"] = "Skipped"
        return results

    def gpus(self, name):
        return self.filed[name].report.facts["gpu.count"]

    def failing(self, name):
        dead = {"node.ready"} if self.now >= self.died.get(name, inf) + AFTER else set()
        return dead | {check for check, status in self.results(name).items() if status == "Fail"}

    def harmful(self, name):
        checks = self.filed[name].report.checks if name in self.filed else ()
        return self.failing(name) - {check.name for check in checks if check.close_only}

    def possibly_harmful(self, name):
        short = self.results(name) and self.gpus(name) < self.most_gpus[name]
        return self.harmful(name) | ({"gpu.devices"} if short else set())

    def pools_of(self, name, *modes):
        """The readable pools that select the node."""
        labels = self.labels(name)
        return [
            pool
            for pool in self.world.pools.values()
            if isinstance(pool, Pool)
            and pool.spec.mode in (modes or ("Enforce",))
            and pool.spec.node_selector.match_labels.items() <= labels.items()
        ]

    def entries(self, name):
        return self.record(name).pools

    def is_harmed(self, name, pod):
        if "node.ready" in self.failing(name):
            return True
        report = self.filed[name].report
        if pod.gpus and not pod.running:
            return True
        if (pod.gpus or self.has_held[pod.uid]) and self.gpus(name) == 0:
            return True
        for check in (each for each in report.checks if each.name in self.failing(name)):
            blamed = {each.uuid for each in check.devices}
            holds = any(str(pod) in (gpu.pods or ()) for gpu in report.gpus if gpu.uuid in blamed)
            holds = holds or not blamed.isdisjoint(self.has_held[pod.uid])
            if check.harm == "Node" or (
                check.harm == "GPUs" and (holds or (pod.gpus and not blamed))
            ):
                return True
        return False

    def shortest(self, name, *limits):
        """The least of these limits in any of the node's pools."""
        settings = [
            vars(part)
            for pool in self.pools_of(name)
            for part in (pool.spec.on_drift, pool.spec.repair)
            if part
        ]
        return min((s[n] for s in settings for n in limits if s.get(n) is not None), default=inf)

    def admitted_to(self, name):
        entries = self.entries(name)
        return [
            p for p in self.pools_of(name) if p.name in entries and entries[p.name].state.admitted
        ]

    def forget(self, name):
        """The node may have lost its proof."""
        for known in (self.has_passed, self.admitted_gpus, self.faults):
            known.pop(name, None)

    # Following along

    def settle(self):
        for name in self.bodies:
            self.before_deciding(name)
        super().settle()
        for name in self.bodies:
            self.after_deciding(name)
            self.check_closed(name)
        self.check_risk_limit()

    def before_deciding(self, name):
        results = self.results(name)
        if results:
            for gpu in self.filed[name].report.gpus:
                for pod in (pod for pod in self.pods[name] if str(pod) in (gpu.pods or ())):
                    self.has_held[pod.uid].add(gpu.uuid)
            if self.gpus(name) > self.accepted.get(name, 99):
                del self.accepted[name]
            if self.gpus(name) == self.accepted.get(name):
                self.admitted_gpus[name] = min(self.admitted_gpus[name], self.gpus(name))
                self.most_gpus[name] = self.gpus(name)
                results = self.results(name)
            self.most_gpus[name] = max(self.most_gpus[name], self.gpus(name))
        passing = {check for check, status in results.items() if status in ("Pass", "Skipped")}
        self.may_have_passed[name] |= {c for c, status in results.items() if status == "Pass"}
        named = {c for pool in self.pools_of(name, "Enforce", "Preview") for c in asks(pool)}
        if results and not (self.gpus(name) or self.admitted_gpus[name]):
            named = set()  # it may have left the pools, which all ask for a GPU
        risks = self.failing(name) - self.harmful(name)
        self.closed_for[name] = (self.closed_for[name] - passing - risks) & named
        self.faults[name] -= passing | risks
        if self.possibly_harmful(name):
            self.failing_since.setdefault(name, self.now)
            for check in self.possibly_harmful(name):
                found = name in self.filed and self.filed[name].report.check(check)
                run = self.now if check == "node.ready" else found and found.run
                self.runs[name].add((check, run or self.filed[name].written))
        elif "Unknown" not in {results.get(check) for check, _ in self.runs[name]}:
            self.failing_since.pop(name, None)
        self.runs[name] = {
            (check, run)
            for check, run in self.runs[name]
            if check not in passing or check in self.possibly_harmful(name)
        }

    def after_deciding(self, name):
        if not self.entries(name):
            self.remedies.pop(name, None)
            self.forget(name)
        results = self.results(name)
        for pool in self.admitted_to(name):
            self.has_passed[name] |= {c for c in asks(pool) if results.get(c) == "Pass"}
            if results and "gpu.devices" in asks(pool):
                self.admitted_gpus[name] = max(self.admitted_gpus[name], self.gpus(name))
            self.closed_for[name] |= asks(pool) & self.harmful(name)
            self.faults[name] |= asks(pool) & self.harmful(name) & self.has_passed[name]
        # A fault stops counting when an edit that is in force takes its check away.
        in_force = {pool.name for pool in self.pools_of(name)}
        if not self.counts(name):
            assert not any(
                self.faults[name] & self.harmful(name) & asks(p) for p in self.admitted_to(name)
            )
            self.faults[name].clear()
        elif self.entries(name).keys() <= in_force:
            self.faults[name] &= {c for pool in self.admitted_to(name) for c in asks(pool)}
        if not (self.closed(name) and self.failing(name)) or self.node(name).held_until:
            self.left_closed.discard(name)

    def counts(self, name):
        faults = self.record(name).faults.values()
        return any(each.proven and not each.passes and each.harm != "Risk" for each in faults)

    # The rules

    def check_closed(self, name):
        record = self.record(name)
        if self.closed_for[name]:
            assert self.closed(name) or self.is_contained(name), "a failing node is open"
        if record.retest and record.retest.state == "Running":
            assert not any(pod.gpus for pod in self.pods[name]), "a retest runs beside a GPU pod"
            assert not self.a_pod_waits, "a retest did not give way"
            assert not self.closed(name), "a retest runs on a closed node"
            assert not is_marked(self.bodies[name]), "a retest runs under a neighbour"
        if record.retired:
            assert self.closed(name), "a retired node is open"
        if record.phase != "InService" and not record.empty:
            assert record.wait, "it waits for nothing"
        if record.phase != "Repairing":
            assert self.labels(name).get(OPERAND, "true") == "true", "an operand was left paused"
        if DRIFT in self.taints(name):
            self.check_reason_to_evict(name)
        if ("default", INSTALLER) in self.daemon_sets and self.gpus_seen(name):
            locked_out = self.taints(name) & {UNREADY, DRIFT}
            assert not locked_out or not isinstance(self.node(name).record, Record), "locked out"

    def is_contained(self, name):
        """True if each GPU that a harmful check blames has a rule, and nothing else fails."""
        checks = (
            self.filed[name].report.check(each)
            for each in self.closed_for[name] & self.harmful(name)
        )
        blamed = [
            [d.uuid.lower() for d in c.devices] if c and c.harm == "GPUs" else [] for c in checks
        ]
        ruled = all(gpus and self.rules[name] >= set(gpus) for gpus in blamed)
        return bool(self.rules[name]) and ruled

    def gpus_seen(self, name):
        return name in self.filed and self.gpus(name)

    def check_risk_limit(self):
        for pool in self.world.pools.values():
            members = [name for name in self.bodies if pool in self.admitted_to(name)]
            at_risk = [
                n for n in members if self.has_only_a_risk(n) and self.failing(n) & asks(pool)
            ]
            if at_risk and not any(len(self.entries(name)) > 1 for name in members):
                closed = sum(not self.record(name).in_service for name in at_risk)
                assert closed <= most(pool.spec.on_drift.halt_above, members), (
                    "a Risk closed too many"
                )

    def has_only_a_risk(self, name):
        record, results = self.record(name), self.results(name)
        answered = results and "Unknown" not in results.values()
        idle = not (record.repair or record.retired or record.burn_in or self.node(name).held_until)
        risks = record.faults and all(each.harm == "Risk" for each in record.faults.values())
        return answered and idle and risks and self.failing(name) and not self.harmful(name)

    def on_removal(self, name, pod, fate):
        repair, waited = self.record(name).repair, self.now - self.closed_at.get(name, self.now)
        if fate != "Evicted" and ((repair and repair.slot) or self.record(name).retired_by_hand):
            self.check_may_repair(name)
        else:
            self.check_reason_to_evict(name)
            for pool in self.pools_of(name):
                if pool.spec.on_drift.exclusive and pool.name in self.entries(name):
                    assert pool.spec.on_drift.action != "Quarantine", (
                        "an exclusive pool was overridden"
                    )
        assert not is_marked(self.bodies[name]), "a pod was removed under a neighbour"
        assert self.closed(name) or self.is_harmed(name, pod), "an open node lost a healthy pod"
        assert not pod.protected, "a do-not-evict pod was removed"
        if pod.uid in self.jobs and not self.is_harmed(name, pod):
            limit = self.shortest(name, "wait_for_jobs", "deadline", "wait_for_pods")
            assert waited >= limit, "an unharmed job was ended before its wait ran out"
        covered = pod.name in self.stubborn | self.guarded
        if covered and fate != "Drained":
            assert waited >= self.shortest(name, "deadline"), (
                "a budget was broken before a deadline"
            )

    def check_reason_to_evict(self, name):
        node = self.node(name)
        assert self.closed(name) or self.is_contained(name), "a pod was evicted from an open node"
        assert not self.world.limits.paused
        assert not node.held_until
        assert self.now - self.failing_since.get(name, self.now) >= AFTER, "evicted too soon"
        assert any(
            check in self.may_have_passed[name]
            or check == "gpu.devices"
            or (pool.accepted and node.created < pool.accepted_at)
            for pool in self.pools_of(name)
            if pool.spec.on_drift.action != "Quarantine"
            for check in asks(pool) & self.possibly_harmful(name)
        ), "evicted for no check that it had passed"

    def check_may_repair(self, name):
        node = self.node(name)
        assert self.closed(name), "an open node was repaired"
        assert not self.world.limits.paused, "repaired in a pause"
        assert not node.held_until, "a held node was repaired"
        assert not is_marked(self.bodies[name]), "repaired under a neighbour"
        if name not in self.asked_by_hand:
            tested = node.record.burn_in and node.record.burn_in.state != "Passed"
            assert tested or self.failing(name) or self.possibly_harmful(name), (
                "a healthy node was repaired"
            )
            assert any(pool.spec.repair for pool in self.pools_of(name)), "no pool asked for it"

    def on_remedy(self, name, taken):
        repair, request = taken.repair, taken.request
        assert request.id not in self.requests, "one request was carried out twice"
        assert repair.boot == self.node(name).boot_id
        assert repair.remedy in self.allowed, "the agent does not allow it"
        self.requests.add(request.id)
        self.check_may_repair(name)
        pods = [pod for pod in self.pods[name] if pod.deadline is None and not pod.daemon]
        assert not any(pod.protected for pod in pods), "a remedy ran under a protected pod"
        if repair.remedy == "Reboot":
            for pod in pods:
                assert pod.name.startswith("late"), "a remedy ran under a protected pod"
                assert pod.uid not in self.jobs or self.now >= pod.created + 3600, (
                    "under a late job"
                )
        if request.faults:
            self.remedies[name].append(self.now)
            assert sum(self.now - t < REPAIR_WINDOW for t in self.remedies[name]) <= 3, (
                "too many repairs"
            )

    def on_replacement(self, name):
        node = self.node(name)
        self.check_may_repair(name)
        self.check_within_the_halt(name, by_hand=False)
        assert self.failing(name) or self.possibly_harmful(name) or node.record.burn_in
        assert "karpenter.sh/termination" in node.finalizers, "nothing would replace it"
        assert node.uid not in self.replacements, "it was deleted twice"
        assert name not in self.died or self.now >= self.died[name] + 1500, "it may be rebooting"
        assert all(pod.name.startswith("late") for pod in self.pods[name] if not pod.deadline)
        self.replacements[node.uid] = self.now, node.record.repair.pool
        recent = [pool for t, pool in self.replacements.values() if self.now - t < REPAIR_WINDOW]
        pool = self.world.pools[node.record.repair.pool]
        assert recent.count(pool.name) <= pool.spec.repair.max_replacements.amount, "too many"

    def on_effect(self, name, taken):
        assert self.closed(name) or taken.request.id in self.forgotten, (
            "a remedy ran on an open node"
        )
        if taken.request.faults:
            self.left_closed.add(name)

    def check_repair(self, before, after):
        name, old, new = after.name, before.record.repair, self.record(after.name).repair
        requests = new and new.request and not (old and old.request)
        gives_up = after.record.retired and not before.record.retired and before.retirement is None
        if requests or gives_up:
            self.check_within_the_halt(name, by_hand=bool(requests and not new.request.faults))
        if requests:
            self.check_may_repair(name)
        if new and new.slot and not (old and old.slot):
            repairs = filter(None, (self.record(each).repair for each in self.bodies))
            assert sum((r.slot, r.pool) == (new.slot, new.pool) for r in repairs) <= 1, (
                "too many at once"
            )
        if before.record.retired and not after.record.retired:
            assert before.release, "a retired node came back by itself"

    def check_within_the_halt(self, name, *, by_hand):
        assert not self.world.limits.paused, "repaired or retired in a pause"
        assert not self.node(name).held_until, "a held node was repaired or retired"
        others = [
            other
            for other in self.bodies
            if other != name and self.admitted_to(other) and not self.node(other).held_until
            if self.record(other).retired
            or (other in self.left_closed and self.was_repaired(other))
            if self.record(other).proof.passed and not self.record(other).retired_by_hand
        ]
        limit = most(self.world.limits.halt_above, self.bodies)
        assert len(others) + (not by_hand) <= limit, "repairs left nodes closed beyond the halt"

    def was_repaired(self, name):
        record = self.record(name)
        tried = record.repair and record.repair.tried
        return tried and self.failing(name) & record.faults.keys() - set(record.repair.known)

    def on_patch(self, before, after):
        name = after.name
        assert name != "control-plane"
        if self.record(name).in_service:
            self.closed_at.pop(name, None)
        else:
            self.closed_at.setdefault(name, self.now)
        if not isinstance(before.record, Record):
            assert before.labels.keys() == after.labels.keys()
            assert set(map(str, after.taints)) - set(map(str, before.taints)) <= {UNREADY}
            return
        self.check_labels(before, after)
        self.check_repair(before, after)
        if before.cordoned and not after.cordoned:
            assert before.own_cordon, "someone else's cordon was lifted"
            assert not is_marked(self.bodies[name]), "a cordon was lifted under a neighbour"
        if any(t.key == STARTUP["key"] for t in set(before.taints) - set(after.taints)):
            self.check_startup(name)
        old, new = before.record.drain, after.record.drain
        if new and new.pool and new.since and not (old and old.since):
            self.check_start(before, self.world.pools[new.pool])
        if new and new.slots and not (old and old.slots):
            self.check_slots(new.slots)

    def check_labels(self, before, after):
        name = after.name
        for key in before.labels.keys() - after.labels.keys():
            if self.closed_for[name] and not (
                DRIFT in self.taints(name) or after.record.closed_gpus
            ):
                spared = [p for p in self.pods[name] if p.deadline is None and not p.daemon]
                assert key not in {e.key for p in spared for e in p.needs[0]}, "label withdrawn"
        if "hardware" in after.labels.keys() - before.labels.keys() and not self.closed(name):
            results = self.results(name)
            assert any(
                all(results.get(check) in ("Pass", "Skipped") for check in asks(pool))
                for pool in self.pools_of(name)
                if "hardware" in pool.spec.labels
            ) or self.was_ours(before), "a label was given without proof"

    def was_ours(self, node):
        return "hardware" in node.record.labels

    def check_startup(self, name):
        results = self.results(name)
        for pool in self.pools_of(name, "Enforce", "Preview"):
            if pool.spec.startup_taints and not (results and self.gpus(name) == 0):
                entry = self.entries(name).get(pool.name)
                passes = all(results.get(check) in ("Pass", "Skipped") for check in asks(pool))
                traded = pool.spec.close_refused and self.closed(name)
                assert passes or traded or (entry and entry.state == "Ready"), (
                    "startup taint lifted"
                )

    def check_start(self, before, pool):
        name = before.name
        assert not before.cordoned or before.own_cordon or name in self.asked_by_hand
        checks = [check for check, _ in self.runs[name]]
        assert len(checks) > len(set(checks)), "evicted on one run of a check"
        failing = {n for n in self.bodies if self.surely_counts(n)} | {name}
        limit = most(self.world.limits.halt_above, self.bodies)
        assert len(failing) <= limit, "evicted in a cluster-wide halt"
        members = [n for n in self.bodies if pool in self.admitted_to(n)]
        in_pool = [n for n in failing if n in members and self.faults[n] & asks(pool)]
        assert len(in_pool) <= most(pool.spec.on_drift.halt_above, self.bodies), "evicted in a halt"

    def check_slots(self, pools):
        slots = [drain.slots for name in self.bodies if (drain := self.record(name).drain)]
        for pool in pools:
            limit = self.world.pools[pool].spec.on_drift.max_concurrent
            assert sum(pool in each for each in slots) <= most(limit, self.bodies)
        assert sum(map(bool, slots)) <= most(self.world.limits.max_concurrent, self.bodies)

    def surely_counts(self, name):
        counted = self.counts(name) and any(e.state.admitted for e in self.entries(name).values())
        in_a_persons_hands = self.node(name).held_until or self.record(name).retired_by_hand
        return self.faults[name] and counted and not in_a_persons_hands


def most(limit, nodes):
    """At least one."""
    return max(1, -(-limit.amount * len(nodes) // 100) if limit.percent else limit.amount)


def asks(pool):
    return {*pool.spec.check_names, *([REQUIRE] if pool.spec.require else [])}
