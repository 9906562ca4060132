"""What a simulated host is built of, and the condition that it is in."""

from dataclasses import dataclass

DRIVER_VERSION = "570.124.06"
CONTAINERD_VERSION = "2.1.4"


@dataclass(frozen=True, slots=True)
class Machine:
    arch: str = "amd64"  # or arm64
    cpus: int = 8
    memory_gib: int = 32
    disk: str = "ssd"  # or hdd, or nvme
    gpus: int = 0
    gpu_product: str = "NVIDIA A100-SXM4-80GB"
    mig_devices: int | None = None  # on each GPU; None turns MIG off

    @property
    def gpu_addresses(self) -> list[str]:
        return [f"0000:{0x17 + 8 * index:02x}:00.0" for index in range(self.gpus)]


@dataclass(frozen=True, slots=True)
class HostState:
    """Healthy by default. What concerns one GPU concerns the last."""

    library: str = DRIVER_VERSION  # empty where none is installed
    bound_to: str = "nvidia"  # the module is loaded exactly when this is `nvidia`
    driver_hangs: bool = False
    gpu_on_bus: bool = True
    gpu_settings: tuple[tuple[str, int], ...] = ()  # for the stand-in library
    fatal_xid: bool = False
    handler_in_file: bool = True
    handler_in_daemon: bool = True
    handler_binary: bool = True
    daemon_up: bool = True
