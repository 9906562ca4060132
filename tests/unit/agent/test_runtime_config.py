"""`runtime.config`: what each version of containerd, and CRI-O, makes of its files."""

import os

import pytest

from nodeward_cli.sandbox.hosts.layout import HANDLER_BINARY
from nodeward_cli.sandbox.hosts.tree import Link
from tests.agent.rig import CONFIG, TABLES, handler, verdict, with_nvidia
from tests.agent.runtime_hosts import gpu_host

CHECK = "runtime.config"
WORKS, NO_RUNTIME, INVALID = "Pass NvidiaHandler", "Fail NoNvidiaRuntime", "Fail ConfigInvalid"
NOT_MIGRATED = "Fail HandlerNotMigrated"
DROP_INS = "etc/containerd/conf.d"
IMPORTS = f'imports = ["/{DROP_INS}/*.toml"]\n'
MIRRORS = f'[{TABLES[2]}.registry.mirrors."docker.io"]\nendpoint = ["https://example.com"]\n'
SPEC = "cdiVersion: 0.5.0\nkind: {kind}\ndevices:\n  - name: all\n"
CRIO_HANDLER = f'[crio.runtime.runtimes.nvidia]\nruntime_path = "{HANDLER_BINARY}"\n'


def configure(rig, version, root, **drop_ins):
    """`version` is the installed containerd's, or None where nothing tells it."""
    gpu_host(rig).write({CONFIG: root})
    rig.write({f"{DROP_INS}/{name}.toml": text for name, text in drop_ins.items()})
    return rig.installed(version) if version else rig


def judged(rig):
    report = rig.probe()
    return verdict(report, CHECK), report.check(CHECK).message


@pytest.mark.parametrize(
    ("daemon", "line", "tables"),
    [
        ("1.6.20", "", 1),
        ("1.6.20", "version = 2\n", 2),
        ("1.7.27", "version = 2\n", 2),
        ("2.0.5", "", 3),
        ("2.3.4", "", 1),
        ("2.3.4", "", 2),
        ("2.1.4", "version = 2\n", 2),
        ("2.2.0", "version = 3\n", 3),
        ("2.3.4", "version = 4\n", 3),
        (None, "version = 2\n", 2),
        (None, "version = 3\n", 3),
    ],
)
def test_handler_is_found_in_each_version_of_the_config(rig, daemon, line, tables):
    report = configure(rig, daemon, line + with_nvidia(tables)).probe()

    assert verdict(report, CHECK) == WORKS
    assert report.facts["runtime.handlers"] == ("nvidia", "runc")
    assert report.facts["runtime.default"] == "runc"


@pytest.mark.parametrize(
    ("daemon", "expected"),
    [
        ("1.6.20", "Fail HandlerOverridden"),
        ("1.7.27", "Fail HandlerOverridden"),
        ("2.0.0", WORKS),
        ("2.3.4", WORKS),
        (None, "Unknown ConfigAmbiguous"),
    ],
)
def test_import_with_only_mirrors_wipes_the_handler_on_1_x(rig, daemon, expected):
    root = f"version = 2\n{IMPORTS}{with_nvidia(2)}"

    found, message = judged(configure(rig, daemon, root, mirrors=f"version = 2\n{MIRRORS}"))

    assert found == expected
    assert ("conf.d/mirrors.toml" in message) == (expected != WORKS)


@pytest.mark.parametrize(
    ("daemon", "line", "tables"),
    [("1.7.27", "", 2), ("1.7.27", "version = 2\n", 3), ("2.1.4", "version = 3\n", 2)],
)
def test_tables_of_another_version_are_ignored_as_the_daemon_does(rig, daemon, line, tables):
    assert configure(rig, daemon, line + with_nvidia(tables)).verdict(CHECK) == "Fail TablesIgnored"


@pytest.mark.parametrize(("daemon", "version"), [("1.7.27", 2), ("2.1.4", 3), (None, 2)])
def test_handler_that_only_an_import_has_counts(rig, daemon, version):
    line = f"version = {version}\n"
    configure(rig, daemon, line + IMPORTS, **{"99-nvidia": line + with_nvidia(version)})

    found, message = judged(rig)

    assert found == WORKS
    assert "99-nvidia.toml" in message


def test_drop_in_that_nothing_imports_does_not_count(rig):
    configure(rig, "2.2.0", "version = 3\n", nvidia=f"version = 3\n{with_nvidia(3)}")

    assert rig.verdict(CHECK) == NO_RUNTIME


@pytest.mark.parametrize(
    ("daemon", "expected"), [("2.2.0", "Fail TablesIgnored"), ("2.4.0", WORKS)]
)
def test_newer_drop_in_leaves_the_root_unmigrated_before_2_3(rig, daemon, expected):
    configure(rig, daemon, f"version = 2\n{IMPORTS}{with_nvidia(2)}", extra="version = 3\n")

    assert rig.verdict(CHECK) == expected


