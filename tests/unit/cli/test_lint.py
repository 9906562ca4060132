"""`nodeward lint` with no cluster."""

import json
from copy import deepcopy
from functools import reduce
from operator import getitem

import pytest
import yaml
from click.shell_completion import ShellComplete
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeward_api.errors import NodewardError
from nodeward_cli.cluster.manifests import DEPLOY
from nodeward_cli.commands.doctor.checks import CHECKS
from nodeward_cli.commands.lint.finding import Rule
from nodeward_cli.commands.lint.run import lint_documents
from nodeward_cli.files import documents_from_text
from nodeward_cli.main import nodeward
from nodeward_cli.scheduling.parse import PREFERRED, REQUIRED
from tests.support import builders
from tests.support.builders import DEDICATED, HAS_A_GPU, gpu_pool, pool
from tests.support.in_process import call, on_a_terminal
from tests.unit.cli.manifests import (
    EVERY_POD_FIELD,
    EVERY_POOL_FIELD,
    paths_in,
    pod,
    pools_from_text,
)

GPU = {"hardware": "gpu"}
SSD = pool("ssd", labels={"disktype": "ssd", "example.com/fast": "true"})
INJECTING = gpu_pool(inject={"namespaceSelector": {"matchLabels": {"gpus": "yes"}}})


def findings(*objects):
    text = "\n".join(json.dumps(each) for each in objects)
    return lint_documents(documents_from_text(text, "f")).findings


def only(*objects):
    (finding,) = findings(*objects)
    return finding.level, finding.rule, finding.message


def requiring(*terms):
    listed = [{"matchExpressions": [{"key": k, "operator": o, "values": v}]} for k, o, v in terms]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": listed}}}


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def test_everything_that_ships_is_clean():
    ran = call("lint", *(DEPLOY / each for each in ("examples", "workloads", "manifests")))

    assert (ran.status, ran.out[:11]) == (0, "No findings")


MISTAKES = """\
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          nodeSelector:
            hardware: gpu
            example.com/fast: yes
          tolerations:
            - operator: Exists
              effect: NoExecute
          containers:
            - name: main
              env: [{name: CUDA, value: 12.10}]
              name: again
"""


def test_each_finding_names_its_file_and_line(tmp_path):
    (tmp_path / "pools.json").write_text(json.dumps(gpu_pool()) + json.dumps(SSD))

    ran = call("lint", tmp_path, "-", "-o", "json", stdin=MISTAKES.encode())

    assert ran.status == 1
    assert [(f["file"], f["line"], f["level"], f["rule"]) for f in ran.data["findings"]] == [
        ("<stdin>", 10, "error", "missing-toleration"),
        ("<stdin>", 11, "error", "unquoted"),
        ("<stdin>", 11, "warning", "unknown-label"),
        ("<stdin>", 13, "warning", "wide-toleration"),
        ("<stdin>", 17, "error", "unquoted"),
        ("<stdin>", 18, "warning", "yaml"),
    ]
    assert ran.data["findings"][4] | {"file": ""} == {
        "file": "",
        "line": 17,
        "level": "error",
        "rule": "unquoted",
        "object": "CronJob/nightly",
        "field": "spec.jobTemplate.spec.template.spec.containers[0].env[0].value",
        "message": '12.10 is read as a number; write "12.10"',
    }
    assert (
        yaml.safe_load(call("lint", tmp_path, "-", "-oyaml", stdin=MISTAKES.encode()).out)
        == ran.data
    )


def test_ignored_rules_do_not_fail_the_run():
    rules = ("unquoted", "wide-toleration", "yaml")

    ran = call("lint", "-", *(f"--ignore={rule}" for rule in rules), stdin=MISTAKES.encode())

    assert ran.status == 0
    assert "Selectors were not checked against any pool" in ran.out


