"""The manual against the tree: what it points to must be there."""

import re
from pathlib import Path

import pytest

from harness.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_feature_that_works_names_tests_that_exist():
    page = (ROOT / "docs" / "compatibility.md").read_text()
    table = page[page.index("| Feature |") : page.index("## Differences")]
    rows = [line.split("|")[1:-1] for line in table.strip().splitlines()[2:]]
    assert len(rows) > 40
    for feature, state, tests in rows:
        named = re.findall(r"`(\w+):?(\w*)`", tests)
        assert named or "Works" not in state, feature
        for topic, words in named:
            source = Path(__file__).with_name(f"test_{topic}.py").read_text()
            assert re.search(rf"def test_\w*{words}", source), f"{topic}:{words}"


def test_the_stores_format_is_the_documented_one():
    version = re.search(r"SQLITE_STORE_FORMAT (\d+)", (ROOT / "src/store/sqlite.h").read_text())[1]
    assert f"(`PRAGMA user_version`) | {version} |" in (ROOT / "docs" / "operations.md").read_text()