@pytest.mark.parametrize(
    ("daemon", "expected"), [("2.3.0", INVALID), ("2.3.4", INVALID), ("2.4.0", WORKS)]
)
def test_drop_in_newer_than_its_root_stops_early_2_3(rig, daemon, expected):
    configure(rig, daemon, f"version = 2\n{IMPORTS}", nvidia=f"version = 4\n{with_nvidia(3)}")

    found, message = judged(rig)

    assert found == expected
    assert "conf.d/nvidia.toml" in message


@pytest.mark.parametrize(
    ("daemon", "expected"),
    [("1.6.28", NO_RUNTIME), ("1.6.29", WORKS), ("1.7.15", NO_RUNTIME), ("1.7.16", WORKS)],
)
def test_relative_glob_starts_where_that_version_starts_it(rig, daemon, expected):
    root = 'version = 2\nimports = ["conf.d/*.toml"]\n'

    assert configure(rig, daemon, root, nvidia=with_nvidia(2)).verdict(CHECK) == expected


@pytest.mark.parametrize(
    ("daemon", "root", "expected"),
    [
        ("2.1.9", f"version = 2\n[plugins.opt]\npath = '/opt'\n{with_nvidia(2)}", WORKS),
        ("2.1.9", f"version = 3\n[plugins.opt]\npath = '/opt'\n{with_nvidia(3)}", WORKS),
        ("1.7.24", f"version = 2\n[plugins.opt]\npath = '/opt'\n{with_nvidia(2)}", INVALID),
        ("2.1.9", f'version = 3\ndisabled_plugins = ["opt"]\n{with_nvidia(3)}', INVALID),
        ("2.1.9", f"version = 2\n{with_nvidia(1)}", "Fail TablesIgnored"),
        ("2.1.9", with_nvidia(1), NOT_MIGRATED),
        ("2.0.5", with_nvidia(2), NOT_MIGRATED),
        ("2.1.9", f"version = 1\n{with_nvidia(1)}", NOT_MIGRATED),
        ("2.1.9", handler(2, binary="/gone/nvidia-runtime"), NOT_MIGRATED),
        ("2.1.9", f"version = 2\n{handler(2)}{handler(3, 'runc', '')}", NOT_MIGRATED),
        ("2.3.4", f"version = 2\n{handler(2)}{handler(3, 'runc', '')}", NOT_MIGRATED),
        ("2.1.9", f"version = 2\n{handler(3)}{handler(2, 'runc', '')}", WORKS),
        ("2.0.1", f"version = 2\n{handler(3)}{handler(2, 'runc', '')}", NOT_MIGRATED),
        ("2.3.4", f"version = 3\n{with_nvidia(2)}", WORKS),
        ("2.3.4", f"version = 4\n{with_nvidia(2)}", "Fail TablesIgnored"),
        ("2.3.4", f"version = 5\n{with_nvidia(3)}", INVALID),
        ("2.5.0", f"version = 5\n{with_nvidia(3)}", "Unknown ConfigTooNew"),
        (None, f"version = 5\n{with_nvidia(3)}", "Unknown ConfigTooNew"),
    ],
)
def test_old_and_new_tables_are_read_as_that_release_reads_them(rig, daemon, root, expected):
    report = configure(rig, daemon, root).probe()

    assert verdict(report, CHECK) == expected


def test_default_runtime_that_is_lost_with_its_table_names_that_cause(rig):
    default = f'[{TABLES[3]}.containerd]\ndefault_runtime_name = "nvidia"\n'

    assert configure(rig, "2.1.9", f"version = 3\n{default}").verdict(CHECK) == INVALID
    rig.write({CONFIG: f"version = 3\n{default}{handler(2)}"})
    assert rig.verdict(CHECK) == "Fail TablesIgnored"


def test_later_import_wins(rig):
    gone = handler(3, binary="/gone/nvidia-container-runtime")
    configure(rig, "2.1.4", f"version = 3\n{IMPORTS}", a=with_nvidia(3), b=gone)

    assert rig.verdict(CHECK) == "Fail HandlerBinaryMissing"


def test_import_loop_is_harmless(rig):
    loop = f'imports = ["../config.toml", "nvidia.toml"]\n{with_nvidia(3)}'

    assert configure(rig, "2.1.4", f"version = 3\n{IMPORTS}", nvidia=loop).verdict(CHECK) == WORKS


def test_bare_binary_name_is_looked_for_on_the_hosts_path(rig):
    name = "nvidia-container-runtime"
    configure(rig, None, f"version = 3\n{handler(3, name, name)}")
    assert rig.verdict(CHECK) == WORKS

    found, message = judged(rig.remove(HANDLER_BINARY[1:]))

    assert found == "Fail HandlerBinaryMissing"
    assert name in message


