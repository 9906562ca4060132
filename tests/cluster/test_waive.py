"""`nodeward waive`, under the real operator."""

from nodeward_api.incident import INCIDENTS_PATH
from nodeward_api.names import NODES_PATH, POOLS_PATH, WAIVER_PREFIX
from tests.cluster.callers import ask, kubectl_apply, plan_of, reader
from tests.support.builders import UNREADY, gpu_pool
from tests.support.lab import wait

MISMATCH = {"failing": ["gpu.driver"], "checks": {"gpu.driver": {"reason": "DriverMismatch"}}}
UNRULY = 'a\x1b[2J\nb "{node}" é\udcff'


def waivers(lab, path):
    annotations = lab.api.get(path)["metadata"].get("annotations", {})
    return [key.removeprefix(WAIVER_PREFIX) for key in annotations if WAIVER_PREFIX in key]


def fail(lab, *nodes):
    """Admits them, and returns once each is closed for a driver mismatch."""
    lab.operator()
    for name in nodes:
        lab.add_node(name, labels={"rack": "r2" if name == "c" else "r1"})
    kubectl_apply(lab, gpu_pool())
    lab.wait_for(ready=len(nodes))
    for name in nodes:
        lab.report(name, **MISMATCH)
    lab.wait_for(suspect=len(nodes))


def test_a_waived_node_is_in_service_until_another_check_fails_or_the_waiver_ends(lab):
    fail(lab, "a")

    said = ask(lab, "waive", "a", "drivermismatch", "--for=8h", "--reason", UNRULY, "-ojson").data

    assert (said["nodes"], said["waived"]) == (["a"], "DriverMismatch")
    lab.wait_for(available=1)
    assert UNREADY not in lab.taints("a")
    wait(lambda: [each for each in lab.list(INCIDENTS_PATH) if "ended" in each["status"]])
    for words in (["status"], ["status", "--nodes"], ["explain", "a"], ["incidents", "a"]):
        shown = ask(lab, *words)
        assert shown.status == 0
        assert said["until"] in shown.out
        assert r"a\x1b[2J" in shown.out
        assert "\x1b" not in shown.out
        assert "no pool acts on it" not in shown.out

    lab.report("a", **MISMATCH | {"failing": ["gpu.driver", "gpu.health"]})
    lab.wait_for_words("a", "gpu.health broke")
    assert UNREADY in lab.taints("a")
    assert ask(lab, "explain", "a", "-ojson").data["waivers"][0]["waived"] == "DriverMismatch"
    lab.report("a", **MISMATCH)
    ask(lab, "release", "a", "--now")
    lab.wait_for(available=1)

    ask(lab, "waive", "a", "DriverMismatch", "--for=1s")
    lab.wait_for(suspect=1)
    assert waivers(lab, f"{NODES_PATH}/a") == []


def test_a_rack_or_a_pool_is_waived_and_each_waiver_ends_where_it_was_set(lab):
    fail(lab, "a", "b", "c")

    assert "on 2 nodes (a, b)" in ask(lab, "waive", "-l", "rack=r1", "gpu.driver", "--for=8h").out
    lab.wait_for(available=2, suspect=1)
    assert "on 1 pool (gpu)" in ask(lab, "waive", "gpu", "DriverMismatch", "--for=8h").out
    lab.wait_for(available=3)

    plans = [plan_of(lab, gpu_pool(**edit)) for edit in ({}, {"priority": 1})]
    assert [(each["pools"][0]["action"], each["nodes"]) for each in plans] == [
        ("keep", []),
        ("update", []),
    ]
    kubectl_apply(lab, gpu_pool(priority=1))
    assert waivers(lab, f"{POOLS_PATH}/gpu") == ["DriverMismatch"]

    assert "no such waiver" in ask(lab, "waive", "c", "--end").out
    assert "no such waiver" in ask(lab, "waive", "gpu", "PortDown", "--end").out
    assert "has ended on 1 pool" in ask(lab, "waive", "pool/gpu", "DriverMismatch", "--end").out
    lab.wait_for(available=2, suspect=1)
    ask(lab, "waive", "-l", "rack=r1", "--end")
    lab.wait_for(suspect=3)

    endless = {"metadata": {"annotations": {f"{WAIVER_PREFIX}drivermismatch": "true"}}}
    for path in (f"{NODES_PATH}/a", f"{POOLS_PATH}/gpu"):
        lab.api.merge(path, endless)
    own, of_the_pool = ask(lab, "explain", "a", "-ojson").data["mistakes"]
    assert "drivermismatch waives nothing: it must begin with its end" in own
    assert "of pool gpu waives nothing" in of_the_pool
    ask(lab, "waive", "a", "DriverMismatch", "--end")
    assert waivers(lab, f"{NODES_PATH}/a") == []


def test_what_cannot_be_waived_gets_one_line(lab):
    lab.add_silent_node("gpu")
    lab.apply(gpu_pool())
    for target, words in [
        (["nobody"], "there is no node or pool nobody"),
        (["pool/nobody"], "there is no pool nobody"),
        (["gpu"], "node/gpu or pool/gpu"),
        (["-l", "rack=r9"], "no node matches rack=r9"),
    ]:
        assert words in ask(lab, "waive", *target, "PortDown", "--for=1h").error
    viewer = reader(lab, "viewer", "nodes")
    refused = ask(lab, "waive", "node/gpu", "PortDown", "--for=1h", kubeconfig=viewer)
    assert 'cannot patch resource "nodes"' in refused.error
