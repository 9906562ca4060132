"""A seeded random life of a small cluster: edits, renames, faults, restores and maintenance."""

import random

from nodeward_api.names import (
    ACCEPT_ANNOTATION,
    HOLD_ANNOTATION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
    STATE_ANNOTATION,
)
from tests.support.builders import (
    DEDICATED,
    GPU_OPERATOR,
    NEW_DRIVER,
    STARTUP,
    gpu_pod,
    gpu_pool,
    pod,
    pool,
)
from tests.unit.policy.referee import AFTER, INSTALLER, OPERAND, Refereed, asks

WORKERS = [f"n{number}" for number in range(4)]
TRAINING = {"use": "training"}
NEW = {"gpu.driverVersion": "550.90.07"}
HEALTHY = {"facts": NEW, "checks": {"gpu.compute": {}}}
REMEDIES = ["RestartRuntime", "ResetGPU", "Reboot"]
NEEDS_A_RESET = {"remedy": "ResetGPU", "devices": [{"uuid": "GPU-0"}]}
HOSTS = [
    {"failing": ["gpu.driver"]},
    {"failing": ["gpu.health"]},
    {"failing": ["gpu.health"], "checks": {"gpu.health": NEEDS_A_RESET}, "holders": {}},
    {"failing": ["runtime.live"], "checks": {"runtime.live": {"remedy": "RestartRuntime"}}},
    {"failing": ["gpu.driver"], "checks": {"gpu.driver": {"remedy": "Reboot"}}},
    {"failing": ["gpu.health"], "unknown": ["gpu.compute"]},
    {"failing": ["gpu.health"], "checks": {"gpu.health": {"closeOnly": True}}},
    {"failing": ["gpu.compute"], "checks": {"gpu.compute": {"run": "cached"}}},
    {"failing": ["gpu.compute"]},
    {"unknown": ["gpu.driver"]},
    {"unknown": ["gpu.compute"]},
    {"facts": {}},
    {"gpus": 3},
    {"gpus": 0, "facts": {}},
]


def play(seed, steps=40):
    story = Story(random.Random(seed))
    moves = [getattr(story, name) for name in _WEIGHTS]
    for move in story.dice.choices(moves, list(_WEIGHTS.values()), k=steps):
        move()
        story.check_foreign_marks()
    story.every_wait_is_named()
    story.lasting_faults_are_emptied()
    story.all_is_undone()


_WEIGHTS = {
    "edit_pool": 5,
    "edit_training_pool": 3,
    "edit_team_pool": 1,
    "toggle_preview": 3,
    "rename": 3,
    "delete_pool": 1,
    "accept_pool": 1,
    "accept_node": 1,
    "set_limits": 2,
    "toggle_installer": 1,
    "add_lookalike": 1,
    "fault": 9,
    "flicker": 1,
    "lose_a_card_twice": 0.5,
    "fight_over_the_taint": 0.5,
    "accept_and_join": 1,
    "fault_with_a_remedy": 3,
    "keep_coming_back": 0.5,
    "repair_by_hand": 0.5,
    "release": 0.5,
    "finish_burn_ins": 3,
    "repair": 4,
    "go_silent": 1,
    "rejoin": 2,
    "restore": 1,
    "restart_operator": 1,
    "wait": 6,
    "schedule": 4,
    "foreign_edit": 1,
    "maintain": 3,
    "damage_the_record": 0.5,
}


