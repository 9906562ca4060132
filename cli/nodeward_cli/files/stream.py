"""A file's text, cut into documents where kubectl cuts it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

import yaml

from nodeward_api.errors import NodewardError
from nodeward_api.textfile import check_size
from nodeward_cli.files.document import Document, Position
from nodeward_cli.files.scalars import json_number
from nodeward_cli.files.tree import TOO_DEEP, BadYamlError, Tree, TreeBuilder

MAX_BYTES = 8 << 20

_SEPARATOR = re.compile(r"^---(.*)$", re.MULTILINE)
_SPACE = re.compile(r"[ \t\r\n]*")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
# By what stands on the broken line, or the two before it.
_FIXES = (
    (r"\{\{", 'render the template first, as in "helm template . | nodeward lint -"'),
    (r"^ *\t", "indent with spaces, not tabs"),
    ("\xa0", "replace the no-break spaces with plain ones"),
    (r"^%", "kubectl takes no % directive, so remove it"),
    (r"^```", "remove the ``` lines"),
    (r"^\s*(//|/\*)", "neither JSON nor YAML has such comments, so remove it"),
    ("", "check the indent, quotes and brackets"),
)


def documents_from_text(text: str, source: str, *, skip_others: bool = False) -> list[Document]:
    """The objects in the text, with lists opened. `skip_others` ignores other YAML."""
    check_size(len(text), source, MAX_BYTES)
    builder = TreeBuilder()
    documents: list[Document] = []
    try:
        for tree in _trees(text, builder):
            body = tree.value
            signs = (
                body.keys() & {"apiVersion", "kind", "metadata"} if isinstance(body, dict) else ()
            )
            if len(signs) >= (2 if skip_others else 1):  # a Chart.yaml has an apiVersion too
                found = list(_opened(Document(source, body, tree.place)))
                documents += [replace(each, remarks=tuple(builder.remarks)) for each in found[:1]]
                documents += found[1:]
            elif body is not None and not skip_others:
                problem = "this is not a Kubernetes object; it needs apiVersion and kind at the top"
                raise BadYamlError(tree.place.line, problem)
    except BadYamlError as error:
        raise NodewardError(f"{source}:{error.line}: {error}") from None
    return documents


def _trees(text: str, builder: TreeBuilder) -> Iterator[Tree]:
    """Yields each document: JSON objects while there are any, and then YAML."""
    position, line = 0, 1
    while text.startswith("{", start := _after_space(text, position)):
        try:
            value, end = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        line += text.count("\n", position, start)
        place = _json_places(text[start:end], line, builder)
        yield Tree(_whole_characters(value), place)
        position, line = end, line + text.count("\n", start, end)
    for separator in _SEPARATOR.finditer(text, position):
        yield _yaml_tree(text[position : separator.start()], line, builder)
        line += text.count("\n", position, separator.start())
        if separator[1].strip()[:1] not in ("", "#"):
            raise BadYamlError(line, "only a comment may follow ---; start a new line")
        position, line = separator.end() + 1, line + 1
    yield _yaml_tree(text[position:], line, builder)


def _after_space(text: str, position: int) -> int:
    found = _SPACE.match(text, position)
    return found.end() if found else position


def _no_constant(word: str) -> NoReturn:
    raise ValueError(word)


_JSON = json.JSONDecoder(parse_float=json_number, parse_constant=_no_constant)


def _whole_characters(value: object) -> object:
    """Replaces each half of a surrogate pair, which JSON can spell and text cannot hold."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _json_places(text: str, line: int, builder: TreeBuilder) -> Position:
    """Finds the lines of a JSON object by reading it as YAML.

    Characters that libyaml rejects, or counts as the end of a line, are masked first.
    """
    plain = re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff]|(?<=\\\\u)[dD]", "0", text)
    try:
        return builder.build(plain, line).place
    except yaml.YAMLError:
        return Position(line)


def _yaml_tree(text: str, line: int, builder: TreeBuilder) -> Tree:
    if found := _UNPRINTABLE.search(text):
        problem = f"U+{ord(found[0]):04X} is not allowed in YAML; save the file as UTF-8 text"
        raise BadYamlError(line + text.count("\n", 0, found.start()), problem)
    try:
        return builder.build(text, line)
    except yaml.MarkedYAMLError as error:
        lines = text.split("\n")
        mark = error.problem_mark or error.context_mark
        index = min(mark.line if mark else 0, len(lines) - 1)
        problem = error.problem or "broken YAML"
        if "nesting depth" in problem:  # libyaml reads ahead, and can meet its own limit first
            raise BadYamlError(line + index, TOO_DEEP) from None
        if error.context_mark and error.context_mark.line != index:
            problem += f" {error.context} from line {line + error.context_mark.line}"
        near = "\n".join(lines[max(index - 2, 0) : index + 1])
        fix = next(fix for sign, fix in _FIXES if re.search(sign, near, re.MULTILINE))
        raise BadYamlError(line + index, f"{problem}; {fix}") from None


def _opened(document: Document) -> Iterator[Document]:
    """Yields a list's items, or the document itself. A PodList's items get their kind."""
    items, (version, kind) = document.body.get("items"), document.kind
    if not isinstance(items, list):
        yield document
        return
    for index, item in enumerate(items):
        place = document.at(("items", index))
        if not isinstance(item, dict):
            raise BadYamlError(place.line, "an item of a list must be an object; remove this one")
        if not item.keys() & {"apiVersion", "kind"}:
            item = {"apiVersion": version, "kind": str(kind).removesuffix("List"), **item}
        yield from _opened(Document(document.source, item, place))
