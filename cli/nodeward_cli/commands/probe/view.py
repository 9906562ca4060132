"""What `nodeward probe` prints for a person."""

from collections.abc import Iterator, Sequence

import click

from nodeward_api import reasons
from nodeward_api.checks import Check, Status
from nodeward_api.facts import FactValue
from nodeward_api.report import Report
from nodeward_api.text import printable
from nodeward_cli.commands.probe.result import HostResult
from nodeward_cli.terminal.output import print_table

_MOST_ITEMS = 8
_COLUMNS = (
    "arch",
    "cpu.count",
    "memory.total",
    "disk.type",
    "gpu.count",
    "gpu.product",
    "gpu.driverVersion",
)
_FOLLOW_ON = (reasons.NEEDS_DRIVER.name, reasons.NEEDS_CONFIG.name, reasons.COMPUTE_WAITING.name)


def print_report(report: Report) -> None:
    print_table(
        ("FACT", "VALUE"), ((name, _shown(report.facts[name])) for name in sorted(report.facts))
    )
    if report.gpus:
        click.echo()
        rows = (
            (gpu.address, gpu.driver, gpu.product, gpu.memory, gpu.mig_devices, gpu.problem)
            for gpu in report.gpus
        )
        header = ("GPU", "DRIVER", "PRODUCT", "MEMORY", "MIG", "PROBLEM")
        print_table(header, (["-" if cell in (None, "") else cell for cell in row] for row in rows))
    click.echo()
    print_table(
        ("CHECK", "STATUS", "MESSAGE"), ((c.name, c.status, c.message) for c in report.checks)
    )
    _print_hints(report)


def print_admissions(result: HostResult) -> None:
    click.echo()
    rows = (
        (pool, "yes" if a.admitted else "no", a.state, a.message)
        for pool, a in result.admissions.items()
    )
    print_table(("POOL", "ADMITTED", "STATE", "MESSAGE"), rows)


def print_fleet(results: Sequence[HostResult]) -> None:
    """Prints a row for each host, and then a line for each thing that is wrong."""
    pools = list(dict.fromkeys(pool for result in results for pool in result.admissions))
    header = ("HOST", "STATUS", "ARCH", "CPUS", "MEMORY", "DISK", "GPUS", "GPU MODEL", "DRIVER")
    print_table((*header, *(f"POOL {pool}" for pool in pools)), (_row(r, pools) for r in results))
    if problems := [(result.host, *problem) for result in results for problem in _problems(result)]:
        click.echo()
        print_table(("HOST", "ABOUT", "PROBLEM"), problems)


def _row(result: HostResult, pools: Sequence[str]) -> list[str]:
    facts = result.report.facts if result.report else {}
    statuses = {check.status for check in result.report.checks} if result.report else set()
    worst = next((s for s in (Status.FAIL, Status.UNKNOWN) if s in statuses), Status.PASS)
    return [
        result.host,
        worst if result.report else "Unreachable",
        *(_shown(facts.get(name, "-")) for name in _COLUMNS),
        *(result.admissions[pool].state if result.admissions else "-" for pool in pools),
    ]


def _problems(result: HostResult) -> Iterator[tuple[str, str]]:
    if result.report is None:
        yield "ssh", result.error
        return
    for check in _to_act_on(result.report):
        yield check.name, f"{check.message}; {check.hint}"
    for pool, admission in result.admissions.items():
        if not admission.admitted:
            yield f"pool {pool}", admission.message


def _to_act_on(report: Report) -> list[Check]:
    """Returns the checks that fail or are Unknown, except those that only wait for another."""
    return [
        check
        for check in report.checks
        if check.status in (Status.FAIL, Status.UNKNOWN) and check.reason not in _FOLLOW_ON
    ]


def _print_hints(report: Report) -> None:
    hints = _to_act_on(report)
    if hints:
        click.echo("\nWhat to do:")
    for check in hints:
        click.echo(printable(f"  {check.name}: {check.hint}"))


def _shown(value: FactValue) -> str:
    if isinstance(value, tuple):
        rest = len(value) - _MOST_ITEMS
        return ", ".join(value[:_MOST_ITEMS]) + (
            f" and {rest} more (see -o yaml)" if rest > 0 else ""
        )
    return str(value).lower() if isinstance(value, bool) else str(value)
