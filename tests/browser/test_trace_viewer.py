import pytest
from playwright.sync_api import expect

import reasonlab as rl

pytestmark = pytest.mark.browser

SHOW = 'rl.TraceViewer(rl.example("riddles"), rl.example("riddles_probes"), task="tickets")'


@pytest.fixture
def viewer(lab):
    size = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 1280, "height": 720})
    yield lab.show(SHOW)
    lab.page.set_viewport_size(size)


def test_it_fits_a_small_screen(lab, viewer):
    room, needed = lab.page.locator(".jp-Notebook:visible").bounding_box(), viewer.bounding_box()
    assert needed["height"] < room["height"] - 60  # with its cell above it
    assert viewer.evaluate("(root) => root.scrollWidth <= root.clientWidth")


def test_dragging_the_slider_shows_the_answer_there_with_the_cut_in_view(lab, viewer):
    probes = rl.example("riddles_probes").query("task == 'tickets'")
    handle, track = viewer.locator(".noUi-handle").bounding_box(), viewer.locator(".noUi-base").bounding_box()
    middle, stop = handle["y"] + handle["height"] / 2, len(probes) // 2
    lab.page.mouse.move(handle["x"] + handle["width"] / 2, middle)
    lab.page.mouse.down()
    lab.page.mouse.move(track["x"] + track["width"] * stop / (len(probes) - 1), middle, steps=8)
    lab.page.mouse.up()
    expect(viewer.locator(".rl-trace-panel")).to_contain_text(f"{probes['cut_tokens'].iloc[stop]:,} of")
    expect(viewer.locator(".rl-said b")).to_have_text(probes["final_answer"].iloc[stop])
    pane, last = viewer.locator(".rl-read").bounding_box(), viewer.locator(".rl-read .rl-passage").last.bounding_box()
    assert pane["y"] < last["y"] + last["height"] <= pane["y"] + pane["height"]


def test_a_cell_too_narrow_for_its_answer_still_shows_whether_it_is_right(lab, viewer):
    first = viewer.locator(".rl-trace-strip span:visible").first
    expect(first).to_have_text("15 ✗", use_inner_text=True)
    lab.page.set_viewport_size({"width": 640, "height": 720})
    expect(first.locator("b")).to_be_hidden()
    expect(first.locator("i")).to_be_visible()
    assert "✗" in first.locator("i").evaluate("(sign) => getComputedStyle(sign, '::after').content")


def test_both_panes_return_to_the_cut_when_it_moves(lab, viewer):
    above, below = viewer.locator(".rl-trace-pane").all()
    for pane, distance in ((above, -300), (below, 300)):
        assert pane.evaluate("(pane, by) => { pane.scrollTop = by; return pane.scrollTop }", distance)
    viewer.locator(".noUi-handle").press("ArrowLeft")
    expect(viewer.locator(".rl-trace-panel")).to_contain_text("512 of 827")
    assert [pane.evaluate("(pane) => pane.scrollTop") for pane in (above, below)] == [0, 0]
    expect(below.locator(".rl-passage").first).to_be_in_viewport()


def test_closing_it_leaves_the_saved_view_which_fits_its_cell(lab):
    viewer = lab.show(f"viewer = {SHOW}\nviewer")
    lab.run("viewer.close()")
    expect(viewer).to_have_count(0)
    saved = lab.page.locator(".rl-static")
    expect(saved).to_be_visible()
    assert saved.evaluate("(view) => view.parentElement.scrollWidth <= view.parentElement.clientWidth")


def test_a_longer_or_shorter_trace_opens_where_it_settled_and_is_the_one_saved(lab, viewer):
    for task, cut, tokens in (("rolls", 16, "1,024 of 1,024"), ("kettle", 5, "320 of 484")):
        viewer.get_by_label("Trace").select_option(task)
        expect(viewer.locator(".noUi-handle")).to_have_attribute("aria-valuenow", f"{cut}.0")
        expect(viewer.get_by_text(f"{tokens} tokens", exact=True)).to_be_visible()
    expect(lab.page.locator(".rl-static")).to_contain_text("A kettle and a mug")
    assert "A kettle and a mug" in lab.save().cells[-1].outputs[-1].data["text/html"]
