"""Judges the policy by what the hosts really reported. It uses none of the policy's helpers."""

from collections import defaultdict

from nodeward_api.names import ACCEPT_ANNOTATION
from nodeward_api.pool import Pool
from nodeward_api.record import Record
from tests.support.builders import DRIFT, STARTUP, UNREADY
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
        self.contested = defaultdict(float)  # until when another writer may keep a node open
        self.requests, self.remedies, self.asked_by_hand = set(), defaultdict(list), set()
        super().__init__()

    def accept_gpus(self, name):
        self.accepted[name] = self.gpus(name)
        self.annotate(name, ACCEPT_ANNOTATION, str(self.gpus(name)))

    # What is true

    def results(self, name):
        """Each check's status, or nothing if the node has no report that counts."""
        node, filed = self.node(name), self.filed.get(name)
        if not filed or self.now - filed.written >= 900:
            return {}
        if (filed.owner, filed.report.boot_id) != (node.uid, node.boot_id):
            return {}
        results = {check.name: str(check.status) for check in filed.report.checks}
        version = filed.report.facts.get("gpu.driverVersion")
        results[REQUIRE] = "Unknown" if version is None else "Pass" if version > "55" else "Fail"
        if self.gpus(name) < self.admitted_gpus[name]:
            results["gpu.devices"] = "Fail"
        return results

    def gpus(self, name):
        return self.filed[name].report.facts["gpu.count"]

    def failing(self, name):
        return {check for check, status in self.results(name).items() if status == "Fail"}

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
        record = self.node(name).record
        return record.pools if isinstance(record, Record) else {}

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
        self.repair_drains = set()
        pods = {name: [p for p in self.pods[name] if p.deadline is None] for name in self.bodies}
        super().settle()
        for name in self.bodies:
            for pod in pods[name]:
                if pod.name not in self.running(name):
                    self.check_deletion(name, pod)
            self.after_deciding(name)
            self.check_closed(name)

    def before_deciding(self, name):
        results = self.results(name)
        if results:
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
        self.closed_for[name] = (self.closed_for[name] - passing) & named
        self.faults[name] -= passing | (self.failing(name) - self.harmful(name))
        if self.possibly_harmful(name):
            self.failing_since.setdefault(name, self.now)
            report = self.filed[name].report
            for check in self.possibly_harmful(name):
                run = report.check(check) and report.check(check).run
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
            self.closed_for[name] |= asks(pool) & self.failing(name)
            self.faults[name] |= asks(pool) & self.harmful(name) & self.has_passed[name]
        # A fault stops counting when an edit that is in force takes its check away.
        in_force = {pool.name for pool in self.pools_of(name)}
        if not any(e.fault and not e.harmless for e in self.entries(name).values()):
            assert not any(
                self.faults[name] & self.harmful(name) & asks(p) for p in self.admitted_to(name)
            )
            self.faults[name].clear()
        elif self.entries(name).keys() <= in_force:
            self.faults[name] &= {c for pool in self.admitted_to(name) for c in asks(pool)}

    # The rules

    def check_closed(self, name):
        if self.closed_for[name] and self.now >= self.contested[name]:
            assert self.closed(name), "a failing node is open"
        record = self.node(name).record
        if getattr(record, "retired", "") and self.now >= self.contested[name]:
            assert self.closed(name), "a retired node is open"
        repair = getattr(record, "repair", None)
        if not (repair and repair.phase in ("Pausing", "Requested")):
            assert self.labels(name).get(OPERAND, "true") == "true", "an operand was left paused"
        if DRIFT in self.taints(name):
            self.check_reason_to_evict(name)
        if ("default", INSTALLER) in self.daemon_sets and self.gpus_seen(name):
            locked_out = self.taints(name) & {UNREADY, DRIFT}
            assert not locked_out or not isinstance(self.node(name).record, Record), "locked out"

    def gpus_seen(self, name):
        return name in self.filed and self.gpus(name)

    def check_deletion(self, name, pod):
        if name in self.repair_drains and DRIFT not in self.taints(name):
            self.check_may_repair(name)
            return
        self.check_reason_to_evict(name)
        exclusive = [
            p
            for p in self.pools_of(name)
            if p.spec.on_drift.exclusive and p.name in self.entries(name)
        ]
        for on_drift in (pool.spec.on_drift for pool in exclusive):
            assert on_drift.action != "Quarantine", "an exclusive pool was overridden"
            if pod.name in self.stubborn and on_drift.action == "Drain":
                assert on_drift.deadline is not None, "an exclusive pool was overridden"

    def check_reason_to_evict(self, name):
        node = self.node(name)
        assert self.closed(name), "a pod was evicted from an open node"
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

    def _reconcile(self, name, *, counted):
        changed = super()._reconcile(name, counted=counted)
        if self.decisions[name].repair_slot and self.decisions[name].drain:
            self.repair_drains.add(name)
        return changed

    def check_may_repair(self, name):
        node = self.node(name)
        assert self.closed(name), "an open node was repaired"
        assert not self.world.limits.paused, "repaired in a pause"
        assert not node.held_until, "a held node was repaired"
        if name not in self.asked_by_hand:
            tested = node.record.burn_in and node.record.burn_in.state == "Failed"
            assert tested or self.failing(name) or self.possibly_harmful(name), (
                "a healthy node was repaired"
            )
            assert any(pool.spec.repair for pool in self.pools_of(name)), "no pool asked for it"

    def on_remedy(self, name, repair):
        assert repair.id not in self.requests, "one request was carried out twice"
        assert repair.boot == self.node(name).boot_id
        assert repair.remedy in self.allowed, "the agent does not allow it"
        self.requests.add(repair.id)
        if repair.remedy == "Reboot":
            assert not self.running(name), "rebooted under a pod"
        if not repair.manual:
            self.remedies[name].append(self.now)
            assert sum(self.now - t < REPAIR_WINDOW for t in self.remedies[name]) <= 3, (
                "too many repairs"
            )

    def check_repair(self, before, after):
        old, new = before.record.repair, after.record.repair
        if new and new.phase == "Requested":
            self.check_may_repair(after.name)
        if new and new.slot and not (old and old.slot):
            records = [self.node(each).record for each in self.bodies]
            repairs = [r.repair for r in records if isinstance(r, Record) and r.repair]
            assert sum(each.slot and each.pool == new.pool for each in repairs) <= 1, (
                "too many at once"
            )
        if before.record.retired and not after.record.retired:
            assert before.release, "a retired node came back by itself"

    def on_patch(self, before, after):
        name = after.name
        assert name != "control-plane"
        if not isinstance(before.record, Record):
            assert before.labels.keys() == after.labels.keys()
            assert set(map(str, after.taints)) - set(map(str, before.taints)) <= {UNREADY}
            return
        self.check_labels(before, after)
        self.check_repair(before, after)
        if before.cordoned and not after.cordoned:
            assert before.own_cordon, "someone else's cordon was lifted"
        if any(t.key == STARTUP["key"] for t in set(before.taints) - set(after.taints)):
            self.check_startup(name)
        for pool, entry in after.record.pools.items():
            old = before.record.pools.get(pool)
            if entry.action in ("Evict", "Drain") and not (old and old.action is entry.action):
                self.check_start(before, self.world.pools[pool])

    def check_labels(self, before, after):
        name = after.name
        for key in before.labels.keys() - after.labels.keys():
            if self.closed_for[name] and DRIFT not in self.taints(name):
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
        name, on_drift, limits = before.name, pool.spec.on_drift, self.world.limits
        assert not before.cordoned or before.own_cordon
        checks = [check for check, _ in self.runs[name]]
        assert len(checks) > len(set(checks)), "evicted on one run of a check"
        entries = [self.entries(each) for each in self.bodies]
        assert (
            sum(pool.name in e and e[pool.name].slot for e in entries)
            <= on_drift.max_concurrent.amount
        )
        assert sum(any(x.slot for x in e.values()) for e in entries) <= limits.max_concurrent.amount
        failing = {n for n in self.bodies if self.surely_counts(n)} | {name}
        assert len(failing) <= limits.halt_above.amount, "evicted in a cluster-wide halt"
        in_pool = {
            n for n in failing if pool in self.admitted_to(n) and self.faults[n] & asks(pool)
        }
        assert len(in_pool) <= on_drift.halt_above.amount, "evicted in a halt"

    def surely_counts(self, name):
        has_a_pool = any(e.fault and not e.harmless for e in self.entries(name).values())
        return self.faults[name] and has_a_pool and not self.node(name).held_until


def asks(pool):
    return {*pool.spec.check_names, *([REQUIRE] if pool.spec.require else [])}
