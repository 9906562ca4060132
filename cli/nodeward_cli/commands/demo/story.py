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
from nodeward_api.wait import WaitReason
from nodeward_cli.cluster.waiting import until, until_object
from nodeward_cli.commands.status.overview import print_overview, read_overview
from nodeward_cli.sandbox.cluster import Sandbox, running_sandbox
from nodeward_cli.sandbox.fleet import GPU_MACHINE, SIMULATED, Member
from nodeward_cli.sandbox.folder import Folder
from nodeward_cli.sandbox.hosts import break_host, fix_host
from nodeward_cli.sandbox.kubelets import finish_pod
from nodeward_cli.terminal.output import print_table
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.policy import Node, wait_message

POOL: Json = {
    "apiVersion": names.API_VERSION,
    "kind": "NodePool",
    "metadata": {"name": "gpu"},
    "spec": {
        "match": [{"fact": "gpu.count", "operator": "Gt", "values": ["0"]}],
        "labels": {"hardware": "gpu"},
        "taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}],
    },
}
_TIMERS = {"after": "4s", "recoverAfter": "2s"}
_PODS = "/api/v1/namespaces/default/pods"
_JOBS = "/apis/batch/v1/namespaces/default/jobs"
_INDENT = "   "
_FLEET = (Member("gpu-1", GPU_MACHINE), Member("cpu-1"))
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
            for act in (_apply_the_pool, _refuse, _start_work, _drift, _recover, _repair):
                await act(sandbox)
    click.echo(
        f"\nDone in {time.monotonic() - began:.0f} s, and nothing is left running. "
        'For a cluster that stays, run "nodeward sandbox up --dir DIR".'
    )


async def _apply_the_pool(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("1. Apply the README's pool, with shorter timers. GPU nodes get its label and taint.")
    await cluster.create(names.POOLS_PATH, {**POOL, "spec": {**POOL["spec"], "onDrift": _TIMERS}})
    await _wait_for_pool(cluster, State.READY, 1)
    await _show_nodes(cluster, *(member.name for member in _FLEET))


async def _refuse(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("2. Three broken GPU nodes join. They get the taint and no label, and say why.")
    await sandbox.join(*_BROKEN, interval=5)
    await _wait_for_pool(cluster, State.REFUSED, len(_BROKEN))
    click.echo()
    print_overview(await read_overview(cluster), _INDENT)
    await _show_nodes(cluster, *(member.name for member in _BROKEN))


async def _start_work(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("3. A training Job and a service start on gpu-1. Then gpu-2 joins.")
    job = {"template": _template("train", restartPolicy="Never")}
    service = {"template": _template("serve"), "selector": {"matchLabels": {"app": "serve"}}}
    for path, name, spec in (
        (_JOBS, "train", job),
        ("/apis/apps/v1/namespaces/default/deployments", "serve", service),
    ):
        await cluster.create(path, {"metadata": {"name": name}, "spec": spec})
        await _wait_for_pod(cluster, name, "gpu-1")
    await sandbox.join(Member("gpu-2", GPU_MACHINE))
    await _wait_for_pool(cluster, State.READY, 2)
    await _show_pods(cluster)


async def _drift(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("4. The driver on gpu-1 is upgraded under its pods. New pods stop at once.")
    break_host(sandbox.folder.host("gpu-1"), "driver-mismatch")
    await _wait_for_pool(cluster, State.SUSPECT, 1)
    await _show_nodes(cluster, "gpu-1")

    _say(f"\nAfter {_TIMERS['after']} it drifts. The service moves, and the unharmed Job runs on:")
    await _wait_for_pod(cluster, "serve", "gpu-2")
    job = await _wait_for_pod(cluster, "train", "gpu-1")
    wait = await _wait_for_node(cluster, "gpu-1", "wait for the Job", _waits_for_jobs)
    await _show_pods(cluster)
    _say(f"\ngpu-1: {wait}")

    await finish_pod(cluster, "default", job)
    await until_object(
        cluster, _JOBS, "", lambda body: body and body["status"].get("succeeded"), "the Job to end"
    )
    _say("\nThe Job has succeeded. Only now does the node lose its label and get NoExecute:")
    await _wait_for_node(cluster, "gpu-1", "get NoExecute", _has_no_execute)
    await _show_nodes(cluster, "gpu-1")


async def _recover(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("5. The driver is repaired, and gpu-1 comes back unaided.")
    fix_host(sandbox.folder.host("gpu-1"))
    await _wait_for_pool(cluster, State.READY, 2)
    await _show_nodes(cluster, "gpu-1")
    await _show_events(cluster, "gpu-1", "Recovered")


async def _repair(sandbox: Sandbox) -> None:
    cluster = sandbox.admin
    _heading("6. One more setting, repair.remedies, allows a reset. gpu-2 logs a fatal XID.")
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


def _template(app: str, **spec: str) -> Json:
    resources = {"limits": {"nvidia.com/gpu": "1"}}
    usual = {
        "nodeSelector": POOL["spec"]["labels"],
        "tolerations": POOL["spec"]["taints"],
        "containers": [{"name": app, "image": f"example.com/{app}", "resources": resources}],
    }
    return {"metadata": {"labels": {"app": app}}, "spec": usual | spec}


def _waits_for_jobs(node: Node) -> str:
    wait = node.known_record.wait
    return wait_message(wait, node.name) if wait and wait.reason is WaitReason.JOBS else ""


def _has_no_execute(node: Node) -> bool:
    return any(taint.effect == "NoExecute" for taint in node.taints)


async def _wait_for_node(
    cluster: Cluster, name: str, what: str, test: Callable[[Node], object]
) -> object:
    async def found() -> object:
        return test(node_from_json(await cluster.get(f"{names.NODES_PATH}/{name}")))

    return await until(found, f"{name} to {what}")


async def _wait_for_pod(cluster: Cluster, app: str, node: str) -> str:
    """Returns the name of the app's pod, once that runs on this node."""
    running = f"spec.nodeName={node},status.phase=Running"

    async def found() -> str:
        page = await cluster.get(_PODS, labelSelector=f"app={app}", fieldSelector=running)
        return next((pod["metadata"]["name"] for pod in page["items"]), "")

    return await until(found, f"{app} to run on {node}")


async def _wait_for_pool(cluster: Cluster, state: State, count: int) -> None:
    await until_object(
        cluster,
        names.POOLS_PATH,
        "metadata.name=gpu",
        lambda pool: pool and pool.get("status", {}).get(state.lower()) == count,
        f"the pool to have {count} {state} nodes",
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
        [pod["metadata"]["name"], pod["spec"].get("nodeName", "-"), pod["status"]["phase"]]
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
