"""The manual against the product, and against itself."""

import re

import pytest
import yaml
from harness import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
SETTINGS = (DOCS / "reference/settings.md").read_text()
UNITS = {"": 1, "MiB": 2**20, "GiB": 2**30}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each link within the project."""
    return [((page.parent / path).resolve() if path else page, anchor)
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    assert [(target, anchor) for target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_pages_named_in_the_sources_exist():
    sources = [path for folder in ("clients", "daemon", "proto", "systemd")
               for path in (ROOT / folder).rglob("*")
               if path.is_file() and "node_modules" not in path.parts]
    named = {name.decode() for path in sources
             for name in re.findall(rb"\bdocs/[\w/-]+\.md", path.read_bytes())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page, table, group", [
    ("settings", "settings", ""), ("fitting", "settings", "fit."),
    ("configuration", "configuration", ""), ("http", "configuration", "")])
def test_numeric_defaults_are_the_daemons(client, page, table, group):
    defaults = {each["name"]: each.get("default") for each in client.call("describe")[table]}
    rows = re.findall(r"(?m)^\| `([a-z_.]+)` \| (\d[\d,.e-]*) ?(\wiB)? \|",
                      prose(DOCS / f"reference/{page}.md"))
    stated = {group + name: float(number.replace(",", "")) * UNITS[unit]
              for name, number, unit in rows}
    assert stated and stated == {name: float(defaults[name]) for name in stated}


def test_every_session_setting_is_documented(client):
    fitting = (DOCS / "reference/fitting.md").read_text()
    for setting in client.call("describe")["settings"]:
        group, _, name = setting["name"].partition(".")
        page, listed = (fitting, name) if group == "fit" else (SETTINGS, setting["name"])
        assert re.search(f"`{listed}[`:]", page), listed


def test_the_textbook_preset_is_as_documented(client):
    example, textbook = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", SETTINGS, re.S))
    assert client.call("open", session="example", settings=example)["created"]
    channels = {"inputs": ["u"], "outputs": ["y"]}
    client.call("open", session="preset", settings={**channels, "preset": "textbook"})
    client.call("open", session="spelt", settings={**channels, **textbook})
    preset, spelt = (client.call("status", session=name)["settings"]
                     for name in ("preset", "spelt"))
    assert {**preset, "preset": "default"} == spelt


def test_every_part_of_a_status_is_documented(client):
    page = (DOCS / "reference/status.md").read_text()
    client.call("open", session="rig", settings={"inputs": ["u"], "outputs": ["y"]})
    status = client.call("status", session="rig")
    for key in [*status["counts"], *status["outputs"]["y"]]:
        assert f"`{key}`" in page
