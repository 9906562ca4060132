"""`nodeward demo`.

story  the steps, played on a sandbox
"""

import click


@click.command()
def demo() -> None:
    """Play the whole story on a throwaway real control plane.

    Hosts and kubelets are simulated. Your kubeconfig is never read or changed.
    """
    from nodeward_cli.commands.demo.story import play
    from nodeward_cli.sandbox.lifetime import run_until_signalled

    run_until_signalled(play())
