"""Lists, watches, gaps and deletions."""

import pytest

from nodeward_api import names
from nodeward_api.api_errors import ApiError
from nodeward_api.names import DAEMON_SETS_PATH, NODES_PATH, POOLS_PATH, REPORTS_PATH
from nodeward_operator.cache import cache
from nodeward_operator.cache.store import Store
from tests.support.builders import DRIFT, STARTUP, UNREADY, gpu_pool, installer, pool


def refuse(path, method=None, status=500):
    def intercept(request):
        if request.path == path and method in (None, request.method):
            raise ApiError(status, "injected")

    return intercept


def allow(request):
    pass


def thing(name, version):
    return {"metadata": {"name": name, "resourceVersion": str(version)}}


def test_store_keeps_what_a_watch_brought_while_an_older_list_was_read():
    store = Store("/things", lambda body: body["metadata"]["resourceVersion"], lambda *_: None)
    for name in ("changed", "deleted", "unlisted"):
        store.update(thing(name, 1))

    with store.replacing() as take_page:
        store.update(thing("changed", 11))
        store.update(thing("deleted", 12), deleted=True)
        store.update(thing("new", 13))
        take_page(thing("", 10) | {"items": [thing("changed", 2), thing("deleted", 2)]})
    store.update(thing("unlisted", 9))
    store.observe(thing("deleted", 11))

    assert store.items == {"changed": "11", "new": "13"}


@pytest.mark.parametrize(
    "path", [NODES_PATH, REPORTS_PATH, POOLS_PATH, DAEMON_SETS_PATH, names.NAMESPACES_PATH]
)
def test_no_node_is_written_until_every_kind_is_listed(rig, path):
    rig.add_node("a")
    rig.apply(gpu_pool())
    rig.server.intercept = refuse(path)
    operator = rig.start()
    rig.run(30)
    assert not rig.node_patches()
    assert path in operator.health.read_problem

    rig.server.intercept = allow
    rig.until(lambda: rig.status().get("ready") == 1)


def test_leader_that_cannot_watch_says_so_in_status_and_on_the_lease(rig):
    rig.running("a")
    rig.server.intercept = refuse(REPORTS_PATH, status=403)
    rig.server.cut_watches()

    assert rig.until(lambda: rig.condition("Degraded"))["reason"] == "OperatorBlind"
    assert rig.status()["headline"] == "Degraded"
    assert REPORTS_PATH in rig.lease()["metadata"]["annotations"][names.TROUBLE_ANNOTATION]

    rig.server.intercept = allow
    rig.until(lambda: rig.status()["headline"] == "Ready" and not rig.condition("Degraded"))
    rig.until(lambda: not rig.lease()["metadata"]["annotations"])


def test_deletions_in_a_gap_are_noticed_and_the_drift_timers_start_again(rig):
    rig.apply(pool("team", labels={"team": "a"}))
    operator = rig.running("a", "b")
    since = operator.cache.world.watching_since
    rig.server.stalled = {NODES_PATH, POOLS_PATH}
    rig.server.remove(NODES_PATH, "b")
    rig.server.remove(POOLS_PATH, "team")
    rig.server.compact()
    rig.run(1)
    rig.server.stalled = set()
    rig.server.cut_watches()

    rig.until(lambda: "team" not in rig.node("a").labels and rig.status()["nodes"] == 1)
    assert operator.cache.world.watching_since > since


def test_pool_deleted_behind_a_silent_watch_is_noticed(rig):
    rig.running("a")
    rig.server.stalled = {POOLS_PATH}
    rig.server.remove(POOLS_PATH, "gpu")
    rig.until(lambda: "hardware" not in rig.node("a").labels)


def test_watches_that_fail_and_resume_without_a_gap_do_not_delay_a_drift(rig):
    rig.running("a", after="1m")
    rig.break_node("a")
    for _ in range(4):
        rig.server.intercept = refuse(REPORTS_PATH, "WATCH")
        rig.server.cut_watches()
        rig.run(2)
        rig.server.intercept = allow
        rig.run(18)
    assert DRIFT in rig.taints("a")


def test_versions_that_go_back_are_listed_again(rig):
    rig.running("a", after="1h")
    backup = rig.server.backup()
    rig.apply(pool("lost", labels={"lost": "true"}))
    for _ in range(300):
        rig.report("a")
    rig.until(lambda: "lost" in rig.node("a").labels)

    rig.server.restore(backup)
    rig.break_node("a")

    rig.until(lambda: UNREADY in rig.taints("a"), within=15)
    assert "lost" not in rig.node("a").labels


