"""`lint` rejects what the API server rejects, and with `--cluster` knows the nodes."""

import asyncio
import json
from copy import deepcopy
from functools import reduce
from operator import getitem
from random import Random

import pytest

from nodeward_api.api_errors import ApiError
from nodeward_api.names import POOLS_PATH
from nodeward_cli.commands.lint.run import lint_documents
from nodeward_cli.files import documents_from_text
from nodeward_cli.files.schema.pod import PLACEMENT
from nodeward_cli.sandbox.hosts import Machine
from tests.support.builders import DEDICATED, STARTUP, gpu_pool, pool
from tests.support.in_process import call
from tests.support.lab import PODS
from tests.unit.cli.manifests import EVERY_POD_FIELD, EVERY_POOL_FIELD, paths_in, pod

GONE = object()
WORDS_EACH = 4  # tried at each place
WORDS = [
    *("", "x", "X y", "a" * 64, "a" * 400, "-a", "a/b", "A.b/c", "a/b/c", "é", "a\n", "0", "-1"),
    *("1.5", "1Gi", "5%", "101%", "1m", "1d", "TRUE", "{arch}", "{nothing}", "{gpu.memory:MiB}"),
    *(
        "kubernetes.io/x",
        "nodeward.io/x",
        "topology.kubernetes.io/x",
        "node-role.kubernetes.io/master",
    ),
    *("In", "Exists", "Gt", "Gte", "Equal", "NoExecute", "Evict", "ScheduleAnyway"),
    *("arch", "custom.x", "condition.Ready", "condition.X", "dedicated", "model"),
]


def variations(body, inside, dice, words):
    """The body with one thing changed, for every place in it."""
    for path in filter(inside, paths_in(body)):
        *parents, last = path
        old = reduce(getitem, path, body)
        if isinstance(old, dict):
            keys = dice.sample(WORDS, words)
            news = [{}, [], "x", *({**old, key: "x"} for key in keys), {**old, "model": "x"}]
        elif isinstance(old, list):
            news = [[], {}, "x", old * 2, old * 17, old * 33]
        elif isinstance(old, str):
            news = [True, 1, *dice.sample(WORDS, words)]
        else:
            news = ["1", "5%", True, -1, 0, 101, 1.5, 2**31]
        # In a pod the server fills a blank list item with nothing. lint calls that a mistake.
        blank = () if body["kind"] == "Pod" and isinstance(last, int) else (None,)
        for new in (GONE, *blank, *news):
            changed = deepcopy(body)
            parent = reduce(getitem, parents, changed)
            if new is GONE:
                del parent[last]
            else:
                parent[last] = new
            yield f"{path} = {'gone' if new is GONE else new!r:.80}", changed


async def server_errors(cluster, path, bodies):
    async def one(body):
        query = {"dryRun": "All", "fieldValidation": "Strict"}
        try:
            await cluster.call("POST", path, body, query=query)
        except ApiError as error:
            return f"{error.status} {error}"
        return None

    errors = []
    for start in range(0, len(bodies), 8):
        errors += await asyncio.gather(*map(one, bodies[start : start + 8]))
    return errors


def lint_errors(body):
    findings = lint_documents(documents_from_text(json.dumps(body), "f")).findings
    return [each.message for each in findings if each.rule in ("invalid", "unquoted")]


@pytest.mark.parametrize(
    ("path", "body", "inside"),
    [
        (POOLS_PATH, EVERY_POOL_FIELD, lambda p: p[0] == "spec" or p == ("metadata", "name")),
        (PODS, EVERY_POD_FIELD, lambda p: p[0] == "spec" and p[1:2] and p[1] in PLACEMENT),
    ],
    ids=["pools", "pods"],
)
def test_lint_and_the_api_server_reject_the_same(lab, path, body, inside):
    cases = [("unchanged", body), *variations(body, inside, Random(1), WORDS_EACH)]

    theirs = lab.run(server_errors(lab.sandbox.admin, path, [each for _, each in cases]))

    ours = [lint_errors(each) for _, each in cases]
    differing = [
        f"{name}: the server says {said}; lint says {found}"
        for (name, _), said, found in zip(cases, theirs, ours, strict=True)
        if bool(said) != bool(found)
    ]
    assert not differing, "\n".join(differing)
    assert theirs[0] is None
    assert 0.1 < theirs.count(None) / len(cases) < 0.9


def test_the_cluster_tells_lint_what_no_file_can(lab):
    lab.operator()
    lab.apply(gpu_pool(startupTaints=[STARTUP["key"]]), pool("all", labels={"fleet": "yes"}))
    lab.add_node("gpu-1", labels={"rack": "r1"})
    spot = {"key": "spot", "effect": "NoSchedule"}
    cpu = {"machine": Machine(), "gpus": 0}
    lab.add_node("cpu-1", labels={"rack": "r2", "team": "a"}, taints=[spot], **cpu)
    lab.add_silent_node("new-1", labels={"rack": "r3"}, taints=[STARTUP])
    lab.wait_for(ready=1)
    objects = [
        pod(nodeSelector={"hardware": "gpu"}, tolerations=[DEDICATED]),
        pod(nodeSelector={"rack": "r1"}, tolerations=[DEDICATED]),
        pod(nodeSelector={"rack": "r3"}),
        pod(nodeSelector={"rack": "R2"}),
        pod(nodeSelector={"hardware": "gpu"}),
        pod(nodeSelector={"team": "a"}),
        pod(nodeSelector={"team": "a", "rack": "r1"}),
        pool("b", nodeSelector={"matchLabels": {"teem": "a"}}),
        pool("c", nodeSelector={"matchLabels": {"fleet": "yes"}}),
        gpu_pool("d", taints=[], labels={"also": "gpu"}),
    ]
    stdin = "\n".join(map(json.dumps, objects)).encode()

    ran = call("lint", "--cluster", "-", "-ojson", kubeconfig=lab.kubeconfig, stdin=stdin)

    expected = [
        (4, "error", "did you mean rack=r2?"),
        (5, "error", "the nodes of pool gpu have the taint dedicated=gpu:NoSchedule"),
        (6, "error", "add the toleration {key: spot, operator: Exists, effect: NoSchedule}"),
        (7, "error", "no one node meets all"),
        (8, "warning", "did you mean team=a?"),
        (9, "warning", "pools do not see the labels that nodeward adds"),
    ]
    found = ran.data["findings"]
    assert [(each["line"], each["level"]) for each in found] == [each[:2] for each in expected]
    for finding, (*_, words) in zip(found, expected, strict=True):
        assert words in finding["message"]