def test_colour_and_progress_are_only_for_a_terminal(tmp_path):
    (tmp_path / "job.yaml").write_text(MISTAKES.replace("nightly", '"a\\e[2J"'))

    piped, shown = call("lint", tmp_path), on_a_terminal("lint", tmp_path)

    assert ("\x1b" not in piped.out, piped.err) == (True, "")
    assert "\x1b[31merror" in shown
    assert "Checking" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("arguments", "stdin", "words"),
    [
        (["/no/such/file"], "", "cannot read /no/such/file: No such file"),
        (["-"], "", "there is no Kubernetes object in -"),
        (["-"], "kind: [", "<stdin>:1: "),
        (["-", "--ignore=typo"], MISTAKES, "there is no rule typo"),
        (["-", "--cluster"], MISTAKES, "no kubeconfig at /nonexistent"),
        (["-", "--kubeconfig=/no/config"], MISTAKES, "no kubeconfig at /no/config"),
    ],
)
def test_bad_input_gets_one_line(arguments, stdin, words):
    assert words in call("lint", *arguments, stdin=stdin.encode()).error


def test_a_file_that_is_not_yaml_is_named_and_the_others_are_still_checked(tmp_path):
    (tmp_path / "a.yaml").write_text("kind: [")
    (tmp_path / "b.yaml").write_text(MISTAKES)
    expected = call("lint", tmp_path / "b.yaml", "-o", "json").data["findings"]

    text, data = call("lint", tmp_path), call("lint", tmp_path, "-o", "json")

    assert (text.status, data.status) == (2, 2)
    assert data.data["findings"] == expected != []
    assert data.data["unreadable"][0].startswith(f"{tmp_path}/a.yaml:1: ")
    assert f"{tmp_path}/a.yaml:1: " in text.err
    assert "1 file could not be read" in text.out


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"])
def test_the_pod_is_found_in_each_kind_and_in_a_list(kind):
    version = "batch/v1" if kind == "Job" else "apps/v1"
    spec = {"template": builders.pod("a", nodeSelector=GPU)}
    body = {"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec}

    (finding,) = findings({"apiVersion": "v1", "kind": "List", "items": [gpu_pool(), body]})

    assert finding.field == "spec.template.spec.nodeSelector.hardware"


def test_other_kinds_are_left_alone():
    karpenter = {**pool("a", limits={}), "apiVersion": "karpenter.sh/v1"}
    volcano = {**pod(nodeSelector={"a": True}), "apiVersion": "batch.volcano.sh/v1", "kind": "Job"}

    core = ("Node", "PodTemplate", "ReplicationController", "Service", "Secret", "Endpoints")

    assert findings(karpenter, volcano, *({"apiVersion": "v1", "kind": k} for k in core)) == ()


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"nodeSelector": {"hardwre": "gpu"}}, "did you mean hardware=gpu?"),
        ({"nodeSelector": {"disktype": "SSD"}}, "did you mean disktype=ssd? Case matters"),
        ({"nodeSelector": {"example.com/fast": "ture"}}, "did you mean example.com/fast=true?"),
        ({"nodeSelector": {"fast": "true"}}, "did you mean example.com/fast=true?"),
        ({"nodeSelector": {"disktype": None}}, "disktype is one of ssd"),
        ({"nodeSelector": {"team": "a"}}, "lint with --cluster"),
        ({"nodeSelector": {"kubernetes.io/os": "Linux"}}, "did you mean kubernetes.io/os=linux?"),
        ({"nodeSelector": {"kubernetes.io/hostnme": "a"}}, "did you mean kubernetes.io/hostname?"),
        ({"nodeSelector": {"kubernets.io/os": "linux"}}, "did you mean kubernetes.io/os?"),
        ({"affinity": requiring(("disktype", "In", ["ssd", "sdd"]))}, "gives disktype=sdd"),
        ({"affinity": requiring(("disktype", "NotIn", ["SSD"]))}, "rules no node out"),
        ({"affinity": requiring(("cores", "Gt", ["8Gi"]))}, "Gt compares whole numbers only"),
    ],
)
def test_a_selector_that_nothing_provides_is_found_with_its_near_miss(spec, words):
    _, rule, message = only(gpu_pool(), SSD, pod(**spec))

    assert rule == "unknown-label"
    assert words in message


