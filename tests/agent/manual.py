"""Fills the tables of docs/checks.md from the declarations: `python -m tests.agent.manual`."""

import re
from pathlib import Path

from nodeward_api.checks import CHECKS, GPU_CHECKS, TRAINING_CHECKS
from nodeward_api.facts import FACTS
from nodeward_api.reasons import REASONS

PAGE = Path(__file__).parents[2] / "docs/checks.md"
_GROUPS = {"gpu": GPU_CHECKS, "training": TRAINING_CHECKS}
_TABLE = re.compile(r"(<!-- table: (\S+) -->\n)(?:\|.*\n)*")


def _rows(subject):
    if subject == "facts":
        yield "Fact", "Type", "Meaning"
        yield from ((f"`{fact.name}`", fact.type, fact.meaning) for fact in FACTS.values())
    elif subject == "checks":
        yield "Check", "Passes when", "Groups"
        for name, meaning in CHECKS.items():
            groups = (f"`{group}`" for group, names in _GROUPS.items() if name in names)
            yield f"`{name}`", meaning, ", ".join(groups)
    else:
        yield "Reason", "Status", "Harm", "Remedy", "Meaning", "Fix"
        for reason in REASONS:
            if reason.check.partition(".<")[0] == subject:
                fix = re.sub(r'"([^"]+)"', r"`\1`", reason.fix)
                harm = f"`{reason.harm}`" if reason.harm else ""
                remedy = f"`{reason.remedy}`" if reason.remedy else ""
                yield f"`{reason.name}`", reason.status, harm, remedy, reason.meaning, fix


def _table(found):
    header, *rows = _rows(found[2])
    lines = (header, ["---"] * len(header), *rows)
    return found[1] + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def filled(page):
    return _TABLE.sub(_table, page)


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text()))
