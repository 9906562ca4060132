"""The config of each series of containerd, in that series' own format."""

from tests.node.harness.images import IDLE

CONFIG = "/etc/containerd/config.toml"
HANDLER_BINARY = "/usr/bin/nvidia-container-runtime"  # on the node, a link to runc

_HEADS = {
    "1.7": f'version = 2\n[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "{IDLE}"',
    "2": f'version = 3\n[plugins."io.containerd.cri.v1.images".pinned_images]\nsandbox = "{IDLE}"',
}
_PLUGINS = {"1.7": "io.containerd.grpc.v1.cri", "2": "io.containerd.cri.v1.runtime"}


def config(series, *, nvidia=True):
    plugin = f'plugins."{_PLUGINS[series]}"'
    handlers = {"runc": "runc"} | ({"nvidia": HANDLER_BINARY} if nvidia else {})
    lines = [
        _HEADS[series],
        f"[{plugin}.cni]",
        'bin_dir = "/usr/lib/cni"',
        f"[{plugin}.containerd]",
        f'default_runtime_name = "{"nvidia" if nvidia else "runc"}"',
    ]
    for name, binary in handlers.items():
        lines += [
            f"[{plugin}.containerd.runtimes.{name}]",
            'runtime_type = "io.containerd.runc.v2"',
            f'options = {{BinaryName = "{binary}"}}',
        ]
    return "\n".join(lines) + "\n"
