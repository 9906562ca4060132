"""What the real kubelet does to the pods that nodeward means to leave on a failing node."""

from nodeward_api.names import PODS_PATH
from tests.node.harness.node import DEDICATED, runnable, wait
from tests.support import builders
from tests.support.builders import DRIFT, UNREADY, daemon_set, gpu_pod
from tests.support.lab import DEPLOYMENTS, JOBS, PODS

SYSTEM_DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"


def lose_the_driver(node):
    node.lab.cleanups.callback(node.mount_driver)
    node.unmount_driver()
    node.wait_for_state("Drifted")


def restart_the_kubelet(node):
    node.run("systemctl restart kubelet")
    # A kubelet judges the pods that it finds before it starts a new one.
    node.start_pod(builders.pod("later", tolerations=[{"operator": "Exists"}]))


def test_spared_pod_outlives_a_kubelet_restart(node):
    node.admit({"action": "Quarantine"})
    container = node.start_pod(gpu_pod("job", gpus=1))
    lose_the_driver(node)
    assert UNREADY in node.taints()

    restart_the_kubelet(node)

    assert node.container("job") == container
    assert node.is_alive(container)
    assert list(node.gpu_holders().values()) == ["default/job"]


def test_job_finishes_through_a_driver_mismatch_a_service_moves_and_no_execute_follows(node):
    lab = node.lab
    node.admit()
    train, web = builders.job("train", gpus=1), builders.deployment("web")
    for path, body in ((JOBS, train), (DEPLOYMENTS, web)):
        runnable(body["spec"]["template"])
        lab.cleanups.callback(lab.api.delete, path, {"propagationPolicy": "Background"})
    until_told = "until [ -e /done ]; do /busybox sleep 1; done"
    train["spec"]["template"]["spec"]["containers"][0]["command"] = [
        "/busybox",
        "sh",
        "-c",
        until_told,
    ]
    wait(lambda: node.allocatable_gpus())
    lab.api.create(JOBS, train)
    lab.api.create(DEPLOYMENTS, web)
    [job], [service] = wait(lambda: lab.running("train")), wait(lambda: lab.running("web"))
    container, services_container = node.container(job), node.container(service)

    node.mismatch_the_driver()

    node.wait_for_check("gpu.driver", "Fail", "DriverMismatch")
    wait(lambda: not lab.pod(service), "the service leaves")
    assert not node.is_alive(services_container)
    assert node.wait_until_it_waits("JobsFinishing").pods == (f"default/{job}",)

    restart_the_kubelet(node)

    assert node.container(job) == container
    assert node.is_alive(container)
    assert list(node.gpu_holders().values()) == [f"default/{job}"]
    assert node.taints() == {DEDICATED, UNREADY}
    assert not lab.running("web")

    assert lab.kubectl("exec", job, "--", "/busybox", "touch", "/done").returncode == 0

    wait(lambda: DRIFT in node.taints(), "NoExecute follows")
    assert "hardware" not in node.labels()
    status = wait(lambda: (s := lab.api.get(f"{JOBS}/train")["status"]).get("succeeded") and s)
    assert "failed" not in status


def test_installers_pod_starts_on_a_node_that_is_cordoned_for_its_sake(node):
    installer = daemon_set("nvidia-driver-daemonset", tolerations=[builders.DEDICATED])
    template = runnable(installer["spec"]["template"])
    template["spec"]["containers"][0]["securityContext"] = {"privileged": True}
    node.lab.api.create(SYSTEM_DAEMON_SETS, installer)
    node.lab.cleanups.callback(node.lab.api.delete, SYSTEM_DAEMON_SETS)

    def running():
        pods = node.lab.list(PODS_PATH, labelSelector="app=nvidia-driver-daemonset")
        return {pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Running"}

    node.admit()
    [first] = wait(running)
    lose_the_driver(node)
    assert node.body()["spec"]["unschedulable"]
    assert not {UNREADY, DRIFT} & node.taints()
    node.lab.api.create(PODS, runnable(builders.pod("other", tolerations=[builders.DEDICATED])))

    node.lab.api.delete(f"/api/v1/namespaces/kube-system/pods/{first}")

    wait(lambda: running() - {first}, "the installer has a new pod")
    assert "nodeName" not in node.lab.pod("other")["spec"]

    node.mount_driver()

    wait(lambda: node.container("other"), "the node is open again")
    assert not node.body()["spec"].get("unschedulable")
