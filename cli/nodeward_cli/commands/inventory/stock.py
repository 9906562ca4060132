"""The fleet's hardware, as each node last reported it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime

from nodeward_api.checks import Status
from nodeward_api.cluster import Cluster
from nodeward_api.report import Gpu, Report
from nodeward_api.status import State
from nodeward_api.units import format_time
from nodeward_cli.cluster.decisions import decide_all
from nodeward_cli.cluster.selected import select_nodes
from nodeward_cli.cluster.snapshot import ACTION_INPUTS, Snapshot, read_snapshot
from nodeward_cli.commands.status.nodes import NodeRow, node_rows
from nodeward_cli.selection import Selection
from nodeward_cli.terminal.output import print_data, print_table
from nodeward_cli.terminal.progress import Advance, progress, unseen
from nodeward_cli.terminal.spreadsheet import Cell, print_csv

_TABLE = ("NODE", "POOLS", "STATE", "GPU", "PRODUCT", "SERIAL", "DRIVER", "TESTED", "FAULT")
_CSV = (
    *("node", "pools", "state", "providerID", "nodeSerial", "driverVersion", "reported"),
    *("address", "vendor", "product", "memory", "uuid", "serial", "vbios", "fault"),
    "tested",
)


@dataclass(frozen=True, slots=True)
class GpuStock:
    address: str = ""
    vendor: str = ""
    product: str = ""
    memory: str = ""
    uuid: str = ""
    serial: str = ""
    vbios: str = ""
    fault: str = ""  # the reason of a failing check that blames it


@dataclass(frozen=True, slots=True)
class NodeStock:
    name: str
    pools: Sequence[str]
    state: State | None  # the worst in any pool
    provider_id: str
    serial: str
    driver_version: str
    reported: str | None  # None if it has no report
    gpus: Sequence[GpuStock]
    tested: str | None = None  # when its last burn-in or retest ended


async def read_stock(cluster: Cluster, selection: Selection | None) -> list[NodeStock]:
    only = {n.name for n in await select_nodes(cluster, selection)} if selection else None
    with progress() as advance:
        snapshot = await read_snapshot(cluster, may_lack=ACTION_INPUTS, advance=advance)
        return stock_of(snapshot, only, advance)


def stock_of(
    snapshot: Snapshot, only: Collection[str] | None = None, advance: Advance = unseen
) -> list[NodeStock]:
    rows = node_rows(snapshot, decide_all(snapshot, advance=advance))
    return [_node(snapshot, row) for row in rows if only is None or row.name in only]


def _node(snapshot: Snapshot, row: NodeRow) -> NodeStock:
    node, filed = snapshot.nodes[row.name], snapshot.reports.get(row.name)
    if filed and filed.owner != node.uid:
        filed = None  # it is about an earlier machine of this name
    report = filed.report if filed else Report()
    test = node.known_record.last_test
    return NodeStock(
        row.name,
        list(row.pools),
        row.state,
        node.provider_id,
        str(report.facts.get("system.serial", "")),
        str(report.facts.get("gpu.driverVersion", "")),
        format_time(filed.written) if filed else None,
        [_gpu(gpu, report) for gpu in report.gpus],
        format_time(test.since) if test else None,
    )


def _gpu(gpu: Gpu, report: Report) -> GpuStock:
    reasons = (
        check.reason
        for check in report.checks
        for device in check.devices
        if check.status is Status.FAIL
        and (device.address == gpu.address or (device.uuid and device.uuid == gpu.uuid))
    )
    texts = (gpu.address, gpu.vendor, gpu.product, gpu.memory, gpu.uuid, gpu.serial, gpu.vbios)
    return GpuStock(*texts, next(reasons, ""))


def print_stock(nodes: Sequence[NodeStock], output: str | None) -> None:
    if output == "csv":
        print_csv(_CSV, (_csv_row(node, gpu) for node, gpu in _each_gpu(nodes)))
    elif output:
        print_data({"nodes": nodes}, output)
    else:
        print_table(_TABLE, (_row(node, gpu) for node, gpu in _each_gpu(nodes)))


def _each_gpu(nodes: Sequence[NodeStock]) -> Iterator[tuple[NodeStock, GpuStock]]:
    """A node that has no GPU still gets a row."""
    return ((node, gpu) for node in nodes for gpu in node.gpus or [GpuStock()])


def _row(node: NodeStock, gpu: GpuStock) -> list[str]:
    about_node = (node.name, ",".join(node.pools), node.state)
    about_gpu = (gpu.address, gpu.product, gpu.serial, node.driver_version)
    return [cell or "-" for cell in (*about_node, *about_gpu, node.tested, gpu.fault)]


def _csv_row(node: NodeStock, gpu: GpuStock) -> Sequence[Cell]:
    times = (node.reported, node.tested)
    reported, tested = (datetime.fromisoformat(time) if time else None for time in times)
    about_node = (node.name, " ".join(node.pools), node.state, node.provider_id, node.serial)
    return (*about_node, node.driver_version, reported, *astuple(gpu), tested)
