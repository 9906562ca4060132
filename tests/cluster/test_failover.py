"""Two replicas, dead watches, rotating tokens, and rule 3's freezes."""

import asyncio

from nodeward_api.names import CRDS_PATH, NAMESPACE, NODES_PATH, POOL_CRD, POOLS_PATH
from tests.long.faults.proxy import Proxy
from tests.support.builders import gpu_pool, pool
from tests.support.lab import LEASE, wait

SECRETS = f"/api/v1/namespaces/{NAMESPACE}/secrets"


def behind_a_proxy(lab):
    proxy = lab.cleanups.enter_context(lab.entered(Proxy(lab.sandbox).serving()))
    return proxy, proxy.kubeconfig("proxied", {"token": lab.sandbox.token("nodeward-operator")})


def test_standby_writes_nothing_and_takes_over_after_a_clean_stop(lab):
    leader = lab.operator()
    wait(lab.leader)
    standby, fetch = lab.serving_operator(name="operator-2")
    wait(lambda: fetch("/readyz")[0] == 200)
    lab.add_node("a")
    lab.apply(gpu_pool())
    lab.wait_for(ready=1)
    assert standby.log.read_text() == ""
    assert "nodeward_leader 0.0" in fetch("/metrics")[1]
    leases = lab.history(LEASE.rpartition("/")[0])

    lab.stop_cleanly(leader)

    lab.add_node("b")
    lab.wait_for(ready=2)
    assert any(not lease["spec"].get("holderIdentity") for lease in leases)  # it was handed back


def test_nothing_is_written_on_half_a_cache_and_liveness_notices_the_dead_watch(lab):
    lab.add_node("a")
    lab.apply(pool("team", labels={"team": "a"}))
    proxy, kubeconfig = behind_a_proxy(lab)
    unlisted = {"/apis/apps/v1/daemonsets": 500}
    proxy.choose = lambda request: unlisted.get(request.path)
    _, fetch = lab.serving_operator("--dead-watch-after=3", kubeconfig=kubeconfig)

    wait(lambda: fetch("/healthz")[0] == 503)
    assert fetch("/readyz")[0] == 503
    assert "team" not in lab.node("a").labels

    proxy.choose = lambda request: None
    lab.wait_for("team", ready=1)
    wait(lambda: fetch("/healthz")[0] == fetch("/readyz")[0] == 200)


def test_token_is_rotated_without_a_restart(lab, tmp_path):
    def token_bound_to(secret):
        lab.api.create(SECRETS, {"metadata": {"name": secret}})
        lab.cleanups.callback(lab.api.delete, f"{SECRETS}/{secret}")
        return lab.sandbox.token("nodeward-operator", {"kind": "Secret", "name": secret})

    proxy, _ = behind_a_proxy(lab)
    first, file = token_bound_to("first"), tmp_path / "token"
    file.write_text(first)
    lab.operator(kubeconfig=proxy.kubeconfig("rotating", {"tokenFile": str(file)}))
    lab.apply(gpu_pool())
    lab.wait_for()

    file.write_text(token_bound_to("second"))
    proxy.choose = lambda request: 401 if first in request.headers["Authorization"] else None
    lab.loop.call_soon_threadsafe(proxy.cut_watches)

    lab.add_node("a")
    lab.wait_for(ready=1)


def test_writes_in_flight_are_bounded_and_a_fault_jumps_the_queue(lab):
    nodes = [f"n{number}" for number in range(8)]
    for name in nodes:
        lab.add_node(name)
    proxy, kubeconfig = behind_a_proxy(lab)
    _, fetch = lab.serving_operator("--max-writes=1", kubeconfig=kubeconfig)
    lab.apply(gpu_pool())
    lab.wait_for(ready=8)
    patched, release = [], asyncio.Event()

    async def hold_node_patches(request):
        if request.method == "PATCH" and request.path.startswith(NODES_PATH):
            patched.append(request.path.rpartition("/")[2])
            await release.wait()

    proxy.delay = hold_node_patches
    lab.apply(pool("team", labels={"team": "a"}))
    wait(lambda: patched)
    last = next(name for name in reversed(nodes) if name not in patched)
    lab.report(last, failing=["gpu.driver"])
    wait(lambda: "nodeward_checks{" in fetch("/metrics")[1])
    assert len(patched) == 1

    lab.loop.call_soon_threadsafe(release.set)

    lab.wait_for("team", ready=8)
    assert patched[1] == last


def test_deleting_the_crd_unlabels_nothing(own_lab):
    lab = own_lab
    operator, fetch = lab.serving_operator("--deletion-grace=0")
    lab.add_node("a")
    lab.apply(gpu_pool())
    lab.wait_for(ready=1)
    nodes = lab.history(NODES_PATH)

    lab.api.delete(f"{CRDS_PATH}/{POOL_CRD}")

    wait(lambda: f"writing nothing until {POOLS_PATH}" in operator.log.read_text())
    assert fetch("/readyz")[0] == 503
    lab.stop_cleanly(operator)
    assert nodes == []
