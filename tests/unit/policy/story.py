"""A seeded random life of a small cluster: edits, renames, faults, restores and maintenance."""

import random

from nodeward_api.names import (
    ACCEPT_ANNOTATION,
    DO_NOT_EVICT_ANNOTATION,
    HOLD_ANNOTATION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
    RETIRE_ANNOTATION,
    STATE_ANNOTATION,
    WAIVER_PREFIX,
)
from nodeward_operator.policy import simulate
from tests.support import neighbours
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
from tests.unit.policy.model import GRACE
from tests.unit.policy.referee import AFTER, INSTALLER, OPERAND, Refereed, asks

_ASKED = ("Repairing", "Replacing")
WORKERS = [f"n{number}" for number in range(4)]
TRAINING = {"use": "training"}
NEW = {"gpu.driverVersion": "550.90.07"}
HEALTHY = {"facts": NEW, "checks": {"gpu.compute": {}}}
REMEDIES = ["RestartRuntime", "ResetGPU", "Reboot"]
NEEDS_A_RESET = {"remedy": "ResetGPU", "devices": [{"uuid": "GPU-0"}]}
HOLDERS = {number: [f"default/pod-{number}"] for number in range(4)}
HOSTS = [
    {"failing": ["gpu.driver"]},
    {"failing": ["gpu.health"]},
    {"failing": ["gpu.health"], "checks": {"gpu.health": NEEDS_A_RESET}, "holders": HOLDERS},
    {"failing": ["runtime.live"], "checks": {"runtime.live": {"remedy": "RestartRuntime"}}},
    {"failing": ["gpu.driver"], "checks": {"gpu.driver": {"remedy": "Reboot"}}},
    {"failing": ["gpu.health"], "unknown": ["gpu.compute"]},
    {"failing": ["gpu.health"], "checks": {"gpu.health": {"closeOnly": True}}},
    {"failing": ["gpu.compute"], "checks": {"gpu.compute": {"run": "cached"}}},
    {"failing": ["gpu.compute"]},
    {"failing": ["gpu.health"], "checks": {"gpu.health": {"harm": "GPUs"}}},
    {"failing": ["gpu.health"], "checks": {"gpu.health": {"harm": "Node"}}},
    {"failing": ["gpu.health"], "checks": {"gpu.health": NEEDS_A_RESET}},
    {"unknown": ["gpu.driver"]},
    {"unknown": ["gpu.compute"]},
    {"facts": {}},
    {"gpus": 3},
    {"gpus": 0, "facts": {}},
]


def play(seed, steps=40, kind=None):
    story = (kind or Story)(random.Random(seed))
    moves = [getattr(story, name) for name in story.weights]
    for move in story.dice.choices(moves, list(story.weights.values()), k=steps):
        move()
        story.check_foreign_marks()
        story.replace_deleted_nodes()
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
    "race_the_agent": 4,
    "condemn_the_fleet": 0.7,
    "land_a_pod": 1,
    "end_a_pod": 3,
    "waive": 0.7,
    "foretell": 2,
    "repair_by_hand": 1,
    "retire": 0.7,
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
    "let_a_neighbour_work": 3,
    "lose_a_machine": 1.5,
}


