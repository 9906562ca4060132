"""Flags that many commands share."""

import gc
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster
    from nodeward_api.connection.kubeconfig import Target

_Command = TypeVar("_Command", bound=Callable[..., Any])
_Result = TypeVar("_Result")

FINDING = 1  # a command returns this exit status when it ran and found something wrong

output_flag = click.option(
    "-o", "--output", type=click.Choice(["json", "yaml"]), help="Print data instead of a table."
)


log_format_flag = click.option(
    "--log-format",
    type=click.Choice(["json", "text"]),
    default="json",
    show_default=True,
    help="How log lines are written to standard error.",
)


def address(_context: object, _parameter: object, text: str | None) -> tuple[str, int] | None:
    """Parses HOST:PORT. An empty host means every address."""
    if text is None:
        return None
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 65536):
        raise click.BadParameter(f"{text!r} is not an address; write it like 127.0.0.1:8080")
    return host.strip("[]"), int(port)


listen_flag = click.option(
    "--listen", metavar="HOST:PORT", callback=address, help="Serve metrics and health here."
)


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[f"nodeward.{parameter.name}"] = value


def cluster_flags(command: _Command) -> _Command:
    """Adds --kubeconfig and --context, which work before or after the command's name."""
    remembered = partial(click.option, expose_value=False, callback=_remember)
    context = remembered("--context", metavar="NAME", help="The kubeconfig context to use.")
    kubeconfig = remembered(
        "--kubeconfig",
        type=click.Path(readable=False),
        metavar="FILE",
        help="Default: $KUBECONFIG, then ~/.kube/config.",
    )
    return kubeconfig(context(command))


def target() -> "Target":
    """The kubeconfig and context that those flags named."""
    from nodeward_api.connection.kubeconfig import Target

    meta = click.get_current_context().meta
    return Target(meta.get("nodeward.kubeconfig"), meta.get("nodeward.context"))


def on_cluster(job: Callable[["Cluster"], Awaitable[_Result]]) -> _Result:
    """Runs `job` against the cluster that the flags name."""
    import asyncio

    gc.set_threshold(200_000)  # at the default, collecting takes a quarter of a large plan's time

    from nodeward_api.connection import connect

    async def run() -> _Result:
        async with connect(target()) as cluster:
            return await job(cluster)

    return asyncio.run(run())


def duration(_context: object, _parameter: object, text: str | None) -> int | None:
    """Parses a flag such as `90s` or `7d` into seconds."""
    from nodeward_api.units import parse_duration

    try:
        return None if text is None else parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def object_name(_context: object, _parameter: object, text: str) -> str:
    """Refuses text that is not a Kubernetes name, because it goes into a URL."""
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", text):
        raise click.BadParameter(
            f"{text!r} is not a Kubernetes name, which has lower-case letters, digits, - and ."
        )
    return text


def kind_and_name(target: str) -> tuple[str, str]:
    """Reads NAME, node/NAME or pool/NAME. The kind is empty where none is given."""
    kind, _, name = target.rpartition("/")
    if kind not in ("", "node", "pool"):
        raise click.BadParameter(f"{kind!r} is not a kind; write node/NAME or pool/NAME")
    return kind, object_name(None, None, name)


def reason(_context: object, _parameter: object, text: str) -> str:
    from nodeward_api.repair import MAX_REASON

    if len(text) > MAX_REASON:
        raise click.UsageError(f"--reason is over {MAX_REASON} characters; shorten it")
    return text


reason_flag = click.option(
    "--reason", default="", metavar="TEXT", callback=reason, help="Why. It is kept on record."
)
