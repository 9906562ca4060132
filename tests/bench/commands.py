"""The commands on a large cluster, beside kubectl listing its nodes and pods in the same run.

python -m tests.bench.commands [--only help,commands,dashboard] [--nodes N] [--kubeconfig FILE]

Without --kubeconfig, from `python -m tests.bench.big_cluster`, it first fills a cluster of its own.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.bench import fleet
from tests.bench.big_cluster import PENDING_POD, big_cluster
from tests.bench.scale import mebibytes
from tests.support.builders import pool

NODEWARD = Path(sys.executable).with_name("nodeward")

# The worst case: every node changes, and no pod tolerates the taint.
EVERYTHING = pool(
    "everything",
    match=[{"fact": "arch", "operator": "In", "values": ["amd64"]}],
    labels={"example.com/arch": "{arch}"},
    taints=[{"key": "example.com/new", "effect": "NoSchedule"}],
)


def timed(*command, text=None):
    """Seconds, peak MiB, and the size and first line of the output, which goes to a file."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=output)
        process.stdin.write((text or "").encode())
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, 1), command
        size = output.tell()
        output.seek(0)
        return seconds, usage.ru_maxrss / 1024, size, output.readline().decode().strip()


def time_help():
    for command in ([sys.executable, "-c", ""], [NODEWARD, "--help"], [NODEWARD, "plan", "--help"]):
        times = sorted(1000 * timed(*command)[0] for _ in range(21))
        name = " ".join(map(str, (Path(command[0]).name, *command[1:])))
        print(f"{name:<24} median {statistics.median(times):.0f} ms, slowest {times[-1]:.0f} ms")


def time_commands(kubeconfig):
    kubectl = [kubeconfig.parent / "bin" / "kubectl", f"--cache-dir={kubeconfig.parent / 'cache'}"]
    flag = f"--kubeconfig={kubeconfig}"
    floor, peak, size, _ = timed(*kubectl, flag, "get", "nodes,pods", "-A", "-o", "json")
    print(f"{'kubectl get nodes,pods':<28} {floor:5.1f} s  {peak:5.0f} MiB  {size / 1e6:.0f} MB")
    for words in (
        "plan -f -",
        "plan -f - -o json",
        "plan --delete gpu",
        f"why {PENDING_POD}",
        f"explain {fleet.node_name(2)}",
        f"explain {fleet.node_name(0)}",  # it is failing
        "suggest",
        "status",
    ):
        text = json.dumps(EVERYTHING) if "-f" in words else None
        seconds, peak, _, first = timed(NODEWARD, flag, *words.split(), text=text)
        ratio = seconds / floor
        print(f"{words:<28} {seconds:5.1f} s  {peak:5.0f} MiB  ratio {ratio:.2f}  {first[:110]}")


def time_dashboard(kubeconfig):
    def step(what, action):
        began = time.perf_counter()
        result = action()
        print(f"dashboard: {what:<32} {time.perf_counter() - began:6.2f} s", flush=True)
        return result

    def then(action, selector):
        return lambda: (action(), page.wait_for_selector(selector, timeout=120_000))

    name = fleet.node_name(42)
    command = [NODEWARD, "dashboard", f"--kubeconfig={kubeconfig}", "--port=0"]
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        url = next(w for w in step("start", server.stdout.readline).split() if w.startswith("http"))
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        step("first map", then(lambda: page.goto(url), "canvas"))
        step("Pending pods", then(lambda: None, "#pending td"))
        step("map after a reload", then(page.reload, "canvas"))
        elements = page.evaluate("document.querySelectorAll('*').length")
        step("search", then(lambda: page.fill("#search", name), f".tile:text('{name}')"))
        step("open a node", then(lambda: page.click(f".tile:text('{name}')"), "aside table"))
        step("clear the search", then(lambda: page.fill("#search", ""), "canvas"))
        if path := os.environ.get("SCREENSHOT"):
            page.screenshot(path=path)
        page.fill("#plan-text", json.dumps(EVERYTHING))
        step("plan", then(lambda: page.click("text=Show the plan"), "#plan .headline"))
        print(f"dashboard: {elements} elements; server {mebibytes(server.pid, 'VmHWM'):.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="help,commands,dashboard")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--kubeconfig", type=Path)
    options = parser.parse_args()
    wanted = options.only.split(",")
    if "help" in wanted:
        time_help()
    with ExitStack() as stack:
        for name, measure in (("commands", time_commands), ("dashboard", time_dashboard)):
            if name in wanted:
                if not options.kubeconfig:
                    options.kubeconfig = stack.enter_context(big_cluster(options.nodes)).kubeconfig
                measure(options.kubeconfig)


if __name__ == "__main__":
    main()
