"""The dashboard while its API server hangs, and while its kubeconfig's files are gone."""

import json
import shutil
import signal
import subprocess
from urllib.parse import urlsplit

import yaml

from nodeward_cli.sandbox.processes import nodeward
from tests.support.lab import fetch, wait


def test_an_outage_is_reported_and_outlasted(own_lab, tmp_path):
    lab, files = own_lab, tmp_path / "kube"
    lab.add_node("gpu-1")
    files.mkdir()
    config = yaml.safe_load(lab.kubeconfig.read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    cluster["certificate-authority"] = str(shutil.copy(cluster["certificate-authority"], files))
    (files / "token").write_text(user.pop("token"))
    user["tokenFile"] = str(files / "token")
    (files / "config").write_text(json.dumps(config))
    command = nodeward("dashboard", f"--kubeconfig={files / 'config'}", "--port=0", "-o", "yaml")
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    lab.cleanups.enter_context(process)
    lab.cleanups.callback(process.kill)
    port = urlsplit(process.stdout.readline().split()[-1]).port

    def problems():
        status, text = fetch(port, "/api/fleet")
        assert status == 200
        return json.loads(text)["problems"]

    api_server = lab.sandbox.plane.processes["kube-apiserver"]
    api_server.send(signal.SIGSTOP)
    try:
        wait(lambda: "the API server does not answer" in problems())
        shutil.move(files, tmp_path / "away")
    finally:
        api_server.send(signal.SIGCONT)
    wait(lambda: "the API server does not answer" not in problems())
    assert fetch(port, "/api/nodes/gpu-1")[0] in (200, 422)
    shutil.move(tmp_path / "away", files)
    wait(lambda: not problems())

    process.kill()
    assert "Traceback" not in process.stderr.read()
