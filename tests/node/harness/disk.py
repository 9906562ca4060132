"""The node's disk: Debian, the files in tests/node/guest, the kubelet, and the images unpacked.

As a program, it builds and fetches all that the tests need.
"""

import asyncio
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nodeward_cli.sandbox.binaries import control_plane_programs, nvml_stand_in
from nodeward_cli.sandbox.processes import Process
from tests.deploy.programs import helm, succeeded
from tests.node.harness import containerd, gpus, images
from tests.node.harness.cache import REPOSITORY, cached, run
from tests.node.harness.debian import debian_root
from tests.support.debian import CONTAINERD_SUITES, unpacked
from tests.support.lab import wait

_GUEST = REPOSITORY / "tests/node/guest"
_NOT_AT_BOOT = (
    "usr/lib/systemd/system-generators/*",
    "etc/systemd/system/sysinit.target.wants/*",
    "etc/systemd/system/timers.target.wants/*",
    "usr/lib/systemd/system/sysinit.target.wants/*.*mount",
)
_MASKED = (
    "modprobe@.service",
    "ldconfig.service",
    "systemd-binfmt.service",
    "systemd-firstboot.service",
    "systemd-journal-catalog-update.service",
    "systemd-journal-flush.service",
    "systemd-modules-load.service",
    "systemd-random-seed.service",
    "systemd-remount-fs.service",
    "systemd-sysusers.service",
    "systemd-tmpfiles-setup-dev-early.service",
    "systemd-udev-load-credentials.service",
)


def node_disk():
    """A folder with disk.raw, the kernel and initrd, and the SSH keys `login` and `host.pub`."""
    with ThreadPoolExecutor() as pool:
        building = pool.submit(debian_root)
        archives = [images.current_image(), images.released_image()]
        debian = building.result()
    archives.append(images.idle_image(debian / "usr/bin/busybox"))
    kubelet = asyncio.run(control_plane_programs()) / "kubelet"
    nvml = asyncio.run(nvml_stand_in())
    daemons = {name: unpacked("containerd", suite) for name, suite in CONTAINERD_SUITES.items()}
    config = containerd.config("1.7")

    def build(folder):
        root = folder / "root"
        run("cp", "--archive", "--link", debian, root)
        # Without --remove-destination, it would write through the links into the cached folder.
        run("cp", "--recursive", "--remove-destination", f"{_GUEST}/.", root)
        shutil.copy(kubelet, root / "usr/local/bin")
        for series, package in daemons.items():
            shutil.copytree(package / "usr/bin", root / f"opt/containerd-{series}")
        _replace(root / containerd.CONFIG.lstrip("/"), config)
        (root / containerd.HANDLER_BINARY.lstrip("/")).symlink_to("../sbin/runc")
        gpus.install_driver(root, nvml)
        _add_keys(root, folder)
        _trim_boot(root)
        _unpack(root, [archive / "image.tar" for archive in archives])
        for name in ("vmlinuz", "initrd.img"):
            shutil.move(next(root.glob(f"boot/{name}-*")), folder / name)
        run("mkfs.ext4", "-q", "-L", "root", "-d", root, folder / "disk.raw", "8G")
        shutil.rmtree(root)

    named_by_content = map(str, (debian, *archives, kubelet, nvml))
    return cached(
        "disk", [*named_by_content, _GUEST, Path(__file__), Path(gpus.__file__), config], build
    )


def _replace(file, text):
    file.unlink(missing_ok=True)
    file.write_text(text)


def _trim_boot(root):
    """Each program that runs at boot takes seconds under emulation."""
    for pattern in _NOT_AT_BOOT:
        for file in root.glob(pattern):
            file.unlink()
    for unit in _MASKED:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")


def _add_keys(root, folder):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "login")
    (root / "root/.ssh").mkdir(exist_ok=True)
    shutil.copy(folder / "login.pub", root / "root/.ssh/authorized_keys")
    shutil.copy(root / "etc/ssh/ssh_host_ed25519_key.pub", folder / "host.pub")


def _unpack(root, archives):
    """Runs the node's own containerd out here, where an import takes seconds and not minutes."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    loader = (libraries / "ld-linux-x86-64.so.2", "--library-path", libraries)
    with tempfile.TemporaryDirectory() as name:
        scratch, socket = Path(name), Path(name, "containerd.sock")
        unused = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
        (scratch / "config.toml").write_text(f"version = 2\ndisabled_plugins = {unused}\n")
        flags = (
            f"--config={scratch / 'config.toml'}",
            f"--root={root / 'var/lib/containerd'}",
            f"--state={scratch / 'state'}",
            f"--address={socket}",
        )
        program = ["unshare", "--mount", *loader, root / "usr/bin/containerd"]
        daemon = Process([*program, *flags], scratch / "containerd.log")
        try:
            wait(lambda: daemon.check() or socket.exists(), "containerd listens")
            ctr = (*loader, root / "usr/bin/ctr", f"--address={socket}", "--namespace=k8s.io")
            for archive in archives:
                run(*ctr, "images", "import", archive)
        finally:
            daemon.stop()


if __name__ == "__main__":
    succeeded(helm("version"))
    node_disk()
