"""`nodeward why`, as a person runs it."""

import pytest
import yaml

from nodeward_api.incident import EVICTED_EVENT
from nodeward_api.names import EVENTS_PATH
from nodeward_cli.sandbox.hosts import Machine
from nodeward_cli.scheduling.parse import PREFERRED, REQUIRED
from tests.cluster.callers import add_incident, reader
from tests.support.builders import DEDICATED, STARTUP, gpu_pod, gpu_pool, pod, pool
from tests.support.in_process import call, on_a_terminal
from tests.support.lab import PODS, wait

CPU = {"machine": Machine(), "gpus": 0}
DRIVER = ["gpu.driver"]


def why(lab, *arguments):
    return call("why", *arguments, kubeconfig=lab.kubeconfig)


def refused(lab, body):
    name = lab.api.create(PODS, body)["metadata"]["name"]
    wait(lambda: lab.pod(name)["status"].get("conditions"))
    return why(lab, name, "-ojson").data


def test_every_obstacle_is_named_where_the_scheduler_names_the_first(lab):
    labels = {"disk": "hdd", "kubernetes.io/os": "windows"}  # so that no agent takes any room
    lab.add_node("cpu-1", labels=labels, taints=[DEDICATED], **CPU)
    lab.patch_node("cpu-1", spec={"unschedulable": True})
    terms = [
        {"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["8"]}]},
        {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["cpu-1"]}]},
    ]
    near = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"a": "b"}}}
    spread = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    body = pod(
        "all",
        gpus=1,
        initContainers=[{"name": "i", "image": "i", "resources": {"requests": {"cpu": "500"}}}],
        nodeSelector={"disk": "ssd"},
        affinity={
            "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}},
            "podAffinity": {REQUIRED: [near]},
        },
        topologySpreadConstraints=[{**spread, "labelSelector": {}}],
        volumes=[
            {"name": "data", "iscsi": {"targetPortal": "a", "iqn": "iqn.2000-01.a:b", "lun": 0}}
        ],
    )

    data, table = refused(lab, body), why(lab, "pod/all", "--all")

    assert [(each["rule"], each["found"]) for each in data["nodes"][0]["obstacles"]] == [
        ("cordoned", ""),
        ("taint dedicated=gpu:NoSchedule", ""),
        ("nodeSelector disk=ssd", "has disk=hdd"),
        (
            "node affinity cores>8 or metadata.name!=cpu-1",
            "term 1 misses cores>8; term 2 misses metadata.name!=cpu-1",
        ),
        ("needs 500 cpu", "8 of 8 free"),
        ("needs 1 nvidia.com/gpu", "has none"),
        ("spread of any pod over zone, maxSkew 1", "has no zone"),
        ("affinity to pods with a=b by kubernetes.io/hostname", "none in cpu-1"),
    ]
    assert data["schedulerCounts"] == {"node(s) were unschedulable": 1}
    assert "volumes (data)" in data["notModelled"]["thisPod"][0]
    assert (table.status, table.err, "\x1b" in table.out) == (1, "", False)
    assert table.out.startswith("Pod default/all is Pending. It fits 0 of 1 node.")
    assert "needs 500 cpu (8 of 8 free)" in table.out
    assert yaml.safe_load(why(lab, "default/all", "-oyaml").out)["nodes"] == data["nodes"]
    shown = on_a_terminal("why", "all", kubeconfig=lab.kubeconfig)
    assert "Reading pods" in shown
    assert "\x1b[1mObstacles" in shown


