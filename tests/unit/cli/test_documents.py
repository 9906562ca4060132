"""Files are read as kubectl reads them. The real kubectl is the reference."""

import asyncio
import json
import subprocess
from itertools import product

import pytest

from nodeward_api.errors import NodewardError
from nodeward_cli.files import MAX_BYTES, documents_from_text, read_documents
from nodeward_cli.sandbox.binaries import control_plane_programs

HEAD = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n"
JSON = '{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}'

WORDS = """y Y n N yes No ON off oN yEs true TRUE tRUE null Null ~ = << 1e3 1E+3 1e999 0o17 017 08
    00 0x1F 0X1f -0x1 0b11 -0b11 0b2 1_000 1_ _1 1:30 1:30:00 2020-01-01 2001-12-14t21:59:43Z
    1.0 1.10 .5 1. ._5 .1_0 +1 -0 +.5 535.104 535.104.05 12e03 1e 0x 9223372036854775807 1e21
    .Nan inf 100000000000000000000 1,000 5% ١٢"""

SAME = {
    "words": HEAD + "d:\n" + "".join(f"- {word}\n" for word in WORDS.split()),
    "every short number": HEAD
    + "d:\n"
    + "".join(f"- {''.join(each)}\n" for each in product("018_.+-exob", repeat=3)),
    "tags": HEAD + "d: [!!str 1, ! 12, !foo 12, !!float 1, !!binary aGk=, !!set {a}, !!int '3']\n",
    "quoted and folded": HEAD + "a: 'y'\nb: \"1\"\nc: |\n  1\nd: >-\n  no\n",
    "keys": HEAD + "d: {y: 1, 1.0: 2, 0x10: 3, 1.5: x}\n",
    "repeated key": HEAD + "d: {a: 1, a: 2}\n",
    "merges": HEAD + "b: &b {a: 1, c: 3}\nc: &c {a: 2}\nd: {a: 5, <<: *b, c: 4}\ne: {<<: [*b, *c]}",
    "quoted merge key": HEAD + "d: {'<<': {a: 1}}\n",
    "anchor set twice": HEAD + "d: &x 1\ne: &x 2\nf: *x\n",
    "separators": f"---\n---\n# nothing\n--- # comment\n{HEAD}---  \n{HEAD}---",
    "text after the end": f"{HEAD}...\n{HEAD}",
    "windows": f"\ufeff{HEAD}---\n{HEAD}d: |\n  a\n  b\n".replace("\n", "\r\n"),
    "joined files": f"{HEAD}---\n\ufeff{HEAD}",
    "old mac": HEAD.replace("\n", "\r"),
    "utf-16": HEAD.encode("utf-16"),
    "latin-1": (HEAD + "d: café # né\n").encode("latin-1"),
    "json stream": f'{JSON},\t"d": "\\/\\ud83d\\ude00 \\ud83d", "e": 1.0}}\n{JSON}}}',
    "json, then yaml": f"{JSON}}}\n---\n{HEAD}",
    "flow yaml": "{apiVersion: v1, kind: Thing, metadata: {name: a}, d: n}",
    "list": "apiVersion: v1\nkind: List\nitems:\n- " + HEAD.replace("\n", "\n  "),
    "typed list": "apiVersion: v1\nkind: ThingList\nitems: [{metadata: {name: a}}]\n",
}

REFUSED = {
    HEAD + "d:\n\t- a\n": "f:5: .*not tabs",
    HEAD + "d: [a\ne: b\n": "f:5: .*from line 4",
    HEAD + "d: {{ .Values.x }}\n": "f:4: .*render the template",
    HEAD + "d:\xa0a\ne: b\n": "f:5: .*no-break spaces",
    f"```yaml\n{HEAD}```\n": "f:1: .*remove the ``` lines",
    f"// note\n{{\n{JSON[1:]}}}": "f:3: .*such comments",
    HEAD + "d: .inf\n": "f:4: .*put it in quotes",
    HEAD + "d: {~: 1}\n": "f:4: a key must be text",
    HEAD + "d: !!int x\n": "f:4: x is no int",
    HEAD + "d: !!binary a\n": "f:4: ",
    HEAD + "d: {<<: 1}\n": "f:4: << takes a map",
    HEAD + "d: &x [*x]\n": "f:4: &x contains itself",
    HEAD + "d: \x00\n": "f:4: U\\+0000",
    HEAD + "--- d: 1\n": "f:4: only a comment may follow",
    f"{HEAD}d: &x 1\n---\n{HEAD}e: *x\n": "f:9: \\*x has no anchor",
    f"%YAML 1.1\n---\n{HEAD}": "f:2: .*no % directive",
    "just some words\n": "f:1: this is not a Kubernetes object",
    f"[{JSON}}}]": "f:1: this is not a Kubernetes object",
    "apiVersion: v1\nkind: List\nitems: [1]\n": "f:3: an item of a list",
}


