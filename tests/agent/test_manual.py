"""The manual says what the code declares."""

import re

from nodeward_agent.config import Config, CustomProbe, read_config
from nodeward_api.reasons import REASONS
from nodeward_api.status import Reason
from tests.agent.manual import PAGE, filled
from tests.agent.rig import verdict


def test_tables_are_current():
    page = PAGE.read_text()

    assert page == filled(page), "run scripts/generate"


def test_every_reason_of_the_agent_is_listed_and_no_reason_is_made_up():
    listed = set(
        re.findall(r"^\| `([A-Z]\w+)` \| (?:Pass|Fail|Unknown|Skipped) ", PAGE.read_text(), re.M)
    )
    agents = {reason.name for reason in REASONS}

    assert agents <= listed <= agents | set(Reason)


def test_config_examples_have_the_true_defaults_and_work(rig, tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", PAGE.with_name("agent.md").read_text(), re.S)
    (tmp_path / "defaults").write_text(blocks[0])
    (tmp_path / "probes").write_text(blocks[1])

    assert read_config(tmp_path / "defaults") == Config()
    [probe] = read_config(tmp_path / "probes").probes
    rig.build(0).write({"etc/rack": "r7\n"})
    report = rig.probe(probes=(CustomProbe(probe.name, probe.command, timeout=60),))
    assert verdict(report, "custom.rack") == "Pass CommandSucceeded"
    assert report.facts["custom.rack"] == "r7"
