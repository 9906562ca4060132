"""The demo, installed outside the checkout: once from a wheel, once from a git URL."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from nodeward_cli.commands.demo.story import POOL

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def snapshot_of_the_checkout(folder):
    """A repository of the files as they are now, committed or not."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "snapshot")):
        run(*git, *step)
    return folder


def install(requirement, folder):
    uv = find_uv_bin()
    run(uv, "venv", "--python", sys.executable, folder / "env")
    locked = f"--constraint={ROOT / 'requirements.txt'}"
    run(uv, "pip", "install", "--no-verify-hashes", "--python", folder / "env", locked, requirement)
    return folder


def demo(folder):
    kubeconfig, scratch = folder / "kubeconfig", folder / "tmp"
    kubeconfig.write_text("the user's own")
    scratch.mkdir()
    env = {**os.environ, "KUBECONFIG": str(kubeconfig), "TMPDIR": str(scratch), "PYTHONPATH": ""}
    story = run(folder / "env" / "bin" / "kubectl-nodeward", "demo", cwd=folder, env=env)
    assert kubeconfig.read_text() == "the user's own"
    assert list(scratch.iterdir()) == []
    return story


@pytest.mark.timeout(600)
def test_demo_runs_from_a_wheel_and_from_a_git_url_side_by_side(tmp_path):
    source = snapshot_of_the_checkout(tmp_path / "source")
    run(find_uv_bin(), "build", "--out-dir", tmp_path / "dist", source)  # the wheel, from an sdist
    [wheel] = (tmp_path / "dist").glob("*.whl")
    folders = install(wheel, tmp_path / "a"), install(f"git+file://{source}", tmp_path / "b")
    shutil.rmtree(source)

    with ThreadPoolExecutor() as both:
        stories = list(both.map(demo, folders))

    for story in stories:
        in_order = (
            "simulated",
            "gpu-3 +Refused",
            r"serve-\S+ +gpu-2 +Running\s+(train-\S+) +gpu-1 +Running",
            r"waits for pod default/\1 to finish",
            "The Job has succeeded",
            "nodeward.io/drift:NoExecute",
            "Recovered",
        )
        assert re.search(".*".join(in_order), story, re.DOTALL), story
        assert "drift:NoExecute" not in story.partition("The Job has succeeded")[0]


def test_the_demo_plays_the_readmes_pool():
    [pool] = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[:1]
    assert yaml.safe_load(pool) == POOL
