"""Checks a pool against the schema and CEL rules that the API server is given."""

from functools import cache

from nodeward_api.checks import CHECKS
from nodeward_api.facts import FACTS
from nodeward_api.names import API_VERSION, GROUP
from nodeward_api.pool import CHECK_GROUPS, Pool, UnreadablePool, pool_from_json
from nodeward_api.schema import rules
from nodeward_api.schema.nodepool import nodepool_crd
from nodeward_api.schema.parts import Schema
from nodeward_cli.files import Document
from nodeward_cli.files.schema.metadata import METADATA, top_level
from nodeward_cli.files.schema.validation import WORDS, Violation, validate
from nodeward_cli.scheduling.offers import nearest


def is_pool(document: Document) -> bool:
    """True for nodeward's NodePool, also with a misspelt kind or version; not for Karpenter's."""
    version, kind = map(str, document.kind)
    if GROUP.partition(".")[0] in version.casefold():
        return kind != "NodeReport"
    group, slash, _ = version.casefold().partition("/")
    return kind.casefold() == "nodepool" and (not slash or bool(nearest(group[:100], [GROUP])))


@cache
def _schema() -> Schema:
    (version,) = nodepool_crd()["spec"]["versions"]
    spec = _with_words(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
    return top_level(API_VERSION, "NodePool", {**METADATA, "required": ["name"]}, spec)


def _with_words(schema: Schema) -> Schema:
    """Adds the names of facts and checks to the schema, for "did you mean" hints."""
    inner: Schema = {}
    if "items" in schema:
        inner["items"] = _with_words(schema["items"])
    if "properties" in schema:
        inner["properties"] = {key: _with_words(each) for key, each in schema["properties"].items()}
    own = schema.get("x-kubernetes-validations", ())
    if rules.FACT in own:
        inner[WORDS] = list(FACTS)
    elif rules.CHECK in own or rules.CHECK_OR_REQUIRE in own:
        inner[WORDS] = [*CHECK_GROUPS, *CHECKS]
    return schema | inner


def checked_pool(document: Document) -> tuple[Pool | None, list[Violation]]:
    """The pool and its violations. The pool is None unless only quotes are missing."""
    body, found = validate(_schema(), document)
    if any(each.meant is None for each in found):
        return None, found
    pool = pool_from_json({"metadata": {"name": body["metadata"]["name"]}, "spec": body["spec"]})
    if isinstance(pool, UnreadablePool):
        return None, [*found, Violation((), pool.problem)]
    return pool, found
