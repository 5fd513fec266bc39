import pytest
from playwright.sync_api import expect

from tests.browser.seeing import click_what_is_seen

pytestmark = pytest.mark.browser

SHOW = """
import json, pandas as pd
call = lambda usd: json.dumps({"name": "refund", "arguments": {"order": "A-17", "usd": usd}})
rows = [
    {"task": task, "model": "m", "effort": effort, "answer": call(usd), "cost_usd": usd / 100}
    for task in range(6)
    for effort, usd in [("low", 5), ("high", 50)]
]
runs = pd.DataFrame(rows).assign(system="Follow the policy. " * 300, prompt="Refund my order.")
rl.Reviewer(runs, store=%r)
"""


@pytest.fixture
def reviewer(lab, tmp_path):
    size = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 1280, "height": 720})
    yield lab.show(SHOW % str(tmp_path / "marks.db"))
    lab.page.set_viewport_size(size)


def test_keys_mark_and_undo_and_do_not_reach_jupyter(lab, reviewer):
    cells = lab.page.locator(".jp-CodeCell").count()
    click_what_is_seen(reviewer.get_by_role("button", name="Neither"))
    expect(reviewer).to_contain_text("5 of 6 left")
    expect(reviewer.get_by_text("Keys are on")).to_be_visible()
    for key, left in [("1", 4), ("a", 3), ("z", 4), ("2", 3)]:
        lab.page.keyboard.press(key)
        expect(reviewer).to_contain_text(f"{left} of 6 left")
    reviewer.locator(".rl-fields").first.click()
    expect(reviewer.get_by_text("Click here to use keys")).to_be_visible()
    lab.page.keyboard.press("1")
    reviewer.evaluate("(root) => root.getAnimations({subtree: true}).forEach((each) => each.finish())")
    reviewer.get_by_text("Click here to use keys").click(force=True)
    lab.page.keyboard.press("b")
    expect(reviewer).to_contain_text("2 of 6 left")
    assert lab.page.locator(".jp-CodeCell").count() == cells


def test_a_double_click_marks_one_task(lab, reviewer):
    browser = lab.page.context.new_cdp_session(lab.page)
    browser.send("Animation.setPlaybackRate", {"playbackRate": 0})  # so that no delay between the clicks matters
    try:
        reviewer.get_by_role("button", name="Neither").dblclick()
    finally:
        browser.send("Animation.setPlaybackRate", {"playbackRate": 1})
        browser.detach()
    expect(reviewer).to_contain_text("5 of 6 left")
    reviewer.get_by_role("button", name="Undo").click()
    expect(reviewer).to_contain_text("6 of 6 left")


def test_it_fits_a_small_screen_with_the_question_and_the_difference_in_view(lab, reviewer):
    click_what_is_seen(reviewer.get_by_role("button", name="Both are right"))
    expect(reviewer.locator(".rl-advice")).to_contain_text("upper bounds")
    assert reviewer.bounding_box()["height"] < lab.page.locator(".jp-Notebook:visible").bounding_box()["height"] - 40
    assert reviewer.evaluate("(root) => root.scrollWidth <= root.clientWidth")
    pane, asked = reviewer.locator(".rl-asking").bounding_box(), reviewer.get_by_text("Refund my order.").bounding_box()
    assert pane["y"] < asked["y"] < pane["y"] + pane["height"]
    left, right = (row.bounding_box() for row in reviewer.locator(".rl-differs").all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]