class Story:
    weights = _WEIGHTS

    def __init__(self, dice):
        self.dice, self.model = dice, Refereed()
        self.repairs = dice.choice([0, 0.9])  # how likely a pool is to repair
        self.model.allowed = dice.choice([REMEDIES, REMEDIES, REMEDIES[:2]])
        self.rented = self.repairs and dice.random() < 0.4
        self.main, self.specs = "gpu", {}
        self.foreign = {name: set() for name in WORKERS}
        self.by_hand, self.damaged, self.cordoned = set(), {}, set()
        self.limits = {"haltAbove": "4", "maxConcurrent": "4"}
        if self.rented:
            self.model.allow_replacement("Karpenter")
            self.limits["replace"] = "Karpenter"
        self.model.stubborn, self.model.guarded = {"pod-3"}, {"pod-1"}
        self.tuned = self.maybe(0.4)  # most stories leave onDrift at its defaults
        self.model.add_node("control-plane", labels={"node-role.kubernetes.io/control-plane": ""})
        for name in WORKERS:
            self.model.add_node(name, labels=self.own_labels(name), **HEALTHY)
            self.rent(name)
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

    def rent(self, name):
        if self.rented and self.maybe(0.9):
            self.model.edit(name, metadata={"finalizers": ["karpenter.sh/termination"]})

    def own_labels(self, name):
        hand = {"hardware": "gpu"} if name in self.by_hand else {}
        return (TRAINING if name in WORKERS[:2] else {}) | hand | {OPERAND: "true"}

    def apply(self, name, spec):
        self.specs[name] = spec
        self.model.apply(gpu_pool(name, **spec))

    def random_spec(self):
        choice = self.dice.choice
        on_drift, tuned = {"after": f"{AFTER}s"}, float(self.tuned)
        action = choice(["Evict", "Evict", "Drain", "Quarantine"])
        optional = [
            (on_drift, tuned, {"action": action, "maxConcurrent": choice([1, 2])}),
            (on_drift, tuned or 0.3, {"haltAbove": choice([1, 2, 4, 4])}),
            (on_drift, tuned * 0.15, {"evictFor": ["gpu.health"]}),
            (on_drift, tuned * 0.2, {"drainPods": choice(["Affected", "Dependent"])}),
            (on_drift, tuned * 0.2, {"deadline": "5m"}),
            (on_drift, tuned * 0.3, {"waitForJobs": choice(["0s", "10m"])}),
            (spec := {"onDrift": on_drift}, 0.3, {"checks": ["gpu", "gpu.compute"]}),
            (spec, 0.25, {"require": NEW_DRIVER}),
            (spec, 0.2, {"closeRefused": True}),
            (spec, 0.7, {"startupTaints": [STARTUP["key"]]}),
            (
                spec,
                self.repairs,
                {"repair": {"remedies": REMEDIES, **choice([{}, {}, {"waitForPods": "1m"}])}},
            ),
            (spec, self.repairs / 3, {"burnIn": {"template": "test"}}),
            (spec, 0.04, {"fromTheFuture": 1}),
        ]
        for target, chance, fields in optional:
            target.update(fields if self.maybe(chance) else {})
        if self.rented and "repair" in spec:
            spec["repair"] |= {"replace": "Karpenter", "maxReplacements": choice([1, 2])}
            spec["checks"] = [*spec.get("checks", ["gpu"]), *choice([[], ["node.ready"]])]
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
            assert model.status(name, self.main).troubled, "a rename ended a failure"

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
            fault = model.record(name).faults.get("gpu.health")
            model.report(name, **HEALTHY, unknown=["gpu.health"])
            model.now += 5
        model.report(name, **HEALTHY, failing=["gpu.health"])
        if fault and fault.since:
            assert model.record(name).faults["gpu.health"].since == fault.since, "timer restarted"

    def lose_a_card_twice(self):
        name, model = self.worker(), self.model
        model.report(name, **HEALTHY, gpus=3)
        model.accept_gpus(name)
        model.report(name, **HEALTHY)
        model.wait(70)
        model.report(name, **HEALTHY, gpus=3)

    def fight_over_the_taint(self):
        """Another controller keeps opening a failing node."""
        name, model = self.worker(), self.model
        model.report(name, **HEALTHY, failing=["gpu.health"])
        for _ in range(4):
            taints = model.bodies[name]["spec"].get("taints", [])
            model.edit(name, spec={"taints": [t for t in taints if "unready" not in t["key"]]})
        model.wait(AFTER + 5)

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

    def race_the_agent(self):
        """Something else happens between each two of an agent's steps."""
        name, model, host = self.worker(), self.model, self.dice.choice(HOSTS[2:5])
        if not self.repairs:
            return
        model.pods[name], model.cures[name] = [], (REMEDIES, HEALTHY)
        model.slow_agents.add(name)
        model.report(name, **HEALTHY | host | {"checks": HEALTHY["checks"] | host["checks"]})
        for _ in range(3):
            if not (model.record(name).repair and model.record(name).repair.request):
                model.wait(AFTER + 5)
        meanwhile = [
            lambda: model.report(name, **HEALTHY),
            lambda: model.report(name, **HEALTHY),
            lambda: model.hosts.update({name: HEALTHY | {"failing": ["gpu.health"]}}),
            lambda: self.land_a_pod(name),
            self.edit_pool,
            self.maintain,
            self.restart_operator,
            lambda: model.report(name, **HEALTHY),
        ]
        gap = self.dice.randrange(3)
        for step in range(3):
            if step == gap or self.maybe(0.2):
                self.dice.choice(meanwhile)()
                model.now += self.dice.choice([1, 280, 280])
            if self.maybe(0.8):
                model.settle()
            model.agent_step(name)
            if self.maybe(0.5):
                model.settle()
        model.slow_agents.discard(name)
        model.settle()

    def condemn_the_fleet(self):
        """One verdict reaches node after node, and no remedy helps."""
        verdict = self.dice.choice([{"remedy": "Replace"}, {"remedy": "Reboot", "closeOnly": True}])
        host = {"failing": ["gpu.health"], "checks": HEALTHY["checks"] | {"gpu.health": verdict}}
        for name in WORKERS:
            self.model.pods[name], self.model.cures[name] = [], ((), {})
            self.model.report(name, **HEALTHY | host)
            for seconds in (AFTER + 5, 5, 5, 1600)[: self.dice.choice([0, 4, 4])]:
                self.model.wait(seconds)

    def land_a_pod(self, name=None):
        """It tolerates everything, so it lands on a closed node too."""
        name, model = name or self.worker(), self.model
        model.now += 2
        late, now = f"late-{len(model.pods[name])}", {"creationTimestamp": model.timestamp()}
        spec = {"tolerations": [{"operator": "Exists"}]}
        if self.maybe(0.4):
            model.run_job(name, late, metadata=now, **spec)
        else:
            protect = {DO_NOT_EVICT_ANNOTATION: "true"} if self.maybe(0.5) else {}
            model.run_pod(name, pod(late, annotations=protect, **spec), **now)
        model.settle()

    def end_a_pod(self):
        if pods := self.model.pods[name := self.worker()]:
            self.model.end_pod(name, self.dice.choice(pods).name)

    def waive(self):
        name, model = self.worker(), self.model
        model.waived[name] = model.now + 300
        model.annotate(name, WAIVER_PREFIX + "gpu.health", model.timestamp(300))

    def foretell(self):
        """What `simulate` forecasts is what then happens, while nothing else changes."""
        model = self.model
        model.wait(GRACE + 1)
        model.wait(GRACE + 1)
        steady = all(n in model.hosts and "run" not in str(model.hosts[n]) for n in WORKERS)
        records = [model.record(name) for name in WORKERS]
        if not steady or any(r.task or (r.repair and r.repair.request) for r in records):
            return None
        if any(each.deadline for pods in model.pods.values() for each in pods):
            return None
        future = simulate(model.fleet())
        if any(
            each.record.repair and each.record.repair.request for each in future.decisions.values()
        ):
            return self.foretell_the_request(future)
        for moment in sorted({change.time for change in future.changes} | {model.now + 7200}):
            model.wait(max(moment - model.now, 1))
            for _ in WORKERS:  # real pods take time to leave, and hold a slot meanwhile
                model.wait(GRACE + 1)
        for name in WORKERS:
            foretold, happened = future.fleet.nodes[name], model.node(name)
            assert {each.name for each in future.fleet.pods[name]} == model.running(name), "pods"
            assert foretold.labels == happened.labels, "the forecast's labels"
            assert set(map(str, foretold.taints)) == model.taints(name), "the forecast's taints"
            assert future.decisions[name].phase == model.decisions[name].phase, "its phase"
        return None

    def foretell_the_request(self, future):
        """The forecast ends there, so only the first is compared."""
        model = self.model
        change = next(c for c in future.changes if c.decision.phase in _ASKED)
        expected = {
            (each.after.name, each.decision.record.repair.remedy)
            for each in future.changes
            if each.decision.phase in _ASKED
        }
        for moment in sorted({each.time for each in future.changes if each.time <= change.time}):
            for seconds in (max(moment - model.now, 1), *[GRACE + 1] * 4):
                model.wait(seconds)
                repairing = [n for n in WORKERS if model.record(n).phase in _ASKED]
                if repairing:
                    assert {(n, model.record(n).repair.remedy) for n in repairing} <= expected
                    return
        raise AssertionError("the forecast's repair did not begin")

    def repair_by_hand(self):
        if self.repairs:
            self.model.asked_by_hand.add(name := self.worker())
            self.model.annotate(name, REPAIR_ANNOTATION, f"Reboot {self.model.node(name).boot_id}")

    def retire(self):
        self.model.asked_by_hand.add(name := self.worker())
        self.model.annotate(name, RETIRE_ANNOTATION, "RMA")
        self.model.wait(self.dice.choice([1, 200]))
        if self.model.waits_for(name) == "Emptied":
            assert not any(pod.drainable for pod in self.model.pods[name]), "it is not empty"
        self.model.remedies.pop(name, None)
        self.model.annotate(name, RELEASE_ANNOTATION, "true")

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
        for known in (model.accepted, model.waived, model.closed_at):
            known.pop(name, None)
        model.add_node(name, labels=self.own_labels(name), taints=[STARTUP], silent=True)
        self.rent(name)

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

    def lose_the_request(self, name):
        if (repair := self.model.record(name).repair) and repair.request:
            self.model.forgotten.add(repair.request.id)

    def as_a_new_node(self, name):
        self.lose_the_request(name)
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
                free = min({f"pod-{n}" for n in range(4)} - {p.name for p in model.pods[name]})
                spec = {"nodeSelector": {"hardware": "gpu"} | selector}
                if self.maybe(0.5):
                    model.run_job(name, free, gpus=int(self.maybe(0.8)), **spec)
                else:
                    model.run_pod(name, pod(free) if self.maybe(0.4) else gpu_pod(free, **spec))

    def foreign_edit(self):
        name = self.worker()
        key = f"foreign-{len(self.foreign[name])}"
        self.foreign[name].add(key)
        taints = self.model.bodies[name]["spec"].get("taints", [])
        spec = {"taints": [{"key": key, "effect": "NoSchedule"}, *taints]}
        self.model.edit(name, metadata={"labels": {key: "x"}}, spec=spec)

    def let_a_neighbour_work(self):
        """From its first write to its last, with something else happening between each two."""
        name, model = self.worker(), self.model
        if name in self.cordoned | self.damaged.keys():
            return
        host = model.hosts.get(name)
        steps = self.dice.choice(neighbours.AT_WORK)(lambda: model.bodies[name])
        meanwhile = [self.fault, self.fault_with_a_remedy, self.repair, self.wait, self.edit_pool]
        for step in steps:
            if step is None:
                self.finish_burn_ins()
                model.annotate(name, RELEASE_ANNOTATION, "true")
                model.remedies.pop(name, None)
                model.report(name, **HEALTHY)
                model.wait(2000)
                if neighbours.SKIP_UPGRADE in model.labels(name):
                    break
            elif step == neighbours.HOST_DOWN:
                model.report(name, **HEALTHY, failing=["gpu.driver"])
            elif step == neighbours.HOST_UP:
                model.report(name, **HEALTHY if host is None else host)
            else:
                model.edit(name, **step)
            if self.maybe(0.25) and not isinstance(step, dict):
                self.dice.choice(meanwhile)()
            elif self.maybe(0.2):
                model.wait(AFTER + 5)
        labels = [key for key in model.labels(name) if key.endswith("driver-upgrade-state")]
        model.label(name, dict.fromkeys(labels))
        assert not model.node(name).cordoned_by_others, "nobody will lift its cordon"

    def lose_a_machine(self):
        """One or more die. Those that are not replaced come back."""
        model, names = self.model, self.dice.sample(WORKERS, self.dice.choice([1, 1, 3]))
        for name in names:
            model.died[name] = model.now
            model.die(name)
        for seconds in (AFTER + 5, 900, 600, 100, 100)[: self.dice.choice([1, 2, 5, 5])]:
            model.wait(seconds)
        for name in names:
            del model.died[name]
            model._write(name, {"status": {"conditions": None}})
        model.report(*names, **HEALTHY)

    def replace_deleted_nodes(self):
        for name in WORKERS:
            if self.model.node(name).deleting:
                self.join(name, by_hand=False)
                self.model.report(name, **HEALTHY | self.dice.choice([{}, {}, HOSTS[0]]))

    def damage_the_record(self):
        name, model = self.worker(), self.model
        if name not in self.damaged:
            annotations = model.bodies[name]["metadata"].get("annotations", {})
            self.damaged[name] = annotations.get(STATE_ANNOTATION)
            self.lose_the_request(name)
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
        while any(self.model.node(name).deleting for name in WORKERS):
            self.replace_deleted_nodes()
            self.let_time_pass()

    def every_wait_is_named(self):
        self.let_time_pass()
        for name in WORKERS:
            model = self.model
            assert model.record(name).phase != "Repairing" or model.node(name).held_until, (
                "it never ends"
            )
            drain, repair = model.record(name).drain, model.record(name).repair
            assert not (drain and drain.slots), "a node that only waits holds a slot"
            assert not (repair and repair.slot == "Repair") or model.node(name).held_until
            if model.closed(name) and name not in self.cordoned | self.damaged.keys():
                frozen = model.entries(name).keys() - {pool.name for pool in model.pools_of(name)}
                told = [each.reason for each in model.statuses[name].values() if each.state]
                assert any(told) or frozen or not told, "closed, and no pool says why"
            for pool_name, status in self.model.statuses[name].items():
                if status.state not in (None, "Ready"):
                    assert status.reason
                    assert status.message
                enforced = (
                    status.troubled and self.specs.get(pool_name, {}).get("mode") != "Preview"
                )
                if enforced and model.closed(name):
                    assert status.next_step
                    assert status.wait.reason.kind != "Timer" or name in model.tasks, (
                        "it never ends"
                    )

    def lasting_faults_are_emptied(self):
        """One node at a time is within every budget, once the others are held."""
        model = self.model
        model.allowed = []
        model.wait(1)
        model.stubborn = set()
        for pods in model.pods.values():
            pods[:] = [p for p in pods if p.uid not in model.jobs and not p.name.startswith("late")]
        model.set_limits(haltAbove="1", maxConcurrent="1")  # which also ends replacement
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
                and pool.spec.on_drift.drain_pods == "All"
                for check in model.faults[name] & model.harmful(name) & asks(pool)
                if pool.spec.on_drift.evicts_for(check)
            ]
            if due and pools and not (gentle or cached or self.damaged or name not in model.hosts):
                model.wait(100)
                model.annotate(name, HOLD_ANNOTATION, None)
                model.wait(100)
                left = [pod for pod in model.pods[name] if pod.deadline is None]
                left = [pod for pod in left if model.closed(name) or model.is_harmed(name, pod)]
                assert not left, "a lasting fault was not emptied"
                model.annotate(name, HOLD_ANNOTATION, "true")

    def all_is_undone(self):
        """Once all is repaired every node is Ready, and without pools it is as it was."""
        model = self.model
        for name in WORKERS:
            model.annotate(name, HOLD_ANNOTATION, None)
        model.report(*WORKERS, **HEALTHY)
        model.wait(1)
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
