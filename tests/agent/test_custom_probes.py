"""The admin's own commands."""

import subprocess
import sys
from pathlib import Path

import pytest

from nodeward_agent.config import CustomProbe
from nodeward_api.checks import Harm
from tests.agent.rig import verdict
from tests.support.lab import wait

SUCCEEDED, INCONCLUSIVE = "Pass CommandSucceeded", "Unknown CommandInconclusive"


def shell(script, name="x", **limits):
    return CustomProbe(name, ("sh", "-c", script), **{"timeout": 60, **limits})


@pytest.mark.parametrize(
    ("probe", "expected", "fact"),
    [
        (shell("echo ' rack-7 '; echo more"), SUCCEEDED, "rack-7"),
        (shell("echo 42"), SUCCEEDED, 42),
        (shell("echo 007"), SUCCEEDED, "007"),
        (shell("true"), SUCCEEDED, None),
        (
            shell('cat "$NODEWARD_HOST_ROOT/proc/sys/kernel/osrelease"'),
            SUCCEEDED,
            "6.8.0-52-generic",
        ),
        (shell("echo half; exit 1"), "Fail CommandFailed", None),
        (shell("no-such-program"), INCONCLUSIVE, None),
        (CustomProbe("x", ("/no/such/program",)), INCONCLUSIVE, None),
        (shell("kill -9 $$"), INCONCLUSIVE, None),
        (shell("echo half; sleep 600", timeout=0.1), INCONCLUSIVE, None),
        (shell("yes"), INCONCLUSIVE, None),
        (shell("echo 123456", output_limit=3), INCONCLUSIVE, None),
    ],
)
def test_command_gives_a_check_and_only_a_success_gives_a_fact(rig, probe, expected, fact):
    report = rig.build(0).probe(probes=(probe, shell("echo fine", "next")))

    assert (verdict(report, "custom.x"), report.facts.get("custom.x")) == (expected, fact)
    assert report.facts["custom.next"] == "fine"


@pytest.mark.parametrize(
    ("probe", "harm"),
    [
        (shell("false"), Harm.STARTS),
        (shell("false", harm=Harm.RISK), Harm.RISK),
        (shell("false", harm=Harm.NODE, every=60), Harm.NODE),
        (shell("true", harm=Harm.NODE), None),
        (shell("no-such-program", harm=Harm.NODE), None),
    ],
)
def test_only_a_failure_has_the_probes_harm(rig, probe, harm):
    check = rig.build(0).probe(probes=(probe,)).check("custom.x")

    assert (check.harm, check.close_only) == (harm, harm is Harm.RISK)


def test_failure_quotes_the_commands_last_words(rig):
    report = rig.build(0).probe(probes=(shell("echo 'link ib0 is down' >&2; exit 3"),))

    assert report.check("custom.x").message == "sh ended with status 3: link ib0 is down"


@pytest.mark.parametrize(("every", "runs"), [(0, 3), (3600, 1)])
def test_command_runs_no_more_often_than_asked(rig, every, runs):
    counting = shell('cd "$NODEWARD_HOST_ROOT"; echo >> runs; wc -l < runs', every=every)
    prober = rig.build(0).prober(probes=(counting,))

    assert [prober.probe().facts["custom.x"] for _ in range(3)][-1] == runs


def test_what_a_command_leaves_running_is_ended(rig):
    pid = rig.build(0).probe(probes=(shell("sleep 600 & echo $!"),)).facts["custom.x"]

    wait(lambda: not Path(f"/proc/{pid}/cwd").exists())


def test_as_process_1_the_agent_leaves_no_zombie():
    script = """
import ctypes, os
from nodeward_agent.hosts.child import Runner
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER: orphans come here, as to process 1
pid = int(Runner({}).run(["sh", "-c", "sleep 600 & echo $!"], timeout=60, limit=99).stdout)
print(os.path.exists(f"/proc/{pid}"))
"""

    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True) == "False\n"


def test_cached_failure_keeps_its_run_and_is_soon_run_again(rig):
    fails_once = shell('cd "$NODEWARD_HOST_ROOT"; ! mkdir ran', every=3600)
    prober = rig.build(0).prober(probes=(fails_once,))

    checks = [prober.probe().check("custom.x") for _ in range(8)]

    assert [check.status for check in checks] == ["Fail"] * 3 + ["Pass"] * 5
    assert [check.run for check in checks] == [checks[0].run] * 3 + [checks[3].run] * 5
    restarted = rig.probe(probes=(fails_once,)).check("custom.x")
    assert len({"", checks[0].run, checks[3].run, restarted.run}) == 4
