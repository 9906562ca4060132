"""Works out the settings that a release of containerd gets from its config files."""

from collections.abc import Sequence
from dataclasses import replace

from nodeward_agent.probes.runtime.containerd_files import ConfigFile
from nodeward_agent.probes.runtime.containerd_loader import CRI_V1, CRI_V2, CRI_V3, load
from nodeward_agent.probes.runtime.containerd_rules import RUNC_V2, parse_handler, rejection
from nodeward_agent.probes.runtime.containerd_types import wrong_type
from nodeward_agent.probes.runtime.settings import (
    DEFAULT_CDI_FOLDERS,
    ConfigProblem,
    Handler,
    RuntimeConfigError,
    RuntimeSettings,
)
from nodeward_agent.probes.runtime.tables import Table, merged, table, text, texts
from nodeward_agent.quantities import Version
from nodeward_api import reasons

# One release for each set of rules. A daemon of unknown version may be any of them.
RELEASES: tuple[Version, ...] = ((1, 7, 34), (2, 2, 0), (2, 3, 4))

_DEFAULT_DATA_FOLDER = "/var/lib/containerd"
_CRI_TABLES = (CRI_V1, CRI_V2, CRI_V3)
_BUILT_IN = {"runc": {"runtime_type": RUNC_V2}}


def interpret(files: Sequence[ConfigFile], release: Version) -> RuntimeSettings:
    """Returns the settings. Raises RuntimeConfigError where this release would not start."""
    config = load(files, release)
    handlers, default = _handlers(config.cri, release)
    types = {handler.name: handler.runtime_type for handler in handlers}
    ignored = None
    if not any(handler.is_nvidia for handler in handlers):
        ignored = _ignored_handler(files, release, config.version)
    rejected = wrong_type(files, config.cri, release)
    rejected = rejected or rejection(config, types.get(default, ""), release)
    if default not in types:
        rejected = (
            f'the default runtime "{default}" is not among the runtimes of {files[0].path} '
            f"({', '.join(types)})"
        )
        if not ignored:  # or else its being ignored is the cause to name
            raise RuntimeConfigError(f"{rejected}, so no pod can start")
    return RuntimeSettings(
        tuple(_with_origin(handler, files, release) for handler in handlers),
        default,
        cdi=release >= (1, 7) and config.cri.get("enable_cdi", release >= (2,)) is True,
        cdi_folders=texts(config.cri, "cdi_spec_dirs", DEFAULT_CDI_FOLDERS),
        socket=_last_text(files, "address", "plugins", "io.containerd.server.v1.grpc")
        or _last_text(files, "address", "grpc"),
        data_folder=data_folder(files),
        ignored=ignored,
        rejection=rejected,
    )


def data_folder(files: Sequence[ConfigFile]) -> str:
    return _last_text(files, "root") or _DEFAULT_DATA_FOLDER


def _last_text(files: Sequence[ConfigFile], key: str, *tables: str) -> str:
    """Returns one of the daemon's own settings. An empty value does not replace an earlier one."""
    values = (text(table(file.body, *tables), key) for file in reversed(files))
    return next(filter(None, values), "")


def _handlers(cri: Table, release: Version) -> tuple[list[Handler], str]:
    """Returns the handlers of a CRI table, and the name of the default one."""
    section = table(cri, "containerd")
    runtimes = table(section, "runtimes")
    default = text(section, "default_runtime_name") or "runc"
    if release >= (2,):
        runtimes = merged(_BUILT_IN, runtimes)
    else:
        if "runtimes" not in section:  # 1.x drops its built-in runc once a file has this table
            runtimes = _BUILT_IN
        if text(legacy := table(section, "default_runtime"), "runtime_type"):
            runtimes, default = {**runtimes, "default": legacy}, "default"
    handlers = [parse_handler(name, table(runtimes, name), release) for name in sorted(runtimes)]
    return handlers, default


def _with_origin(handler: Handler, files: Sequence[ConfigFile], release: Version) -> Handler:
    """Adds the handler's file, and whether it lost its type when an old table was migrated."""
    old_entries = (
        table(file.body, "plugins", key, "containerd", "runtimes", handler.name)
        for file in files
        for key in (CRI_V1, CRI_V2)
        if release >= (2,) and file.version < 3
    )
    dropped = not handler.runtime_type and any(text(each, "runtime_type") for each in old_entries)
    return replace(handler, source=_source(files, handler.name), type_dropped=dropped)


def _source(files: Sequence[ConfigFile], handler: str) -> str:
    for file in reversed(files):
        plugins = table(file.body, "plugins")
        if any(handler in table(plugins, key, "containerd", "runtimes") for key in _CRI_TABLES):
            return file.path
    return ""


def _ignored_handler(
    files: Sequence[ConfigFile], release: Version, version: int
) -> ConfigProblem | None:
    """Finds an NVIDIA handler that a file defines, and explains why it has no effect."""
    for file in files:
        for key in _CRI_TABLES:
            handlers, _ = _handlers(table(file.body, "plugins", key), release)
            nvidia = any(handler.is_nvidia for handler in handlers)
            explain = _why_ignored_by_1 if release < (2,) else _why_ignored_by_2
            if nvidia and (problem := explain(files, file, key, version)):
                return problem
    return None


def _why_ignored_by_1(
    files: Sequence[ConfigFile], file: ConfigFile, key: str, version: int
) -> ConfigProblem:
    if key != (CRI_V1 if version < 2 else CRI_V2):
        return _table_ignored(file, key, version)
    last = next(each for each in reversed(files) if key in table(each.body, "plugins"))
    return ConfigProblem(
        reasons.HANDLER_OVERRIDDEN,
        f"{last.path} replaces the whole CRI table of {file.path}, and with it the NVIDIA handler",
    )


def _why_ignored_by_2(
    files: Sequence[ConfigFile], file: ConfigFile, key: str, version: int
) -> ConfigProblem | None:
    if key == CRI_V1 and file.version > 1:
        return _table_ignored(file, key, file.version)
    where = f'{file.path} has the NVIDIA handler under plugins."{key}"'
    if version == 3 and key != CRI_V3:
        if next((each.version for each in reversed(files) if each.version), 1) >= 3:
            return _table_ignored(file, key, version)
        return ConfigProblem(
            reasons.HANDLER_NOT_MIGRATED,
            f'{where}, which containerd 2.0 to 2.2 read only with the line "version = 2"',
        )
    if key != CRI_V3 and file.version >= 4:
        return _table_ignored(file, key, file.version)
    other = CRI_V2 if key == CRI_V3 else CRI_V3
    for each in files:
        if "runtimes" in table(each.body, "plugins", other, "containerd"):
            return ConfigProblem(
                reasons.HANDLER_NOT_MIGRATED,
                f"{where}, which containerd drops because {each.path} has runtimes under "
                f'plugins."{other}"',
            )
    return None


def _table_ignored(file: ConfigFile, key: str, version: int) -> ConfigProblem:
    return ConfigProblem(
        reasons.TABLES_IGNORED,
        f'{file.path} has the NVIDIA handler under plugins."{key}", which containerd '
        f"ignores in a config of version {version}",
    )
