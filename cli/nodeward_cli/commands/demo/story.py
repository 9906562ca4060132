"""The demo. Everything that it shows is read back from the API server."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

from nodeward_api import names
from nodeward_api.cluster import Cluster, Json
from nodeward_api.incident import INCIDENTS_PATH, read_incidents
from nodeward_api.status import State
from nodeward_api.text import printable
from nodeward_cli.cluster.manifests import DEPLOY, read_objects
from nodeward_cli.cluster.waiting import until_object
from nodeward_cli.commands.status.overview import print_overview, read_overview
from nodeward_cli.sandbox.cluster import Sandbox, running_sandbox
from nodeward_cli.sandbox.fleet import GPU_MACHINE, SIMULATED, Member
from nodeward_cli.sandbox.folder import Folder
from nodeward_cli.sandbox.hosts import Machine, break_host, fix_host
from nodeward_cli.terminal.output import print_table
from nodeward_operator.cache.parse import node_from_json

_PODS = "/api/v1/namespaces/default/pods"
_INDENT = "   "
_STARTUP = {"key": "example.com/unverified", "effect": "NoSchedule"}
_QUICKLY = {"after": "4s", "recoverAfter": "2s"}
_FLEET = (
    Member("gpu-1", GPU_MACHINE),
    Member("arm-1", Machine(arch="arm64")),
    Member("hdd-1", Machine(disk="hdd")),
)
_BROKEN = tuple(
    Member(f"gpu-{number}", GPU_MACHINE, fault=fault)
    for number, fault in enumerate(("no-driver", "driver-mismatch", "no-runtime"), start=3)
)


async def play() -> None:
    click.echo(SIMULATED)
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="nodeward-demo-") as root:
        folder = Folder(Path(root))
        folder.create()
        async with running_sandbox(folder) as sandbox:
            await sandbox.start_operator()
            await sandbox.join(*_FLEET)
            for act in (_apply_pools, _add_a_node, _refuse_broken_nodes, _drift, _recover, _repair):
                await act(sandbox)
    click.echo(
        f"\nDone in {time.monotonic() - began:.0f} s, and nothing is left running. "
        'For a cluster that stays, run "nodeward sandbox up --dir DIR".'
    )


async def _apply_pools(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("1. Apply pools, and matching nodes get their labels and taints.")
    for name in ("gpu", "arm64", "ssd", "hdd"):
        [pool] = read_objects(DEPLOY / "examples" / f"{name}.yaml")
        if name == "gpu":
            pool["spec"]["onDrift"] = _QUICKLY
        await cluster.create(names.POOLS_PATH, pool)
    for name, ready in (("gpu", 1), ("arm64", 1), ("ssd", 2), ("hdd", 1)):
        await _wait_for_pool(cluster, name, State.READY, ready)
    click.echo()
    print_overview(await read_overview(cluster), _INDENT)
    await _show_nodes(cluster, *(member.name for member in _FLEET))


async def _add_a_node(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("2. Add a node. One patch labels it and lifts its startup taint, and a pod lands.")
    await cluster.create(_PODS, _gpu_pod("train-a"))
    await _wait_for_pod(cluster, "train-a", _is_running)
    await cluster.create(_PODS, _gpu_pod("train-b"))
    await _wait_for_pod(cluster, "train-b", _why_pending)
    await sandbox.add_host(Member("gpu-2", GPU_MACHINE, taints=(_STARTUP,)))
    _say("\ngpu-1 is full, so train-b waits. gpu-2 has just registered:")
    await _show_nodes(cluster, "gpu-2")
    await _show_pods(cluster)
    await sandbox.start_agent("gpu-2", interval=1)
    await _wait_for_pod(cluster, "train-b", _is_running)
    _say("\nIts agent has reported:")
    await _show_nodes(cluster, "gpu-2")
    await _show_pods(cluster)


async def _refuse_broken_nodes(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("3. Three broken GPU nodes join. They get the taint and no label, and say why.")
    await sandbox.join(*_BROKEN, interval=5)
    await _wait_for_pool(cluster, "gpu", State.REFUSED, len(_BROKEN))
    click.echo()
    print_overview(await read_overview(cluster), _INDENT)
    await _show_nodes(cluster, *(member.name for member in _BROKEN))
    await _show_events(cluster, _BROKEN[0].name, State.REFUSED)


async def _drift(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("4. The driver on gpu-1 breaks. New pods stop at once.")
    break_host(sandbox.folder.host("gpu-1"), "driver-mismatch")
    await _wait_for_pool(cluster, "gpu", State.SUSPECT, 1)
    await _show_nodes(cluster, "gpu-1")
    await _show_pods(cluster)
    _say(f"\nAfter onDrift.after ({_QUICKLY['after']} here), the labels go and NoExecute evicts:")
    await until_object(
        cluster, _PODS, "metadata.name=train-a", lambda pod: pod is None, "train-a to be evicted"
    )
    await _show_nodes(cluster, "gpu-1")
    await _show_pods(cluster)


async def _recover(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    await cluster.create(_PODS, _gpu_pod("train-c"))
    _say("\nThe driver is repaired. gpu-1 comes back unaided, and takes the next pod:")
    fix_host(sandbox.folder.host("gpu-1"))
    await _wait_for_pod(cluster, "train-c", _is_running)
    await _show_nodes(cluster, "gpu-1")
    await _show_pods(cluster)
    await _show_events(cluster, "gpu-1", "Recovered")


async def _repair(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("5. The pool allows a GPU reset. A GPU on gpu-2 then logs a fatal XID.")
    await cluster.merge(f"{names.POOLS_PATH}/gpu", {"spec": {"repair": {"remedies": ["ResetGPU"]}}})
    break_host(sandbox.folder.host("gpu-2"), "xid")
    _say("\nnodeward closes and empties the node, has its agent reset that GPU, and reopens it:")

    def is_over(body: Json | None) -> bool:
        return body is not None and body["spec"]["node"] == "gpu-2" and "ended" in body["status"]

    await until_object(cluster, INCIDENTS_PATH, "", is_over, "gpu-2 to be repaired", seconds=180)
    async for incident in read_incidents(cluster, node="gpu-2"):
        click.echo(f"\n{_INDENT}NodeIncident {incident.name}:")
        for entry in incident.status.timeline:
            _say(printable(f"  {entry.time:%H:%M:%S} {entry.reason}: {entry.message}"))
    await _show_nodes(cluster, "gpu-2")


def _gpu_pod(name: str) -> Json:
    resources = {"limits": {"nvidia.com/gpu": str(GPU_MACHINE.gpus)}}
    spec = {
        "nodeSelector": {"hardware": "gpu"},
        "tolerations": [{"key": "dedicated", "value": "gpu", "effect": "NoSchedule"}],
        "containers": [{"name": "train", "image": "example.com/train", "resources": resources}],
    }
    return {"metadata": {"name": name}, "spec": spec}


def _is_running(pod: Json) -> bool:
    return bool(pod["status"]["phase"] == "Running")


def _why_pending(pod: Json) -> str:
    conditions = pod["status"].get("conditions", ())
    return next((each["reason"] for each in conditions if each["status"] == "False"), "")


async def _wait_for_pod(cluster: Cluster, name: str, test: Callable[[Json], object]) -> None:
    what = f"the scheduler to look at {name}"
    await until_object(cluster, _PODS, f"metadata.name={name}", lambda pod: pod and test(pod), what)


async def _wait_for_pool(cluster: Cluster, name: str, state: State, count: int) -> None:
    await until_object(
        cluster,
        names.POOLS_PATH,
        f"metadata.name={name}",
        lambda pool: pool and pool.get("status", {}).get(state.lower()) == count,
        f"pool {name} to have {count} {state} nodes",
    )


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _say(text: str) -> None:
    click.echo("\n".join(_INDENT + line if line else "" for line in text.split("\n")))


async def _show_nodes(cluster: Cluster, *wanted: str) -> None:
    rows = []
    for name in wanted:
        node = node_from_json(await cluster.get(f"{names.NODES_PATH}/{name}"))
        labels = [f"{k}={v}" for k, v in node.labels.items() if not k.startswith("kubernetes.io/")]
        rows.append([name, " ".join(labels) or "-", " ".join(map(str, node.taints)) or "-"])
    click.echo()
    print_table(["NODE", "LABELS", "TAINTS"], rows, _INDENT)


async def _show_pods(cluster: Cluster) -> None:
    rows = [
        [
            pod["metadata"]["name"],
            pod["spec"].get("nodeName", "-"),
            _why_pending(pod) or pod["status"]["phase"],
        ]
        async for pod in cluster.items(_PODS)
    ]
    click.echo()
    print_table(["POD", "NODE", "STATUS"], rows, _INDENT)


async def _show_events(cluster: Cluster, node: str, last: str) -> None:
    """Prints the node's Events, once there is one with the reason `last`."""
    selector = f"involvedObject.name={node},reportingComponent={names.EVENT_SOURCE}"
    await until_object(
        cluster, names.EVENTS_PATH, f"{selector},reason={last}", bool, f"an Event on {node}"
    )
    events = [event async for event in cluster.items(names.EVENTS_PATH, fieldSelector=selector)]
    events.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
    click.echo(f"\n{_INDENT}Events on {node}:")
    for event in events:
        _say(printable(f"  {event['reason']}: {event['message']}"))
