"""Keeps the repair requests in --state-dir, so that none is carried out twice.

A request is claimed by creating an empty file, which only one agent can do, and only once. The
last request's progress is in `repair.json`, whose loss costs an answer and never that guarantee.
"""

import hashlib
import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from nodeward_agent.repair.errors import RefusedError
from nodeward_api.repair import RepairAnswer

_FILE = "repair.json"
_CLAIMS = "requests"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Attempt:
    """How far the last request got. This is a stored format."""

    boot_id: str
    answer: RepairAnswer
    rebooting: bool = False  # systemd has accepted the reboot
    persistence_off: tuple[str, ...] = ()  # the GPUs on which it is still to be turned on again


class RequestLedger:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def claim(self, request_id: str) -> bool:
        """True the first time for each id. Raises RefusedError if that cannot be written down."""
        if self.folder is None:
            raise RefusedError("the agent could not remember the request; give it --state-dir")
        name = hashlib.sha256(request_id.encode()).hexdigest()
        try:
            (self.folder / _CLAIMS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._unwritable(error) from None
        try:
            (self.folder / _CLAIMS / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError as error:
            raise self._unwritable(error) from None
        return True

    def load(self) -> Attempt | None:
        if self.folder is None:
            return None
        try:
            saved = (self.folder / _FILE).read_bytes()
            return _codec().validate_json(saved)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError):
            _log.warning("ignoring %s, which cannot be read", self.folder / _FILE)
        return None

    def save(self, attempt: Attempt) -> None:
        """Raises RefusedError if the attempt cannot be written down."""
        if self.folder is None:
            return
        draft = self.folder / f"{_FILE}.new"
        try:
            draft.write_bytes(_codec().dump_json(attempt))
            draft.replace(self.folder / _FILE)
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> RefusedError:
        return RefusedError(
            f"the agent cannot write to {self.folder} ({error.strerror}); make --state-dir writable"
        )


@cache
def _codec() -> TypeAdapter[Attempt]:
    return TypeAdapter(Attempt)
