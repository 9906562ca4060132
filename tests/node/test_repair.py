"""The agent's remedies, carried out through the node's real systemd."""

from nodeward_api.names import BURN_IN_NAMESPACE
from tests.node.harness import containerd, gpus
from tests.node.harness.node import DEDICATED, runnable, wait
from tests.support import builders
from tests.support.builders import UNREADY, gpu_pod
from tests.support.lab import PODS

BURN_IN = f"/api/v1/namespaces/{BURN_IN_NAMESPACE}"


def containerd_pid(node):
    return node.run("systemctl show --property=MainPID --value containerd")


def test_agent_restarts_a_containerd_that_runs_with_an_old_config(node):
    node.admit(repair={"remedies": ["RestartRuntime"]})
    container = node.start_pod(gpu_pod("job", gpus=1))
    node.lab.cleanups.callback(node.use_containerd, "1.7")

    # The daemon starts without its NVIDIA handler, and then the file has the handler again.
    node.machine.write("/run/good.toml", containerd.config("1.7"))
    node.machine.write(containerd.CONFIG, containerd.config("1.7", nvidia=False))
    node.run(f"systemctl restart containerd; cp /run/good.toml {containerd.CONFIG}")
    stale = containerd_pid(node)

    wait(lambda: node.report().get("repair", {}).get("result") == "Succeeded")
    node.wait_for_state("Ready")
    assert containerd_pid(node) != stale
    assert "nvidia" in node.facts()["runtime.handlers"]
    assert node.is_alive(container)


def test_xid_evicts_only_its_gpus_pod_and_ends_in_a_reboot_a_burn_in_and_ready(node):
    template = runnable(builders.pod("quick", gpus=len(gpus.ADDRESSES)))
    template["spec"]["containers"][0]["command"] = ["/busybox", "true"]
    node.lab.api.create(
        f"{BURN_IN}/podtemplates", {"metadata": {"name": "quick"}, "template": template}
    )
    node.lab.cleanups.callback(node.lab.api.delete, f"{BURN_IN}/podtemplates")
    node.admit(repair={"remedies": ["Reboot"]}, burnIn={"template": "quick"})
    wait(lambda: not node.lab.list(f"{BURN_IN}/pods"))
    containers = {name: node.start_pod(gpu_pod(name, gpus=1)) for name in ("one", "two")}
    holders = node.gpu_holders()
    spared, hit = (holders[gpu["uuid"]].removeprefix("default/") for gpu in node.report()["gpus"])
    boot, burn_ins = node.report()["bootID"], node.lab.history(f"{BURN_IN}/pods")

    node.log_xid(1, "119, pid=4242, name=python, Timeout waiting for RPC response from GSP!")

    wait(lambda: not node.lab.pod(hit), "the failing GPU's pod is evicted")
    assert node.wait_until_it_waits("JobsFinishing").pods == (f"default/{spared}",)
    assert node.taints() == {DEDICATED, UNREADY}
    assert "deletionTimestamp" not in node.lab.pod(spared)["metadata"]
    assert node.is_alive(containers[spared])

    node.lab.api.delete(f"{PODS}/{spared}")  # its work is done, and the repair has waited for that

    node.machine.await_next_boot()
    wait(lambda: node.taints() == {DEDICATED} and node.state() == "Ready", "the node is open")
    assert node.report()["bootID"] != boot
    assert "Succeeded" in {pod["status"]["phase"] for pod in burn_ins}
