"""Works out the settings that CRI-O gets from its config file and drop-ins."""

from nodeward_agent.hosts.host import Host
from nodeward_agent.probes.runtime.settings import DEFAULT_CDI_FOLDERS, Handler, RuntimeSettings
from nodeward_agent.probes.runtime.tables import merged, read_toml, table, text, texts

_DEFAULT_HOOK_FOLDERS = ("/usr/share/containers/oci/hooks.d",)
_DEFAULT_DATA_FOLDER = "/var/lib/containers/storage"
_BUILT_IN = ("crun", "runc")


def read_settings(host: Host, path: str, drop_in_folder: str) -> RuntimeSettings:
    """Reads the config file, and then the drop-ins in order of name."""
    crio = table(None)
    handlers: dict[str, Handler] = {}
    bodies = {file: read_toml(host, file) for file in (path, *_drop_ins(host, drop_in_folder))}
    for file, body in bodies.items():
        crio = merged(crio, table(body, "crio"))
        # A handler is replaced whole. With no path, CRI-O looks for a program of its name.
        for name, entry in table(body, "crio", "runtime", "runtimes").items():
            handlers[name] = Handler(name, text(table(entry), "runtime_path") or name, source=file)
    runtime = table(crio, "runtime")
    default = text(runtime, "default_runtime")
    is_defined = not default or default in (*handlers, *_BUILT_IN)
    return RuntimeSettings(
        tuple(handlers[name] for name in sorted(handlers)),
        default,
        cdi=True,
        cdi_folders=texts(runtime, "cdi_spec_dirs") or DEFAULT_CDI_FOLDERS,
        hook_folders=texts(runtime, "hooks_dir") or _DEFAULT_HOOK_FOLDERS,
        socket=text(table(crio, "api"), "listen"),
        data_folder=text(crio, "root") or _DEFAULT_DATA_FOLDER,
        rejection="" if is_defined else f'the default runtime "{default}" is not defined',
    )


def _drop_ins(host: Host, folder: str) -> list[str]:
    """Lists the files in the folder and its subfolders. CRI-O reads them whatever their names."""
    paths = []
    for name in host.names(folder):
        entry = f"{folder}/{name}"
        paths += [f"{entry}/{inner}" for inner in host.names(entry)] or [entry]
    return paths
