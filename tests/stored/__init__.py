"""What each release stored, in a folder of its own. None is ever edited."""

from pathlib import Path

import yaml

FOLDER = Path(__file__).parent
RELEASES = sorted(FOLDER.glob("[0-9]*"))


def stored(release, kind):
    """The release's objects of one kind, by name."""
    bodies = yaml.safe_load_all((release / f"{kind}.yaml").read_text())
    return {body["metadata"]["name"]: body for body in bodies}


def holds(whole, part):
    """True if every value in `part` is also in `whole`, which may have gained keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part
