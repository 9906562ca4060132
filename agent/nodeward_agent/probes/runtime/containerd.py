"""What containerd makes of its files. The same files mean different things to different versions.

| Daemon     | Plugin tables of several files         | Older table names                  |
| 1.x        | the last file replaces the whole table | ignored                            |
| 2.0 to 2.2 | merged key by key                      | migrated once, by the last version |
| 2.3 on     | merged key by key                      | migrated file by file              |
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from nodeward_agent.probes.runtime.containerd_files import ConfigFile
from nodeward_agent.probes.runtime.settings import (
    CDI_FOLDERS,
    ConfigError,
    Handler,
    Problem,
    Settings,
    Table,
    merged,
    table,
    text,
    texts,
)
from nodeward_agent.quantities import Version
from nodeward_api import reasons

# One release for each set of rules, to stand for a daemon of unknown version.
RELEASES: tuple[Version, ...] = ((1, 7, 34), (2, 2, 0), (2, 3, 4))

_V1, _V2, _V3 = "cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
_RUNC = {"runc": {"runtime_type": "io.containerd.runc.v2"}}


def newest_format(daemon: Version) -> int:
    return 2 if daemon < (2,) else 3 if daemon < (2, 3) else 4


def interpret(files: Sequence[ConfigFile], daemon: Version) -> Settings:
    """Raises ConfigError where this daemon would not start, or would serve no pods."""
    version = next((file.version for file in reversed(files) if file.version), 1)
    _check_versions(files, daemon)
    _check_plugins(files, daemon, version)
    cri = _cri_table(files, daemon, version)
    handlers, default = _handlers(cri, daemon)
    if default not in {handler.name for handler in handlers}:
        raise ConfigError(
            f'the default runtime "{default}" is not among the runtimes of {files[0].path} '
            f"({', '.join(handler.name for handler in handlers)}), so no pod can start"
        )
    whole = reduce(merged, (file.body for file in files), table(None))
    return Settings(
        tuple(replace(handler, source=_source(files, handler.name)) for handler in handlers),
        default,
        cdi=daemon >= (1, 7) and cri.get("enable_cdi", daemon >= (2,)) is True,
        cdi_folders=texts(cri, "cdi_spec_dirs") or CDI_FOLDERS,
        socket=text(table(whole, "plugins", "io.containerd.server.v1.grpc"), "address")
        or text(table(whole, "grpc"), "address"),
        lost_handler=None if any(h.nvidia for h in handlers) else _lost(files, daemon, version),
    )


def _check_versions(files: Sequence[ConfigFile], daemon: Version) -> None:
    release = ".".join(map(str, daemon[:2]))
    for file in files:
        if file.version > newest_format(daemon) and daemon >= (1, 7):  # 1.6 does not look
            raise ConfigError(
                f"{file.path} has version {file.version}, too new for containerd {release}"
            )
        if (2, 3) <= daemon < (2, 3, 5) and file.version > files[0].version > 0:
            raise ConfigError(
                f"{file.path} has version {file.version}, above the {files[0].version} of "
                f"{files[0].path}, which stops containerd 2.3.0 to 2.3.4"
            )


def _check_plugins(files: Sequence[ConfigFile], daemon: Version, version: int) -> None:
    for file in files:
        short_names = (version if daemon < (2,) else file.version) < 2
        disabled = texts(file.body, "disabled_plugins")
        in_full = () if short_names and daemon < (2,) else (_V2, _V3)
        if off := [name for name in disabled if name in (_V1, *in_full)]:
            raise ConfigError(
                f'{file.path} has "{off[0]}" in disabled_plugins', reasons.CRI_DISABLED
            )
        names = (*disabled, *table(file.body, "plugins"))
        if not short_names and (short := [name for name in names if name.count(".") < 3]):
            raise ConfigError(
                f'{file.path} names a plugin "{short[0]}", but from version 2 on a name is '
                f'written in full and in quotes, as in "{_V2}"'
            )


def _cri_table(files: Sequence[ConfigFile], daemon: Version, version: int) -> Table:
    plugins = [table(file.body, "plugins") for file in files]
    if daemon < (2,):
        key = _V1 if version < 2 else _V2
        return next((table(each, key) for each in reversed(plugins) if key in each), {})
    if daemon < (2, 3):
        return _migrated(reduce(merged, plugins, table(None)), version)
    tables = (_migrated(each, file.version) for each, file in zip(plugins, files, strict=True))
    return reduce(merged, tables, table(None))


def _migrated(plugins: Table, version: int) -> Table:
    names = (_V1, _V2, _V3) if version < 3 else (_V3,)
    return reduce(merged, (table(plugins, name) for name in names))


def _handlers(cri: Table, daemon: Version) -> tuple[tuple[Handler, ...], str]:
    section = table(cri, "containerd")
    runtimes = table(section, "runtimes")
    default = text(section, "default_runtime_name") or "runc"
    if daemon >= (2,):
        runtimes = merged(_RUNC, runtimes)
    else:
        runtimes = runtimes or _RUNC  # 1.x drops its built-in runc once a file lists any runtime
        if text(legacy := table(section, "default_runtime"), "runtime_type"):
            runtimes, default = {**runtimes, "default": legacy}, "default"
    return tuple(_handler(name, table(runtimes, name)) for name in sorted(runtimes)), default


def _handler(name: str, runtime: Table) -> Handler:
    binary = binary_of(table(runtime, "options")) or text(runtime, "runtime_engine")
    return Handler(name, binary, typed=bool(text(runtime, "runtime_type")))


def _source(files: Sequence[ConfigFile], name: str) -> str:
    for file in reversed(files):
        plugins = table(file.body, "plugins")
        if any(name in table(plugins, key, "containerd", "runtimes") for key in (_V1, _V2, _V3)):
            return file.path
    return ""


def binary_of(options: Table) -> str:
    return text(options, "BinaryName") or text(options, "Runtime")


def _lost(files: Sequence[ConfigFile], daemon: Version, version: int) -> Problem | None:
    """Why an NVIDIA handler that one of the files defines has no effect."""
    in_use = _V1 if version < 2 else _V2
    for file in files:
        for key in (_V1, _V2, _V3):
            handlers, _ = _handlers(table(file.body, "plugins", key), daemon)
            if not any(handler.nvidia for handler in handlers):
                continue
            if daemon < (2,) and key == in_use:
                last = next(f for f in reversed(files) if key in table(f.body, "plugins"))
                return Problem(
                    reasons.HANDLER_OVERRIDDEN,
                    f"{last.path} replaces the whole CRI table of {file.path}, and with it the "
                    "NVIDIA handler",
                )
            if daemon < (2,) or (key != _V3 and version >= 3):
                return Problem(
                    reasons.TABLES_IGNORED,
                    f'{file.path} has the NVIDIA handler under plugins."{key}", which containerd '
                    f"ignores in a config of version {version}",
                )
    return None
