"""Compares the agent's reading of config files with `containerd config dump`. No daemon starts."""

import json
import random
import subprocess
import tomllib
from functools import cache

from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.probes.runtime.containerd import interpret
from nodeward_agent.probes.runtime.containerd_files import read_files
from nodeward_agent.probes.runtime.containerd_loader import load
from nodeward_agent.probes.runtime.containerd_types import wrong_type
from nodeward_agent.probes.runtime.settings import RuntimeConfigError
from nodeward_agent.quantities import version_of
from nodeward_cli.sandbox.hosts.tree import write_tree
from tests.agent.rig import TABLES

_RUNC = "io.containerd.runc.v2"
_REFUSED = {"starts": False}


def differences(program, folder, files):
    """Returns each setting on which the two differ, as (ours, theirs). The root file is `c`."""
    folder.mkdir(exist_ok=True)
    write_tree(folder, files)
    release = _release(program)
    ours, theirs = _ours(folder, release), _theirs(program, folder, release)
    keys = ours if ours["starts"] == theirs["starts"] else ["starts"]
    return {key: (ours[key], theirs[key]) for key in keys if ours[key] != theirs[key]}


@cache
def _release(program):
    return version_of(subprocess.check_output([program, "--version"], text=True))


def _ours(folder, release):
    try:
        files = read_files(LocalHost(folder), "/c", release)
        settings = interpret(files, release)
    except RuntimeConfigError:
        return _REFUSED
    has_default = settings.default in {each.name for each in settings.handlers}
    if not has_default or wrong_type(files, load(files, release).cri, release):
        return _REFUSED
    return {
        "starts": True,
        "handlers": {
            each.name: (each.runtime_type, each.binary, bool(each.systemd_cgroup), each.shim)
            for each in settings.handlers
        },
        "default": settings.default,
        "cdi": settings.cdi,
        "cdi_folders": list(settings.cdi_folders),
        "socket": settings.socket or "/run/containerd/containerd.sock",
        "data_folder": settings.data_folder,
    }


def _theirs(program, folder, release):
    command = [program, "--config", folder / "c", "config", "dump"]
    done = subprocess.run(command, capture_output=True, text=True)
    # `config dump` overlooks a missing import on some releases. The daemon never does.
    if done.returncode or "gone" in "".join(_imports(folder / "c")):
        return _REFUSED
    dump = tomllib.loads(done.stdout)
    old, new = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
    cri = dump["plugins"][old if release < (2,) else new]
    runtimes = cri["containerd"].get("runtimes", {})
    default = cri["containerd"]["default_runtime_name"]
    # The daemon makes these two checks when it starts, after it has loaded its files.
    if default not in runtimes or {"cri", old} & set(dump["disabled_plugins"]):
        return _REFUSED
    return {
        "starts": True,
        "handlers": {name: _handler(entry) for name, entry in runtimes.items()},
        "default": default,
        "cdi": cri.get("enable_cdi", False),
        "cdi_folders": cri.get("cdi_spec_dirs", ["/etc/cdi", "/var/run/cdi"]),
        "socket": dump["grpc"]["address"],
        "data_folder": dump["root"],
    }


def _imports(path):
    return tomllib.loads(path.read_text("utf-8-sig")).get("imports", [])


def _handler(entry):
    options = entry.get("options", {})
    systemd = entry["runtime_type"] == _RUNC and options.get("SystemdCgroup", False)
    return entry["runtime_type"], options.get("BinaryName", ""), systemd, entry["runtime_path"]


def random_files(seed):
    """Returns a root file and up to three imports, mostly of one config version."""
    chance = random.Random(seed)
    usual = chance.choice((0, 1, 2, 2, 2, 2, 3, 3))
    names = chance.sample(("a", "d/1.toml", "d/2.toml"), chance.choice((0, 0, 1, 1, 2, 3)))
    imports = ["d/*.toml", *(["a"] if "a" in names else [])]
    chance.shuffle(imports)
    files = {name: _random_file(chance, usual, []) for name in names}
    if "a" in names:
        files["a"] = _random_file(chance, usual, chance.choice(([], ["c"], ["./d/*2.toml"])))
    return {"c": _random_file(chance, usual, imports), **files}


def _random_file(chance, usual, imports):
    lines = []

    def sometimes(odds, key, *values):
        if chance.random() < odds:
            lines.append(f"{key} = {json.dumps(chance.choice(values))}")

    version = usual if chance.random() < 0.75 else chance.choice((0, 0, 1, 2, 2, 3, 4))
    sometimes(bool(version), "version", version)
    sometimes(bool(imports), "imports", imports)
    sometimes(0.2, "root", "/one", "/two", "")
    sometimes(0.2, "grpc.address", "/run/one.sock", "/run/two.sock", "")
    sometimes(0.03, "oom_score", 0, -999, "low")
    sometimes(0.08, "disabled_plugins", ["zfs"], ["io.containerd.snapshotter.v1.zfs"], ["a.b"])
    sometimes(0.02, "required_plugins", ["bolt"], ["io.containerd.metadata.v1.bolt"])
    if chance.random() < 0.1:
        lines.append(chance.choice(("[plugins.opt]", '[plugins."io.containerd.internal.v1.opt"]')))
    tables = {min(max(usual, 1), 3)} if chance.random() < 0.85 else set()
    if chance.random() < 0.3:
        tables.add(chance.choice((1, 2, 3)))
    if {1, 2} <= tables and version < 2:  # containerd 2 then keeps either table, at random
        tables.remove(1)
    for table in (TABLES[each] for each in sorted(tables)):
        lines.append(f"[{table}]")
        sometimes(0.3, "enable_cdi", *[True, False] * 8, "true")
        sometimes(0.05, "ENABLE_SELINUX", True, "no")
        sometimes(0.2, "cdi_spec_dirs", *[["/one"], ["/two", "/one"]] * 6, [], "/one")
        if chance.random() < 0.2:
            continue
        lines.append(f"[{table}.containerd]")
        sometimes(0.25, "default_runtime_name", "runc", "nvidia")
        for name in ("runc", "nvidia", "kata"):
            if chance.random() < (0.2 if name == "kata" else 0.7):
                lines.append(f"[{table}.containerd.runtimes.{name}]")
                sometimes(0.8, "runtime_type", _RUNC, _RUNC, _RUNC, "io.containerd.kata.v2", "")
                sometimes(0.1, "runtime_path", "/opt/shim", "")
                sometimes(0.1, "privileged_without_host_devices", *[True, False] * 4, "false")
                if chance.random() < 0.8:
                    lines.append(f"[{table}.containerd.runtimes.{name}.options]")
                    sometimes(0.7, "BinaryName", f"/usr/bin/{name}", f"/opt/{name}", "")
                    sometimes(0.5, "SystemdCgroup", True, False)
    return "\n".join(lines) + "\n"
