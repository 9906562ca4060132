"""The manual against the code, and against itself."""

import re

import pytest

from nodeward_api.status import Phase, State
from tests.support import command_reference
from tests.support.manual import DOCS

ROOT = DOCS.parent
PAGES = sorted([*DOCS.glob("*.md"), *ROOT.glob("*.md")])


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in readme]


def test_the_page_of_commands_is_their_help():
    page = command_reference.PAGE.read_text()
    assert page == command_reference.filled(page), "run scripts/generate"


def test_the_glossary_has_each_phase_and_state():
    glossary = (DOCS / "glossary.md").read_text()
    assert not [word for word in (*Phase, *State) if f"| {word} |" not in glossary]


def test_each_of_the_operators_metrics_is_listed():
    source = "".join(p.read_text() for p in (ROOT / "operator").glob("*/metrics/*.py"))
    names = re.findall(r'(?:_Gauge|_single|Counter|Histogram)\(\s*"(?:nodeward_)?(\w+)"', source)
    page = (DOCS / "monitoring.md").read_text()
    assert len(names) > 30
    assert not [name for name in names if not re.search(f"`{name}(_total)?`", page)]
