"""The manual against the product, and against itself."""

import re

import pytest
import yaml
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SETTINGS = (ROOT / "docs/reference/settings.md").read_text()


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_session_setting_is_documented(client):
    fitting = (ROOT / "docs/reference/fitting.md").read_text()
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
    page = (ROOT / "docs/reference/status.md").read_text()
    client.call("open", session="rig", settings={"inputs": ["u"], "outputs": ["y"]})
    status = client.call("status", session="rig")
    for key in [*status["counts"], *status["outputs"]["y"]]:
        assert f"`{key}`" in page