@pytest.fixture(scope="module")
def kubectl():
    program = asyncio.run(control_plane_programs()) / "kubectl"

    def read(path):
        """Adding a label is a way to have kubectl print a file with no cluster."""
        command = [
            program,
            "--kubeconfig=/dev/null",
            "label",
            "--local",
            "-ojson",
            "-f",
            path,
            "x=y",
        ]
        return subprocess.run(command, capture_output=True, text=True)

    return read


def objects_in(stream):
    decoder, found = json.JSONDecoder(), []
    while stream := stream.lstrip():
        body, end = decoder.raw_decode(stream)
        del body["metadata"]["labels"]
        found.append(body)
        stream = stream[end:]
    return found


@pytest.mark.parametrize("name", SAME)
def test_values_are_those_that_kubectl_reads(kubectl, tmp_path, name):
    path, content = tmp_path / "f.yaml", SAME[name]
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    theirs = kubectl(path)
    assert theirs.returncode == 0, theirs.stderr

    ours = [document.body for document in read_documents([path])]

    # As text, since Python holds True equal to 1.
    texts = [
        json.dumps(each, sort_keys=True, indent=0) for each in (ours, objects_in(theirs.stdout))
    ]
    assert texts[0].splitlines() == texts[1].splitlines()


@pytest.mark.parametrize(("text", "error"), REFUSED.items(), ids=range(len(REFUSED)))
def test_what_kubectl_refuses_is_refused_with_its_line(kubectl, tmp_path, text, error):
    (tmp_path / "f.yaml").write_text(text)
    assert kubectl(tmp_path / "f.yaml").returncode != 0

    with pytest.raises(NodewardError, match=f"^{error}"):
        documents_from_text(text, "f")


def test_each_value_knows_its_line_across_documents_lists_and_json():
    item = (
        "- {apiVersion: v1, kind: Thing}\n- apiVersion: v1\n  kind: Thing\n  d:\n    - a\n    - b\n"
    )
    text = f'{JSON},\n"d": [1,\n2]}}\n---\n\napiVersion: v1\nkind: List\nitems:\n{item}'

    first, second, third = documents_from_text(text, "f")

    assert [first.at(("d", 1)).line, second.place.line] == [3, 9]
    assert [third.at(path).line for path in (("d",), ("d", 1), ("d", 1, "missing"))] == [12, 14, 14]


def levels(first, each):
    later = (f"a{n}: &a{n} {each.replace('*', f'*a{n - 1}')}" for n in range(1, 200))
    return HEAD + "\n".join([f"a0: &a0 {first}", *later])


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (levels("[x]", "[*, *, *, *, *, *, *, *, *]"), "aliases expand to over 100,000 values"),
        (levels("{k: x}", "{k: x, a: {<<: *, k: x}, b: {<<: *, k: x}}"), "aliases expand"),
        (f"{HEAD}a: &a {'x' * 10**6}\nb: [{'*a, ' * 20}]", "aliases expand"),
        (f"{HEAD}a: &a [{'x, ' * 600}]\nb: [{'*a, ' * 90}]\n---\n" * 2, "aliases expand"),
        (levels("[x]", "[*]"), "nest over 100 deep"),
        (HEAD + "d: " + "[" * 10**5, "nest over 100 deep"),
        (JSON + ', "d": ' + "[" * 10**5 + "]" * 10**5 + "}", "nest over 100 deep"),
        (HEAD + "#" * MAX_BYTES, "larger than 8 MiB"),
    ],
    ids=["lists", "merges", "long text", "documents", "chain", "deep", "deep json", "large"],
)
def test_bombs_are_refused_before_they_grow(text, error):
    with pytest.raises(NodewardError, match=error):
        documents_from_text(text, "f")


def test_an_endless_file_is_not_read_to_its_end():
    with pytest.raises(NodewardError, match="/dev/zero is larger than 8 MiB"):
        read_documents(["/dev/zero"])


def test_a_folder_is_read_in_order_without_hidden_or_foreign_files(tmp_path):
    for name in ("b.yaml", "a.YML", "deep/c.json", ".git/d.yaml", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{JSON}}}")
    (tmp_path / "values.yaml").write_text("replicas: 2\n")
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: chart\n")
    (tmp_path / "loop").symlink_to(tmp_path)

    found = read_documents([tmp_path, tmp_path / "b.yaml"])

    assert [d.source.removeprefix(f"{tmp_path}/") for d in found] == [
        "a.YML",
        "b.yaml",
        "deep/c.json",
    ]
