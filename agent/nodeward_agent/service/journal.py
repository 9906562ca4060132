"""What the agent must not forget when it restarts, and must forget when the host does."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from nodeward_agent.evidence import HostHistory
from nodeward_agent.probes.gpu.nvidia.xid import SELF_RATED_XIDS
from nodeward_agent.probes.kernel_log.events import EventKind, LoggedEvent

_FILE = "boot.json"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Journal:
    boot_id: str = ""
    events: tuple[LoggedEvent, ...] = ()
    computed: Mapping[str, str] = field(default_factory=dict)  # the driver that each GPU passed on
    history: HostHistory = field(default_factory=HostHistory)
    # The last kernel message that `events` takes in. Its change alone is not worth a write.
    read_to: int = field(default=-1, compare=False)


class JournalFile:
    """The journal's file in --state-dir. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / _FILE if folder else None
        self._saved = Journal()
        self._failing = False

    def load(self, boot_id: str) -> Journal:
        """Returns what was saved during this boot, or an empty journal."""
        self._saved = Journal(boot_id)
        try:
            if self._path and (saved := json.loads(self._path.read_bytes()))["bootID"] == boot_id:
                self._saved = _from_json(saved)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            _log.warning("ignoring %s, which cannot be read: %s", self._path, error)
        return self._saved

    def save(self, journal: Journal) -> None:
        """Writes the journal unless the file holds it already, so a failed write is retried."""
        if self._path is None or journal == self._saved:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft = self._path.with_name(f"{_FILE}.new")
            draft.write_text(json.dumps(_to_json(journal)))
            draft.replace(self._path)
        except OSError as error:
            if not self._failing:
                _log.warning(
                    "cannot write to %s (%s), and will keep trying; make --state-dir writable",
                    self._path.parent,
                    error.strerror,
                )
            self._failing = True
        else:
            self._saved, self._failing = journal, False


@cache
def _codec() -> TypeAdapter[Journal]:
    return TypeAdapter(Journal)


def _from_json(saved: dict[str, Any]) -> Journal:
    return _codec().validate_python(
        {"boot_id": saved["bootID"], "read_to": saved["readTo"], **_migrated(saved)}
    )


def _migrated(saved: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 wrote no `events`, only `xids`, with neither a time nor a rating."""
    if "events" in saved:
        return saved
    events = [
        {
            "kind": EventKind.NONFATAL_XID if number in SELF_RATED_XIDS else EventKind.XID,
            "device": address,
            "number": number,
        }
        for address, number in saved["xids"]
    ]
    return {**saved, "events": events}


def _to_json(journal: Journal) -> dict[str, object]:
    saved = _codec().dump_python(journal, mode="json", exclude={"boot_id", "read_to"})
    return {"bootID": journal.boot_id, "readTo": journal.read_to, **saved}
