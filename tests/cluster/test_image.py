"""What the operator meets in its container and nowhere else."""

import re
import sys

from nodeward_cli.cluster.manifests import DEPLOY
from nodeward_cli.sandbox.processes import Process
from tests.support.builders import gpu_pool
from tests.support.lab import wait

AS_A_NAMELESS_USER = """
import pwd
pwd.getpwuid = {}.__getitem__
from nodeward_cli.main import main
main()
"""


def test_operator_runs_in_the_images_environment_as_a_user_that_passwd_lacks(lab):
    last_stage = (DEPLOY / "Containerfile").read_text().rpartition("\nFROM ")[2]
    settings = " ".join(re.findall(r"^ENV (.*)", last_stage, re.M)).split()
    program = [sys.executable, "-P", "-c", AS_A_NAMELESS_USER]
    command = ["env", "-i", *settings, *program, "operator", f"--kubeconfig={lab.kubeconfig}"]
    operator = Process(command, lab.sandbox.folder.log("operator"))
    lab.cleanups.callback(operator.stop)

    lab.add_node("n1")
    lab.apply(gpu_pool())

    wait(lambda: operator.check() or lab.state("n1") == "Ready")
