"""The entry point: the table of commands, and the one place where errors become exit statuses."""

import os
import sys
from importlib import import_module

import click

from nodeward_api.errors import NodewardError
from nodeward_api.text import printable
from nodeward_cli.terminal.options import cluster_flags

COULD_NOT_RUN = 2
INTERRUPTED = 130

# Each command is the function of that name, in the module of that name in `nodeward_cli.commands`.
COMMANDS = (
    "demo",
    "sandbox",
    "install",
    "uninstall",
    "doctor",
    "status",
    "explain",
    "why",
    "incidents",
    "inventory",
    "plan",
    "lint",
    "dashboard",
    "probe",
    "hold",
    "release",
    "accept",
    "waive",
    "repair",
    "retire",
    "test",
    "suggest",
    "completion",
    "operator",
    "agent",
)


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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nodeward")
@cluster_flags
def nodeward() -> None:
    """Label and taint Kubernetes nodes from verified hardware.

    Exit status: 0 fine, 1 a finding, 2 could not run.
    """


def _one_line(error: Exception) -> str:
    """The error as one line, with a pointer to --help or to the missing permission."""
    if isinstance(error, click.ClickException):
        message = " ".join(error.format_message().split())
        context = getattr(error, "ctx", None)
        return f'{message} (see "{context.command_path} --help")' if context else message
    if getattr(error, "status", None) == 403 and " cannot " in str(error):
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
