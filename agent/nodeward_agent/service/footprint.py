"""Keeps the agent's memory small and flat, since every node pays for it."""

import gc
import sys
from importlib.util import find_spec, module_from_spec


def skip_unused_kubernetes_modules() -> None:
    """Saves 8 MiB, if it is called before the client is imported.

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