@pytest.mark.parametrize(
    ("name", "binary", "expected"),
    [
        ("nvidia", "/usr/bin/nvidia-oci", WORKS),
        ("nvidia-cdi", "/usr/local/nvidia/toolkit/nvidia-container-runtime.cdi", WORKS),
        ("gpu", HANDLER_BINARY, WORKS),
        ("nvidia", "/usr/bin/runc", NO_RUNTIME),
    ],
)
def test_handler_is_known_by_its_binary_and_not_its_name(rig, name, binary, expected):
    configure(rig, None, f"version = 3\n{handler(3, name, binary)}").write({binary[1:]: ""})

    assert rig.verdict(CHECK) == expected


def test_legacy_default_runtime_table_counts_on_1_x(rig):
    table = "plugins.cri.containerd.default_runtime"
    root = f'[{table}]\nruntime_type = "io.containerd.runtime.v1.linux"\n'
    root += f'[{table}.options]\nRuntime = "{HANDLER_BINARY}"\n'

    assert configure(rig, "1.6.20", root).verdict(CHECK) == WORKS


@pytest.mark.parametrize(
    ("daemon", "root", "files", "expected"),
    [
        ("2.1.4", "", {"etc/cdi/nvidia.yaml": SPEC.format(kind="nvidia.com/gpu")}, "Pass CdiSpec"),
        (
            "1.7.27",
            f"[{TABLES[2]}]\nenable_cdi = true\n",
            {"run/cdi/a.json": '{"cdiVersion":"0.5.0","kind":"k8s.device-plugin.nvidia.com/gpu"}'},
            "Pass CdiSpec",
        ),
        (
            "2.1.4",
            f'[{TABLES[2]}]\ncdi_spec_dirs = ["/opt/cdi"]\n',
            {"opt/cdi/a.yaml": "\ufeffkind: 'nvidia.com/gpu'\r\n"},
            "Pass CdiSpec",
        ),
        (
            "1.7.27",
            "",
            {"run/cdi/m.yaml": SPEC.format(kind="management.nvidia.com/gpu")},
            NO_RUNTIME,
        ),
        ("1.7.27", "", {"home/kubernetes/bin/nvidia/bin/nvidia-smi": ""}, "Pass PlatformProvides"),
        ("1.7.27", f"[{TABLES[2]}]\nenable_cdi = true\n", {}, NO_RUNTIME),
        ("1.7.27", "", {"etc/cdi/nvidia.yaml": SPEC.format(kind="nvidia.com/gpu")}, NO_RUNTIME),
        ("2.1.4", "", {"etc/cdi/nvidia.yaml": SPEC.format(kind="example.com/fpga")}, NO_RUNTIME),
        ("2.1.4", "", {"etc/cdi/nvidia.yaml": "# kind: nvidia.com/gpu\n"}, NO_RUNTIME),
        ("2.1.4", "", {"etc/cdi/a.yaml.bak": SPEC.format(kind="nvidia.com/gpu")}, NO_RUNTIME),
    ],
)
def test_host_with_no_handler_needs_cdi_with_a_spec_or_a_platform(
    rig, daemon, root, files, expected
):
    found = configure(rig, daemon, f"version = 2\n{root}").write(files).verdict(CHECK)

    assert found == expected


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        (f'disabled_plugins = ["cri"]\n{with_nvidia(1)}', "Fail CriDisabled"),
        (
            f'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n{with_nvidia(2)}',
            "Fail CriDisabled",
        ),
        (
            f'version = 2\ndisabled_plugins = ["io.containerd.nri.v1.nri"]\n{with_nvidia(2)}',
            WORKS,
        ),
    ],
)
def test_disabled_cri_fails_and_other_disabled_plugins_do_not(rig, root, expected):
    assert configure(rig, "1.7.27", root).verdict(CHECK) == expected


@pytest.mark.parametrize(
    ("daemon", "root", "words"),
    [
        ("2.1.4", "version = 3\n\n[plugins\n", "config.toml is not valid TOML"),
        ("2.1.4", "version = 3\n\nx = \n", "line 3"),
        ("2.1.4", 'version = 3\nx = """never\nends', "line 3"),
        ("2.1.4", 'version = "3"\n', '"version" must be a number'),
        ("2.1.4", 'version = 3\nimports = ["gone.toml"]\n', "gone.toml, which does not exist"),
        ("1.7.27", f"version = 3\n{with_nvidia(3)}", "too new for containerd 1.7"),
        ("1.6.20", f"version = 2\n{handler(2)}", 'default runtime "runc"'),
        ("1.7.27", f"version = 2\n{with_nvidia(1)}", "written in full"),
        ("2.1.4", "version = 3\n" + handler(3).replace("runtime_type", "#"), "no runtime_type"),
        ("2.1.4", f"\ufeffversion = 3\n{with_nvidia(3)}", "byte-order mark"),
    ],
)
def test_config_that_the_daemon_would_refuse_says_why(rig, daemon, root, words):
    found, message = judged(configure(rig, daemon, root))

    assert found == INVALID
    assert words in message