@pytest.mark.parametrize(
    "selector",
    [
        {"example.com/model": "gpu-T4"},
        {"topology.kubernetes.io/zone": "b"},
        {"cloud.google.com/gke-nodepool": "a"},
        {"beta.kubernetes.io/os": "linux"},
        {"rack": "r7"},
        {"topology.gke.io/zone": "a"},
    ],
)
def test_labels_that_a_template_or_the_platform_may_provide_pass(selector):
    labels = {"example.com/model": "gpu-{gpu.product}", "topology.kubernetes.io/zone": "a"}
    models = pool("models", labels=labels, nodeSelector={"matchLabels": {"rack": "r1"}})

    assert findings(gpu_pool(), models, pod(nodeSelector=selector)) == ()


@pytest.mark.parametrize(
    ("toleration", "words"),
    [
        (None, 'add the toleration {key: dedicated, value: "gpu", effect: NoSchedule}'),
        ({"key": "dedicated", "value": "GPU"}, "its value is GPU"),
        ({"key": "dedicated"}, "it has no value, and its operator is not Exists"),
        ({"key": "dedicted", "value": "gpu"}, "its key is dedicted"),
        ({**DEDICATED, "effect": "NoExecute"}, "its effect is NoExecute"),
    ],
)
def test_a_selector_without_its_toleration_is_an_error(toleration, words):
    body = pod(nodeSelector=GPU, tolerations=[toleration] if toleration else [])

    level, rule, message = only(gpu_pool(), body)

    assert (level, rule) == ("error", "missing-toleration")
    assert words in message


def test_a_missing_toleration_is_a_warning_where_another_term_would_do():
    affinity = requiring(("hardware", "Exists", []), ("disktype", "In", ["ssd"]))

    assert only(gpu_pool(), SSD, pod(affinity=affinity))[:2] == ("warning", "missing-toleration")


def test_a_gpu_request_needs_the_toleration_too():
    assert only(gpu_pool(), pod(gpus=1))[1] == "missing-toleration"


def test_a_toleration_without_its_selector_is_found():
    _, rule, message = only(gpu_pool(), pod(tolerations=[DEDICATED]))

    assert rule == "missing-selector"
    assert 'add the nodeSelector {hardware: "gpu"}' in message


def test_a_toleration_that_slips_is_found_without_any_selector():
    assert only(gpu_pool(), pod(tolerations=[{"key": "dedicated"}]))[1] == "idle-toleration"


def test_both_halves_a_preference_or_an_unrelated_toleration_pass():
    preference = {"matchExpressions": [{"key": "hardware", "operator": "Exists"}]}
    preferring = {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": preference}]}}

    assert not findings(
        gpu_pool(),
        pod(nodeSelector=GPU, tolerations=[DEDICATED]),
        pod(affinity=preferring, tolerations=[DEDICATED]),
        pod(tolerations=[{"key": "dedicated", "value": "database"}]),
        pod(nodeSelector=GPU, nodeName="gpu-1"),
    )


@pytest.mark.parametrize(
    ("toleration", "words"),
    [
        ({"operator": "Exists"}, "drift eviction leaves the pod on a broken node"),
        ({"operator": "Exists", "effect": "NoExecute"}, "drift eviction"),
        ({"operator": "Exists", "effect": "NoSchedule"}, "can land on a failing node"),
        ({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}, None),
        ({"operator": "Exists", "key": "nodeward.io/drift"}, None),
    ],
)
def test_a_toleration_with_no_key_defeats_drift_eviction(toleration, words):
    found = findings(pod(tolerations=[toleration]))

    assert [(f.rule, words in f.message) for f in found] == [("wide-toleration", True)] * bool(
        words
    )


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        (pod(gpus=1, namespace="ml"), None),
        (pod(gpus=1), None),
        (pod(nodeSelector=GPU, labels={"nodeward.io/pool": "gpu"}, namespace="ml"), None),
        (pod(nodeSelector=GPU, namespace="ml"), "missing-toleration"),
        (pod(gpus=1, nodeSelector=GPU, namespace="web"), "missing-toleration"),
        (pod(gpus=1, nodeSelector=GPU, namespace="kube-system"), "missing-toleration"),
        (pod(labels={"nodeward.io/pool": "gpus"}), "unknown-pool"),
        (pod(labels={"nodeward.io/pool": "ssd"}), "unknown-pool"),
        (pod(labels={"nodeward.io/pool": "gpu"}, namespace="web"), "unknown-pool"),
    ],
)
def test_what_injection_supplies_is_not_missing(body, rule):
    found = findings(INJECTING, SSD, namespace("ml", gpus="yes"), namespace("web"), body)

    assert [each.rule for each in found] == [rule] * bool(rule)