def test_an_obstacle_is_traced_to_the_pool_and_the_check_behind_it(lab):
    lab.operator()
    labels = {"hardware": "gpu", "model": "{gpu.product}"}
    lab.apply(gpu_pool(labels=labels, startupTaints=[STARTUP["key"]]))
    lab.apply(pool("trial", mode="Preview", labels={"trial": "on"}))
    lab.apply(
        pool(
            "arm",
            match=[{"fact": "arch", "operator": "In", "values": ["arm64"]}],
            labels={"cpu": "arm"},
        )
    )
    for name in ("gpu-1", "gpu-2", "gpu-3"):
        lab.add_node(name, failing=DRIVER, taints=[STARTUP], labels={"rack": "new"})
    lab.add_node("gpu-4")
    lab.add_node("cpu-1", **CPU)
    lab.wait_for(ready=1, refused=3)
    lab.report("gpu-4", failing=DRIVER)
    lab.wait_for(suspect=1)

    def causes(name, **selector):
        data = refused(lab, gpu_pod(name, nodeSelector=selector))
        assert not any("add the toleration" in hint for hint in data["hints"])
        return [each["message"] for each in data["causes"]]

    first, second = causes("train", hardware="gpu")
    assert first == (
        "3 nodes would be hardware=gpu, but are Refused in pool gpu: gpu.driver broke; fix; "
        "it is admitted as soon as a report shows that it passes"
    )
    assert second.startswith(
        "1 node that the pod selects carries the taint nodeward.io/unready:NoSchedule, "
        "being Suspect in pool gpu: gpu.driver broke"
    )
    assert "3 nodes would be model=Tesla-T4" in causes("t4", model="Tesla-T4")[0]
    assert causes("a100", model="A100") == []
    assert "example.com/unverified:NoSchedule, being Refused" in causes("new", rack="new")[0]
    assert causes("far", hardware="gpu", zone="b") == [], "no repair gives a node another zone"
    huge = gpu_pod("huge")
    huge["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "900"}}
    data = refused(lab, huge)
    assert (data["causes"], data["hints"][0][:20]) == ([], "No node has 900 cpu;")
    assert "the pool is in Preview" in causes("trial", trial="on")[0]
    assert "Pool arm gives cpu=arm, but no node is in it" in causes("arm", cpu="arm")[0]


def test_near_misses_are_suggested(lab):
    labels = {"hardware": "gpu", "disktype": "ssd", "fast": "true"}
    lab.add_node("gpu-1", labels=labels, taints=[DEDICATED])
    selector = {"hardwre": "gpu", "disktype": "SSD", "fast": "ture"}

    typos = refused(lab, pod("a", nodeSelector=selector, tolerations=[{"key": "dedicated"}]))
    half = refused(lab, pod("b", nodeSelector={"hardware": "gpu"}))

    toleration = '{key: dedicated, value: "gpu", effect: NoSchedule}'
    assert typos["hints"] == [
        "No node or pool has disktype=SSD; did you mean disktype=ssd? Case matters",
        "No node or pool has fast=ture; did you mean fast=true?",
        "No node or pool has hardwre=gpu; did you mean hardware=gpu?",
        "A toleration misses the taint dedicated=gpu:NoSchedule, as it has no value, and its "
        f"operator is not Exists; write {toleration}",
    ]
    assert half["hints"][0].endswith(f"add the toleration {toleration}")


def test_the_ranking_is_the_order_in_which_the_scheduler_chooses(lab):
    def prefer(weight, key):
        return {
            "weight": weight,
            "preference": {"matchExpressions": [{"key": key, "operator": "Exists"}]},
        }

    soft = {"key": "spot", "effect": "PreferNoSchedule"}
    for name, keys in {"a": "", "b": "x", "c": "xy", "d": "y", "e": "xy", "f": "xy"}.items():
        labels = {**dict.fromkeys(keys, ""), "kubernetes.io/os": "windows"}  # all equally empty
        lab.add_node(name, labels=labels, taints=[soft] * (name == "e"), **CPU)
    lab.run_pod(pod("noisy", labels={"app": "noisy"}, nodeName="f"))
    term = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": {"app": "noisy"}},
    }
    affinity = {
        "nodeAffinity": {PREFERRED: [prefer(20, "x"), prefer(60, "y")]},
        "podAntiAffinity": {PREFERRED: [{"weight": 10, "podAffinityTerm": term}]},
    }
    lab.api.create(PODS, pod("held", affinity=affinity, schedulingGates=[{"name": "a.b/wait"}]))

    answer = why(lab, "held", "-ojson")

    ranking = [(r["node"], r["nodeWeight"], r["podWeight"]) for r in answer.data["ranking"]]
    assert ranking == [
        ("c", 80, 0),
        ("d", 60, 0),
        ("b", 20, 0),
        ("f", 80, -10),
        ("a", 0, 0),
        ("e", 80, 0),
    ]
    assert (answer.status, answer.data["gates"]) == (1, ["a.b/wait"])
    others = [{"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["none"]}]
    for number, (node, *_) in enumerate(ranking[:3]):
        affinity["nodeAffinity"][REQUIRED] = {"nodeSelectorTerms": [{"matchExpressions": others}]}
        assert lab.run_pod(pod(f"p{number}", affinity=affinity)) == node
        others[0]["values"].append(node)


def test_a_pod_that_bypassed_the_scheduler_is_told_from_one_that_did_not(lab):
    lab.add_node("gpu-1", labels={"hardware": "gpu"}, taints=[DEDICATED])
    lab.run_pod(gpu_pod("scheduled", gpus=4))
    lab.run_pod(pod("pinned", nodeName="gpu-1"))

    scheduled, pinned = (why(lab, name, "-ojson") for name in ("scheduled", "pinned"))

    assert (scheduled.status, scheduled.data["bypassedScheduler"]) == (0, False)
    assert scheduled.data["fits"], "its own GPUs are not in its way"
    assert (pinned.data["bypassedScheduler"], pinned.data["node"]) == (True, "gpu-1")
    assert pinned.data["notes"][1].endswith("now: taint dedicated=gpu:NoSchedule")

    rejected = {"phase": "Failed", "reason": "OutOfcpu", "message": "no room"}
    lab.api.merge(f"{PODS}/pinned/status", {"status": rejected})
    failed = why(lab, "pinned")
    assert (failed.status, "The kubelet says: OutOfcpu: no room" in failed.out) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing"], 'no pod nothing in the namespace default; "kubectl get pods -n default"'),
        (["trainer"], "did you mean trainer-5d4f?"),
        (["trianer-5d4f"], "did you mean trainer-5d4f?"),
        (["trainer-5d4f", "-n", "kube-system"], "did you mean default/trainer-5d4f?"),
        (["../nodes"], "not a Kubernetes name"),
        (["a/b", "-n", "c"], "not a pod in the namespace c"),
    ],
)
def test_a_pod_that_is_not_there_gets_one_line(lab, arguments, words):
    lab.api.create(PODS, pod("trainer-5d4f"))

    assert words in why(lab, *arguments).error


