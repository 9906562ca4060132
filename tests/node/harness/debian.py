"""The node's operating system, as a folder."""

from tests.node.harness.cache import cached, run

_PACKAGES = (
    "linux-image-amd64,systemd-sysv,udev,dbus,kmod,procps,openssh-server,iproute2,iptables",
    "containerd,runc,containernetworking-plugins",
    "busybox-static,e2fsprogs,lvm2,mdadm,python3-grpcio",
)
# The default initramfs holds most of the kernel's drivers, and is slow to unpack under emulation.
_SMALL_INITRAMFS = (
    'mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"',
    'echo MODULES=list >"$1/etc/initramfs-tools/conf.d/lab"',
    'printf "%s\\n" nvme ext4 crc32c_generic >"$1/usr/share/initramfs-tools/modules.d/lab"',
)


def debian_root():
    flags = [
        "--variant=minbase",
        *(f"--include={names}" for names in _PACKAGES),
        *(f"--essential-hook={command}" for command in _SMALL_INITRAMFS),
    ]

    def build(folder):
        run("mmdebstrap", *flags, "trixie", folder / "root")

    return cached("debian", flags, build) / "root"
