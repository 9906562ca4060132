"""An RMA: `retire` empties a node, and it is tested before it opens again."""

from nodeward_api.names import HOLD_ANNOTATION, RELEASE_ANNOTATION, RETIRE_ANNOTATION
from tests.support.builders import gpu_pod, gpu_pool
from tests.unit.policy.model import Model
from tests.unit.policy.test_repair import fault, run, run_until_requested
from tests.unit.policy.test_rollouts import closed, fleet, order

TESTED = {"burnIn": {"template": "stress"}}


def retire(model, name="n0"):
    model.annotate(name, RETIRE_ANNOTATION, "RMA 4711")


def test_retired_node_moves_its_services_and_is_safe_only_once_its_jobs_have_ended():
    model = fleet(1, jobs=["n0"])
    model.run_pod("n0", gpu_pod("service"))
    model.run_pod("n0", gpu_pod("guarded"))
    model.stubborn = {"guarded"}
    retire(model)
    model.wait(3 * 86400)
    assert (model.running("n0"), model.waits_for("n0")) == ({"job-0", "guarded"}, "EvictionBlocked")
    model.stubborn = set()
    run(model, 3)
    assert (model.running("n0"), model.waits_for("n0")) == ({"job-0"}, "JobsFinishing")

    model.end_pod("n0", "job-0")

    assert (model.node("n0").record.phase, model.waits_for("n0")) == ("Retired", "Emptied")
    assert "Degraded" not in model.conditions()


def test_node_that_repair_gave_up_on_is_emptied_and_no_longer_counts_toward_the_halt():
    model = fleet(6, repair={"remedies": ["Reboot"]})
    model.run_pod("n0", gpu_pod("service"))
    model.report("n0", **fault("Replace", harm="Risk"))
    run(model, 5)
    assert (model.waits_for("n0"), model.running("n0")) == ("Retired", {"service"})
    assert model.ledger.totals["gpu"].failing == 1

    retire(model)
    run(model, 3)

    assert (model.waits_for("n0"), model.running("n0")) == ("Emptied", set())
    assert model.ledger.totals["gpu"].failing == 0


def test_retirement_needs_no_agent_and_no_slot():
    model = fleet(2, jobs=["n1"])
    order(model, "n1")
    model.run_pod("n0", gpu_pod("service"))
    model.kill_agent("n0")
    model.wait(3600)
    retire(model)
    run(model, 3)
    assert (model.waits_for("n0"), closed(model)) == ("Emptied", ["n0", "n1"])


def test_hold_pause_and_preview_stop_its_drain_and_it_is_not_called_safe():
    for stop, reason in (
        (lambda m: m.annotate("n0", HOLD_ANNOTATION, "true"), "Held"),
        (lambda m: m.set_limits(paused="true"), "Paused"),
        (lambda m: m.apply(gpu_pool(mode="Preview")), "PoolNotInForce"),
    ):
        model = fleet(1)
        model.run_pod("n0", gpu_pod("service"))
        stop(model)
        retire(model)
        run(model, 3)
        assert (model.waits_for("n0"), model.running("n0")) == (reason, {"service"})


def test_remedy_that_is_requested_is_withdrawn_before_it_is_safe():
    model = fleet(1, repair={"remedies": ["Reboot"]})
    model.slow_agents.add("n0")
    model.report("n0", **fault("Reboot"))
    run_until_requested(model)
    retire(model)
    assert model.waits_for("n0") == "Withdrawing"
    run(model, 5)
    assert (model.done, model.waits_for("n0")) == ([], "Emptied")


def test_released_node_passes_its_burn_in_before_it_opens():
    model = fleet(1)
    model.apply(gpu_pool(**TESTED))
    retire(model)
    model.reboot("n0")
    model.report("n0")
    run(model, 5)
    assert not model.tasks

    model.annotate("n0", RELEASE_ANNOTATION, "now")
    run(model, 5)

    assert (model.waits_for("n0"), closed(model)) == ("Testing", ["n0"])
    model.finish_task("n0", "SUCCEEDED")
    assert closed(model) == []


def test_released_node_of_a_pool_with_no_burn_in_opens():
    model = fleet(1)
    retire(model)
    model.annotate("n0", RELEASE_ANNOTATION, "true")
    assert (closed(model), model.node("n0").record.burn_in) == ([], None)


def test_only_a_card_that_was_never_seen_makes_the_burn_in_due():
    model = Model(gpu_pool())
    model.add_node("n0", serials="abcd")
    model.apply(gpu_pool(**TESTED))
    for same in ("abc", "dcba", "", "abcd"):
        model.reboot("n0")
        model.report("n0", serials=same)
        assert (closed(model), model.tasks) == ([], {})

    model.reboot("n0")
    model.report("n0", serials="abce")

    assert (model.waits_for("n0"), model.node("n0").record.planned) == ("Testing", True)
    model.finish_task("n0", "SUCCEEDED")
    run(model, 2)
    assert (closed(model), model.tasks) == ([], {})
