"""Help, completion and bad input, none of which needs a cluster."""

import subprocess
import sys

import pytest

from nodeward_cli.completion import complete_for_kubectl
from nodeward_cli.main import COMMANDS
from tests.support.in_process import call

POOL = "apiVersion: nodeward.io/v1alpha1\nkind: NodePool\nmetadata: {name: a}\n"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


def test_help_imports_no_heavy_library():
    script = (
        "import sys; from nodeward_cli.main import nodeward;"
        "nodeward(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    words = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert set(COMMANDS) <= words
    assert not {"aiohttp", "asyncio", "kopf", "kubernetes", "pydantic", "rich", "yaml"} & words


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["plan"], "pass -f FILE or --delete POOL"),
        (["plan", "-f", "/nonexistent/pool.yaml"], "cannot read /nonexistent/pool.yaml"),
        (["plan", "--delete", "../nodes"], "not a Kubernetes name"),
        (["plan", "--delete", "gpu", "-o", "xml"], "'json', 'yaml'"),
        (["explain"], "Missing argument 'NODE'"),
        (["explain", "a,b=\x1b"], "not a Kubernetes name"),
        (["explain", "gpu-1"], "no kubeconfig at /nonexistent"),
        (["status", "--timeout", "5m"], "belong to --wait"),
        (["status", "--wait", "--timeout", "soon"], "write it like 30s"),
        (["suggest", "--node-group", ""], "not a Kubernetes name"),
        (["dashboard", "--port", "70000"], "0<=x<=65535"),
        (["hold"], "name one node, or pass either -l"),
        (["hold", "a", "-l", "rack=r1"], "name one node, or pass either -l"),
        (["hold", "-l", " "], "the selector is empty"),
        (["release", "-l", ""], "the selector is empty"),
        (["hold", "a", "--for", "999999d999999d999999d"], "over 100 years"),
        (["hold", "a", "--reason", "x" * 257], "over 256 characters"),
        (["repair", "--remedy=Reboot"], "name one node, or pass either -l"),
        (["repair", "a", "--remedy=Kick"], "'Kick' is not one of"),
        (["repair", "a", "../b", "--remedy=reboot"], "not a Kubernetes name"),
        (["waive"], "name one node or pool, or pass -l"),
        (["waive", "a", "--for=1h"], "name one reason or check"),
        (["waive", "-l", "rack=r1", "a", "PortDown", "--for=1h"], "name one reason or check"),
        (["waive", "-l", "", "PortDown", "--for=1h"], "the selector is empty"),
        (["waive", "", "PortDown", "--for=1h"], "name one node or pool"),
        (["waive", "../a", "PortDown", "--for=1h"], "is not a kind"),
        (["waive", "a", "PortDown"], "always has an end"),
        (["waive", "a", "PortDown", "--for=1h", "--end"], "always has an end"),
        (["waive", "a", "PortDown", "--for=0s"], "between 1s and 365d"),
        (["waive", "a", "PortDown", "--for=366d"], "between 1s and 365d"),
        (["waive", "a", "PortDown", "--for=1h", "--reason", "x" * 257], "over 256 characters"),
        (["waive", "a", "PortDwon", "--for=1h"], "did you mean PortDown?"),
        (["waive", "a", "custom.a/b", "--for=1h"], "neither a reason nor a check"),
        (["waive", "a", "custom.a\n", "--for=1h"], "neither a reason nor a check"),
        (["waive", "a", "custom." + "a" * 57, "--for=1h"], "neither a reason nor a check"),
        (["pln"], "No such command"),
    ],
)
def test_bad_arguments_get_one_line(arguments, words):
    assert words in call(*arguments).error


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param("", "holds no NodePool", id="empty"),
        pytest.param(POOL + "spec: [", "<stdin>:", id="broken"),
        pytest.param(
            POOL + "spec: {labels: {ssd: true}}", "<stdin>:4: spec.labels.ssd", id="boolean"
        ),
        pytest.param(POOL + "spec: {labels: {kubernetes.io/os: a}}", "belongs to", id="reserved"),
        pytest.param(POOL + BOMB, "alias", id="bomb"),
        pytest.param("#" * (9 << 20), "8 MiB", id="huge"),
    ],
)
def test_a_bad_file_gets_one_line_before_the_cluster_is_asked(text, words):
    assert words in call("plan", "-f", "-", stdin=text.encode()).error


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        (["status", "--for", "ro"], ["rollout", ":4"]),
        (["plan", "-f", ""], [":0"]),
        (["explain", "--kubeconfig=/nonexistent", ""], [":4"]),
        (["why", "--kubeconfig=/nonexistent", ""], [":4"]),
    ],
)
def test_kubectl_is_answered_in_its_own_protocol(words, answer, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["kubectl_complete-nodeward", *words])
    complete_for_kubectl()
    assert capsys.readouterr().out.split() == answer
