"""The dashboard's queries and the alert rules, on a real Prometheus that scrapes the sandbox."""

import json
import re
from urllib.parse import urlencode

from nodeward_cli.cluster.manifests import read_objects
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from nodeward_cli.sandbox.processes import Process, free_ports
from tests.cluster.containers import fetch, start_agent, start_operator
from tests.deploy.programs import CHART, render, succeeded
from tests.support.builders import gpu_pool
from tests.support.lab import wait

DASHBOARD = json.loads((CHART / "files" / "dashboard.json").read_text())
RULES = CHART / "files" / "alerts.yaml"
NO_SUCH_NODE_HERE = {
    "nodeward_node_retired",
    "nodeward_node_flaps",
    "nodeward_node_waived",
    "nodeward_node_report_stale",
}


def start_prometheus(lab, folder, targets):
    """With the ServiceMonitor's relabelling, and the labels that discovery would give it."""
    monitor = render(monitoring={"serviceMonitor": {"enabled": True}})["ServiceMonitor/nodeward"]
    relabelings = [
        {re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", key): value for key, value in each.items()}
        for each in monitor["spec"]["endpoints"][0]["relabelings"]
    ]
    found = lambda job: {  # noqa: E731
        "__meta_kubernetes_service_name": job,
        "__meta_kubernetes_pod_node_name": "refused",
    }
    jobs = [
        {
            "job_name": job,
            "static_configs": [{"targets": [address], "labels": found(job)}],
            "relabel_configs": relabelings,
        }
        for job, address in targets.items()
    ]
    often = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    # The node alerts count minutes. Here they count tenths of a second, so that they really fire.
    hurried = re.sub(r"\[(\d+)m:1m\]", r"[\g<1>00ms:100ms]", RULES.read_text())
    (folder / "rules.yaml").write_text(hurried.replace("attended[2m]", "attended[2s]"))
    config = {"global": often, "rule_files": ["rules.yaml"], "scrape_configs": jobs}
    (folder / "prometheus.yaml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    flags = (
        f"--config.file={folder / 'prometheus.yaml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address={address}",
    )
    process = Process(["prometheus", *flags], folder / "prometheus.log")
    lab.cleanups.callback(process.stop)

    def query(expression):
        process.check()
        answer = fetch(address, f"/api/v1/query?{urlencode({'query': expression})}")
        samples = json.loads(answer)["data"]["result"] if answer else ()
        return [(s["metric"], float(s["value"][1])) for s in samples if s["value"][1] != "NaN"]

    return query


def test_every_panel_has_data_and_the_alerts_see_real_faults(lab, tmp_path):
    lab.sandbox.add_host(Member("refused", GPU_MACHINE, fault="driver-mismatch"))
    agent = start_agent(lab, "refused", "--interval=0.5")
    operator = start_operator(lab)
    query = start_prometheus(
        lab, tmp_path, {"nodeward-operator": operator, "nodeward-agent": agent}
    )
    lab.add_node("good")
    lab.add_node("drifted")
    lab.add_silent_node("pending")
    wait(lambda: len(query("up == 1")) == 2)
    lab.apply(gpu_pool(onDrift={"after": "0s", "haltAbove": "100%"}))
    lab.wait_for(ready=2, refused=1, pending=1)
    lab.keep_reporting("drifted", failing=["gpu.health"])
    wait(lambda: query('nodeward_pool_nodes{state="Drifted"} == 1'))

    shown = {}
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            expression = target["expr"].replace("$pool", ".*").replace("$__rate_interval", "5m")
            samples = wait(lambda e=expression: query(e), f"{panel['title']} has data", 30)
            for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
                assert all(label in labels for labels, _ in samples), panel["title"]
            shown[panel["title"]] = [value for _, value in samples]
    counts = {"Leaders": [1], "Ready": [1], "Not admitted": [2], "Closed": [1], "Paused": [0]}
    assert counts.items() <= shown.items()

    for alert, node in (
        ("StuckPending", "pending"),
        ("Refused", "refused"),
        ("Drifted", "drifted"),
    ):
        wait(lambda a=alert, n=node: query(f'ALERTS{{alertname="NodewardNode{a}", node="{n}"}}'))
    assert query('ALERTS{node="refused", alertstate="firing", reason="DriverMismatch"}')
    rules = read_objects(RULES)[0]["groups"][0]["rules"]
    used = {name for rule in rules for name in re.findall(r"nodeward_\w+", rule["expr"])}
    succeeded(lab.nodeward("hold", "good"))
    wait(lambda: query('nodeward_node_held_since_seconds{node="good"} > time() - 3600'))
    assert query('nodeward_node_waiting_since_seconds{node="drifted", for!="", reason!=""}')
    for metric in used - NO_SUCH_NODE_HERE:
        assert query(metric), metric
    for metric in NO_SUCH_NODE_HERE:
        assert f"# TYPE {metric} gauge" in fetch(operator, "/metrics")
    assert query('nodeward_agent_check{node="refused", check="gpu.driver", status="Fail"}')
