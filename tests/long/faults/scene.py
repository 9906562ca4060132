"""A small fleet with real agents, two operators behind the proxy, and rivals writing all along."""

import asyncio
import itertools
from contextlib import suppress
from functools import partial

from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH, REPORTS_PATH
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from nodeward_cli.sandbox.hosts import break_host, fix_host
from nodeward_cli.sandbox.kubelets import LINGER_ANNOTATION
from tests.long.faults import checker, skewed
from tests.long.faults.proxy import Proxy
from tests.long.faults.recorder import Recorder
from tests.support.builders import DEDICATED, gpu_pod, gpu_pool, installer, pool
from tests.support.lab import PODS, wait

MAX_CONCURRENT, HALT_ABOVE = 1, 2
PATIENCE = 240  # seconds, for a loaded machine with a hostile proxy
CPU_NODES = 20  # with no agent; they make a rollout last
OPERATOR_SKEWS = (35, -1200, 0)  # seconds, for each operator that is started, in turn
INSTALLERS = "/apis/apps/v1/namespaces/kube-system/daemonsets"
GPU_OPERATORS_DEFAULT = [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]


class Scene:
    def __init__(self, lab, random, gpu_nodes):
        self.lab, self.random = lab, random
        self.gpus = [f"gpu-{number}" for number in range(gpu_nodes)]
        self.others = [f"cpu-{number}" for number in range(CPU_NODES)]
        self.serial = itertools.count()
        self.recorder = Recorder(lab)
        self.proxy = lab.cleanups.enter_context(lab.entered(Proxy(lab.sandbox).serving()))
        user = {"token": lab.sandbox.token("nodeward-operator")}
        self._kubeconfig = self.proxy.kubeconfig("through-the-proxy", user)
        self.operators, self._skews = [], itertools.cycle(OPERATOR_SKEWS)
        self._add_installers()
        self.start_operator()

        startup = ({"key": checker.STARTUP, "effect": "NoSchedule"},)
        members = [
            Member(
                name,
                GPU_MACHINE,
                labels={checker.INSTALLER: "true"} if number % 3 == 0 else {},
                taints=startup,
            )
            for number, name in enumerate(self.gpus)
        ]
        lab.sandbox.join(*members, Member("sick", GPU_MACHINE, taints=startup, fault="no-driver"))
        for name in self.others:
            lab.add_silent_node(name)
        self.apply_pool()
        lab.in_background(self._slow_kubelet())
        self.rivals_on = True
        for number in range(2):
            lab.in_background(self._rival(number))
        self.start_operator()
        self.roll_out()
        self.repair()

    def until(self, condition, what):
        return wait(condition, what, PATIENCE)

    # Processes

    def start_operator(self):
        """Returns once it is ready: one that starts in an outage exits, for good."""
        name = f"operator-{next(self.serial)}"
        process, fetch = self.lab.serving_operator(name=name, kubeconfig=self._kubeconfig)
        skewed.restart(process, next(self._skews))
        self.until(lambda: process.check() or fetch("/readyz")[0] == 200, "an operator is ready")
        self.operators.append(process)

    def leader(self):
        def holder():
            identity = self.lab.leader()
            return identity and next(
                (p for p in self.operators if identity in p.log.read_text()), 0
            )

        return self.until(holder, "an operator leads")

    def agent(self, node):
        return self.lab.sandbox.processes[f"agent-{node}"]

    # The fleet

    def _add_installers(self):
        """They lock `unready` and NoExecute out, so their nodes are cordoned and drained."""
        for name in ("nvidia-driver-daemonset", "nvidia-device-plugin-daemonset"):
            selector = {checker.INSTALLER: "true"}
            body = installer(name, nodeSelector=selector, tolerations=GPU_OPERATORS_DEFAULT)
            self.lab.api.create(INSTALLERS, body)
            self.lab.cleanups.callback(self.lab.api.delete, f"{INSTALLERS}/{name}")
        pods = "/api/v1/namespaces/kube-system/pods"
        self.lab.cleanups.callback(self.lab.api.delete, pods, {"gracePeriodSeconds": 0})

    def apply_pool(self, name="gpu", repair=None, **more):
        limits = {"maxConcurrent": MAX_CONCURRENT, "haltAbove": HALT_ABOVE}
        on_drift = {"after": "2s", "recoverAfter": "0s", **limits, **more}
        spec = {"onDrift": on_drift, "startupTaints": [checker.STARTUP]}
        self.lab.apply(gpu_pool(name, **spec, **{"repair": repair} if repair else {}))

    def is_closed(self, node):
        return checker.is_closed(self.lab.api.get(f"{NODES_PATH}/{node}"))

    def roll_out(self):
        self.revision = f"r{next(self.serial)}"
        taint = {"key": checker.REVISION, "value": self.revision, "effect": "PreferNoSchedule"}
        self.lab.apply(pool("rollout", labels={checker.REVISION: self.revision}, taints=[taint]))

    def rolled_out(self):
        return len(self.lab.list(NODES_PATH, labelSelector=f"{checker.REVISION}={self.revision}"))

    def pick(self, count):
        return self.random.sample(self.gpus, count)

    def break_nodes(self, nodes):
        for name in nodes:
            fault = self.random.choice(["driver-mismatch", "gpu-lost", "ecc", "no-runtime"])
            break_host(self.lab.sandbox.folder.host(name), fault)

    def fix(self, node):
        """Returns once its report passes."""
        fix_host(self.lab.sandbox.folder.host(node))

        def passes():
            checks = self.lab.api.get(f"{REPORTS_PATH}/{node}")["status"]["checks"]
            return all(check["status"] in ("Pass", "Skipped") for check in checks)

        self.until(passes, f"{node} passes")

    def pause(self):
        self.lab.set_limits(paused="true")
        halted = partial(self.lab.condition, "EvictionHalted")
        self.until(lambda: (halted() or {}).get("reason") == "Paused", "evictions are paused")

    def pods_on(self, node):
        return self.lab.list(PODS, fieldSelector=f"spec.nodeName={node}")

    def wait_until_emptied(self, nodes):
        self.until(lambda: not any(map(self.pods_on, nodes)), f"{nodes} are emptied")

    def repair(self):
        """Returns once every node is Ready at the latest revision, and runs a job."""
        for name in self.gpus:
            fix_host(self.lab.sandbox.folder.host(name))
        self.until(lambda: {self.lab.state(n) for n in self.gpus} == {"Ready"}, "all are Ready")
        self.until(lambda: self.rolled_out() > len(self.gpus) + CPU_NODES, "the rollout ends")
        for name in self.gpus:
            if not self.pods_on(name):
                self.lab.run_pod(job(f"job-{next(self.serial)}", name, hardware="gpu"))

    def verdict(self):
        self.recorder.catch_up()
        return checker.Checker(MAX_CONCURRENT, HALT_ABOVE).judge(self.recorder.events[:])

    async def _slow_kubelet(self):
        """A job takes a second or two to stop, so that a slot given too early would show."""
        admin, stopping = self.lab.sandbox.admin, set()
        while True:
            await asyncio.sleep(1)
            with suppress(NodewardError):
                for name in stopping:
                    await admin.delete(f"{PODS}/{name}", {"gracePeriodSeconds": 0})
                pods = (await admin.get(PODS))["items"]
                stopping = {
                    p["metadata"]["name"] for p in pods if "deletionTimestamp" in p["metadata"]
                }

    async def _rival(self, number):
        admin = self.lab.sandbox.admin
        while True:
            await asyncio.sleep(0.2)
            if not self.rivals_on:
                continue
            path = f"{NODES_PATH}/{self.random.choice(self.gpus + self.others)}"
            key = f"{checker.FOREIGN}{number}-{next(self.serial)}"
            with suppress(NodewardError):
                node = await admin.get(path)
                taints = [
                    *node["spec"].get("taints", ()),
                    {"key": key, "effect": "PreferNoSchedule"},
                ]
                version = node["metadata"]["resourceVersion"]
                metadata = {"resourceVersion": version, "labels": {key: "x"}}
                await admin.merge(path, {"metadata": metadata, "spec": {"taints": taints}})


def job(name, node, **selector):
    return gpu_pod(
        name,
        annotations={LINGER_ANNOTATION: ""},
        nodeSelector={"kubernetes.io/hostname": node, **selector},
        tolerations=[DEDICATED],
        terminationGracePeriodSeconds=3600,
    )
