"""The project's quantity parser, against the Kubernetes client's."""

import pytest
from kubernetes.utils.quantity import parse_quantity as clients_parser

from nodeward_api.units import parse_quantity, parse_resource_quantity

NUMBERS = ("0", "2", "1.5", "3.", ".25", "+7", "-1")
SUFFIXES = ("", *"numkMGTPE", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e3", "E-2", "e+1")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_spelling_has_the_value_that_the_client_gives_it(suffix):
    for text in (number + suffix for number in NUMBERS):
        assert parse_resource_quantity(text) == clients_parser(text), text


@pytest.mark.parametrize("text", ["", "Gi", "1GB", "1 Gi", "1ki", "NaN", "1_000"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_resource_quantity(text)


def test_a_fact_takes_only_the_plain_spellings():
    assert parse_quantity("1.5Ki") == 1536
    assert [parse_quantity(text) for text in ("500m", "1e3", ".5", "-1")] == [None] * 4
