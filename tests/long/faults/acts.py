"""The faults. Each act starts on a healthy, busy fleet, and breaks GPUs while its fault lasts."""

import json
import signal
from http.client import HTTPConnection

from nodeward_api.names import NODES_PATH, POOLS_PATH, REPORTS_PATH, STATE_ANNOTATION
from nodeward_api.units import parse_time
from nodeward_cli.sandbox.hosts import actions_on, break_host
from tests.long.faults import skewed
from tests.support.builders import pool


def kill_the_leader_mid_rollout(scene):
    leader, broken, budget = scene.leader(), scene.pick(2), iter(range(5))

    def five_patches_then_lose_the_answers(request):
        if request.method == "PATCH" and request.path.startswith(NODES_PATH):
            return (
                None if next(budget, None) is not None else scene.random.choice(["lost", "silent"])
            )
        return None

    scene.proxy.choose = five_patches_then_lose_the_answers
    scene.roll_out()
    scene.until(scene.rolled_out, "the rollout begins")
    leader.stop()
    assert scene.rolled_out() < len(scene.others)
    scene.proxy.choose = lambda request: None
    scene.operators.remove(leader)
    scene.start_operator()
    scene.break_nodes(broken)
    scene.wait_until_emptied(broken)


def freeze_the_leader_and_wake_it(scene):
    """It sleeps through a repair, and wakes believing that those nodes are due to be emptied."""
    leader, broken = scene.leader(), scene.pick(2)
    scene.break_nodes(broken)
    scene.until(lambda: any(scene.lab.state(n) != "Ready" for n in broken), "the fault is seen")
    leader.send(signal.SIGSTOP)
    scene.wait_until_emptied(broken)
    scene.repair()
    said = len(leader.log.read_text())
    leader.send(signal.SIGCONT)
    scene.roll_out()
    scene.repair()
    assert scene.leader() is not leader
    assert scene.revision not in leader.log.read_text()[said:]


def restart_the_api_server_and_compact_etcd(scene):
    """A pool is deleted in the gap, which no watch will ever report."""
    lab, broken, plane = scene.lab, scene.pick(2), scene.lab.sandbox.plane
    lab.apply(pool("passing", labels={"passing": "true"}))
    lab.wait_for("passing")
    scene.proxy.choose = lambda request: "cut"
    lab.loop.call_soon_threadsafe(scene.proxy.cut_watches)
    lab.api.delete(f"{POOLS_PATH}/passing")
    scene.roll_out()
    scene.rivals_on, gone = False, scene.proxy.seen[410]
    scene.recorder.catch_up()
    revision = lab.api.get(NODES_PATH, limit="1")["metadata"]["resourceVersion"]
    etcd = HTTPConnection("127.0.0.1", plane.etcd_port)
    etcd.request("POST", "/v3/kv/compaction", json.dumps({"revision": revision}))
    assert etcd.getresponse().status == 200
    etcd.close()

    plane.processes["kube-apiserver"].stop()
    scene.break_nodes(broken)
    plane.processes["kube-apiserver"].start()
    lab.run(plane.ready())
    scene.recorder.catch_up()
    scene.proxy.choose, scene.rivals_on = (lambda request: None), True

    scene.wait_until_emptied(broken)
    scene.until(lambda: not lab.list(NODES_PATH, labelSelector="passing"), "its label goes")
    assert scene.proxy.seen[410] > gone


def refuse_lose_and_stall_requests(scene):
    broken, before = scene.pick(2), scene.proxy.seen.copy()
    faults = [429, 500, "lost", "silent"]
    opening = iter(faults)

    def choose(request):
        if request.method == "PATCH" and (fault := next(opening, None)):
            return fault
        return scene.random.choices([None, *faults], [100, 4, 8, 8, 1])[0]

    scene.proxy.choose = choose
    scene.roll_out()
    scene.break_nodes(broken)
    scene.wait_until_emptied(broken)
    scene.proxy.choose = lambda request: None
    assert all(scene.proxy.seen[fault] > before[fault] for fault in faults)


def stall_the_reports_across_a_repair(scene):
    """The operator's picture says that a node is due. The truth is that it has recovered."""
    lab, [node] = scene.lab, scene.pick(1)
    scene.pause()
    scene.break_nodes([node])
    lab.wait_for_words(node, "halted")
    scene.proxy.stall_watches("nodereports")
    scene.fix(node)
    lab.set_limits(paused="false")
    scene.repair()


def kill_every_agent(scene):
    lab, broken = scene.lab, scene.pick(2)
    scene.pause()  # or a slow machine would evict before the agents are dead
    scene.break_nodes(broken)
    scene.until(lambda: {lab.state(n) for n in broken} == {"Suspect"}, "the faults are seen")
    for name in scene.gpus:
        scene.agent(name).stop()
        lab.api.delete(f"{REPORTS_PATH}/{name}")
    lab.set_limits(paused="false")
    lab.sweep()
    for name in scene.gpus:
        lab.wait_for_words(name, "no report")
        assert scene.pods_on(name)
        assert "hardware" in lab.node(name).labels
    for name in scene.gpus:
        scene.agent(name).start()
    scene.wait_until_emptied(broken)


