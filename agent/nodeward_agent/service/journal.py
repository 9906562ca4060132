"""What the agent must not forget when it restarts, and must forget when the host does."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nodeward_agent.probes.gpu.nvidia.xid import Xids

_FILE = "boot.json"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Journal:
    boot_id: str = ""
    xids: Xids = frozenset()
    read_to: int = -1  # the number of the last kernel message that `xids` takes in
    computed: Mapping[str, str] = field(default_factory=dict)


def load_journal(folder: Path | None, boot_id: str) -> Journal:
    if folder is None:
        return Journal(boot_id)
    try:
        saved = json.loads((folder / _FILE).read_bytes())
        if saved["bootID"] == boot_id:
            return Journal(
                boot_id,
                frozenset((str(address), int(number)) for address, number in saved["xids"]),
                int(saved["readTo"]),
                {str(address): str(driver) for address, driver in saved["computed"].items()},
            )
    except FileNotFoundError:
        pass
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        _log.warning("ignoring %s, which cannot be read: %s", folder / _FILE, error)
    return Journal(boot_id)


def save_journal(folder: Path, journal: Journal) -> None:
    saved = {
        "bootID": journal.boot_id,
        "xids": sorted(journal.xids),
        "readTo": journal.read_to,
        "computed": dict(journal.computed),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{_FILE}.new"
        draft.write_text(json.dumps(saved))
        draft.replace(folder / _FILE)
    except OSError as error:
        _log.warning("cannot write to %s (%s); make --state-dir writable", folder, error.strerror)