def test_only_the_page_that_met_a_busy_server_is_read_again(rig):
    for number in range(150):
        rig.add_node(f"n{number}")
    refusals = iter([ApiError(429, "too many requests", retry_after=5)])

    def busy_once(request):
        later_page = request.path == NODES_PATH and "continue" in request.query
        if later_page and (error := next(refusals, None)):
            raise error

    rig.server.intercept = busy_once
    operator = rig.start()

    rig.until(lambda: operator.cache.trusted)
    first, refused, again = rig.server.sent("GET", NODES_PATH)
    assert ("continue" in first.query, refused.query) == (False, again.query)
    assert again.at - refused.at >= 5


def test_report_whose_managed_fields_were_cleared_is_still_evidence(rig):
    rig.running("a", after="10s")
    rig.break_node("a", dated=False)
    rig.until(lambda: DRIFT in rig.taints("a"))


def test_undated_report_from_a_clock_that_is_ahead_is_not_a_second_report(rig):
    rig.running("a", after="10s")
    rig.report("a", dated=False, failing=["gpu.driver"])
    rig.server.edit(REPORTS_PATH, "a", status={"time": "2100-01-01T00:00:00Z"})
    rig.run(30)
    rig.server.edit(REPORTS_PATH, "a", metadata={"labels": {"touched": "true"}})
    rig.run(30)
    assert UNREADY in rig.taints("a")
    assert DRIFT not in rig.taints("a")


def test_installers_are_chosen_a_few_times_however_many_daemon_sets_there_are(rig, monkeypatch):
    def add(names):
        for name in names:
            body = installer(name)
            body["metadata"]["namespace"] = "kube-system"
            rig.server.put(DAEMON_SETS_PATH, body)

    choose, calls = cache.Cache._choose_installers, []
    monkeypatch.setattr(cache.Cache, "_choose_installers", lambda c: calls.append(choose(c)))
    add([*(f"listed-{number}" for number in range(300)), "nvidia-driver-daemonset"])
    operator = rig.running("a")
    add([*(f"watched-{number}" for number in range(300)), "nvidia-device-plugin-daemonset"])
    rig.run(1)

    assert len(operator.cache.world.repair_daemon_sets) == 2
    assert len(calls) < 8


def test_deleted_limits_pause_evictions_until_they_are_back(rig):
    rig.running("a")
    rig.server.remove(names.CONFIG_MAPS_PATH, names.LIMITS_CONFIG_MAP)
    rig.break_node("a")
    rig.run(30)
    assert DRIFT not in rig.taints("a")
    assert "missing" in rig.condition("EvictionHalted")["message"]

    rig.set_limits()
    rig.until(lambda: DRIFT in rig.taints("a"))


def test_pool_that_is_back_within_the_grace_moves_no_label(rig):
    rig.running("a")
    body, began = rig.server.objects[POOLS_PATH]["gpu"], rig.now
    rig.server.remove(POOLS_PATH, "gpu")
    rig.run(10)
    rig.apply(body)
    rig.run(60)
    assert not [each for each in rig.node_patches(began) if each.body["metadata"]["labels"]]


def test_startup_taint_stays_while_a_pool_that_lists_it_is_absent_but_not_proven_deleted(rig):
    rig.apply(gpu_pool(startupTaints=[STARTUP["key"]]))
    rig.apply(pool("all", labels={"all": "true"}, startupTaints=[STARTUP["key"]]))
    rig.start()
    rig.run(1)
    rig.server.remove(POOLS_PATH, "gpu")
    rig.run(1)
    rig.add_node("new", taints=[STARTUP], failing=["gpu.driver"])
    rig.run(10)
    assert rig.taints("new") == {f"{STARTUP['key']}:NoSchedule"}
    rig.until(lambda: not rig.taints("new"), within=10)


def test_installer_counts_only_while_its_namespace_allows_privileged_pods(rig):
    def enforce(level):
        metadata = {"name": "team", "labels": {"pod-security.kubernetes.io/enforce": level}}
        rig.server.put(names.NAMESPACES_PATH, {"metadata": metadata})

    body = installer("nvidia-driver-daemonset")
    body["metadata"]["namespace"] = "team"
    rig.server.put(DAEMON_SETS_PATH, body)
    enforce("baseline")
    rig.running("a")
    assert rig.taints("a") == {"dedicated=gpu:NoSchedule"}
    enforce("privileged")
    rig.run(1)
    rig.add_node("b")
    rig.until(lambda: "hardware" in rig.node("b").labels)
    assert not rig.taints("b")


def test_echo_of_the_operators_own_patch_is_not_decoded(rig):
    operator = rig.running("a")
    informer, decoded = operator.cache.node_informer, []
    decode = informer.decode
    informer.decode = lambda raw: decoded.append(raw) or decode(raw)
    rig.apply(pool("team", labels={"team": "a"}))
    rig.until(lambda: rig.status("team").get("ready") == 1)
    assert len(decoded) == 1  # the patch's answer
