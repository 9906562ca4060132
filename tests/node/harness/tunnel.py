"""Carries the API server's calls to kubelets and webhooks into the machine, over SSH.

Left to itself, it would send them to the node's private address through this machine's network.
"""

import json
import re
import select
import socketserver
import threading
from contextlib import contextmanager, suppress

import paramiko


def egress_flags(folder):
    """Makes the API server ask the tunnel's socket for each connection to a node or a pod."""
    transport = {"uds": {"udsName": str(folder / "tunnel")}}
    connection = {"proxyProtocol": "HTTPConnect", "transport": transport}
    config = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }
    (folder / "egress.json").write_text(json.dumps(config))
    return [
        f"--egress-selector-config-file={folder / 'egress.json'}",
        "--enable-aggregator-routing",  # a Service's pod is called, as there is no kube-proxy
        "--kubelet-preferred-address-types=InternalIP",
    ]


@contextmanager
def open_tunnel(folder, machine):
    class Connect(socketserver.StreamRequestHandler):
        def handle(self):
            host, port = re.match(r"CONNECT (\S+):(\d+)", self.rfile.readline().decode()).groups()
            while self.rfile.readline().strip():
                pass
            with suppress(OSError, paramiko.SSHException), machine.dial(host, int(port)) as inside:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                _relay(self.request, inside)

    with socketserver.ThreadingUnixStreamServer(str(folder / "tunnel"), Connect) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _relay(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            (other if source is one else one).sendall(data)
