import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN
from reasonlab.cli.parser import build_parser
from reasonlab.runs.table import COLUMNS
from tests.standins.replies import any_provider

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_examples_run(page, built_in, notices, monkeypatch):
    for name in ("venice", "shannon", "openai", "llamacpp"):
        server = built_in(name, any_provider)
    monkeypatch.setattr("reasonlab.collect.running.runner.serve", lambda *_, **__: rl.Provider("local", server.url))
    names = {"rl": rl}
    for block in blocks(page, "python"):
        exec(block, names)
    plt.close("all")
    assert "calls failed" not in notices()


def test_the_commands_parse():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [found[1] for line in lines if (found := re.search(r"(?:^|/)reasonlab (.*)", line))]
    assert len({build_parser().parse_args(shlex.split(each, comments=True)).command for each in commands}) == 7


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]


@pytest.mark.parametrize(("page", "names"), [("collecting.md", COLUMNS), ("providers.md", BUILT_IN)])
def test_the_reference_tables_are_complete(page, names):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []
