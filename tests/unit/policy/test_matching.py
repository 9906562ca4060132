"""Facts against requirements, and facts into label values."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodeward_api.pool import Requirement, Spec
from nodeward_operator.policy.matching import holds, matches
from nodeward_operator.policy.templates import label_value, render


def requirement(text):
    fact, operator, *values = text.split()
    return {"fact": fact, "operator": operator, "values": values}


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("disk.type In SSD", "ssd", True),
        ("disk.type NotIn SSD", "ssd", False),
        ("disk.type NotIn hdd", None, None),
        ("disk.type Exists", None, None),
        ("disk.type DoesNotExist", None, True),
        ("cpu.count Gt 9", 10, True),
        ("cpu.count Lte 9", 10, False),
        ("memory.total Gte 256Gi", "256Gi", True),
        ("memory.total Gte 256Gi", "256G", False),
        ("memory.total Lt 1Ti", "1023Gi", True),
        ("memory.total Gte 1Gi", "plenty", None),
        ("gpu.driverVersion Gte 535.104", "535.54.03", False),
        ("gpu.driverVersion Gte 535.104", "535.104.05", True),
        ("gpu.driverVersion In 535", "535.104.05", True),
        ("kernel.version Lt 5.15", "5.4.0-150-generic", True),
        ("cpu.features In AVX512F", ("sse", "avx512f"), True),
        ("cpu.features NotIn avx512f", ("sse", "avx512f"), False),
        ("cpu.features In avx512f", (), False),
        ("system.virtual In true", True, True),
        ("custom.size Gt 1.5", "1.25", False),
        ("custom.firmware Gt 1.5.0", "1.25.0", True),
        ("custom.flag In true", 1, False),
    ],
)
def test_comparison_follows_the_type_of_the_fact(text, value, expected):
    facts = {} if value is None else {text.split()[0]: value}
    assert holds(Requirement(**requirement(text)), facts) is expected


def test_machine_without_gpus_is_known_to_have_no_gpu_model():
    wanted = Requirement(**requirement("gpu.product In A100"))
    assert holds(wanted, {"gpu.count": 0}) is False
    assert holds(wanted, {"gpu.count": 4}) is None


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"arch": "arm64", "disk.type": "ssd"}, True),
        ({"arch": "arm64", "disk.type": "hdd"}, None),
        ({"arch": "arm64", "disk.type": "hdd", "cpu.count": 2}, False),
        ({"arch": "amd64"}, False),
    ],
)
def test_match_any_is_anded_with_match(facts, expected):
    terms = [{"match": [requirement(text)]} for text in ("disk.type In ssd", "cpu.count Gt 8")]
    spec = Spec.model_validate({"match": [requirement("arch In arm64")], "matchAny": terms})
    assert matches(spec, facts) is expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{gpu.product}", "NVIDIA-A100-SXM4-80GB"),
        ("{gpu.count}x{gpu.memory}", "8x80Gi"),
        ("{gpu.memory:MiB}", "81920"),
        ("sm{gpu.computeCapability:major}{gpu.computeCapability:minor}", "sm86"),
        ("{gpu.family}", None),
        ("{disk.size:MiB}", None),
    ],
)
def test_template_takes_its_facts(template, expected):
    facts = {
        "gpu.product": "NVIDIA A100-SXM4-80GB",
        "gpu.count": 8,
        "gpu.memory": "80Gi",
        "gpu.computeCapability": "8.6",
        "disk.size": "large",
    }
    assert render(template, facts) == expected


@given(st.text(max_size=100))
def test_any_text_becomes_a_valid_label_value(text):
    assert re.fullmatch(r"(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?", label_value(text))


def test_long_values_that_differ_at_the_end_stay_apart():
    assert label_value("x" * 70 + "a") != label_value("x" * 70 + "b")
