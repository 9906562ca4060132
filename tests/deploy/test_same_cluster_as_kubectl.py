"""Each kubeconfig leads nodeward to the same server as the real kubectl, as the same user.

Every case has a server, or an error that stops kubectl: else it would try localhost:8080.
"""

import asyncio
import json
import os
from base64 import b64encode
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from string import Template
from types import SimpleNamespace

import pytest
import yaml

from nodeward_api.api_errors import ApiError
from nodeward_api.connection import connect, context_name, default_namespace
from nodeward_api.connection.kubeconfig import Target
from nodeward_api.errors import NodewardError
from nodeward_cli.sandbox.binaries import control_plane_programs
from tests.deploy.api_servers import NOT_EXEMPT, issue, serve
from tests.deploy.programs import run

EXEC_VERSION = "client.authentication.k8s.io/v1"
PLUGIN = """#!/bin/sh
echo "Enter the code" >&2
echo "$KUBERNETES_EXEC_INFO" >> "$HOME/asked"
printf %s "$ANSWER"
exit "${1:-0}"
"""


def config(server="a", user=None, *, name="it", current=True, **cluster):
    """`$a`, `$keys` and the like are filled in when the file is written."""
    cluster = {
        "server": f"https://127.0.0.1:${server}",
        "certificate-authority": "$keys/ca.crt",
    } | {key.replace("_", "-"): value for key, value in cluster.items()}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name if current else "",
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {"token": server}}],
    }


def plugin(status=None, version=EXEC_VERSION, **more):
    answer = {"kind": "ExecCredential", "apiVersion": version, "status": status or {"token": "p"}}
    entry = {
        "apiVersion": EXEC_VERSION,
        "command": "./plugin",
        "interactiveMode": "IfAvailable",
        "env": [{"name": "ANSWER", "value": json.dumps(answer)}],
    }
    return {"exec": entry | more}


def call(server="a", token=None, **more):
    return {"server": server, "authorization": [f"Bearer {token or server}"], **more}


@dataclass
class Case:
    files: list  # in KUBECONFIG's order; None is a file that does not exist
    calls: list  # what the servers must see; nothing where both clients refuse
    env: dict = field(default_factory=dict)
    context: str | None = None
    flag: int | None = None  # the file that --kubeconfig names
    error: str = ""  # words in nodeward's refusal


A, B = config("a", name="a"), config("b", name="b")
ALICE = {"client-certificate": "$keys/alice.crt", "client-key": "$keys/alice.key"}
AS_ALICE = [{"server": "a", "certificate": "alice"}]
AS_BOB = {
    "as": "bob",
    "as-uid": "7",
    "as-groups": ["x", "y"],
    "as-user-extra": {"a.io/b": ["1", "2"]},
}
BOBS_HEADERS = {
    "impersonate-user": ["bob"],
    "impersonate-uid": ["7"],
    "impersonate-group": ["x", "y"],
    "impersonate-extra-a.io/b": ["1", "2"],
}
EXTENSIONS = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}]
PROXY, PROXIED = {"HTTPS_PROXY": "http://127.0.0.1:$proxy"}, [{"server": "proxy"}, call()]


def at(server, **more):
    made = config(**more)
    made["clusters"][0]["cluster"]["server"] = server
    return made


FAR = [at(f"https://{NOT_EXEMPT}:$a")]

