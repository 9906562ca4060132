"""Merges containerd's config files into the CRI plugin's table, as each release does.

| containerd | A plugin's table in several files | Tables of an older config version         |
| 1.x        | the last file replaces it whole   | ignored                                   |
| 2.0 to 2.2 | merged key by key                 | migrated once, if the last version is 2   |
| 2.3 on     | merged key by key                 | migrated file by file                     |
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

from nodeward_agent.probes.runtime.containerd_files import ConfigFile, with_plain_keys
from nodeward_agent.probes.runtime.settings import RuntimeConfigError
from nodeward_agent.probes.runtime.tables import Table, merged, table, texts
from nodeward_agent.quantities import Version
from nodeward_api import reasons

# The name of the CRI plugin's table in each version of the config.
CRI_V1, CRI_V2, CRI_V3 = "cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
CRI_IMAGES = "io.containerd.cri.v1.images"

_NEWEST_KNOWN_RELEASE = (2, 3)


@dataclass(frozen=True, slots=True)
class LoadedConfig:
    version: int  # the config version that holds once all files are merged
    cri: Table
    registry: Table
    disabled: frozenset[str]


def newest_config_version(release: Version) -> int:
    if release < (2,):
        return 2
    return 3 if release < (2, 3) else 4


def load(files: Sequence[ConfigFile], release: Version) -> LoadedConfig:
    """Raises RuntimeConfigError where this release would refuse the files."""
    if release < (2,):
        config = _load_1(files, release)
    elif release < (2, 3):
        config = _load_2_0(files, release)
    else:
        config = _load_2_3(files, release)
    return replace(config, cri=_decoded(config.cri, release))


def _decoded(cri: Table, release: Version) -> Table:
    """Spells the settings of the CRI table plainly. Handlers' names and options keep their case."""
    cri = dict(with_plain_keys(cri, release))
    if isinstance(section := cri.get("containerd"), dict):
        cri["containerd"] = section = dict(with_plain_keys(section, release))
        if isinstance(runtimes := section.get("runtimes"), dict):
            section["runtimes"] = {
                name: with_plain_keys(entry, release) if isinstance(entry, dict) else entry
                for name, entry in runtimes.items()
            }
    return cri


def _load_1(files: Sequence[ConfigFile], release: Version) -> LoadedConfig:
    versioned = [file for file in files if file.version]
    version = versioned[-1].version if versioned else 1
    if versioned and release >= (1, 7):  # 1.6 accepts any version
        _check_not_too_new(versioned[-1], release)
    name = CRI_V1 if version < 2 else CRI_V2
    cri: Table = {}
    for file in files:
        _check_cri_is_on(file, (CRI_V1, name))
        plugins = table(file.body, "plugins")
        if version >= 2:
            for plugin in (*_listed_plugins(file), *plugins):
                if not plugin.startswith("io.containerd.") or plugin.count(".") < 3:
                    raise _short_name_error(file, plugin)
        if name in plugins:
            cri = table(plugins, name)
    return LoadedConfig(version, cri, table(cri, "registry"), _disabled(files))


def _load_2_0(files: Sequence[ConfigFile], release: Version) -> LoadedConfig:
    # A file of version 1, or of none, takes on the version that holds when it is read.
    versioned = [file for file in files if file.version > 1]
    version = versioned[-1].version if versioned else 3
    if versioned:
        _check_not_too_new(versioned[-1], release)
    for before, file in pairwise(files):
        if file.version < 2:  # the daemon crashes when it migrates this file to an unknown version
            _check_not_too_new(before, release)
    plugins = reduce(merged, map(_plugins_by_full_name, files), table(None))
    if version < 3:
        if release < (2, 0, 2) and CRI_V2 in plugins:  # these let the old table win whole
            plugins = {**plugins, CRI_V3: {}}
        plugins = _migrated(plugins)
    return _loaded_2(files, version, plugins)


def _load_2_3(files: Sequence[ConfigFile], release: Version) -> LoadedConfig:
    versioned = [file for file in files if file.version]
    plugins: Table = {}
    for file in files:
        _check_not_too_new(file, release)
        if release < (2, 3, 5) and versioned and file.version > versioned[0].version:
            raise RuntimeConfigError(
                f"{file.path} has version {file.version}, above the {versioned[0].version} of "
                f"{versioned[0].path}, which stops containerd 2.3.0 to 2.3.4"
            )
        own = _plugins_by_full_name(file)
        plugins = merged(plugins, _migrated(own) if file.version < 4 else own)
    return _loaded_2(files, 4, plugins)


def _loaded_2(files: Sequence[ConfigFile], version: int, plugins: Table) -> LoadedConfig:
    for file in files:
        _check_cri_is_on(file, (CRI_V1, CRI_V2, CRI_V3))
        for plugin in _listed_plugins(file):
            if file.version > 1 and "." not in plugin:
                raise _short_name_error(file, plugin)
    registry = table(plugins, CRI_IMAGES, "registry")
    return LoadedConfig(version, table(plugins, CRI_V3), registry, _disabled(files))


def _plugins_by_full_name(file: ConfigFile) -> Table:
    plugins = table(file.body, "plugins")
    if file.version < 2 and CRI_V1 in plugins:
        return {**plugins, CRI_V2: plugins[CRI_V1]}
    return plugins


def _migrated(plugins: Table) -> Table:
    """Copies the old CRI table into the new ones. It does not merge two `runtimes` tables."""
    old, new = table(plugins, CRI_V2), table(plugins, CRI_V3)
    cri = {**old, **new}
    if section := {**table(old, "containerd"), **table(new, "containerd")}:
        cri["containerd"] = section
    images = dict(table(plugins, CRI_IMAGES))
    if "registry" in old:
        images["registry"] = old["registry"]
    return {**plugins, CRI_V3: cri, CRI_IMAGES: images}


def _check_not_too_new(file: ConfigFile, release: Version) -> None:
    if file.version <= newest_config_version(release):
        return
    if release[:2] > _NEWEST_KNOWN_RELEASE:
        raise RuntimeConfigError(
            f"{file.path} has version {file.version}, which is newer than nodeward knows",
            reasons.CONFIG_TOO_NEW,
        )
    raise RuntimeConfigError(
        f"{file.path} has version {file.version}, too new for containerd {release[0]}.{release[1]}"
    )


def _check_cri_is_on(file: ConfigFile, names: Sequence[str]) -> None:
    for name in texts(file.body, "disabled_plugins"):
        if name in names:
            raise RuntimeConfigError(
                f'{file.path} has "{name}" in disabled_plugins', reasons.CRI_DISABLED
            )


def _short_name_error(file: ConfigFile, plugin: str) -> RuntimeConfigError:
    is_required = plugin in texts(file.body, "required_plugins")
    return RuntimeConfigError(
        f'{file.path} names a plugin "{plugin}", but from version 2 on a name is '
        f'written in full and in quotes, as in "{CRI_V2}"',
        reasons.CONFIG_REJECTED if is_required else reasons.CONFIG_INVALID,
    )


def _listed_plugins(file: ConfigFile) -> tuple[str, ...]:
    return (*texts(file.body, "disabled_plugins"), *texts(file.body, "required_plugins"))


def _disabled(files: Sequence[ConfigFile]) -> frozenset[str]:
    return frozenset(name for file in files for name in texts(file.body, "disabled_plugins"))
