"""The entry point: the table of commands, and the one place where errors become exit statuses."""

import os
import sys
from importlib import import_module

import click

from nodeward_api.api_errors import ApiError
from nodeward_api.errors import NodewardError
from nodeward_api.text import printable
from nodeward_cli.terminal.options import cluster_flags

COULD_NOT_RUN = 2
INTERRUPTED = 130

# Each command is the function of that name, in the module of that name in `nodeward_cli.commands`.
JOBS = {
    "Try it": ("demo", "sandbox", "probe"),
    "Set it up": ("install", "doctor", "uninstall", "completion"),
    "Write pools": ("suggest", "lint", "plan"),
    "See what is wrong": ("status", "explain", "why", "dashboard"),
    "Answer a fault": ("hold", "release", "waive", "accept", "test"),
    "Do planned work": ("repair", "retire"),
    "Look back": ("incidents", "inventory"),
    "Run in the cluster": ("operator", "agent"),
}
COMMANDS = tuple(name for names in JOBS.values() for name in names)


class _Commands(click.Group):
    """Imports a command's module only when the command is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"nodeward_cli.commands.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, COMMANDS))
        for job, names in JOBS.items():
            commands = ((name.ljust(widest), self.get_command(ctx, name)) for name in names)
            with formatter.section(job):
                formatter.write_dl([(n, c.get_short_help_str(200)) for n, c in commands if c])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nodeward")
@cluster_flags
def nodeward() -> None:
    """Keep jobs off broken GPU nodes, and get those nodes back to work.

    Exit status: 0 fine, 1 a finding, 2 could not run.
    """


def _one_line(error: Exception) -> str:
    """The error as one line, with a pointer to --help or to the missing permission."""
    if isinstance(error, click.ClickException):
        message = " ".join(error.format_message().split())
        context = getattr(error, "ctx", None)
        return f'{message} (see "{context.command_path} --help")' if context else message
    if isinstance(error, ApiError) and error.lacks_a_right:
        return f"{error}; ask for that permission, or use another --context"
    return str(error)


def main() -> None:
    """Runs the command line, and exits with its status."""
    try:
        status = nodeward(prog_name="nodeward", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = COULD_NOT_RUN
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = COULD_NOT_RUN
    except (NodewardError, OSError, click.ClickException) as error:
        click.echo(f"nodeward: {printable(_one_line(error))}", err=True)
        status = COULD_NOT_RUN
    sys.exit(status if isinstance(status, int) else 0)
