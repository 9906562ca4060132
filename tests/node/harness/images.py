"""The node's container images, built with buildah and no registry. Each is a folder's image.tar."""

import shutil
import ssl

from tests.node.harness.cache import CACHE, REPOSITORY, cached, run
from tests.stored import COMMITS, unpack_release

NODEWARD = "localhost/nodeward"
CURRENT, RELEASED = "current", [*COMMITS][-1]
IDLE = "localhost/idle:1"  # busybox, asleep: every pod's sandbox, and the tests' workload

_BASE = "localhost/debian:bookworm"
_BUILDAH = (
    "buildah",
    f"--root={CACHE / 'layers'}",
    f"--runroot={CACHE / 'layers.run'}",
    "--storage-driver=overlay",
)
# buildah's own defaults are above what some machines allow.
_BUILD = ("build", "--isolation=chroot", "--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096")


def current_image():
    listed = (REPOSITORY / ".dockerignore").read_text().splitlines()
    sources = [REPOSITORY / line[1:] for line in listed if line.startswith("!")]
    return cached("current", sources, lambda folder: _nodeward(REPOSITORY, CURRENT, folder))


def released_image():
    """The folder also has that release's `source`, for its chart."""

    def build(folder):
        _nodeward(unpack_release(RELEASED, folder / "source"), RELEASED, folder)

    return cached("released", [COMMITS[RELEASED]], build)


def idle_image(busybox):
    def build(folder):
        shutil.copy(busybox, folder / "busybox")
        recipe = 'FROM scratch\nCOPY busybox /\nENTRYPOINT ["/busybox", "sleep", "inf"]\n'
        (folder / "Containerfile").write_text(recipe)
        _build(IDLE, folder, folder)

    return cached("idle", [busybox], build)


def _base():
    """In place of debian:bookworm-slim. Its pip trusts the certificates that this machine does."""

    def build(folder):
        run("mmdebstrap", "--variant=minbase", "bookworm", folder / "root.tar")
        shutil.copy(ssl.get_default_verify_paths().cafile, folder / "trusted.pem")
        (folder / "pip.conf").write_text("[global]\ncert = /etc/trusted.pem\n")
        recipe = "FROM scratch\nADD root.tar /\nCOPY trusted.pem pip.conf /etc/\n"
        (folder / "Containerfile").write_text(recipe)
        run(*_BUILDAH, *_BUILD, f"--tag={_BASE}", folder)

    cached("base", [_BASE], build)
    return _BASE


def _nodeward(source, tag, folder):
    flags = (f"--file={source / 'deploy/Containerfile'}", f"--build-arg=BASE={_base()}", "--layers")
    _build(f"{NODEWARD}:{tag}", source, folder, *flags)


def _build(name, context, folder, *flags):
    run(*_BUILDAH, *_BUILD, *flags, f"--tag={name}", context)
    run(*_BUILDAH, "push", name, f"docker-archive:{folder / 'image.tar'}:{name}")
