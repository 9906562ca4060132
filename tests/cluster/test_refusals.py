"""What a real API server answers when policies, webhooks and limits stand in the operator's way."""

import ssl
from base64 import b64encode
from datetime import UTC, datetime

from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from nodeward_api.names import (
    CLOCK_SKEW_ANNOTATION,
    NODES_PATH,
    REPORTS_PATH,
    TROUBLE_ANNOTATION,
)
from nodeward_operator.webhook.certificate import issue, public_part
from tests.long.faults import skewed
from tests.support.builders import DRIFT, MOVE, STARTUP, UNREADY, gpu_pod, gpu_pool
from tests.support.lab import ADMISSION, LEASE, PODS, wait

BROKEN = {"failing": ["gpu.driver"]}
QUICK = {"after": "0s", "recoverAfter": "0s", "haltAbove": "100%", "maxConcurrent": 1}
ANNOTATIONS_LIMIT = 256 * 1024


def guard_taints(lab, expression):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["nodes"]}
    policy = {
        "matchConstraints": {"resourceRules": [{**rule, "operations": ["UPDATE"]}]},
        "variables": [{"name": "taints", "expression": "object.spec.?taints.orValue([])"}],
        "validations": [{"expression": f"object.metadata.name != 'guarded' || ({expression})"}],
    }
    binding = {"policyName": "guard", "validationActions": ["Deny"]}
    for kind, spec in (("policies", policy), ("policybindings", binding)):
        path = f"{ADMISSION}/validatingadmission{kind}"
        lab.api.create(path, {"metadata": {"name": "guard"}, "spec": spec})
        lab.cleanups.callback(lab.api.delete, f"{path}/guard")


def test_guarded_taint_full_annotations_and_an_undated_report_stop_nothing_else(lab):
    lab.add_node("guarded", taints=[STARTUP])
    guard_taints(lab, f"variables.taints.exists(t, t.key == '{STARTUP['key']}')")
    wait(lambda: lab.is_refused(f"{NODES_PATH}/guarded", {"spec": {"taints": None}}))
    for name in ("full", "undated"):
        lab.add_node(name)
    lab.api.merge(f"{REPORTS_PATH}/undated", {"metadata": {"managedFields": [{}]}})
    lab.apply(gpu_pool(startupTaints=[STARTUP["key"]], onDrift=QUICK))
    lab.operator()
    lab.wait_for(ready=3)
    assert STARTUP["key"] in lab.condition("Conflict")["message"]
    assert lab.node("guarded").labels["hardware"] == "gpu"
    annotations = lab.api.get(f"{NODES_PATH}/full")["metadata"]["annotations"]
    room = ANNOTATIONS_LIMIT - sum(len(key + value) for key, value in annotations.items())
    lab.patch_node("full", metadata={"annotations": {"filler": "x" * (room - 20)}})

    lab.keep_reporting("guarded", "full", "undated", **BROKEN)

    wait(lambda: DRIFT in lab.taints("guarded") & lab.taints("undated"))
    lab.wait_for_words("full", "Too long")
    assert UNREADY in lab.taints("full")
    assert "managedFields" not in lab.api.get(f"{REPORTS_PATH}/undated")["metadata"]


def test_dead_webhook_and_a_wrong_clock_show_on_the_lease_and_readyz_but_fail_no_probe(lab):
    lab.add_node("a")
    remove = lab.add_webhook("nodes", "UPDATE")
    wait(lambda: lab.is_refused(f"{NODES_PATH}/a"))
    lab.apply(gpu_pool(onDrift=QUICK))
    operator, fetch = lab.serving_operator()
    skewed.restart(operator, 1200)

    wait(lambda: "guard.example.com" in fetch("/readyz")[1])

    assert [fetch(route)[0] for route in ("/readyz", "/readyz?exclude=writes")] == [503, 200]
    assert (lab.status()["headline"], lab.problem("a")["reason"]) == ("Degraded", "PatchFailed")
    annotations = wait(lambda: lab.api.get(LEASE)["metadata"].get("annotations"))
    assert abs(int(annotations[CLOCK_SKEW_ANNOTATION]) - 1200) < 30
    wait(lambda: TROUBLE_ANNOTATION in lab.api.get(LEASE)["metadata"]["annotations"])
    remove()
    wait(lambda: not lab.is_refused(f"{NODES_PATH}/a"))
    lab.report("a", gpus=8)
    lab.wait_for(ready=1, headline="Ready")  # by its own clock, that report is stale
    wait(lambda: fetch("/readyz")[0] == 200)


def test_pod_that_a_webhook_keeps_goes_once_that_allows_it_or_at_the_deadline(lab, tmp_path):
    kept, asked_of_the_first = {"a-vm", "b-vm"}, []

    async def keep_the_vms(request):
        asked = (await request.json())["request"]
        status = {"code": 429, "message": "it is being migrated"}
        response = {"uid": asked["uid"], "allowed": asked["name"] not in kept, "status": status}
        if asked["name"] == "a-vm":
            asked_of_the_first.append((asked["dryRun"], response["allowed"]))
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        return web.json_response({**review, "response": response})

    pem, tls = tmp_path / "server.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    pem.write_bytes(issue("127.0.0.1", datetime.now(UTC)))
    tls.load_cert_chain(pem)
    app = web.Application()
    app.router.add_post("/", keep_the_vms)
    server = Server(app, host="127.0.0.1")
    lab.run(server.start_server(ssl=tls))
    lab.cleanups.callback(lambda: lab.run(server.close()))
    authority = b64encode(public_part(pem.read_bytes())).decode()
    client = {"url": f"https://127.0.0.1:{server.port}/", "caBundle": authority}
    lab.add_webhook("pods/eviction", "CREATE", client=client)
    lab.operator()
    lab.add_node("a")
    lab.apply(gpu_pool(onDrift=QUICK | {"action": "Drain"}))
    for name in ("a-vm", "b-vm", "c-web"):
        lab.run_pod(gpu_pod(name, annotations=MOVE))

    lab.keep_reporting("a", **BROKEN)

    assert "being migrated" in wait(lambda: lab.condition("EvictionBlocked"))["message"]
    wait(lambda: [pod["metadata"]["name"] for pod in lab.list(PODS)] == ["a-vm", "b-vm"])
    kept.remove("a-vm")
    wait(lambda: lab.pod("a-vm") is None)
    # Had the dry run removed the pod, no call would have followed it.
    assert asked_of_the_first[-2:] == [(True, True), (False, True)]
    assert asked_of_the_first.count((False, False)) == 1
    assert "deletionTimestamp" not in lab.pod("b-vm")["metadata"]
    lab.apply(gpu_pool(onDrift=QUICK | {"action": "Drain", "deadline": "1s"}))
    wait(lambda: not lab.list(PODS))