CASES = {
    "first current-context": Case([A, B], [call("a")]),
    "first that sets one": Case([config("a", name="a", current=False), B], [call("b")]),
    "first entry of a name, whole": Case([config("a"), config("b", ALICE)], [call("a")]),
    "context from a later file": Case([{"current-context": "b"}, A, B], [call("b")]),
    "empty and missing files": Case(["", None, "# nothing\n", B, B], [call("b")]),
    "lists that are null": Case([dict.fromkeys(("clusters", "users", "contexts")), A], [call()]),
    "json with a byte order mark": Case(["\ufeff" + json.dumps(A)], [call()]),
    "second document": Case([yaml.safe_dump_all([A, B])], [call("a")]),
    "--context": Case([A, B], [call("b")], context="b"),
    "--kubeconfig beats the variable": Case([A, B], [call("b")], flag=1),
    "--kubeconfig is not merged": Case([A, B], [], flag=1, context="a", error="no context a"),
    "empty variable": Case([B, A], [call("b")], env={"KUBECONFIG": ""}),
    "broken file among good ones": Case([A, "{"], [], error="1/config: line"),
    "name used twice": Case([A | {"users": A["users"] * 2}], [], error="two users named a"),
    "path under the server": Case([at("https://127.0.0.1:$a/k8s/")], [call(prefix="/k8s")]),
    "no secret over http": Case([at("http://127.0.0.1:$plain")], [{"server": "plain"}]),
    "no scheme": Case([at("127.0.0.1:$plain")], [{"server": "plain"}]),
    # Certificates
    "authority as data": Case(
        [config(certificate_authority="", certificate_authority_data="$ca_data")], [call()]
    ),
    "authority that is no root": Case(
        [config("deep", certificate_authority="$keys/middle.crt")], [call("deep")]
    ),
    "another authority": Case(
        [config(certificate_authority="$keys/other.crt")], [], error="verify"
    ),
    "another name": Case([config(tls_server_name="else.test")], [], error="else.test"),
    "its other name": Case([config(tls_server_name="api.test")], [call()]),
    "only a common name": Case([config("old", tls_server_name="old")], [], error="verify"),
    "unverified": Case([config(certificate_authority="", insecure_skip_tls_verify=True)], [call()]),
    "both at once": Case([config(insecure_skip_tls_verify=True)], [], error="both"),
    # Users
    "client certificate": Case([config(user=ALICE)], AS_ALICE),
    "path from its own file": Case(
        [A | {"users": []}, config(name="a", user={"tokenFile": "token"})], [call(token="file-1")]
    ),
    "token file beats token": Case(
        [config(user={"token": "t", "tokenFile": "token"})], [call(token="file-0")]
    ),
    "missing token file": Case([config(user={"tokenFile": "gone"})], [], error="gone"),
    "password": Case(
        [config(user={"username": "u", "password": "p"})], [call(authorization=["Basic dTpw"])]
    ),
    "impersonation": Case([config(user={"token": "a", **AS_BOB})], [call(**BOBS_HEADERS)]),
    "groups with no user": Case([config(user={"token": "a", "as-groups": ["x"]})], [], error="as"),
    # Plugins
    "relative plugin": Case([config(user=plugin())], [call(token="p")]),
    "plugin on the path": Case(
        [config(user=plugin(command="plugin"))], [call(token="p")], {"PATH": "$home/0"}
    ),
    "plugin with cluster info": Case(
        [config(user=plugin(provideClusterInfo=True), extensions=EXTENSIONS)], [call(token="p")]
    ),
    "plugin with a certificate": Case(
        [config(user=plugin({"clientCertificateData": "$crt", "clientKeyData": "$key"}))], AS_ALICE
    ),
    "token beats plugin": Case([config(user={"token": "a", **plugin()})], [call()]),
    "certificate beats plugin": Case([config(user=ALICE | plugin())], AS_ALICE),
    "failing plugin": Case([config(user=plugin(args=["3"]))], [], error="exit status 3"),
    "missing plugin": Case(
        [config(user=plugin(command="./gone", installHint="ask\nIT"))], [], error="ask IT"
    ),
    "plugin with no token": Case([config(user=plugin({"token": ""}))], [], error="no valid"),
    "plugin of another version": Case(
        [config(user=plugin(version=f"{EXEC_VERSION}beta1"))], [], error="no valid"
    ),
    "plugin that needs a terminal": Case(
        [config(user=plugin(interactiveMode="Always"))], [], error="needs a terminal"
    ),
    # Proxies
    "proxy": Case(FAR, PROXIED, PROXY),
    "proxy with no scheme": Case(FAR, PROXIED, {"https_proxy": "127.0.0.1:$proxy"}),
    "upper case wins": Case(FAR, PROXIED, PROXY | {"https_proxy": "http://127.0.0.1:$plain"}),
    "proxy for http only": Case(FAR, [call()], {"HTTP_PROXY": "http://127.0.0.1:$proxy"}),
    "exempt network": Case(FAR, [call()], PROXY | {"NO_PROXY": "a.test, 0.0.0.0/8"}),
    "another network": Case(FAR, PROXIED, PROXY | {"NO_PROXY": "10.0.0.0/8,.0.0"}),
    "exempt port": Case(FAR, [call()], PROXY | {"no_proxy": f"{NOT_EXEMPT}:$a"}),
    "another port": Case(FAR, PROXIED, PROXY | {"NO_PROXY": f"{NOT_EXEMPT}:$b"}),
    "loopback is exempt": Case([config()], [call()], PROXY),
    "proxy-url beats NO_PROXY": Case(
        [config(proxy_url="http://127.0.0.1:$proxy")], PROXIED, {"NO_PROXY": "*"}
    ),
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    keys, calls = tmp_path_factory.mktemp("keys"), []
    authority = issue(keys, "ca", authority=True)
    issue(keys, "other", authority=True)
    issue(keys, "alice", authority)
    issue(keys, "old", authority)
    issue(keys, "api", authority, addresses=["127.0.0.1", NOT_EXEMPT])
    issue(keys, "deep", issue(keys, "middle", authority, authority=True), addresses=["127.0.0.1"])
    certificates = {"a": "api", "b": "api", "deep": "deep", "old": "old", "plain": "", "proxy": ""}
    with ExitStack() as stack:
        words = {
            name: stack.enter_context(serve(name, calls, folder=keys, certificate=certificate))
            for name, certificate in certificates.items()
        }
        words |= {"keys": keys, "ca_data": b64encode((keys / "ca.crt").read_bytes()).decode()}
        for end in ("crt", "key"):  # they land in JSON inside JSON
            words[end] = (keys / f"alice.{end}").read_text().replace("\n", r"\\n")
        kubectl = asyncio.run(control_plane_programs()) / "kubectl"
        yield SimpleNamespace(calls=calls, words=words, kubectl=kubectl)


@pytest.fixture
def set_up(servers, tmp_path, monkeypatch):
    """Writes a case's files and sets its environment. The first file is also ~/.kube/config."""

    def filled(text):
        return Template(text).substitute(servers.words, home=tmp_path)

    def write(case):
        paths = [tmp_path / str(number) / "config" for number in range(len(case.files))]
        for number, (path, content) in enumerate(zip(paths, case.files, strict=True)):
            path.parent.mkdir()
            path.with_name("token").write_text(f"file-{number}\n")
            path.with_name("plugin").write_text(PLUGIN)
            path.with_name("plugin").chmod(0o755)
            if content is not None:
                path.write_text(
                    filled(content if isinstance(content, str) else json.dumps(content))
                )
        (tmp_path / ".kube").symlink_to(paths[0].parent)
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name.startswith("KUBE"):
                monkeypatch.delenv(name)
        env = {"HOME": str(tmp_path), "KUBECONFIG": os.pathsep.join(map(str, paths)), **case.env}
        for name, value in env.items():
            monkeypatch.setenv(name, filled(value))
        servers.calls.clear()
        return Target(None if case.flag is None else str(paths[case.flag]), case.context)

    return write


def on_cluster(target, job):
    async def connected():
        async with connect(target) as cluster:
            return await job(cluster)

    return asyncio.run(connected())


def plugin_requests(home):
    """What the plugin was asked since the last call of this function."""
    asked = home / "asked"
    lines = asked.read_text().split("\n") if asked.exists() else []
    asked.unlink(missing_ok=True)
    return [json.loads(line) for line in lines if line]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_same_server_and_user(case, servers, set_up, tmp_path, capfd):
    target = set_up(case)
    flags = [f"--{name}={value}" for name, value in asdict(target).items() if value]
    theirs = run(servers.kubectl, "get", "--raw=/version", *flags, input="")
    assert (servers.calls, theirs.returncode == 0) == (case.calls, bool(case.calls)), theirs.stderr
    asked_by_kubectl = plugin_requests(tmp_path)
    servers.calls.clear()

    with nullcontext() if case.calls else pytest.raises(NodewardError, match=case.error):
        on_cluster(target, lambda cluster: cluster.get("/version"))

    assert servers.calls == case.calls
    assert plugin_requests(tmp_path) == asked_by_kubectl[:1]
    assert ("Enter the code" in capfd.readouterr().err) == bool(asked_by_kubectl)


@pytest.mark.parametrize(
    ("status", "runs"),
    [
        ({"token": "p"}, 1),
        ({"token": "p", "expirationTimestamp": "2999-01-01T00:00:00Z"}, 1),
        ({"token": "p", "expirationTimestamp": "2001-01-01T00:00:00Z"}, 3),
        ({"token": "revoked"}, 2),
    ],
)
def test_plugin_runs_again_only_for_an_expired_or_rejected_token(status, runs, set_up, tmp_path):
    async def twice(cluster):
        for _ in range(2):
            with suppress(ApiError):
                await cluster.get("/version")

    on_cluster(set_up(Case([config(user=plugin(status))], [])), twice)

    assert len(plugin_requests(tmp_path)) == runs


def test_rotated_token_file_is_read_again_and_a_missing_one_is_survived(
    servers, set_up, tmp_path, monkeypatch
):
    monkeypatch.setattr("nodeward_api.connection.credentials._TOKEN_AGE", 0)
    token = tmp_path / "0/token"

    async def rotate(cluster):
        for change in (lambda: token.write_text("new"), token.unlink):
            change()
            await cluster.get("/version")

    on_cluster(set_up(Case([config(user={"tokenFile": "token"})], [])), rotate)

    assert servers.calls == [call(token="new")] * 2


def test_context_and_namespace_come_from_the_same_file_as_the_server(set_up):
    first = A | {"contexts": [{"name": "a", "context": {"cluster": "a", "namespace": "ml"}}]}
    target = set_up(Case([first, B], []))

    async def named(cluster):
        return context_name(cluster)

    assert (on_cluster(target, named), default_namespace(target)) == ("a", "ml")


def test_kopfs_session_goes_the_same_way_as_the_same_user(servers, set_up):
    async def through_session(cluster):
        async with cluster.session() as session:
            await session.get(f"{cluster.configuration.host}/version")

    far = at(f"https://{NOT_EXEMPT}:$a", user=plugin() | AS_BOB, tls_server_name="api.test")
    on_cluster(set_up(Case([far], [], PROXY)), through_session)

    assert servers.calls == [{"server": "proxy"}, call(token="p", **BOBS_HEADERS)]
