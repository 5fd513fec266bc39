import pytest
from playwright.sync_api import expect

from tests.browser.seeing import picture_of
from tests.widgets.pictured import RED, invoice

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("theme", ["Dark", "Light"])
def test_a_tasks_picture_is_on_screen_in_its_own_colours_and_a_click_enlarges_it(lab, tmp_path, theme):
    invoice().save(file := tmp_path / "march.png")
    lab.theme(theme)
    explorer = lab.show(f"from tests.widgets.pictured import runs_of\nExplorer(runs_of({str(file)!r}))")
    picture = explorer.get_by_alt_text("march.png")
    seen = picture_of(picture).convert("RGB")
    assert seen.height == pytest.approx(240, abs=4)
    assert seen.getpixel((90, 15)) == pytest.approx(RED, abs=8)
    assert seen.getpixel((90, 220)) == pytest.approx((255, 255, 255), abs=8)
    picture.click()
    expect(picture).to_have_js_property("height", 720)
