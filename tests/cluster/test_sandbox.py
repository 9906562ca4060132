"""`nodeward sandbox`, and how a demo ends."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from nodeward_cli.cluster.manifests import DEPLOY
from nodeward_cli.sandbox.processes import nodeward
from tests.deploy.programs import run, succeeded
from tests.support.in_process import call
from tests.support.lab import fetch, run_nodeward, wait


def programs_in(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [text] if str(folder) in (text := path.read_text(errors="replace")) else []
    return found


def test_sandbox_stays_up_breaks_fixes_and_reboots_a_node_and_leaves_nothing(tmp_path, request):
    (tmp_path / "notes.txt").write_text("the user's")
    request.addfinalizer(lambda: call("sandbox", "down", "--dir", tmp_path))
    up = json.loads(run_nodeward("sandbox", "up", "--dir", tmp_path, "--nodes=1", "-ojson").stdout)

    def kubectl(*arguments):
        flags = f"--kubeconfig={up['kubeconfig']}", f"--cache-dir={tmp_path / 'sandbox'}"
        return subprocess.check_output([up["kubectl"], *flags, *arguments], text=True)

    def problems():
        return kubectl("get", "nwp", "gpu", "-o", "jsonpath={.status.problems[*].reason}")

    def agents():
        return [each for each in programs_in(tmp_path) if "--node=gpu-1" in each]

    def sandbox(*arguments):
        return call("sandbox", *arguments, kubeconfig=up["kubeconfig"])

    kubectl("apply", "-f", DEPLOY / "examples" / "gpu.yaml")
    wait(lambda: "gpu-1" in kubectl("get", "nodes", "-l", "hardware=gpu", "-o", "name"))
    assert sandbox("break", "gpu-1", "driver-mismatch").status == 0
    wait(lambda: problems() == "DriverMismatch")
    succeeded(run("promtool", "check", "config", up["prometheusConfig"]))
    jobs = yaml.safe_load(Path(up["prometheusConfig"]).read_text())["scrape_configs"]
    agent = jobs[1]["static_configs"][0]["targets"][0]
    for url in (up["metrics"], f"http://{agent}/metrics"):
        assert 'reason="DriverMismatch"' in fetch(urlsplit(url).port, "/metrics")[1]
    assert sandbox("fix", "gpu-1").status == 0
    wait(lambda: problems() == "Recovering")
    assert sandbox("break", "gpu-1", "agent-down").status == 0
    wait(lambda: not agents())
    assert "still has: agent-down" in sandbox("reboot", "gpu-1").out
    wait(lambda: problems() == "Rebooted")
    assert sandbox("fix", "gpu-1").status == 0
    wait(lambda: agents() and problems() != "Rebooted")
    assert "it has gpu-1" in sandbox("break", "gpu-9", "xid").error
    assert "driver-mismatch" in sandbox("break", "gpu-1", "fire").error
    assert "is running" in sandbox("up", "--dir", tmp_path).error

    assert sandbox("down", "--dir", tmp_path).status == 0

    wait(lambda: programs_in(f"{tmp_path}/") == [])
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_sandbox_never_overwrites_a_kubeconfig(tmp_path):
    (tmp_path / "kubeconfig").write_text("the user's")
    assert "another --dir" in call("sandbox", "up", "--dir", tmp_path, "--bare").error
    assert "no sandbox in" in call("sandbox", "down", "--dir", tmp_path).error
    assert (tmp_path / "kubeconfig").read_text() == "the user's"


def test_ctrl_c_ends_the_demo_and_all_that_it_started(tmp_path):
    env = {**os.environ, "TMPDIR": str(tmp_path), "KUBECONFIG": "/nonexistent"}
    with subprocess.Popen(nodeward("demo"), env=env, stderr=subprocess.PIPE, text=True) as demo:
        wait(lambda: any("kube-apiserver" in each for each in programs_in(tmp_path)), seconds=240)
        demo.send_signal(signal.SIGINT)
        _, errors = demo.communicate()

    assert demo.returncode == 130
    assert "Traceback" not in errors
    assert programs_in(tmp_path) == list(tmp_path.iterdir()) == []
