"""The GitHub workflows, as far as they can be checked without GitHub."""

from nodeward_cli.cluster.manifests import DEPLOY
from tests.deploy.programs import program, run, succeeded
from tests.support.lab import run_nodeward

GITHUB = DEPLOY.parent / ".github"


def test_actionlint_and_shellcheck_find_nothing():
    shellcheck = f"-shellcheck={program('shellcheck', '0.11')}"
    workflows = sorted((GITHUB / "workflows").iterdir())
    succeeded(run(program("actionlint", "1.7"), shellcheck, *workflows))


def test_its_pool_is_valid():
    succeeded(run_nodeward("lint", GITHUB / "kind-pool.yaml"))
