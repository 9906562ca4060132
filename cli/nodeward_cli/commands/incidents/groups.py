"""`incidents --by`: one row of sums for each node, reason, pool, product or namespace."""

from dataclasses import astuple, fields

from nodeward_api.incident import format_span
from nodeward_cli.cluster.history import NAMESPACE, Totals, totals_by
from nodeward_cli.commands.incidents.listing import Period, print_sums
from nodeward_cli.terminal.output import camel_case, print_data, print_table
from nodeward_cli.terminal.spreadsheet import print_csv

_OF_A_TEAM = ("EVICTED", "JOBS-LOST", "WORK-GPU-HOURS")


def print_groups(period: Period, group: str, output: str | None) -> None:
    groups = totals_by(period.incidents, group, period.since, period.until).items()
    if output == "csv":
        header = (group, *(camel_case(each.name) for each in fields(Totals)), "cluster")
        print_csv(header, ((name, *astuple(sums), period.cluster) for name, sums in groups))
    elif output:
        rows = [{group: name, "totals": sums} for name, sums in groups]
        print_data({**period.summary(), "groups": rows}, output)
    else:
        if table := [_cells(period, group, name, sums) for name, sums in groups]:
            print_table(list(table[0]), (list(cells.values()) for cells in table))
        print_sums(period)


def _cells(period: Period, group: str, name: str, sums: Totals) -> dict[str, object]:
    cells: dict[str, object] = {
        "FAULTS": sums.faults,
        "PLANNED": sums.planned,
        "HOLDS": sums.holds,
        "NODES": sums.nodes,
        "OPEN": sums.open,
        "RETIRED": sums.retired,
        "EVICTED": sums.evicted,
        "JOBS-LOST": sums.jobs_lost,
        "WORK-GPU-HOURS": f"{sums.work_gpu_hours:,.1f}",
        "IDLE-GPU-HOURS": f"{sums.gpu_hours:,.1f}",
        "MEDIAN-REPAIR": "-" if sums.median_repair is None else format_span(sums.median_repair),
    }
    shown = {key: cells[key] for key in _OF_A_TEAM} if group == NAMESPACE else cells
    return {"CLUSTER": period.cluster, group.upper(): name or "-", **shown}
