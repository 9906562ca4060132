"""Toleration injection, through the real API server."""

from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta

from nodeward_api.names import INJECTED_ANNOTATION, POOL_LABEL
from nodeward_cli.sandbox.processes import free_ports
from nodeward_operator.webhook.certificate import issue
from nodeward_operator.webhook.registration import CONFIGURATION_PATH, SECRET_PATH
from tests.support.builders import gpu_pool, pod, pool
from tests.support.lab import PODS, wait

IN_DEFAULT = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}}}
TOLERATION = {"key": "dedicated", "operator": "Equal", "value": "gpu", "effect": "NoSchedule"}


def start(lab):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    return lab.operator(f"--webhook-listen={address}", f"--webhook-url=https://{address}")


def admitted(lab, body, namespace="default"):
    return lab.api.call("POST", PODS.replace("default", namespace), body, query={"dryRun": "All"})


def injected(lab, body, namespace="default"):
    annotations = admitted(lab, body, namespace)["metadata"].get("annotations", {})
    return annotations.get(INJECTED_ANNOTATION)


def test_pod_that_asks_for_a_pool_gets_its_toleration_and_selector(lab):
    operator = start(lab)
    lab.add_node("a")
    lab.apply(
        gpu_pool(inject=IN_DEFAULT, labels={"hardware": "gpu", "model": "{gpu.product}"}),
        gpu_pool("spare", inject=IN_DEFAULT, labels={"spare": "yes"}, priority=-1),
        gpu_pool("silent", labels={"silent": "yes"}),
        pool("team", labels={"team": "a"}, inject={"namespaceSelector": {}}),
    )
    for name in ("gpu", "spare", "team"):
        wait(lambda name=name: injected(lab, pod("p", labels={POOL_LABEL: name})) == name)

    assert lab.run_pod(pod("train", gpus=1)) == "a"
    spec = lab.pod("train")["spec"]
    assert spec["nodeSelector"] == {"hardware": "gpu"}
    assert [t for t in spec["tolerations"] if "kubernetes.io" not in t["key"]] == [TOLERATION]
    assert injected(lab, pod("p", gpus=1, annotations={POOL_LABEL: "spare"})) == "spare"
    assert injected(lab, pod("p", gpus=1, nodeSelector={"hardware": "old"})) == "spare"
    assert injected(lab, pod("p", labels={POOL_LABEL: "team"}), "kube-public") == "team"
    for body, namespace in [
        (pod("p"), "default"),
        (pod("p", labels={POOL_LABEL: "silent"}), "default"),
        (pod("p", gpus=1, nodeName="a"), "default"),
        (pod("p", gpus=1), "kube-public"),
        (pod("p", labels={POOL_LABEL: "team"}), "kube-system"),
    ]:
        assert injected(lab, body, namespace) is None

    written = lab.api.get(CONFIGURATION_PATH)["metadata"]["generation"]
    lab.sweep()
    lab.stop_cleanly(operator)
    assert lab.api.get(CONFIGURATION_PATH)["metadata"]["generation"] == written
    assert "nodeSelector" not in admitted(lab, pod("p", gpus=1))["spec"]  # it fails open


def test_certificate_is_renewed_before_it_expires_without_a_restart(lab):
    def served():
        return b64decode(lab.api.get(SECRET_PATH)["data"]["server.pem"])

    operator = start(lab)
    lab.apply(gpu_pool(inject=IN_DEFAULT))
    wait(lambda: injected(lab, pod("p", gpus=1)))
    aged = issue("127.0.0.1", datetime.now(UTC) - timedelta(days=300))

    lab.api.merge(SECRET_PATH, {"data": {"server.pem": b64encode(aged).decode()}})

    wait(lambda: served() != aged)
    [webhook] = lab.api.get(CONFIGURATION_PATH)["webhooks"]
    assert b64decode(webhook["clientConfig"]["caBundle"]).count(b"BEGIN CERTIFICATE") == 2
    wait(lambda: operator.log.read_text().count("serving the webhook") >= 2)
    wait(lambda: injected(lab, pod("p", gpus=1)))
