"""Prints a suggestion as a file to apply. Everything but the pools is a comment."""

import click

from nodeward_cli.commands.suggest.suggestion import Suggestion
from nodeward_cli.terminal.output import count_of, print_line, print_table, some_of, yaml_text


def as_data(suggestion: Suggestion) -> dict[str, object]:
    """The suggestion as a Kubernetes List, of which kubectl and `plan` read only the pools."""
    return {
        "apiVersion": "v1",
        "kind": "List",
        "items": [each.pool for each in suggestion.pools],
        "contradictions": suggestion.contradictions,
        "leftAlone": suggestion.left_alone,
        "unreported": suggestion.unreported,
    }


def print_suggestion(suggestion: Suggestion) -> None:
    if suggestion.pools:
        print_line('# Save this, and run "nodeward plan -f FILE" before you apply it.')
    else:
        print_line("# There is no pool to suggest: no hardware stands out that a pool leaves out.")
    for each in suggestion.pools:
        by_hand = f"; takes over {', '.join(each.by_hand)}, set by hand" if each.by_hand else ""
        print_line("---")
        print_line(f"# {count_of(each.nodes, 'node')}{by_hand}")
        if each.gentler_pools:
            print_line(
                f"# Its onDrift goes no further than that of {some_of(each.gentler_pools)}, on the "
                "same nodes. With onDrift.exclusive: true there, you can remove it here."
            )
        click.echo(yaml_text(each.pool), nl=False)
    if suggestion.contradictions:
        print_line()
        print_line("# Labels set by hand that the hardware contradicts:")
        rows = ([c.node, c.label, c.found, c.fix] for c in suggestion.contradictions)
        print_table(["NODE", "LABEL", "FOUND", "FIX"], rows, "#   ")
    if keys := suggestion.left_alone:
        print_line()
        print_line(f"# Left alone, as they name no hardware: {some_of(keys, 8)}")
    if nodes := suggestion.unreported:
        print_line()
        print_line(f'# Not judged, as they have no report: {some_of(nodes)}; run "nodeward doctor"')