def test_what_a_runtime_class_supplies_is_not_missing():
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "gpu"}}
    runtime["scheduling"] = {"tolerations": [DEDICATED]}

    assert not findings(gpu_pool(), runtime, pod(nodeSelector=GPU, runtimeClassName="gpu"))


@pytest.mark.parametrize(
    ("pools", "rule"),
    [
        ([gpu_pool(taints=[])], "missing-taint"),
        ([pool("db", labels={"dedicated": "db"})], "missing-taint"),
        ([pool("db", labels={"node-restriction.kubernetes.io/for": "db"})], "missing-taint"),
        ([pool("a100", match=HAS_A_GPU, labels={"model": "a100"}), gpu_pool()], None),
        ([gpu_pool(labels={})], "missing-label"),
        ([SSD, pool("b", nodeSelector={"matchLabels": {"disktype": "ssd"}})], "unknown-label"),
        ([SSD, SSD], "duplicate-pool"),
    ],
)
def test_pools_that_will_not_do_what_they_seem_to_are_found(pools, rule):
    assert [each.rule for each in findings(*pools)] == [rule] * bool(rule)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (pod(nodeselector=GPU), "did you mean nodeSelector?"),
        (pod(nodeAffinity={}), "move it to affinity"),
        (pod(containers=[{"tolerations": []}]), "move it to the pod's spec"),
        ({**pod(), "nodeSelector": GPU}, "move it to spec"),
        ({**pod(), "kind": "pod"}, "did you mean Pod?"),
        (
            pod(affinity={"nodeAffinity": {"requiredDuringSchedulingRequiredDuringExecution": {}}}),
            f"did you mean {REQUIRED}?",
        ),
        (pool("a", match=[{"fact": "gpu.cont", "operator": "Exists"}]), "did you mean gpu.count?"),
        (pool("a", match=[{"fact": "gpu.model", "operator": "Exists"}]), "mean gpu.product?"),
        (pool("a", match=[{"fact": "gpu.features", "operator": "Exists"}]), "unknown fact"),
        (pool("a", labels={"a": {"gpu.product": None}}), 'write "{gpu.product}"'),
        ({**pool("a"), "apiVersion": "nodeward.io/v1"}, "did you mean nodeward.io/v1alpha1?"),
        ({**pool("a"), "kind": "NodePools"}, "did you mean NodePool?"),
        ({**pod(), "kind": "Pods"}, "did you mean Pod?"),
        ({"kind": "ConfigMap"}, "is required"),
    ],
)
def test_a_misspelt_or_misplaced_field_is_an_error_with_its_fix(body, words):
    found = findings(body)[0]

    assert found.level == "error"
    assert words in found.message


def test_an_invalid_pool_does_not_make_its_workloads_look_wrong():
    assert only(gpu_pool(mode="On"), SSD, pod(nodeSelector=GPU))[1] == "invalid"


