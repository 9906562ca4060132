"""What each release stored, in a folder of its own. None is ever edited."""

import io
import json
import subprocess
import tarfile
from pathlib import Path

import yaml

from nodeward_api.names import STATE_ANNOTATION

FOLDER = Path(__file__).parent
RELEASES = sorted(FOLDER.glob("[0-9]*"))
COMMITS = {"0.1.0": "0c9c679", "0.2.0": "df8c66d"}


def unpack_release(version, folder):
    """Puts that release's source in the folder, from the repository's history."""
    command = ["git", "archive", COMMITS[version]]
    done = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True)
    assert done.returncode == 0, (
        f"this needs release {version} (commit {COMMITS[version]}) from git's history; "
        f'run "git fetch --unshallow" in a shallow clone. git said: {done.stderr.decode()}'
    )
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as tar:
        tar.extractall(folder, filter="data")
    return folder


def stored(release, kind):
    """The release's objects of one kind, by name."""
    bodies = yaml.safe_load_all((release / f"{kind}.yaml").read_text())
    return {body["metadata"]["name"]: body for body in bodies}


def record_of(node):
    """A Node's record as it is stored, with no migration."""
    return json.loads(node["metadata"]["annotations"][STATE_ANNOTATION])


def holds(whole, part):
    """True if every value in `part` is also in `whole`, which may have gained keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part
