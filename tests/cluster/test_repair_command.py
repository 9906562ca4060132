"""`repair` and `release` under the real operator. The test plays the agents."""

from tests.cluster.callers import ask
from tests.support.builders import MOVE, gpu_pod, gpu_pool
from tests.support.lab import wait


def test_a_rolling_reboot_takes_one_node_at_a_time_and_release_cancels_the_rest(lab):
    lab.operator()
    for name in ("a", "b"):
        lab.add_node(name, labels={"rack": "r1"})
    lab.add_node("outside", gpus=0)
    lab.apply(gpu_pool())
    lab.wait_for(ready=2)
    for name in ("a", "b"):
        lab.run_pod(gpu_pod(f"on-{name}", nodeName=name, annotations=MOVE))
    lab.report("a", remedies=["Reboot"])

    error = ask(lab, "repair", "b", "outside", "--remedy=Reboot").error
    assert "b: the agent's config does not have Reboot" in error
    assert "outside: not a member" in error

    lab.report("b", remedies=["Reboot"])
    lab.keep_reporting("a", "b", remedies=["Reboot"])
    asked = ask(lab, "repair", "-l", "rack=r1", "--remedy=reboot", "-ojson").data
    assert asked == {"nodes": ["a", "b"], "remedy": "Reboot", "skipped": {}, "blocked": {}}

    def waiting(reason):
        return [n for n in "ab" if (it := lab.node(n).record.wait) and it.reason == reason]

    (first,), (second,) = (
        wait(lambda: waiting("RemedyRequested")),
        wait(lambda: waiting("RepairSlot")),
    )
    lab.wait_for(repairing=1)
    assert (lab.pod(f"on-{first}"), bool(lab.pod(f"on-{second}"))) == (None, True)
    status = ask(lab, "status")
    assert (status.status, "REPAIRING" in status.out) == (1, True)
    assert ask(lab, "explain", first, "-ojson").data["repair"]["phase"] == "Requested"
    assert f"repair.maxConcurrent, held by {first}" in ask(lab, "explain", second).out

    ended = ask(lab, "release", "-l", "rack=r1", "-ojson").data["ended"]
    assert ended == {"a": ["its repair"], "b": ["its repair"]}
    lab.wait_until_it_waits(first, "Withdrawing")
    wait(lambda: lab.node(second).record.repair is None)
    assert lab.pod(f"on-{second}")


def test_status_names_a_stopped_rollout_and_release_lets_it_go_on(lab):
    lab.operator()
    for name in "ab":
        lab.add_node(name, remedies=["Reboot"])
    lab.apply(gpu_pool())
    lab.wait_for(ready=2)
    stop = lab.keep_reporting("a", remedies=["Reboot"])
    lab.keep_reporting("b", remedies=["Reboot"])
    ask(lab, "repair", "a", "--remedy=Reboot")
    lab.wait_until_it_waits("a", "RemedyRequested")
    ask(lab, "repair", "b", "--remedy=Reboot")
    stop()
    answer = {"id": lab.node("a").record.repair.request.id, "remedy": "Reboot", "result": "Failed"}
    lab.report("a", remedies=["Reboot"], repair=answer)
    wait(lambda: lab.condition("RepairBlocked") and lab.status()["rollout"]["waiting"])

    status = ask(lab, "status")

    assert status.status == 1
    assert 'keeps its slot in the rollout ("nodeward release a")' in status.out
    assert "Reboot rollout, 0 of 2 done (1 waiting, 1 stopped); a: Reboot failed" in status.out
    checks = ask(lab, "doctor", "-ojson").data["checks"]
    assert [each["status"] for each in checks if each["name"] == "daemonsets"] == ["Pass"]
    assert "released from its repair" in ask(lab, "release", "a").out
    lab.wait_until_it_waits("b", "RemedyRequested")


def test_a_retired_node_reopens_only_when_it_is_released(lab):
    lab.operator()
    lab.add_node("a")
    on_drift = {"after": "0s", "recoverAfter": "1h"}
    lab.apply(gpu_pool(onDrift=on_drift, repair={"remedies": ["Reboot"]}))
    lab.wait_for(ready=1)
    dead = {"gpu.health": {"remedy": "Replace"}}
    stop = lab.keep_reporting("a", failing=["gpu.health"], checks=dead)
    lab.wait_for(retired=1)
    stop()
    lab.report("a")

    assert "RETIRED" in ask(lab, "status").out
    assert 'until it is released ("nodeward release a")' in ask(lab, "explain", "a").out
    assert "retired" in ask(lab, "repair", "a", "--remedy=Reboot").error
    assert "released from retirement" in ask(lab, "release", "a", "--now").out
    lab.wait_for(retired=0, available=1)
