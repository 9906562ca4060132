"""The dashboard in a real Chromium, on a real control plane."""

import http.client
import json
import re
import shutil
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from nodeward_api.names import NODES_PATH, POOLS_PATH, REPORTS_PATH
from nodeward_cli.sandbox.hosts import break_host
from nodeward_cli.sandbox.kubelets import LINGER_ANNOTATION
from nodeward_cli.sandbox.processes import nodeward
from tests.bench import fleet
from tests.cluster.callers import EVERYTHING_READ, add_incident, as_file, ask, reader
from tests.cluster.test_closed_gpus import closing_pool
from tests.cluster.test_replacement import BAD_CARD
from tests.cluster.test_retests import ENDLESS, add_template
from tests.support import dra_nodes
from tests.support.builders import MOVE, gpu_pool, pod, pool
from tests.support.clouds import allow_replacement, replacing_pool
from tests.support.lab import PODS
from tests.support.neighbours import HYPERPOD
from tests.support.repairs import add_spare_node, repairing_pool

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    """Fails the test if the page has an error, or asks anything of another origin."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Debian's package chromium"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            timezone_id="Asia/Tokyo"
        )
        page.set_default_timeout(60_000)
        errors, origins = [], set()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console", lambda message: "Security Policy" in message.text and errors.append(message)
        )
        page.on("request", lambda request: origins.add(urlsplit(request.url).netloc))
        yield page
        assert (errors, origins) == ([], {urlsplit(page.url).netloc})


def start_dashboard(lab, *rights):
    """Under an account that cannot write. Returns the process and its address."""
    kubeconfig = reader(lab, "dashboard", *rights)
    command = nodeward("dashboard", f"--kubeconfig={kubeconfig}", "--port=0", "-o", "yaml")
    process = lab.cleanups.enter_context(
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    )
    lab.cleanups.callback(process.kill)
    return process, process.stdout.readline().split()[-1]


def test_the_page_follows_the_cluster_and_answers_each_question(lab, page):
    lab.operator()
    lab.add_node("gpu-1", facts={"cpu.model": MARKUP})
    lab.add_node("gpu-2", failing=["runtime.config"])
    lab.add_node("cpu-1", gpus=0)
    lab.apply(gpu_pool(onDrift={"after": "1h"}))
    lab.wait_for(ready=1, refused=1)
    process, url = start_dashboard(lab, *EVERYTHING_READ, "events", "leases")
    page.goto(url)

    tiles = page.get_by_label("Pool gpu").locator(".tile")
    expect(tiles).to_have_text(["gpu-2", "gpu-1"])
    expect(page.get_by_label("In no pool").locator(".tile")).to_have_text(["cpu-1"])
    shapes = page.locator("#totals path").evaluate_all("all => all.map(p => p.getAttribute('d'))")
    assert len(set(shapes)) == len(shapes) == 7

    page.get_by_label("gpu-1, Ready").press("Enter")
    panel = page.locator("aside")
    expect(panel.get_by_label("GPUs").locator("li")).to_have_count(4)
    panel.get_by_text("Facts").click()
    expect(panel.get_by_text(MARKUP)).to_be_visible()
    assert panel.locator("img").count() == 0

    written = page.request.get(f"{url}api/nodes/gpu-1").json()["report"]["written"]
    expect(panel).to_contain_text(f"{written[11:19]} UTC")

    lab.patch_node("gpu-1", spec={"unschedulable": True})
    expect(page.get_by_label("gpu-1, Unavailable, cordoned")).to_be_visible()
    expect(page.get_by_label("Pool gpu").locator("h3")).to_contain_text("Degraded")
    lab.patch_node("gpu-1", spec={"unschedulable": False})

    kept = {"nodeward.io/do-not-evict": "true"}
    lab.api.create(PODS, pod("kept", nodeName="gpu-1", annotations=kept))
    lab.report("gpu-1", failing=["gpu.driver"])
    lab.api.create(PODS, pod("train", nodeSelector={"hardwre": "gpu"}))
    lab.api.delete(f"{NODES_PATH}/cpu-1")
    expect(page.get_by_label("gpu-1, Suspect")).to_be_visible()
    expect(page.get_by_label("In no pool")).to_have_count(0)
    expect(panel.get_by_label("Checks")).to_contain_text("gpu.driver broke")
    expect(panel.get_by_label("What happens next")).to_contain_text("default/kept, annotated")
    expect(panel.locator(".headline")).to_have_text("Closed waiting: DriftTimer")
    expect(panel.get_by_label("History")).to_contain_text("Suspect")
    expect(page.locator("#pending")).to_contain_text("did you mean hardware=gpu?")

    result = page.locator("#plan-result")
    for text, words in (
        ("kind: [NodePool", "the pasted text:1"),
        (
            json.dumps(pool("a", mode="Preview")).replace('"mode"', '"mode": "Enforce", "mode"'),
            "mode is also set",
        ),
        (json.dumps(pool("all", labels={"team": "ml"})), "+ label team=ml"),
        (as_file([pool("a"), pool("b") | {"apiVersion": "nodewrad.io/v1"}]), "mean nodeward.io/"),
        (as_file([pool("a"), pool("b") | {"apiVersion": "karpenter.sh/v1"}]), "is skipped"),
    ):
        page.fill("#plan-text", text)
        page.get_by_text("Show the plan").click()
        expect(result).to_contain_text(words)
    page.get_by_text("Plan removal").click()
    expect(result.locator("h3").first).to_contain_text(re.compile("Removing pool gpu.*as of.*UTC"))
    expect(result).to_contain_text("- taint dedicated=gpu:NoSchedule")
    assert [each["metadata"]["name"] for each in lab.list(POOLS_PATH)] == ["gpu"]

    process.terminate()
    expect(page.get_by_role("alert")).to_contain_text("The dashboard has stopped")


def test_a_large_pool_is_one_canvas_on_which_each_node_can_be_reached(lab, page):
    fleet.fill(lab, 60)
    lab.api.delete(f"{REPORTS_PATH}/{fleet.node_name(47)}")
    lab.apply(pool("amd64", match=[{"fact": "arch", "operator": "In", "values": ["amd64"]}]))
    _, url = start_dashboard(lab, *set(EVERYTHING_READ) - {"pods", "daemonsets"}, "leases")
    page.goto(url)

    expect(page.locator(".tile")).to_have_text([fleet.node_name(47)])
    expect(page.get_by_role("alert")).to_contain_text("No operator is running")
    expect(page.locator("#pending")).to_contain_text('cannot list resource "pods"')
    page.locator("canvas").click(position={"x": 12 * 3 + 6, "y": 6})
    expect(page.locator("aside h2")).to_contain_text(fleet.node_name(2))
    page.fill("#search", "0001")
    expect(page.locator(".tile")).to_have_count(11)
    page.fill("#search", "")
    page.locator(".total", has_text="Pending").click()
    expect(page.locator("canvas")).to_have_count(0)


def test_on_a_phone_every_node_can_be_reached_and_old_data_looks_old(lab, page):
    for number in range(6):
        lab.add_node(f"gpu-{number}")
    for number in range(3):
        labels = {"statefulset.kubernetes.io/pod-name": f"db-{number}"}
        lab.api.create(PODS, pod(f"db-{number}", labels=labels, nodeSelector={"no": "node"}))
    process, url = start_dashboard(lab, *EVERYTHING_READ)
    page.set_viewport_size({"width": 390, "height": 500})
    panel, search = page.locator("aside"), page.locator("#search")

    page.goto(f"{url}#GPU-2")
    expect(panel.get_by_label("GPUs")).to_be_visible()
    expect(panel).to_be_focused()
    # In one step, as a refresh replaces the button.
    box = page.evaluate("document.querySelector('aside .close').getBoundingClientRect().toJSON()")
    assert min(box["width"], box["height"]) >= 44
    page.keyboard.press("Escape")
    page.get_by_label("gpu-4, No pool").press("Enter")
    expect(panel).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_label("gpu-4, No pool")).to_be_focused()
    search.fill("U-3")
    search.press("Enter")
    expect(panel.locator("h2")).to_contain_text("gpu-3")
    page.keyboard.press("Escape")
    expect(search).to_be_focused()

    expect(page.locator("#pending code")).to_have_count(3)
    expect(page.locator("#pending tr", has_text="default/db-")).to_have_count(1)
    page.fill("#plan-text", json.dumps(pool("all", labels={"team": "ml"})))
    page.get_by_text("Show the plan").click()
    page.get_by_text("gpu-0, gpu-1 and 4 more").click()
    expect(page.locator("#plan-result")).to_contain_text("gpu-3, gpu-4, gpu-5")

    expect(page.locator("#age")).to_have_text("Live")
    process.send_signal(signal.SIGSTOP)
    expect(page.get_by_text("is not answering")).to_be_in_viewport()
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    expect(page.locator("#age")).to_contain_text("Not live for")
    process.send_signal(signal.SIGCONT)
    expect(page.locator("#age")).to_have_text("Live")


def test_a_node_shows_its_failing_gpu_and_incidents_and_the_history_ranks_it(lab, page):
    gpu = {"problem": "XID 79", "pods": ["ml/train-0"]}
    lab.add_node("gpu-1", first_gpu=gpu)
    for node, days_ago in (("gpu-1", 3), ("gpu-1", 1), ("gpu-2", 2)):
        add_incident(lab, node, days_ago, MARKUP)
    _, url = start_dashboard(lab, *EVERYTHING_READ, "nodeincidents")
    page.goto(url)

    past = page.locator("#past")
    expect(past).to_contain_text("3 faults on 2 nodes")
    expect(past).to_contain_text("GPU-hours lost: 18")
    expect(past.locator("tbody button")).to_have_text(["gpu-1", "gpu-2"])
    past.get_by_role("button", name="gpu-1").click()
    panel = page.locator("aside")
    expect(panel.locator(".gpus li.refused")).to_have_text(re.compile("XID 79.*ml/train-0"))
    expect(panel.locator(".timeline")).to_have_count(2)
    expect(panel.locator(".timeline").first).to_contain_text(MARKUP)


def test_a_repair_shows_its_progress_up_to_retirement(lab, page):
    lab.operator()
    add_spare_node(lab)
    lab.add_node("a")
    lab.apply(repairing_pool(burn_in=False, remedies=["Reboot"]))
    lab.wait_for(ready=1)
    _, url = start_dashboard(lab, *EVERYTHING_READ)
    fault = {"failing": ["gpu.driver"], "checks": {"gpu.driver": {"remedy": "Reboot"}}}
    stop = lab.keep_reporting("a", remedies=["Reboot"], **fault)
    page.goto(f"{url}#a")

    repair = page.locator("aside").get_by_label("Repair")
    expect(repair.locator("[aria-current=step]")).to_have_text("Repair")
    expect(repair.locator(".reached")).to_have_text(["Wait", "Empty", "Repair"])
    stop()
    failed = {"id": lab.node("a").record.repair.request.id, "remedy": "Reboot", "result": "Failed"}
    lab.keep_reporting("a", remedies=["Reboot"], repair=failed, **fault)
    expect(repair).to_contain_text("Retired: it still fails, and no step is left: Reboot failed")


def test_a_node_shows_its_pods_fates_its_wait_and_then_its_waiver(lab, page):
    lab.operator()
    lab.add_node("a")
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    lab.wait_for(ready=1)
    lab.run_pod(pod("train", nodeName="a", restartPolicy="Never"))
    lab.run_pod(pod("web", nodeName="a", annotations={**MOVE, LINGER_ANNOTATION: "true"}))
    _, url = start_dashboard(lab, *EVERYTHING_READ, "poddisruptionbudgets")
    lab.keep_reporting("a", failing=["gpu.driver"])
    page.goto(f"{url}#a")

    panel = page.locator("aside")
    pods = panel.get_by_label("Pods").locator("tr", has_text="default/")
    expect(pods).to_have_text([re.compile("^Finishes.*train"), re.compile("^Leaving.*web")])
    lab.api.delete(f"{PODS}/web", {"gracePeriodSeconds": 0})
    expect(panel.locator(".headline")).to_have_text("Draining waiting: JobsFinishing")
    expect(panel.get_by_label("What happens next")).to_contain_text("nodeward.io/drain=Move")

    lab.nodeward("waive", "gpu", "gpu.driver", "--for=1h", "--reason", MARKUP, check=True)
    expect(page.get_by_label("a, Ready, waived")).to_be_visible()
    expect(panel.get_by_label("Waivers")).to_contain_text(f"on pool gpu{MARKUP}")
    expect(panel.get_by_label("Checks")).to_contain_text("gpu.driverWaived")


def test_a_deleted_node_keeps_its_incidents_and_the_history_equals_the_command(lab, page):
    for days_ago in (1, 29.99, 30.5):
        add_incident(lab, "gone", days_ago, "S123")
    _, url = start_dashboard(lab, *EVERYTHING_READ, "nodeincidents")
    page.goto(f"{url}#gone")

    for words in ("has been deleted", "Evicted: default/victim", "Serials: S123"):
        expect(page.locator("aside")).to_contain_text(words)
    theirs = json.loads(lab.nodeward("incidents", "-ojson").stdout)
    assert page.request.get(f"{url}api/history").json()["totals"] == theirs["totals"]


def test_the_map_shows_a_rollout_and_a_node_that_another_pool_has_closed(lab, page):
    lab.operator()
    for name in "ab":
        lab.add_node(name, remedies=["Reboot"])
    lab.apply(gpu_pool(), pool("all", labels={"a": "b"}))
    lab.wait_for(ready=2)
    lab.run_pod(pod("train", nodeName="a", restartPolicy="Never"))
    lab.keep_reporting("a", remedies=["Reboot"])
    _, url = start_dashboard(lab, *EVERYTHING_READ)
    page.goto(url)

    lab.report("b", failing=["gpu.driver"])
    expect(page.get_by_label("Pool all").get_by_label("b, Unavailable, closed")).to_be_visible()
    lab.nodeward("repair", "a", "--remedy=Reboot", "--yes", check=True)
    gpu = page.get_by_label("Pool gpu")
    expect(gpu.get_by_label("Reboot rollout")).to_have_attribute("max", "1")
    expect(gpu.locator(".tile", has_text="jobs finish")).to_have_attribute("data-node", "a")


def test_tiles_name_a_closed_gpu_a_retest_and_a_replacement(lab, page):
    allow_replacement(lab, "HyperPod")
    add_template(lab, ENDLESS)
    lab.operator()
    add_spare_node(lab)
    dra_nodes.join(lab, "dra")
    lab.add_node("idle")
    lab.add_node("rented", labels={HYPERPOD: "Schedulable"})
    for name, body in {
        "dra": closing_pool(),
        "idle": gpu_pool(),
        "rented": replacing_pool("HyperPod"),
    }.items():
        body["metadata"]["name"] = name
        body["spec"]["nodeSelector"] = {"matchLabels": {"kubernetes.io/hostname": name}}
        lab.apply(body)
        lab.wait_for(name, ready=1)
    _, url = start_dashboard(lab, *EVERYTHING_READ, "resourceslices")
    page.goto(f"{url}#dra")

    test = {"template": "stress", "every": "7d"}
    lab.api.merge(f"{POOLS_PATH}/idle", {"spec": {"burnIn": test}})
    expect(page.get_by_label("idle, Ready, retest")).to_be_visible()
    break_host(lab.sandbox.folder.host("dra"), "row-remap")
    expect(page.get_by_label("dra, Suspect, 1 GPU closed")).to_be_visible()
    expect(page.locator(".gpus li.refused")).to_have_text([re.compile("closed to new claims")])
    lab.keep_reporting("rented", **BAD_CARD)
    expect(page.get_by_label("rented, Drifted, replacing")).to_be_visible()


def test_an_outage_of_the_api_server_is_one_banner(lab, page):
    lab.operator()
    lab.add_node("a")
    _, url = start_dashboard(lab, *EVERYTHING_READ)
    page.goto(url)
    expect(page.locator("#pending")).to_contain_text("Every pod has a node")

    api_server = lab.sandbox.plane.processes["kube-apiserver"]
    api_server.send(signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert").locator("p")).to_have_text([re.compile("out of date")])
    finally:
        api_server.send(signal.SIGCONT)


def test_the_server_answers_only_its_own_page_on_loopback(lab):
    _, url = start_dashboard(lab, *EVERYTHING_READ)
    port = urlsplit(url).port

    def status(method="GET", path="/api/fleet", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        with connection.getresponse() as response:
            return response.status

    assert url == f"http://127.0.0.1:{port}/"
    assert status() == status(Host=f"localhost:{port}") == status(path="/", Host="[::1]:9") == 200
    for host in ("example.com", f"localhost.example.com:{port}", "127.0.0.1.example.com", ""):
        assert status(Host=host) == status(path="/", Host=host) == 403
    assert status("POST", "/api/plan", Origin="http://example.com") == 403
    assert status(Sec_Fetch_Site="cross-site") == 403
    assert status("DELETE") == 405
    assert status(path="/api/nodes/..%2Fpods") == status(path="/../server.py") == 404
    assert status(path="/api/nodes/gone") == status("POST", "/api/plan", b"\xff") == 422
    assert status("POST", "/api/plan", b"#" * (1 << 20) + b"#") == 413


def test_a_port_in_use_is_named(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        error = ask(lab, "dashboard", f"--port={port}").error
        assert f"127.0.0.1:{port}" in error
        assert "--port 0" in error
