"""What can be waived, and the waive annotations that waive nothing."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from nodeward_api import reasons
from nodeward_api.checks import BURN_IN, CHECKS, REQUIRE, Status
from nodeward_api.cluster import Json
from nodeward_api.names import WAIVER_PREFIX
from nodeward_api.status import VERDICTS
from nodeward_api.waivers import waivers_in

_REPORTED = (each.name for each in reasons.REASONS if each.status in (Status.FAIL, Status.UNKNOWN))
SUBJECTS = {
    name.casefold(): str(name) for name in (*_REPORTED, *VERDICTS, *CHECKS, REQUIRE, BURN_IN)
}
_OWN_CHECK = re.compile(r"(?=.{,63}$)(custom|condition)\.[-\w.]*[^\W_]", re.ASCII)


def unknown_subject(text: str) -> str:
    """Empty for a reason or a check. A misspelt one would waive nothing, in silence."""
    if text.casefold() in SUBJECTS or _OWN_CHECK.fullmatch(text):
        return ""
    close = get_close_matches(text.casefold(), SUBJECTS, 1)
    fix = f"did you mean {SUBJECTS[close[0]]}?" if close else '"nodeward explain NODE" shows them'
    return f"{text!r} is neither a reason nor a check; {fix}"


def waiver_keys(body: Json) -> list[str]:
    """Those of a Node or a pool, whether or not they can be read."""
    return [key for key in body["metadata"].get("annotations", {}) if key.startswith(WAIVER_PREFIX)]


def waiver_mistakes(body: Json, where: str = "") -> Iterator[str]:
    readable = {each.key for each in waivers_in(body["metadata"].get("annotations", {}))}
    for key in waiver_keys(body):
        why = unknown_subject(key.removeprefix(WAIVER_PREFIX))
        if not why and key not in readable:
            why = 'it must begin with its end, as in 2026-01-31T08:00:00Z; use "nodeward waive"'
        if why:
            yield f"the annotation {key}{where} waives nothing: {why}"
