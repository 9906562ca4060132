"""The files that a release's agent left in --state-dir open whole."""

import json

import pytest

from nodeward_agent.repair.ledger import RequestLedger
from nodeward_agent.service.journal import JournalFile
from tests.stored import FOLDER, holds


def releases_with(name):
    files = sorted(FOLDER.glob(f"*/{name}"))
    return pytest.mark.parametrize("file", files, ids=lambda file: file.parent.name)


@releases_with("boot.json")
def test_journal_is_written_back_as_it_was_stored(file, tmp_path):
    old = json.loads(file.read_text())

    JournalFile(tmp_path).save(JournalFile(file.parent).load(old["bootID"]))

    new = json.loads((tmp_path / file.name).read_text())
    xids = [[each["device"], each["number"]] for each in new["events"] if each["kind"] == "xid"]
    assert xids == old.pop("xids", xids)
    assert holds(new, old)


@releases_with("repair.json")
def test_last_repair_attempt_is_written_back_as_it_was_stored(file, tmp_path):
    RequestLedger(tmp_path).save(RequestLedger(file.parent).load())

    assert holds(json.loads((tmp_path / file.name).read_text()), json.loads(file.read_text()))
