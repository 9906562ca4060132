"""Makes docs/commands.md from each command's help: `python -m tests.support.command_reference`."""

from inspect import cleandoc

import click

from nodeward_api.schema.reference import MARKER
from nodeward_cli.main import JOBS, nodeward
from tests.support.manual import DOCS

PAGE = DOCS / "commands.md"
_EVERYWHERE = ("kubeconfig", "context", "output", "help")


def _section(command, parent):
    context = click.Context(command, parent, command.name)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _section(command.get_command(context, name), context)
        return
    arguments = command.collect_usage_pieces(context)[1:]
    yield f"### {context.command_path.partition(' ')[2]}"
    about = cleandoc(command.help).partition("\b")[0].strip()
    yield f"`{' '.join((context.command_path, *arguments))}`: {about}"
    flags = (
        each.get_help_record(context)
        for each in command.params
        if isinstance(each, click.Option) and each.name not in _EVERYWHERE
    )
    if lines := [
        f"- `{flag}` {' '.join(text.split())}".strip() for flag, text in filter(None, flags)
    ]:
        yield "\n".join(lines)


def filled(page):
    root, parts = click.Context(nodeward, info_name="nodeward"), []
    for job, names in JOBS.items():
        parts.append(f"## {job}")
        for name in names:
            parts += _section(nodeward.get_command(root, name), root)
    return page.partition(MARKER)[0] + MARKER + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text()))
