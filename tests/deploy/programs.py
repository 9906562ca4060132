"""Real programs from conda-forge, fetched on first use."""

import asyncio
import json
import os
import subprocess
from functools import cache

import yaml

from nodeward_cli.cluster.manifests import DEPLOY
from nodeward_cli.sandbox.binaries import package_programs

CHART = DEPLOY / "chart"
PRESETS = sorted((CHART / "presets").glob("*.yaml"))
IMAGE = "--set=image.repository=registry.example.com/nodeward"
HELM_3, HELM_4 = "3.19", "4.2"


@cache
def program(name, version, package=None):
    return asyncio.run(package_programs(package or name, version)) / name


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def succeeded(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def helm(*arguments, version=HELM_4, lab=None, **options):
    """It can reach no cluster but the lab's."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("HELM_")}
    env["KUBECONFIG"] = str(lab.kubeconfig if lab else "/nonexistent")
    if lab:
        env["KUBECACHEDIR"] = str(lab.sandbox.folder.state / "helm")
    return run(program("helm", version, "kubernetes-helm"), *arguments, env=env, **options)


def template(*flags, **values):
    return helm("template", CHART, IMAGE, "--values=-", *flags, input=json.dumps(values))


def render(*flags, **values):
    """The chart's objects, by "Kind/name". The uninstall Job is among them."""
    values.setdefault("uninstall", {"jobInTemplate": True})
    bodies = yaml.load_all(succeeded(template(*flags, **values)), yaml.CSafeLoader)
    return {f"{body['kind']}/{body['metadata']['name']}": body for body in bodies if body}


def pod_spec(workload):
    return workload["spec"]["template"]["spec"]