class Story:
    def __init__(self, dice):
        self.dice, self.model = dice, Refereed()
        self.repairs = dice.choice([0, 0.9])  # how likely a pool is to repair
        self.model.allowed = dice.choice([REMEDIES, REMEDIES, REMEDIES[:2]])
        self.main, self.specs = "gpu", {}
        self.foreign = {name: set() for name in WORKERS}
        self.by_hand, self.damaged, self.cordoned = set(), {}, set()
        self.limits = {"haltAbove": "4", "maxConcurrent": "4"}
        self.model.stubborn = {"job-0", "job-3"}
        self.model.add_node("control-plane", labels={"node-role.kubernetes.io/control-plane": ""})
        for name in WORKERS:
            self.model.add_node(name, labels=self.own_labels(name), **HEALTHY)
        self.set_limits()
        self.edit_pool()
        for move in (self.edit_training_pool, self.toggle_installer):
            if self.maybe(0.4):
                move()
        self.schedule()

    def maybe(self, chance):
        return self.dice.random() < chance

    def worker(self):
        return self.dice.choice(WORKERS)

    def own_labels(self, name):
        hand = {"hardware": "gpu"} if name in self.by_hand else {}
        return (TRAINING if name in WORKERS[:2] else {}) | hand | {OPERAND: "true"}

    def apply(self, name, spec):
        self.specs[name] = spec
        self.model.apply(gpu_pool(name, **spec))

    def random_spec(self):
        choice = self.dice.choice
        on_drift = {
            "action": choice(["Evict", "Evict", "Drain", "Quarantine"]),
            "maxConcurrent": choice([1, 2]),
            "haltAbove": choice([1, 2, 4, 4]),
            "after": f"{AFTER}s",
        }
        optional = [
            (on_drift, 0.15, {"evictFor": ["gpu.health"]}),
            (on_drift, 0.2 if on_drift["action"] == "Drain" else 0, {"deadline": "5m"}),
            (spec := {"onDrift": on_drift}, 0.3, {"checks": ["gpu", "gpu.compute"]}),
            (spec, 0.25, {"require": NEW_DRIVER}),
            (spec, 0.2, {"closeRefused": True}),
            (spec, 0.7, {"startupTaints": [STARTUP["key"]]}),
            (
                spec,
                self.repairs,
                {"repair": {"remedies": REMEDIES, **choice([{}, {"waitForPods": "1m"}])}},
            ),
            (spec, self.repairs / 3, {"burnIn": {"template": "test"}}),
            (spec, 0.04, {"fromTheFuture": 1}),
        ]
        for target, chance, fields in optional:
            target.update(fields if self.maybe(chance) else {})
        return spec

    # The admin

    def edit_pool(self):
        self.apply(self.main, self.random_spec())

    def edit_training_pool(self):
        spec = self.random_spec() | {"nodeSelector": {"matchLabels": TRAINING}}
        spec["onDrift"]["exclusive"] = self.maybe(0.5)
        self.apply("training", spec | {"labels": {"training": "ready"}})

    def edit_team_pool(self):
        self.model.apply(pool("team", labels={"team": self.dice.choice("ab")}, taints=[DEDICATED]))

    def toggle_preview(self):
        if self.specs:
            name, spec = self.dice.choice(list(self.specs.items()))
            mode = "Enforce" if spec.get("mode") == "Preview" else "Preview"
            self.apply(name, spec | {"mode": mode})

    def rename(self):
        old, model = self.main, self.model
        if old not in self.specs:
            return
        self.main = "gpu" if old == "renamed" else "renamed"
        in_force = [
            n for n in WORKERS if model.results(n) and old in (p.name for p in model.admitted_to(n))
        ]
        failing = [
            n
            for n in in_force
            if model.closed_for[n] & asks(model.world.pools[old]) and model.gpus(n)
        ]
        if self.maybe(0.5):
            model.delete(old, proven=False)
        self.apply(self.main, self.specs.pop(old))
        model.delete(old)
        for name in failing:
            assert model.status(name, self.main).closed, "a rename ended a failure"

    def delete_pool(self):
        name = self.dice.choice([self.main, "training", "team"])
        self.specs.pop(name, None)
        self.model.delete(name, proven=self.maybe(0.6))

    def accept_pool(self):
        if names := [name for name, spec in self.specs.items() if "fromTheFuture" not in spec]:
            self.model.accept_pool(self.dice.choice(names))

    def accept_node(self):
        if self.model.results(name := self.worker()):
            self.model.accept_gpus(name)

    def set_limits(self):
        self.limits |= {key: self.dice.choice("1244") for key in ("haltAbove", "maxConcurrent")}
        self.model.set_limits(**self.limits)

    def toggle_installer(self):
        if self.model.daemon_sets.pop(("default", INSTALLER), None):
            self.model.find_installers()
        else:
            self.model.add_daemon_set(INSTALLER, tolerations=GPU_OPERATOR)

    def add_lookalike(self):
        model = self.model
        before = [(model.taints(name), model.node(name).cordoned) for name in WORKERS]
        model.pod_security["team"] = "baseline"
        model.add_daemon_set("team-nvidia-driver", namespace="team", privileged=self.maybe(0.5))
        after = [(model.taints(name), model.node(name).cordoned) for name in WORKERS]
        assert before == after, "a tenant's DaemonSet changed a taint"

    def maintain(self):
        name, on, what = (
            self.worker(),
            self.maybe(0.5),
            self.dice.choice(["cordon", "hold", "pause"]),
        )
        if what == "hold":
            self.model.annotate(name, HOLD_ANNOTATION, str(on))
        elif what == "pause":
            self.limits["paused"] = str(on)
            self.model.set_limits(**self.limits)
        elif not self.model.node(name).own_cordon:
            (self.cordoned.add if on else self.cordoned.discard)(name)
            self.model.edit(name, spec={"unschedulable": on})

    # The world

    def fault(self):
        self.schedule()
        host = self.dice.choice(HOSTS)
        host = HEALTHY | host | {"checks": HEALTHY["checks"] | host.get("checks", {})}
        self.model.report(*self.dice.sample(WORKERS, self.dice.choice([1, 1, 2, 3])), **host)
        self.model.wait(self.dice.choice([0, 30, AFTER + 5, AFTER + 5]))

    def flicker(self):
        """A lasting fault with one Unknown report in each wait must still run its timer out."""
        name, model = self.worker(), self.model
        for _ in range(3):
            model.report(name, **HEALTHY, failing=["gpu.health"])
            model.wait(AFTER // 2)
            statuses = {pool.name: model.status(name, pool.name) for pool in model.pools_of(name)}
            began = {pool: each.failure.since for pool, each in statuses.items() if each.failure}
            model.report(name, **HEALTHY, unknown=["gpu.health"])
            model.now += 5
        model.report(name, **HEALTHY, failing=["gpu.health"])
        for pool_name, since in began.items():
            assert since in (None, model.status(name, pool_name).failure.since), "timer restarted"

    def lose_a_card_twice(self):
        name, model = self.worker(), self.model
        model.report(name, **HEALTHY, gpus=3)
        model.accept_gpus(name)
        model.report(name, **HEALTHY)
        model.wait(70)
        model.report(name, **HEALTHY, gpus=3)

    def fight_over_the_taint(self):
        """Another controller keeps opening a failing node, until nodeward gives up for a while."""
        name, model = self.worker(), self.model
        model.report(name, **HEALTHY, failing=["gpu.health"])
        model.contested[name] = model.now + 600
        for _ in range(4):
            taints = model.bodies[name]["spec"].get("taints", [])
            model.edit(name, spec={"taints": [t for t in taints if "unready" not in t["key"]]})
        model.wait(AFTER + 5)
        model.wait(600)

    def accept_and_join(self):
        self.accept_pool()
        name = self.worker()
        self.join(name, by_hand=True)
        self.model.report(name, **HEALTHY, failing=["gpu.driver"])
        self.model.wait(AFTER + 5)

    def fault_with_a_remedy(self):
        model, host = self.model, self.dice.choice(HOSTS[2:5])
        for name in self.dice.sample(WORKERS, 2) if self.repairs else ():
            model.cures[name] = (self.dice.sample(REMEDIES, self.dice.choice([0, 1, 3])), HEALTHY)
            model.report(name, **HEALTHY | host | {"checks": HEALTHY["checks"] | host["checks"]})
        for _ in range(self.dice.choice([1, 2, 5]) if self.repairs else 0):
            model.wait(AFTER + 5)

    def keep_coming_back(self):
        """Each repair helps, and the node has time to be Ready before it fails again."""
        name, model, host = self.worker(), self.model, HOSTS[3]
        model.cures[name] = (REMEDIES, HEALTHY)
        for _ in range(4 if self.repairs else 0):
            model.report(name, **HEALTHY | host | {"checks": HEALTHY["checks"] | host["checks"]})
            for seconds in (*[AFTER + 5] * 3, 1600, 4000):
                if model.closed(name):
                    model.wait(seconds)

    def repair_by_hand(self):
        if self.repairs:
            self.model.asked_by_hand.add(name := self.worker())
            self.model.annotate(name, REPAIR_ANNOTATION, f"Reboot {self.model.node(name).boot_id}")

    def release(self):
        self.model.remedies.pop(name := self.worker(), None)
        self.model.annotate(name, RELEASE_ANNOTATION, "true")

    def finish_burn_ins(self):
        for name in list(self.model.tasks):
            if name in self.model.tasks:
                self.model.finish_task(
                    name, self.dice.choice(["SUCCEEDED"] * 3 + ["FAILED", "BLOCKED"])
                )

    def repair(self):
        self.model.report(*self.dice.sample(WORKERS, 2), **HEALTHY)
        self.model.wait(self.dice.choice([0, 70, 500]))

    def go_silent(self):
        self.dice.choice([self.model.reboot, self.model.kill_agent])(self.worker())

    def rejoin(self):
        self.join(name := self.worker(), by_hand=self.maybe(0.5))
        if self.maybe(0.8):
            self.model.report(name, **HEALTHY | self.dice.choice([{}, *HOSTS[:6], HOSTS[8]]))

    def join(self, name, *, by_hand):
        model = self.model
        (self.by_hand.add if by_hand else self.by_hand.discard)(name)
        self.foreign[name].clear()
        self.damaged.pop(name, None)
        self.cordoned.discard(name)
        self.as_a_new_node(name)
        model.closed_for.pop(name, None)
        model.most_gpus.pop(name, None)
        model.accepted.pop(name, None)
        model.add_node(name, labels=self.own_labels(name), taints=[STARTUP], silent=True)

    def restore(self):
        if (name := self.worker()) not in self.damaged:
            model, host = self.model, self.model.hosts.get(name)
            before = (
                model.labels(name).get("hardware"),
                "dedicated=gpu:NoSchedule" in model.taints(name),
            )
            self.as_a_new_node(name)
            model.restore_node(name)
            after = (
                model.labels(name).get("hardware"),
                "dedicated=gpu:NoSchedule" in model.taints(name),
            )
            assert before == after or model.closed(name), "a restored node lost its marks"
            if host is not None:
                model.report(name, **host)

    def as_a_new_node(self, name):
        self.model.forget(name)
        self.model.remedies.pop(name, None)
        self.model.may_have_passed.pop(name, None)

    def restart_operator(self):
        self.model.restart_operator()

    def wait(self):
        self.model.wait(self.dice.choice([10, 70, 70, 400, 1600]))

    def schedule(self):
        model = self.model
        for name in WORKERS:
            if (
                "hardware" in model.labels(name)
                and not model.closed(name)
                and len(model.pods[name]) < 4
            ):
                selector = {"training": "ready"} if "training" in model.labels(name) else {}
                job = f"job-{max((int(p.name[4:]) for p in model.pods[name]), default=-1) + 1}"
                plain = self.maybe(0.2)
                model.run_pod(
                    name,
                    pod(job)
                    if plain
                    else gpu_pod(job, nodeSelector={"hardware": "gpu"} | selector),
                )

    def foreign_edit(self):
        name = self.worker()
        key = f"foreign-{len(self.foreign[name])}"
        self.foreign[name].add(key)
        taints = self.model.bodies[name]["spec"].get("taints", [])
        spec = {"taints": [{"key": key, "effect": "NoSchedule"}, *taints]}
        self.model.edit(name, metadata={"labels": {key: "x"}}, spec=spec)

    def damage_the_record(self):
        name, model = self.worker(), self.model
        if name not in self.damaged:
            annotations = model.bodies[name]["metadata"].get("annotations", {})
            self.damaged[name] = annotations.get(STATE_ANNOTATION)
            model.forget(name)
            model.closed_for.pop(name, None)
            model.annotate(name, STATE_ANNOTATION, "{")

    # What must hold

    def check_foreign_marks(self):
        for name, keys in self.foreign.items():
            assert keys <= self.model.labels(name).keys()
            assert keys <= {taint.key for taint in self.model.node(name).taints}
            assert self.model.node(name).cordoned or name not in self.cordoned

    def let_time_pass(self):
        for seconds in (1600, 4000, *[400] * 6, *[2000] * (10 if self.repairs else 0)):
            self.model.wait(seconds)

    def every_wait_is_named(self):
        self.let_time_pass()
        for name in WORKERS:
            repair = getattr(self.model.node(name).record, "repair", None)
            assert not (repair and repair.phase in ("Pausing", "Requested")), "a repair never ends"
            model = self.model
            if model.closed(name) and name not in self.cordoned | self.damaged.keys():
                frozen = model.entries(name).keys() - {pool.name for pool in model.pools_of(name)}
                told = [each.reason for each in model.statuses[name].values() if each.state]
                assert any(told) or frozen or not told, "closed, and no pool says why"
            for pool_name, status in self.model.statuses[name].items():
                if status.state not in (None, "Ready"):
                    assert status.reason
                    assert status.message
                if status.closed and self.specs[pool_name].get("mode") != "Preview":
                    assert status.next_step
                    waits = ("it drifts", "about to", "Ready again", "is counted")
                    cached = "next run" in status.next_step
                    assert cached or not any(w in status.next_step for w in waits), (
                        "a wait never ends"
                    )

    def lasting_faults_are_emptied(self):
        """One node at a time is within every budget, once the others are held."""
        model = self.model
        model.allowed = []
        model.wait(1)
        model.stubborn = set()
        model.set_limits(haltAbove="1", maxConcurrent="1")
        for name in self.cordoned:
            model.edit(name, spec={"unschedulable": False})
        self.cordoned.clear()
        for name in WORKERS:
            model.annotate(name, HOLD_ANNOTATION, "true")
        counted = sum(tally.failing for tally in model.ledger.totals.values())
        assert self.damaged or not counted, "held nodes count toward a halt"
        for name in WORKERS:
            pools = model.pools_of(name)
            gentle = any(e.exclusive for e in model.entries(name).values())
            cached = "run" in str(model.hosts.get(name))
            due = [
                check
                for pool in model.admitted_to(name)
                if pool.spec.on_drift.action != "Quarantine"
                for check in model.faults[name] & model.harmful(name) & asks(pool)
                if pool.spec.on_drift.evicts_for(check)
            ]
            if due and pools and not (gentle or cached or self.damaged or name not in model.hosts):
                model.wait(100)
                model.annotate(name, HOLD_ANNOTATION, None)
                model.wait(100)
                assert not model.running(name), "a lasting fault was not emptied"
                model.annotate(name, HOLD_ANNOTATION, "true")

    def all_is_undone(self):
        """Once all is repaired every node is Ready, and without pools it is as it was."""
        model = self.model
        for name in WORKERS:
            model.annotate(name, HOLD_ANNOTATION, None)
        model.report(*WORKERS, **HEALTHY)
        for name, text in self.damaged.items():
            model.annotate(name, STATE_ANNOTATION, text)
        self.edit_team_pool()
        for name in ("gpu", "renamed", "training"):
            model.delete(name)
        for name in WORKERS:
            model.annotate(name, RELEASE_ANNOTATION, "true")
        model.apply(gpu_pool(startupTaints=[STARTUP["key"]]))
        model.wait(7200)
        patches = model.patches
        model.restart_operator()
        assert (model.in_state("Ready"), model.patches) == (WORKERS, patches)
        assert not any(map(model.closed, WORKERS))
        model.delete("gpu")
        model.delete("team")
        for name, keys in self.foreign.items():
            assert model.labels(name).keys() == keys | self.own_labels(name).keys()
            assert {taint.key for taint in model.node(name).taints} == keys
            assert model.bodies[name]["metadata"]["annotations"].keys() <= {ACCEPT_ANNOTATION}
