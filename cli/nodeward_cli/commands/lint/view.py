"""A lint's result as a table."""

from collections import Counter

from nodeward_cli.commands.lint.finding import Finding, Level
from nodeward_cli.commands.lint.run import LintResult
from nodeward_cli.terminal.output import count_of, print_line, print_table


def print_result(result: LintResult) -> None:
    if result.findings:
        rows = (
            (f"{each.file}:{each.line}", each.level, each.rule, _sentence(each))
            for each in result.findings
        )
        print_table(["WHERE", "LEVEL", "RULE", "FINDING"], rows)
        print_line()
    counts = Counter(each.level for each in result.findings)
    errors, warnings, hints = (count_of(counts[level], level) for level in Level)
    found = (
        f"{errors}, {warnings} and {hints}" if counts[Level.HINT] else f"{errors} and {warnings}"
    )
    read = f"{count_of(result.pools, 'pool')} and {count_of(result.workloads, 'workload')}"
    beside = f", beside {count_of(result.others, 'other object')}" if result.others else ""
    print_line(f"{found if result.findings else 'No findings'} in {read}{beside}.")
    if result.unreadable:
        print_line(f"{count_of(len(result.unreadable), 'file')} could not be read.")
    for note in result.notes:
        print_line(f"{note}.")


def _sentence(finding: Finding) -> str:
    """The finding's text. A rejection also names its field, which the file may lack."""
    rejected = finding.rule in ("invalid", "unquoted")
    field = finding.field.rpartition("spec.")[2] if rejected else ""
    return ": ".join(filter(None, (finding.object, field, finding.message)))
