"""etcd is put back to an earlier copy under a running operator, so resourceVersions go back."""

import shutil
import signal
from pathlib import Path

from tests.support.builders import UNREADY, gpu_pool, pool
from tests.support.lab import open_lab, wait


def test_operator_lists_again_after_a_restore(tmp_path):
    with open_lab(tmp_path / "sandbox", controllers=False) as lab:
        plane, backup = lab.sandbox.plane, tmp_path / "backup"
        etcd, server = plane.processes["etcd"], plane.processes["kube-apiserver"]
        [data] = (Path(w.partition("=")[2]) for w in map(str, etcd.command) if "--data-dir" in w)

        def while_stopped(action):
            server.stop()
            etcd.stop(signal.SIGTERM)
            action()
            etcd.start()
            server.start()
            lab.run(plane.ready())

        lab.add_node("a")
        lab.apply(gpu_pool())
        while_stopped(lambda: shutil.copytree(data, backup))
        operator = lab.operator()
        lab.apply(pool("lost", labels={"lost": "true"}))
        for _ in range(500):
            lab.report("a")
        lab.wait_for("lost", ready=1)

        while_stopped(lambda: (shutil.rmtree(data), shutil.copytree(backup, data)))

        lab.wait_for(ready=1)
        lab.report("a", failing=["gpu.driver"])
        wait(lambda: UNREADY in lab.taints("a"))
        assert "lost" not in lab.node("a").labels
        assert "Traceback" not in operator.log.read_text()
