"""Build steps whose results are kept until their inputs change."""

import hashlib
import shutil
import subprocess
import sys
import time
from pathlib import Path

from nodeward_cli.sandbox.binaries import cache_folder

REPOSITORY = Path(__file__).parents[3]
CACHE = cache_folder() / "node-lab"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout.strip()


def cached(name, inputs, build):
    """The folder that `build` filled. A path among `inputs` counts by its files' contents."""
    folder = CACHE / f"{name}-{_digest(inputs)}"
    if not folder.exists():
        print(f"Building {name}", file=sys.stderr)
        began, draft = time.monotonic(), CACHE / f"{name}-draft"
        for outdated in CACHE.glob(f"{name}-*"):
            shutil.rmtree(outdated)
        draft.mkdir(parents=True)
        build(draft)
        draft.rename(folder)
        print(f"Built {name} in {time.monotonic() - began:.0f} s", file=sys.stderr)
    return folder


def _digest(inputs):
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, Path):
            for file in (item, *sorted(item.rglob("*"))):
                if file.is_file() and "__pycache__" not in file.parts:
                    digest.update(str(file.relative_to(item)).encode() + file.read_bytes())
        else:
            digest.update(repr(item).encode())
    return digest.hexdigest()[:12]
