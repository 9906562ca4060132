"""Label values made from facts."""

import hashlib
import re
from collections.abc import Iterator

from nodeward_api.facts import Facts
from nodeward_api.pool import PLACEHOLDER
from nodeward_api.units import parse_quantity, parse_version
from nodeward_operator.policy.matching import as_text

_MAX_VALUE = 63


def render(template: str, facts: Facts) -> str | None:
    """Fills in a label's template. None while a fact in it is unknown."""
    if "{" not in template:
        return template
    if any(gaps(template, facts)):
        return None
    return label_value(PLACEHOLDER.sub(lambda found: _fill(found, facts) or "", template))


def gaps(template: str, facts: Facts) -> Iterator[str]:
    """The facts that are unknown, or that cannot be given in the format asked for."""
    return (found[1] for found in PLACEHOLDER.finditer(template) if _fill(found, facts) is None)


def _fill(placeholder: re.Match[str], facts: Facts) -> str | None:
    if placeholder[1] not in facts:
        return None
    text, form = as_text(facts[placeholder[1]]), placeholder[0][:-1].partition(":")[2]
    if form == "MiB":
        quantity = parse_quantity(text)
        return None if quantity is None else str(int(quantity) >> 20)
    if form:
        version = parse_version(text)
        if version is None:
            return None
        major, minor, *_ = (*version, 0)
        return str(major if form == "major" else minor)
    return text


def label_value(text: str) -> str:
    """Makes any text a valid label value. One that is cut, or would be empty, ends in a hash."""
    value = re.sub(r"[^-A-Za-z0-9_.]+", "-", text).strip("-_.")
    if len(value) <= _MAX_VALUE and (value or not text):
        return value
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{value[: _MAX_VALUE - 9]}-{digest}".lstrip("-")
