import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import reasonlab as rl

pytestmark = pytest.mark.browser
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return rl.write_report(rl.example("nonobench"), tmp_path_factory.mktemp("report") / "report.html")


@pytest.fixture
def page(lab, report):
    page = lab.page.context.browser.new_page()
    page.goto(report.as_uri())
    yield page
    page.close()


@pytest.mark.parametrize("width", [390, 768, 920])
def test_no_figure_is_cut_off_on_a_narrow_screen(page, width):
    page.set_viewport_size({"width": width, "height": 844})
    cut = page.locator("td").evaluate_all(
        """(cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth + 1
            || cell.getBoundingClientRect().right > cell.closest("div").getBoundingClientRect().right + 1).length"""
    )
    assert cut == 0
    assert page.locator("html").evaluate("(root) => root.scrollWidth <= root.clientWidth")
    assert page.locator("td").count() > 38 * 8


def test_a_phone_gets_plots_that_were_drawn_for_its_width(page):
    page.set_viewport_size({"width": 390, "height": 844})
    images = page.locator("img:visible").evaluate_all("(all) => all.map((image) => [image.width, image.naturalWidth])")
    assert len(images) == 6
    for shown, drawn in images:
        label_pixels = 9 / 72 * 200 * shown / drawn  # 9 points at 200 dots an inch
        assert label_pixels >= 11


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs Poppler's pdftoppm")
@pytest.mark.parametrize("window", [390, 1280])
def test_no_printed_page_but_the_last_is_left_half_empty(page, tmp_path, window):
    page.set_viewport_size({"width": window, "height": 844})
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    subprocess.run(["pdftoppm", "-png", "-r", "30", "report.pdf", "page"], cwd=tmp_path, check=True)
    sheets = [imread(file) for file in sorted(tmp_path.glob("page-*.png"))]
    filled = [np.flatnonzero(sheet.min(axis=(1, 2)) < 0.9).max() / len(sheet) for sheet in sheets]
    assert filled[0] > 0.85
    assert min(filled[:-1]) > 0.65


def test_two_prices_in_a_paragraph_of_a_reports_notebook_are_not_maths(lab):
    lab.run("rl.write_report(rl.example('nonobench'), 'report.ipynb', price_note='Was $3, is $4.')")
    shown = lab.run(
        "import nbformat\n"
        "cells = nbformat.read('report.ipynb', 4).cells\n"
        "for output in (output for cell in cells for output in cell.get('outputs', ())):\n"
        "    display(output.data, raw=True)\n"
        "display({'text/html': '<p class=control>$x^2$</p>'}, raw=True)"
    )
    expect(shown.locator(".control mjx-container")).to_be_visible()
    expect(shown.locator(".money > p")).to_contain_text("Was $3, is $4.")
    expect(shown.locator("mjx-container")).to_have_count(1)
