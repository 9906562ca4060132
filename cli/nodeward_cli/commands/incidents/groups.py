"""`incidents --by`: one row of sums for each node, reason, pool or product."""

from collections.abc import Sequence
from dataclasses import astuple

from nodeward_api.incident import format_span
from nodeward_cli.cluster.history import Totals, totals_by
from nodeward_cli.commands.incidents.listing import Period, print_sums
from nodeward_cli.terminal.output import print_data, print_table
from nodeward_cli.terminal.spreadsheet import print_csv

_TABLE = ("FAULTS", "NODES", "OPEN", "RETIRED", "EVICTED", "GPU-HOURS", "MEDIAN-REPAIR")
_CSV = (
    *("incidents", "faults", "open", "retired", "nodes", "evicted"),
    *("gpuHours", "medianRepair", "longestRepair"),
)


def print_groups(period: Period, group: str, output: str | None) -> None:
    groups = totals_by(period.incidents, group, period.since, period.now).items()
    if output == "csv":
        print_csv((group, *_CSV), ((name, *astuple(sums)) for name, sums in groups))
    elif output:
        rows = [{group: name, "totals": sums} for name, sums in groups]
        print_data({**period.summary(), "groups": rows}, output)
    else:
        if groups:
            print_table((group.upper(), *_TABLE), (_row(name, sums) for name, sums in groups))
        print_sums(period)


def _row(name: str, sums: Totals) -> Sequence[object]:
    counts = (sums.faults, sums.nodes, sums.open, sums.retired, sums.evicted)
    repair = "-" if sums.median_repair is None else format_span(sums.median_repair)
    return (name or "-", *counts, f"{sums.gpu_hours:,.1f}", repair)
