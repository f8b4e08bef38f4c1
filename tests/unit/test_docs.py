"""The manual's links lead somewhere, and its tutorial is a config that bencox takes."""

import re

import pytest
import yaml

from bencox.settings.plan import Plan
from helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def first_config(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return yaml.safe_load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])


def test_the_tutorials_config_is_valid():
    study = Plan(first_config("tutorial.md"))["study"].resolved()
    assert (study.featured, study.settings.cross_validation.folds) == ("short", 5)


def test_the_second_tutorials_config_is_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = first_config("several-studies.md")
    tables = [own["table"] for own in config["cohorts"].values() if "table" in own]
    for file in (tmp_path / name for name in [*tables, config["models"]["chen"]["weights"]]):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    analysis = Plan(config)["pancreas"].resolved()
    assert (analysis.featured, analysis.settings.cross_validation.group) == ("ben_auto", "study")
