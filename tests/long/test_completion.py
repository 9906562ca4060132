"""Completion in a real bash and a real kubectl, which start a process for each Tab."""

import os
import subprocess
import sys
from pathlib import Path

from tests.cluster.callers import kubectl_apply
from tests.support.builders import gpu_pool, pod
from tests.support.lab import PODS


def test_bash_and_kubectl_complete_the_names_in_the_cluster(lab):
    lab.add_silent_node("gpu-1")
    lab.add_silent_node("cpu-1")
    kubectl_apply(lab, gpu_pool())
    lab.api.create(PODS, pod("web", schedulerName="none"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "KUBECONFIG": str(lab.kubeconfig)}
    script = """
        source <(nodeward completion bash)
        tab() {
            COMP_WORDS=(nodeward "$@") COMP_CWORD=$# COMPREPLY=()
            _nodeward_completion nodeward
            echo "${COMPREPLY[@]}"
        }
        tab expl; tab explain g; tab plan --delete ''; tab why ''
    """

    bash = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    kubectl = subprocess.run(
        [lab.sandbox.folder.kubectl, "__complete", "nodeward", "explain", ""],
        env=env,
        capture_output=True,
        text=True,
    )

    assert bash.stdout.splitlines() == ["explain", "gpu-1", "gpu", "web"]
    assert kubectl.stdout.split() == ["cpu-1", "gpu-1", ":4"]
