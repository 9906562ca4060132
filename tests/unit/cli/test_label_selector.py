import pytest

from nodeward_cli.cluster.label_selector import expressions_of
from nodeward_operator.policy import selects

LABELS = {"hardware": "gpu", "example.com/rack": "r1", "empty": "", "n": "4"}


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ("hardware=gpu", True),
        (" hardware == gpu , example.com/rack in (r1, r2)", True),
        ("hardware,!spare,empty=,n>3,n<5", True),
        ("hardware!=gpu", False),
        ("example.com/rack notin(r0,r1),hardware", False),
        ("! hardware", False),
        ("empty in ()", True),
    ],
)
def test_selector_means_what_it_does_to_the_api_server(selector, matches):
    assert selects(expressions_of(selector), LABELS) is matches
