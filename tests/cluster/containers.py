"""Runs the manifests' containers as local processes, with their own arguments and accounts.

Only the places change: ports move to loopback, and volumes to the sandbox's folder.
"""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from nodeward_api.names import CONFIG_MAPS_PATH, NAMESPACE, NODES_PATH
from nodeward_cli.sandbox.processes import Process, free_ports, nodeward
from tests.deploy.programs import pod_spec
from tests.support.lab import wait

OWN_PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
OPERATOR = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/nodeward-operator"
AGENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/nodeward-agent"


def fetch(address, path):
    """None until the server answers 200."""
    try:
        with build_opener(ProxyHandler({})).open(f"http://{address}{path}", timeout=30) as answer:
            return answer.read().decode() or " "
    except (URLError, ConnectionError):
        return None


def start_operator(lab):
    """Returns the address of its metrics, once its probes pass."""
    container = pod_spec(lab.api.get(OPERATOR))["containers"][0]
    places = _ports(container)
    flags = _moved(container["args"], places)[1:]
    flags.append(f"--webhook-url=https://{places[_port(container, 'webhook')]}")
    return _probed(lab.sandbox.start_operator(*flags), container, places)


def start_agent(lab, node, *more):
    """On a host from `sandbox.add_host`."""
    container = pod_spec(lab.api.get(AGENT))["containers"][0]
    volumes = lab.sandbox.folder.state / "volumes" / node
    volumes.mkdir(parents=True, exist_ok=True)
    for name, text in lab.api.get(f"{CONFIG_MAPS_PATH}/nodeward-agent")["data"].items():
        (volumes / name).write_text(text)
    sources = {"host": lab.sandbox.folder.host(node), "config": volumes, "state": volumes}
    mounts = {m["name"]: m["mountPath"] for m in container["volumeMounts"]}
    places = _ports(container) | {mounts[name]: source for name, source in sources.items()}
    flags = (*more, f"--kubeconfig={lab.sandbox.agent_kubeconfig(node)}")
    command = ["env", f"NODE_NAME={node}", *nodeward(*_moved(container["args"], places), *flags)]
    process = Process(command, lab.sandbox.folder.log(f"agent-{node}"))
    lab.sandbox.processes[f"agent-{node}"] = process
    return _probed(process, container, places)


def _port(container, name):
    return next(f":{port['containerPort']}" for port in container["ports"] if port["name"] == name)


def _ports(container):
    pairs = zip(container["ports"], free_ports(len(container["ports"])), strict=True)
    return {f":{port['containerPort']}": f"127.0.0.1:{free}" for port, free in pairs}


def _moved(arguments, places):
    def move(argument):
        flag, _, value = argument.partition("=")
        if not value.startswith((":", "/")):
            return argument
        place = next(place for place in places if value.startswith(place))
        return f"{flag}={places[place]}{value.removeprefix(place)}"

    return list(map(move, arguments))


def _probed(process, container, places):
    for kind in container.keys() & {"startupProbe", "livenessProbe", "readinessProbe"}:
        probe = container[kind]["httpGet"]
        target = (places[_port(container, probe["port"])], probe["path"])
        wait(lambda target=target: process.check() or fetch(*target), f"{kind} passes")
    return places[_port(container, "http")]


def run_to_completion(lab, pod):
    """As a kubelet would: runs the pod, serves its log until the test ends, and reports its end."""
    state, spec = lab.sandbox.folder.state, pod["spec"]
    user = {"token": lab.sandbox.token(spec["serviceAccountName"])}
    kubeconfig = lab.sandbox.plane.write_kubeconfig(state / "job.kubeconfig", user)
    result = lab.nodeward(*spec["containers"][0]["args"], f"--kubeconfig={kubeconfig}")
    port = lab.cleanups.enter_context(_serving_log(state, result.stderr + result.stdout))
    kubelet = {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
    }
    lab.api.merge(f"{NODES_PATH}/{spec['nodeName']}/status", {"status": kubelet})
    phase = "Failed" if result.returncode else "Succeeded"
    ended = {"status": {"phase": phase, "conditions": [], "containerStatuses": []}}
    lab.api.merge(f"{OWN_PODS}/{pod['metadata']['name']}/status", ended)
    return result


@contextmanager
def _serving_log(state, text):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text.encode())

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*(state / "certificates" / f"apiserver.{end}" for end in ("crt", "key")))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
