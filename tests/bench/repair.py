"""What a repair disturbs, how long it takes, and what the loop costs a healthy fleet.

python -m tests.bench.repair [--rounds 3] [--idle 120]
"""

import argparse
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from nodeward_cli.sandbox.hosts import actions_on, break_host
from tests.bench.release import RELEASE, released_source, restart_from
from tests.long.faults.proxy import Proxy
from tests.support.builders import gpu_pool
from tests.support.lab import LEASE, PODS, open_lab, wait
from tests.support.repairs import (
    OPERAND,
    add_burn_in_template,
    add_operand,
    repairing_pool,
    run_on_gpu,
    wait_until_mended,
)

GPUS = 8


def idle_calls(lab, proxy, kubeconfig, seconds, source=None):
    """The operator's calls by kind, while every node is Ready."""
    operator = lab.operator(kubeconfig=kubeconfig)
    if source:
        restart_from(source, operator)
    lab.sweep()
    time.sleep(5)
    calls = Counter()
    proxy.choose = lambda request: calls.update([request.path.rpartition("/")[2]])
    time.sleep(seconds)
    proxy.choose = lambda request: None
    operator.stop()
    lab.api.delete(LEASE)
    return calls


def one_repair(lab):
    """The seconds from the fault to Ready, and how many pods it cost."""
    for gpu in range(GPUS):
        if not lab.pod(f"job-{gpu}"):
            run_on_gpu(lab, f"job-{gpu}", "a", gpu)
    host = lab.sandbox.folder.host("a")
    done, began = len(actions_on(host)), time.monotonic()
    break_host(host, "ecc")
    wait(lambda: len(actions_on(host)) > done)
    lab.wait_for_state("a", "Ready")
    seconds = time.monotonic() - began
    wait_until_mended(lab, "a")
    return seconds, GPUS - len(lab.list(PODS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--idle", type=int, default=120, help="seconds to count calls for")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, open_lab(Path(root)) as lab:
        proxy = lab.cleanups.enter_context(lab.entered(Proxy(lab.sandbox).serving()))
        kubeconfig = proxy.kubeconfig("counted", {"token": lab.sandbox.token("nodeward-operator")})
        add_operand(lab)
        add_burn_in_template(lab)
        lab.sandbox.join(Member("a", replace(GPU_MACHINE, gpus=GPUS), OPERAND))
        lab.apply(gpu_pool())
        with released_source() as source:
            before = idle_calls(lab, proxy, kubeconfig, options.idle, source)
        lab.apply(repairing_pool(maxAttempts=options.rounds + 1))
        now = idle_calls(lab, proxy, kubeconfig, options.idle)
        for release, calls in (("this", now), (RELEASE, before)):
            kinds = ", ".join(f"{count} {kind}" for kind, count in calls.most_common())
            print(f"{release}: {calls.total()} calls in {options.idle} s: {kinds}")

        lab.operator()
        lab.sweep()
        for _ in range(options.rounds):
            seconds, disturbed = one_repair(lab)
            print(
                f"fault to Ready {seconds:.1f} s with every wait at 0; {disturbed} of {GPUS} pods"
            )


if __name__ == "__main__":
    main()