@pytest.mark.parametrize("default", ["runc", "nvidia"])
@pytest.mark.parametrize(
    ("daemon", "line"), [("2.1.4", "version = 2"), ("2.1.4", ""), ("2.3.4", "")]
)
def test_handler_whose_type_is_only_in_a_dropped_table_never_evicts(rig, daemon, line, default):
    chosen = f'[{TABLES[3]}.containerd]\ndefault_runtime_name = "{default}"\n'
    root = f"{line}\n{with_nvidia(2)}{chosen}{handler(3).replace('runtime_type', '#')}"

    check = configure(rig, daemon, root).probe().check(CHECK)

    assert (check.reason, check.harm) == ("HandlerUnusable", "Starts")
    assert "drops the older table" in check.message


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace('"', "'"),
        lambda text: text.replace("\n", "  # a comment\n\n\t"),
        lambda text: text.replace("BinaryName", "binaryname"),
    ],
    ids=["crlf", "bom", "quotes", "comments", "case"],
)
@pytest.mark.parametrize("daemon", ["1.7.27", None])
def test_file_as_people_save_it_reads_the_same(rig, save, daemon):
    assert configure(rig, daemon, save(f"version = 2\n{with_nvidia(2)}")).verdict(CHECK) == WORKS


def test_handler_that_is_commented_out_does_not_count(rig):
    root = "version = 3\n" + "".join(f"# {line}\n" for line in handler(3).splitlines())

    assert configure(rig, None, root).verdict(CHECK) == NO_RUNTIME


def test_no_file_means_the_daemons_defaults(rig):
    assert gpu_host(rig).remove(CONFIG).verdict(CHECK) == NO_RUNTIME


def test_huge_file_is_not_read(rig):
    os.truncate(gpu_host(rig).root / CONFIG, 1 << 34)

    assert judged(rig) == ("Unknown ConfigUnreadable", f"/{CONFIG} is larger than 1024 KiB")


def test_fifo_is_not_opened(rig):
    os.mkfifo(gpu_host(rig).remove(CONFIG).root / CONFIG)

    assert judged(rig) == (INVALID, f"/{CONFIG} is not a regular file")


@pytest.mark.parametrize("way", ["{outside}", "../../../outside.toml"])
def test_link_never_leads_out_of_the_host_root(rig, tmp_path, way):
    outside = tmp_path / "outside.toml"
    outside.write_text(f"version = 3\n{with_nvidia(3)}")

    found, message = judged(gpu_host(rig).write({CONFIG: Link(way.format(outside=outside))}))

    assert found == "Unknown ConfigUnreadable"
    assert "not under the host root" in message


def test_link_to_itself_is_a_finding(rig):
    assert gpu_host(rig).write({CONFIG: Link("config.toml")}).verdict(CHECK).startswith("Unknown")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"etc/crio/crio.conf.d/99-nvidia.toml": CRIO_HANDLER}, WORKS),
        ({"etc/crio/crio.conf": CRIO_HANDLER}, WORKS),
        (
            {
                "etc/crio/crio.conf": CRIO_HANDLER,
                "etc/crio/crio.conf.d/10": CRIO_HANDLER.replace("/usr", "/gone"),
            },
            "Fail HandlerBinaryMissing",
        ),
        (
            {
                "etc/crio/crio.conf": "",
                "usr/share/containers/oci/hooks.d/oci-nvidia-hook.json": (
                    f'{{"hook": {{"path": "{HANDLER_BINARY}"}}}}'
                ),
            },
            "Pass PlatformProvides",
        ),
        ({"etc/crio/crio.conf": "", "etc/cdi/n.yaml": "kind: nvidia.com/gpu"}, "Pass CdiSpec"),
        ({"etc/crio/crio.conf": "[crio]\n"}, NO_RUNTIME),
        (
            {"etc/crio/crio.conf": f'[crio.runtime]\ndefault_runtime = "gone"\n{CRIO_HANDLER}'},
            "Fail ConfigRejected",
        ),
    ],
)
def test_cri_o_is_judged_by_its_own_rules(rig, files, expected):
    report = gpu_host(rig).remove("etc/containerd").write(files).probe()

    assert verdict(report, CHECK) == expected
    assert report.facts["runtime.name"] == "cri-o"
