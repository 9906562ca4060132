"""The JSON Schema for editors."""

import json

import pytest
from jsonschema import Draft7Validator

from nodeward_api.checks import CHECKS
from nodeward_api.facts import FACTS
from nodeward_cli.cluster.manifests import DEPLOY, read_objects
from tests.support.builders import gpu_pool

SCHEMA = json.loads((DEPLOY / "schema" / "nodepool.json").read_text())


def mistakes(pool):
    return [error.json_path for error in Draft7Validator(SCHEMA).iter_errors(pool)]


def test_examples_and_the_less_usual_forms_are_valid():
    Draft7Validator.check_schema(SCHEMA)
    pools = [pool for path in (DEPLOY / "examples").glob("*.yaml") for pool in read_objects(path)]
    unusual = gpu_pool(
        match=[{"fact": "custom.rack", "operator": "Exists"}],
        checks=["gpu", "custom.scratch", "condition.KernelDeadlock"],
        onDrift={"maxConcurrent": 2, "haltAbove": "20%", "after": "1h30m"},
    )
    unusual["metadata"]["labels"] = {"team": "a"}
    assert pools
    assert [path for pool in (*pools, unusual) for path in mistakes(pool)] == []


@pytest.mark.parametrize(
    ("spec", "where"),
    [
        ({"lables": {}}, "$.spec"),
        ({"labels": {"gpu": True}}, "$.spec.labels.gpu"),
        ({"match": [{"fact": "gpu.cuont", "operator": "Exists"}]}, "$.spec.match[0].fact"),
        ({"checks": ["gpu.drivers"]}, "$.spec.checks[0]"),
        ({"onDrift": {"action": "Delete"}}, "$.spec.onDrift.action"),
        ({"onDrift": {"after": "2 minutes"}}, "$.spec.onDrift.after"),
        ({"onDrift": {"maxConcurrent": 0.5}}, "$.spec.onDrift.maxConcurrent"),
    ],
)
def test_mistake_is_marked_where_it_stands(spec, where):
    assert mistakes(gpu_pool(**spec)) == [where]


def test_karpenters_pool_is_not_taken_for_ours():
    assert mistakes({**gpu_pool(), "apiVersion": "karpenter.sh/v1"}) == ["$.apiVersion"]


def test_editor_can_complete_every_fact_and_check():
    spec = SCHEMA["properties"]["spec"]["properties"]
    assert spec["match"]["items"]["properties"]["fact"]["anyOf"][0]["enum"] == list(FACTS)
    assert spec["checks"]["items"]["anyOf"][0]["enum"] == ["gpu", "training", *CHECKS]
