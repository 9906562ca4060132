"""Keeps the agent's memory small and flat, since every node pays for it."""

import ctypes
import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec

_C_LIBRARY = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def shrink_process() -> None:
    """Call it first, before the Kubernetes client is imported."""
    _share_one_heap()
    _import_aiohttp_without_certificates()
    _skip_unused_kubernetes_modules()


def _import_aiohttp_without_certificates() -> None:
    """Saves 2.5 MiB. aiohttp loads every public root certificate for a default TLS context.

    The Kubernetes client makes a context of its own, which is not affected.
    """
    before = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    import_module("aiohttp")
    if before is None:
        del os.environ["SSL_CERT_FILE"]
    else:
        os.environ["SSL_CERT_FILE"] = before


def _share_one_heap() -> None:
    """Stops glibc from giving each thread a heap of its own, which would never shrink."""
    if mallopt := getattr(_C_LIBRARY, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def _skip_unused_kubernetes_modules() -> None:
    """Saves 8 MiB.

    These two packages' `__init__` files only import all of their subpackages: the synchronous
    client, requests, OAuth, WebSockets and more. Entered without being run, they still let each
    subpackage be imported by its name.
    """
    for name in ("kubernetes", "kubernetes.aio"):
        if name not in sys.modules and (spec := find_spec(name)):
            sys.modules[name] = module_from_spec(spec)
    vars(sys.modules["kubernetes"])["aio"] = sys.modules["kubernetes.aio"]


def collect_garbage(*, first_time: bool) -> None:
    """Frees the cycles that each gRPC call leaves, which would pile up to megabytes.

    What survives the first time is set aside for good, so that later times cost next to nothing.
    """
    gc.collect()
    if first_time:
        gc.freeze()
    if trim := getattr(_C_LIBRARY, "malloc_trim", None):  # glibc keeps freed memory until asked
        trim(0)
