"""A sandbox: the control plane, nodeward installed on it, and the nodes that join it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from nodeward_api.checks import Remedy
from nodeward_api.cluster import Cluster, Json
from nodeward_api.connection import connect
from nodeward_api.connection.kubeconfig import Target
from nodeward_api.names import NAMESPACE, REPORTS_PATH
from nodeward_api.repair import Provider
from nodeward_cli.cluster.installation import install
from nodeward_cli.cluster.manifests import DEPLOY, object_path, read_objects
from nodeward_cli.cluster.waiting import until
from nodeward_cli.sandbox import dra, hosts, karpenter, kubelets
from nodeward_cli.sandbox.binaries import control_plane_programs, nvml_stand_in
from nodeward_cli.sandbox.control_plane import ControlPlane
from nodeward_cli.sandbox.fleet import Member
from nodeward_cli.sandbox.folder import Folder
from nodeward_cli.sandbox.processes import Process, nodeward

_IN_NAMESPACE = f"/api/v1/namespaces/{NAMESPACE}"
_ALL_REMEDIES = (Remedy.RESTART_RUNTIME, Remedy.RESET_GPU, Remedy.REBOOT)
_TOKEN_SECONDS = 365 * 24 * 3600


class Sandbox:
    def __init__(self, folder: Folder, plane: ControlPlane, admin: Cluster) -> None:
        self.folder, self.plane, self.admin = folder, plane, admin
        self.processes: dict[str, Process] = {}
        self.allocators: dict[str, hosts.DeviceAllocator] = {}  # by node
        self.agent_addresses: dict[str, str] = {}  # of the agents that are to serve metrics
        self._members: dict[str, tuple[Member, float]] = {}  # each with its agent's interval
        self._tasks: list[asyncio.Task[None]] = []
        self._of_node: dict[str, list[asyncio.Task[None]]] = defaultdict(list)
        self._hosts = AsyncExitStack()

    async def token(self, account: str, bound_to: Json | None = None) -> str:
        spec: Json = {"expirationSeconds": _TOKEN_SECONDS}
        if bound_to:
            spec["boundObjectRef"] = {"apiVersion": "v1", **bound_to}
        path = f"{_IN_NAMESPACE}/serviceaccounts/{account}/token"
        return str((await self.admin.create(path, {"spec": spec}))["status"]["token"])

    async def agent_kubeconfig(self, node: str) -> Path:
        """Writes a kubeconfig with the node-bound token that the DaemonSet's pod would get."""

        async def pod() -> Json | None:
            pods = await self.admin.get(
                f"{_IN_NAMESPACE}/pods",
                fieldSelector=f"spec.nodeName={node}",
                labelSelector="app.kubernetes.io/component=agent",
            )
            return next(
                (p for p in pods["items"] if "deletionTimestamp" not in p["metadata"]), None
            )

        name = (await until(pod, f"the agent's pod on {node}"))["metadata"]["name"]
        token = await self.token("nodeward-agent", {"kind": "Pod", "name": name})
        return self._kubeconfig(f"agent-{node}", token)

    async def start_operator(
        self, *flags: str, name: str = "operator", kubeconfig: Path | None = None
    ) -> Process:
        kubeconfig = kubeconfig or self._kubeconfig(name, await self.token("nodeward-operator"))
        return self._run(name, "operator", f"--kubeconfig={kubeconfig}", *flags)

    async def add_host(self, member: Member) -> Json:
        """Builds the host and registers its Node. No agent runs on it yet."""
        name, root = member.name, self.folder.host(member.name)
        root.mkdir(parents=True)
        hosts.write_host(root, member.machine, nvml=await nvml_stand_in())
        if member.fault:
            hosts.break_host(root, member.fault)
        allocator = self.allocators[name] = hosts.DeviceAllocator(root, member.machine)
        for server in (hosts.serve_runtime(root), hosts.serve_systemd(root), allocator.serving()):
            await self._hosts.enter_async_context(server)
        boot = hosts.boot_id(root)
        body = kubelets.node_body(name, member.machine, boot, member.labels, member.taints)
        if karpenter.POOL_LABEL in member.labels:
            body["metadata"]["finalizers"] = [karpenter.FINALIZER]
        by_dra = member.dra and await dra.is_served(self.admin)
        if by_dra:
            del body["status"]["capacity"][member.machine.gpu_resource]
        node = await kubelets.register(self.admin, body)
        if by_dra:
            await dra.publish(self.admin, node, member.machine)
        self._start(kubelets.report_status(self.admin, name, root), name)
        return node

    async def start_agent(
        self, node: str, *, interval: float, allow: Sequence[str] = _ALL_REMEDIES
    ) -> Process:
        """Starts the node's agent, and returns once the node has a report."""
        config = self.folder.state / f"agent-{node}.yaml"
        listen = [f"--listen={self.agent_addresses[node]}"] if node in self.agent_addresses else []
        config.write_text(f"repair:\n  allow: [{', '.join(allow)}]\n")
        agent = self._run(
            f"agent-{node}",
            "agent",
            f"--node={node}",
            f"--host-root={self.folder.host(node)}",
            f"--config={config}",
            f"--state-dir={self.folder.host(node) / 'run/nodeward'}",
            f"--interval={interval}",
            f"--kubeconfig={await self.agent_kubeconfig(node)}",
            *listen,
        )

        async def reported() -> bool:
            agent.check()
            return "status" in (await self.admin.find(f"{REPORTS_PATH}/{node}") or {})

        await until(reported, f"the report of {node}", seconds=300)
        self._start(_kill_while_down(agent, self.folder.host(node)), node)
        return agent

    async def join(self, *members: Member, interval: float = 1.0) -> None:
        for member in members:
            self._members[member.name] = member, interval
            await self.add_host(member)
        await _all(*(self.start_agent(member.name, interval=interval) for member in members))

    async def allow_replacement(self, provider: Provider) -> None:
        """Does what the chart's value `replace` does."""
        for body in read_objects(DEPLOY / "replace" / f"{provider.lower()}.yaml"):
            await self.admin.apply(object_path(body), body)

    async def start_karpenter(self, image_fault: Callable[[], str] = str) -> None:
        """`image_fault` gives the fault that each new node comes with."""

        async def replace_machine(name: str) -> None:
            for task in self._of_node.pop(name, ()):
                task.cancel()
            if agent := self.processes.pop(f"agent-{name}", None):
                agent.stop()
            if name in self._members:
                old, interval = self._members[name]
                names = (f"{name.rpartition('-')[0] or name}-{number}" for number in count(1))
                new = next(each for each in names if each not in self._members)
                await self.join(replace(old, name=new, fault=image_fault()), interval=interval)

        await self.allow_replacement(Provider.KARPENTER)
        self._start(karpenter.run(self.admin, replace_machine))

    def _start(self, job: Coroutine[Any, Any, None], node: str = "") -> None:
        self._tasks.append(task := asyncio.create_task(job))
        self._of_node[node].append(task)

    async def stop_nodeward(self) -> None:
        """Stops the operator, the agents and the simulated hosts."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        while self.processes:
            self.processes.popitem()[1].stop()
        self._tasks.clear()
        for by_node in (self.allocators, self._members, self._of_node):
            by_node.clear()
        await self._hosts.aclose()

    def _kubeconfig(self, name: str, token: str) -> Path:
        path = self.folder.state / f"{name}.kubeconfig"
        return self.plane.write_kubeconfig(path, {"token": token})

    def _run(self, name: str, *arguments: str) -> Process:
        self.processes[name] = Process(nodeward(*arguments), self.folder.log(name))
        return self.processes[name]


async def _kill_while_down(agent: Process, host: Path) -> None:
    """Carries out the fault `agent-down`, which another process writes to the host's folder."""
    running = True
    while True:
        await asyncio.sleep(0.5)
        with suppress(OSError):
            if hosts.condition_of(host).agent_up == running:
                continue
            if running:
                agent.stop()
            else:
                agent.start()
            running = not running


async def _all(*jobs: Coroutine[Any, Any, object]) -> None:
    """Like gather, but the first failure also ends the others."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


@asynccontextmanager
async def running_sandbox(folder: Folder, *, controllers: bool = True) -> AsyncIterator[Sandbox]:
    """`folder` must have been created. Without `controllers` there is only an API server."""
    async with AsyncExitStack() as stack:
        stack.callback(folder.remove)
        plane = ControlPlane(folder, await control_plane_programs())
        stack.callback(plane.stop)
        await plane.start()
        target = Target(str(folder.kubeconfig))
        admin = await stack.enter_async_context(connect(target, agent="sandbox", timeout=60))
        await install(admin, None)
        sandbox = Sandbox(folder, plane, admin)
        if controllers:  # after the CRDs, so that the garbage collector knows them from the start
            plane.start_controllers()
            stack.callback(asyncio.create_task(kubelets.run_pods(admin, sandbox.allocators)).cancel)
            account = "/api/v1/namespaces/default/serviceaccounts/default"
            await until(lambda: admin.find(account), "the sandbox's controller manager")
        stack.push_async_callback(sandbox.stop_nodeward)
        yield sandbox
