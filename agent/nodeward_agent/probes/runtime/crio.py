"""What CRI-O makes of its config file and drop-ins."""

from nodeward_agent.hosts.host import Host
from nodeward_agent.probes.runtime.settings import (
    CDI_FOLDERS,
    Handler,
    Settings,
    merged,
    read_toml,
    table,
    text,
    texts,
)

_HOOK_FOLDERS = ("/usr/share/containers/oci/hooks.d",)


def read_settings(host: Host, path: str, drop_ins: str) -> Settings:
    """Every file in the folder counts, whatever its name ends in, in order of name."""
    entries = [f"{drop_ins}/{name}" for name in host.names(drop_ins)]
    paths = [
        file for entry in entries for file in [f"{entry}/{n}" for n in host.names(entry)] or [entry]
    ]
    crio = table(None)
    handlers: dict[str, Handler] = {}
    for file, body in [(file, read_toml(host, file)) for file in (path, *paths)]:
        crio = merged(crio, table(body, "crio"))
        # A handler is replaced whole. With no path, CRI-O looks for a program of its name.
        for name, entry in table(body, "crio", "runtime", "runtimes").items():
            handlers[name] = Handler(name, text(table(entry), "runtime_path") or name, source=file)
    runtime = table(crio, "runtime")
    return Settings(
        tuple(handlers[name] for name in sorted(handlers)),
        default=text(runtime, "default_runtime"),
        cdi=True,
        cdi_folders=texts(runtime, "cdi_spec_dirs") or CDI_FOLDERS,
        hook_folders=texts(runtime, "hooks_dir") or _HOOK_FOLDERS,
        socket=text(table(crio, "api"), "listen"),
    )
