"""`nodeward probe --ssh` through a link of 100 ms round trip, to a real sshd on loopback.

python -m tests.bench.ssh [--hosts 50]

Every name is one simulated host with 8 GPUs, so the hosts' own work shares this machine's cores.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from nodeward_cli.sandbox.hosts.machine import Machine
from tests.agent.link import Link
from tests.agent.rig import CONFIG, Rig, with_nvidia
from tests.agent.smi import install_smi
from tests.agent.sshd import running_sshd
from tests.support.lab import run_nodeward


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=50)
    count = parser.parse_args().hosts
    os.environ.pop("SSH_AUTH_SOCK", None)
    with tempfile.TemporaryDirectory() as folder, running_sshd(Path(folder)) as sshd:
        rig, home, link = Rig(Path(folder, "root")), Path(folder, "home"), Link(sshd.port)
        install_smi(rig.build(8), Machine(gpus=8).gpu_addresses)
        rig.write({CONFIG: 'version = 3\nimports = ["conf.d/*.toml"]\n'})
        rig.write({"etc/containerd/conf.d/99-nvidia.toml": f"version = 3\n{with_nvidia(3)}"})
        rig.process("containerd").process("kubelet", "--config=/var/lib/kubelet/config.yaml")
        config = sshd.write_home(home, f"Port {link.port}\nHostKeyAlias {sshd.name}")

        def probe(hosts, *flags):
            names = [f"host-{n}" for n in range(hosts)]
            flags = (*flags, f"--host-root={rig.root}", f"--ssh-config={config}", "--output=json")
            began = time.monotonic()
            ran = run_nodeward("probe", "--ssh", *names, *flags, env={"HOME": str(home)})
            took, found = time.monotonic() - began, json.loads(ran.stdout)
            for host in found if hosts > 1 else [found]:
                assert [check["status"] for check in host["checks"][:5]] == ["Pass"] * 5, host
            return took

        def life(round_trip):
            link.round_trip = round_trip
            probe(1)
            return link.lives[-1]

        with rig.cleanups:
            rig.daemon().run(link.serving())
            far, near = life(1.1), life(0.1)
            print(f"one host: {far - near:.1f} round trips (target 20),", end=" ")
            print(f"{near:.2f} s from connecting to hanging up")
            together, in_turn = probe(count), probe(count, "--parallel=1")
            print(f"{count} hosts: {together:.1f} s, and {in_turn:.1f} s in turn:", end=" ")
            print(f"{in_turn / together:.1f} times faster (target 10)")


if __name__ == "__main__":
    main()
