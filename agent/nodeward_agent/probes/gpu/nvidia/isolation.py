"""The child processes in which NVIDIA's libraries are loaded.

A sick driver hangs its caller, a loaded library cannot be swapped for a newer one, and an open
device blocks a driver unload or a MIG change. A process that exits has none of these troubles.
"""

import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Without `site`, and with its import path given, the interpreter starts in a third of the time.
# pynvml imports `ctypes.util`, which it never uses, and `string`, only to spell the names of its
# exceptions. Those two and what they import would be a third of the child's CPU time.
_START = """
import gc, sys
gc.disable()
sys.path += sys.argv[1:3]
sys.modules["ctypes.util"] = unused = type(sys)("ctypes.util")
unused.find_library = lambda name: None
sys.modules["string"] = spelling = type(sys)("string")
spelling.capwords = lambda text, separator: text.title()
from {} import main
main(*sys.argv[3:])
"""


def child_command(module: str, *arguments: str) -> list[str]:
    code = _START.format(f"nodeward_agent.probes.gpu.nvidia.{module}")
    return [sys.executable, "-I", "-S", "-c", code, *_import_path(), *arguments]


@cache
def _import_path() -> tuple[str, str]:
    pynvml = find_spec("pynvml")
    return str(Path(__file__).parents[4]), str(Path(pynvml.origin or "").parent) if pynvml else ""
