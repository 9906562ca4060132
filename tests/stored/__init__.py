"""What each release stored, in a folder of its own. None is ever edited."""

from pathlib import Path

import yaml

FOLDER = Path(__file__).parent
RELEASES = sorted(FOLDER.glob("[0-9]*"))


def stored(release, kind):
    """The release's objects of one kind, by name."""
    bodies = yaml.safe_load_all((release / f"{kind}.yaml").read_text())
    return {body["metadata"]["name"]: body for body in bodies}