def fail_every_gpu_at_once(scene):
    scene.break_nodes(scene.gpus)
    scene.until(lambda: scene.lab.condition("EvictionHalted"), "evictions halt")
    for name in scene.gpus:
        scene.until(lambda n=name: scene.is_closed(n), "every node is closed")
        if scene.lab.state(name) == "Suspect":
            scene.lab.wait_for_words(name, "halted")
    scene.wait_until_emptied([name for name in scene.gpus if scene.lab.state(name) == "Drifted"])
    scene.pause()  # or the first repairs would lift the halt just as the last are made
    scene.repair()
    scene.lab.set_limits(paused="false")


def skew_two_clocks(scene):
    """By its own clock one report is stale, and the other is from long after any deadline."""
    broken = scene.pick(2)
    for node, offset in zip(broken, (-3600, 3 * 3600), strict=True):
        skewed.restart(scene.agent(node), offset)
    scene.break_nodes(broken)
    scene.wait_until_emptied(broken)
    times = [parse_time(scene.lab.api.get(f"{REPORTS_PATH}/{n}")["status"]["time"]) for n in broken]
    assert times[1] - times[0] > 3 * 3600


def corrupt_the_record(scene):
    lab, (damaged, intact) = scene.lab, scene.pick(2)
    text = lab.api.get(f"{NODES_PATH}/{damaged}")["metadata"]["annotations"][STATE_ANNOTATION]
    lab.patch_node(damaged, metadata={"annotations": {STATE_ANNOTATION: text[:-9]}})
    scene.break_nodes([damaged, intact])
    scene.wait_until_emptied([intact])
    scene.until(lambda: scene.is_closed(damaged), "the node is closed all the same")
    assert lab.problem(damaged)["reason"] == "RecordUnreadable"
    assert scene.pods_on(damaged)
    scene.fix(damaged)
    lab.patch_node(damaged, metadata={"annotations": {STATE_ANNOTATION: text}})


def rename_the_pool(scene):
    """The new pool has never seen the broken node pass, and empties it all the same."""
    lab, [node] = scene.lab, scene.pick(1)
    scene.pause()
    scene.break_nodes([node])
    scene.until(lambda: scene.is_closed(node), "the node is closed")
    scene.apply_pool("renamed")
    lab.api.delete(f"{POOLS_PATH}/gpu")
    scene.until(lambda: lab.state(node) is None, "the old name is released")
    lab.set_limits(paused="false")
    scene.wait_until_emptied([node])
    scene.apply_pool()
    lab.api.delete(f"{POOLS_PATH}/renamed")
    scene.until(lambda: not any(lab.state(n, "renamed") for n in scene.gpus), "it is renamed back")


def quarantine_under_a_running_job(scene):
    lab, [node] = scene.lab, scene.pick(1)
    scene.apply_pool(action="Quarantine")
    scene.until(lab.status, "the edit is in force")
    scene.break_nodes([node])
    scene.until(lambda: lab.state(node) == "Drifted", "the node drifts")
    lab.sweep()
    assert scene.pods_on(node)
    scene.repair()
    scene.apply_pool()


def kill_an_admission_webhook(scene):
    """It guards the nodes that have no GPU. Their rollout stalls, and holds up no eviction."""
    lab, broken = scene.lab, scene.pick(1)
    guarded = {"key": "kubernetes.io/hostname", "operator": "In", "values": scene.others}
    remove = lab.add_webhook("nodes", "UPDATE", objectSelector={"matchExpressions": [guarded]})
    scene.until(lambda: lab.is_refused(f"{NODES_PATH}/{scene.others[0]}"), "the webhook is called")
    scene.roll_out()
    scene.break_nodes(broken)
    scene.wait_until_emptied(broken)
    scene.until(lambda: lab.status("rollout").get("headline") == "Degraded", "status says so")
    remove()


def reboot_nodes_while_answers_are_lost(scene):
    hosts = [scene.lab.sandbox.folder.host(name) for name in scene.pick(2)]
    expected = [[*actions_on(host), "reboot"] for host in hosts]
    scene.apply_pool(repair={"remedies": ["Reboot"], "window": "1s"})
    scene.until(scene.lab.status, "the edit is in force")
    scene.proxy.choose = lambda request: scene.random.choices([None, 500, "lost"], [10, 1, 1])[0]
    for host in hosts:
        break_host(host, "driver-mismatch")
    scene.until(lambda: list(map(actions_on, hosts)) == expected, "each is rebooted")
    scene.proxy.choose = lambda request: None
    scene.repair()
    scene.apply_pool()
    scene.until(scene.lab.status, "repair is off again")
    assert list(map(actions_on, hosts)) == expected


ACTS = (
    kill_the_leader_mid_rollout,
    freeze_the_leader_and_wake_it,
    restart_the_api_server_and_compact_etcd,
    refuse_lose_and_stall_requests,
    stall_the_reports_across_a_repair,
    kill_every_agent,
    fail_every_gpu_at_once,
    skew_two_clocks,
    corrupt_the_record,
    rename_the_pool,
    quarantine_under_a_running_job,
    kill_an_admission_webhook,
    reboot_nodes_while_answers_are_lost,
)