def test_other_commands_get_the_first_problem_of_a_pool_as_an_error():
    text = yaml.safe_dump(gpu_pool(), sort_keys=False)

    assert pools_from_text(text, "box")[0].spec.labels == GPU
    with pytest.raises(NodewardError, match=r'^box:10: spec\.match\[0\]\.values\[0\]: 0 .* "0"$'):
        pools_from_text(text.replace("'0'", "0"), "box")
    with pytest.raises(NodewardError, match="box holds no NodePool"):
        pools_from_text(json.dumps(pod()), "box")


_ODD = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        10**20,
        1.5,
        "",
        "x",
        "\ud800",
        "1e99",
        "{",
        [],
        [None],
        [[]],
        {},
        {"": None},
    ]
)


@pytest.mark.parametrize("body", [EVERY_POOL_FIELD, EVERY_POD_FIELD], ids=["pool", "pod"])
@settings(max_examples=150)
@given(data=st.data())
def test_any_value_anywhere_gives_findings_and_no_crash(body, data):
    body = deepcopy(body)
    *parents, last = data.draw(st.sampled_from(list(paths_in(body))))
    reduce(getitem, parents, body)[last] = data.draw(_ODD)

    for finding in findings(INJECTING, body):
        assert finding.message
        assert finding.line in (1, 2)


@pytest.mark.parametrize(("command", "names"), [("lint", list(Rule)), ("doctor", list(CHECKS))])
def test_the_manual_lists_and_the_shell_completes_what_can_be_ignored(command, names):
    manual = (DEPLOY.parent / "docs" / "diagnosing.md").read_text()

    completed = ShellComplete(nodeward, {}, "nodeward", "").get_completions(
        [command, "--ignore"], ""
    )

    assert [each.value for each in completed] == names
    assert [name for name in names if f"\n| `{name}` | " not in manual] == []


def on_team(name):
    return {"nodeSelector": {"matchLabels": {"team": name}}}


def of_product(name):
    return {"match": [{"fact": "gpu.product", "operator": "In", "values": [name]}]}


NO_GPU = {"match": [{"fact": "gpu.count", "operator": "Lt", "values": ["1"]}]}
QUARANTINE = {"onDrift": {"action": "Quarantine"}}


@pytest.mark.parametrize(
    ("strong", "gentle", "overrides"),
    [
        ({}, QUARANTINE, True),
        ({}, {"onDrift": {"action": "Drain"}}, True),
        ({}, {"onDrift": {"evictFor": ["gpu.health"]}}, True),
        ({}, {"onDrift": {"action": "Drain", "exclusive": True}}, False),
        ({}, {}, False),
        ({}, QUARANTINE | {"checks": []}, False),
        ({}, QUARANTINE | on_team("a"), True),
        (on_team("b"), QUARANTINE | on_team("a"), False),
        (of_product("Tesla T4"), QUARANTINE | of_product("NVIDIA L4"), False),
        (of_product("Tesla T4"), QUARANTINE | of_product("Tesla T4"), True),
        ({}, QUARANTINE | NO_GPU | {"checks": ["runtime.config"]}, False),
    ],
)
def test_an_action_that_overrides_a_gentler_pool_is_a_warning(strong, gentle, overrides):
    found = findings(gpu_pool("strong", **strong), gpu_pool("gentle", **gentle))
    named = [each.object for each in found if each.rule == "overridden-action"]
    assert named == (["NodePool/gentle"] if overrides else [])


def test_a_repair_or_burn_in_that_cannot_work_is_a_warning():
    metadata = {"name": "dcgm-level-2", "namespace": "nodeward-burn-in"}
    template = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata}
    idle = pool("idle", repair={"remedies": ["Reboot"]})
    slip, right = (
        gpu_pool(name, burnIn={"template": name}) for name in ("dcgm-level2", "dcgm-level-2")
    )

    found = findings(template, idle, slip, right)

    assert [each.rule for each in found] == ["idle-repair", "unknown-template"]
    assert "did you mean dcgm-level-2?" in found[1].message
    assert findings(slip) == findings(right), "offline, the template may well be in the cluster"
