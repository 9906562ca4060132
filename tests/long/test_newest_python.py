"""Python 3.13 checks certificates more strictly than kubectl does."""

import os
import sys

import pytest

from nodeward_cli.cluster.manifests import DEPLOY
from tests.deploy.programs import program, run, succeeded

ROOT = DEPLOY.parent


@pytest.mark.timeout(900)
def test_kubeconfigs_lead_to_kubectls_cluster_on_python_3_13(tmp_path):
    uv, python = (sys.executable, "-m", "uv"), tmp_path / "venv/bin/python"
    succeeded(run(*uv, "venv", "--python", program("python", "3.13"), tmp_path / "venv"))
    succeeded(run(*uv, "pip", "install", "--python", python, "-r", ROOT / "requirements-dev.txt"))
    sources = os.pathsep.join(str(ROOT / name) for name in ("crds", "cli", "agent", "operator"))
    tests = "tests/deploy/test_same_cluster_as_kubectl.py"

    output = run(python, "-m", "pytest", tests, cwd=ROOT, env={**os.environ, "PYTHONPATH": sources})

    assert "Python 3.13." in succeeded(output)