def test_it_answers_as_far_as_the_rights_allow(lab):
    lab.apply(gpu_pool())
    lab.add_node("gpu-1")
    refused(lab, gpu_pod("a"))
    with_nodes = reader(lab, "why-nodes", "nodes")
    alone = reader(lab, "why-alone", "leases")
    for account in ("why-nodes", "why-alone"):
        let_read_pods_in_default(lab, account)

    def answer(kubeconfig):
        wait(lambda: call("why", "a", kubeconfig=kubeconfig).status == 1)
        return call("why", "a", "-ojson", kubeconfig=kubeconfig).data

    most, least = answer(with_nodes), answer(alone)

    assert most["obstacles"][0]["rule"] == "nodeSelector hardware=gpu"
    assert any("goes without the pools" in note for note in most["notes"])
    assert any("pods of other namespaces" in note for note in most["notes"])
    assert (least["fits"], least["hints"]) == (None, [])
    assert "didn't match Pod's node affinity" in least["schedulerMessage"]
    assert any('cannot list resource "nodes"' in note for note in least["notes"])
    assert not any("has no nodes" in note for note in least["notes"])


def let_read_pods_in_default(lab, account):
    rbac, metadata = "/apis/rbac.authorization.k8s.io/v1/namespaces/default", {"name": account}
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}
    subject = {"kind": "ServiceAccount", "name": account, "namespace": "nodeward-system"}
    binding = {"roleRef": {"kind": "Role", "name": account}, "subjects": [subject]}
    for kind, body in (("roles", {"rules": [rule]}), ("rolebindings", binding)):
        lab.api.create(f"{rbac}/{kind}", {"metadata": metadata, **body})
        lab.cleanups.callback(lab.api.delete, f"{rbac}/{kind}/{account}")


def test_a_rolling_update_whose_old_pod_holds_the_gpus_is_explained_by_its_deployment(lab):
    lab.add_node("gpu-1")
    deployments = "/apis/apps/v1/namespaces/default/deployments"
    template = pod("infer", labels={"app": "infer"}, gpus=4)
    spec = {"replicas": 0, "selector": {"matchLabels": {"app": "infer"}}, "template": template}
    lab.api.create(deployments, {"metadata": {"name": "infer"}, "spec": spec})
    assert "has no pod, so this is its template" in why(lab, "deploy/infer").out
    assert "there is no StatefulSet infer" in why(lab, "sts/infer").error

    lab.api.merge(f"{deployments}/infer", {"spec": {"replicas": 1}})
    (old,) = wait(lambda: lab.list(PODS, fieldSelector="status.phase=Running"))
    assert why(lab, "deployment.apps/infer", "-n", "default").status == 0
    edit = {"template": {"metadata": {"annotations": {"version": "2"}}}}
    lab.api.merge(f"{deployments}/infer", {"spec": edit})
    wait(lambda: len(lab.list(PODS)) == 2)

    answer = why(lab, "deploy/infer", "-ojson").data

    holder = f"default/{old['metadata']['name']}"
    assert answer["notes"][0] == "Deployment infer has 2 pods, 1 of them without a node"
    assert answer["nodes"][0]["obstacles"][0]["found"] == f"0 of 4 free; held by {holder}"
    assert holder in answer["hints"][0]
    assert "maxSurge: 0, maxUnavailable: 1" in answer["hints"][0]


def test_a_missing_volume_claim_comes_first(lab):
    lab.add_node("gpu-1")
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "dataset"}}]

    data = refused(lab, pod("a", volumes=volumes))

    assert (data["fits"], data["missingClaims"]) == (False, ["dataset"])
    assert '"dataset" not found' in data["schedulerMessage"]
    assert "PersistentVolumeClaim dataset exists" in why(lab, "a").out.splitlines()[0]


def test_an_evicted_pod_is_told_the_fault_also_after_its_event_has_expired(lab):
    add_incident(lab, "gpu-7", 2, "XID 79")
    about = {"kind": "Pod", "namespace": "default", "name": "recent"}
    event = {"involvedObject": about, "reason": EVICTED_EVENT, "message": "gpu.driver failed"}
    lab.api.create(EVENTS_PATH, {"metadata": {"name": "recent.1"}, **event})

    old, recent = why(lab, "victim"), why(lab, "recent", "-ojson")

    assert (old.status, "failed on node gpu-7: XID 79" in old.out) == (1, True)
    assert (recent.data["phase"], recent.data["eviction"]["message"]) == (
        "Evicted",
        event["message"],
    )
    assert any("gpu.driver failed" in note for note in refused(lab, pod("recent"))["notes"])
    add_incident(lab, "gpu-8", 1, "")
    assert why(lab, "victim").out.endswith("an administrator asked for a repair of node gpu-8\n")
