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
    first = viewer.locator(".rl-strip span").first
    expect(first).to_have_text("15 ✗", use_inner_text=True)
    lab.page.set_viewport_size({"width": 640, "height": 720})
    expect(first).to_have_text("✗", use_inner_text=True)
