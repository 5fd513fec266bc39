import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from tests.browser.seeing import button, click_what_is_seen, press

pytestmark = pytest.mark.browser
expect.set_options(timeout=20_000)

MADE_UP_RUNS = "from tests.analysis.tables import full_table\nExplorer(full_table())"


def show_playground(lab, server, model="plain", arguments=""):
    return lab.show(
        f"model = rl.Model({model!r}, rl.Provider('standin', {server.url!r}), efforts=['off', 'low', 'high'], "
        f"price=rl.Price(10, 100))\nplayground = Playground(model, {arguments})\nplayground"
    )


@pytest.fixture
def small_screen(lab):
    size = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 1280, "height": 720})
    lab.page.evaluate("jupyterapp.shell.expandLeft()")
    yield
    lab.page.evaluate("jupyterapp.shell.collapseLeft()")
    lab.page.set_viewport_size(size)


@pytest.mark.usefixtures("small_screen")
def test_three_models_at_four_levels_fit_a_small_screen_with_long_names_and_answers(lab, server):
    playground = lab.show(
        f"provider, levels = rl.Provider('standin', {server.url!r}), ['off', 'low', 'medium', 'high']\n"
        "names = ['echo', 'cut', 'a-very-long-name-' * 6]\n"
        "models = [rl.Model(name, provider, efforts=levels, price=rl.Price(len(name), 9)) for name in names]\n"
        "Playground(models, 'A long question, and so a long answer. ' * 50, expected='no')"
    )
    expect(playground.locator(".rl-forecast")).to_have_text("Run makes 12 paid calls.")
    press(playground, "Run")
    expect(playground.locator(".rl-point")).to_have_count(12)
    expect(playground.locator(".rl-cell .rl-mark")).to_have_count(12)
    playground.evaluate("(root) => root.scrollIntoView()")
    expect(lab.page.locator("#filebrowser")).to_be_visible()
    for part in playground.locator(".rl-form, .rl-spent, .rl-cell, .rl-plot, .rl-meter").all():
        expect(part).to_be_in_viewport(ratio=0.999)
    grid, plot = (playground.locator(part).bounding_box() for part in (".rl-grid", ".rl-plot"))
    assert grid["x"] + grid["width"] <= plot["x"]
    assert playground.locator(".rl-grid").evaluate("(grid) => grid.scrollWidth <= grid.clientWidth")

    click_what_is_seen(playground.get_by_label("Side by side"))
    press(playground, "standin/cut at high")
    expect(playground.locator(".rl-of-model")).to_have_text(["standin/echo", "standin/cut"])
    left, right = (card.bounding_box() for card in playground.locator(".rl-card").all())
    assert left["y"] == right["y"]
    for answer in playground.locator(".rl-answer").all():
        expect(answer).to_be_in_viewport(ratio=0.1)
    left, right = (bar.bounding_box() for bar in playground.locator(".rl-bar").all())
    assert left["width"] == right["width"]


def test_text_streams_while_the_kernel_is_free_and_stop_ends_it(lab, server):
    server.flowing.clear()
    playground = show_playground(lab, server)
    press(playground, "high")
    press(playground, "Run this one")
    expect(playground.locator(".rl-reasoning")).to_contain_text("high19")
    expect(playground.locator(".rl-meter")).to_contain_text("estimated")
    expect(lab.run("6 * 7")).to_contain_text("42")
    press(playground, "Stop")
    expect(playground.locator(".rl-meter")).to_contain_text("stopped")
    expect(button(playground, "Run")).to_be_enabled()
    expect(lab.run("playground.runs['status'].tolist()")).to_contain_text("['skipped']")


def test_the_plot_fills_in_as_calls_end_and_toggling_is_free(lab, server):
    server.flowing.clear()  # which holds up every level but off
    playground = show_playground(lab, server)
    press(playground, "Run")
    expect(playground.locator(".rl-point")).to_have_count(1)
    expect(playground.locator(".rl-cell").last).to_contain_text("thinking")
    server.flowing.set()
    expect(playground.locator(".rl-point")).to_have_count(3)
    for level in ("low", "high", "off", "high", "low"):
        press(playground, level)
    expect(playground.locator(".rl-card")).to_contain_text("low9")
    assert len(server.bodies) == 3
    expect(lab.page.locator(".jp-OutputArea :is(img, .rl-svg):visible")).to_have_count(1)


def test_aligned_maths_has_a_row_per_line(lab, server):
    answer = r"$$\begin{aligned} 17 \times 20 &= 340 \\ 17 \times 3 &= 51 \end{aligned}$$"
    playground = show_playground(lab, server, "echo", repr(answer))
    press(playground, "Run this one")
    rows = playground.locator(".rl-answer mtr")
    expect(rows).to_have_text([re.compile("^17.20=340$"), re.compile("^17.3=51$")])
    first, second = (row.bounding_box() for row in rows.all())
    assert second["y"] >= first["y"] + first["height"] - 1


def test_a_corrected_key_is_used(lab, server):
    server.key = "the-right-key"
    set_key = "open('.env', 'w').write('VENICE_BASE_URL={}\\nVENICE_API_KEY={}')".format
    lab.run(set_key(server.url, "a-mistyped-key"))
    playground = lab.show("Playground(rl.Model('plain', 'venice', efforts=['auto']), expected='no')")
    press(playground, "Run")
    expect(playground.locator(".rl-answer")).to_contain_text("Check VENICE_API_KEY. Press Run")
    lab.run(set_key(server.url, server.key))
    press(playground, "Run")
    expect(playground.locator(".rl-cell")).to_contain_text("✓ no")


def test_stored_answers_appear_at_once(lab, server):
    first = show_playground(lab, server, arguments="store='runs.db'")
    press(first, "Run")
    expect(button(first, "Run again")).to_be_enabled()
    rebuilt = show_playground(lab, server, arguments="store='runs.db'")
    expect(rebuilt.locator(".rl-cell")).to_contain_text(["stored"] * 3)
    expect(rebuilt.locator(".rl-point")).to_have_count(3)
    expect(rebuilt.locator(".rl-forecast")).to_have_text("Run again makes 3 paid calls.")
    assert len(server.bodies) == 3


def test_a_paid_answer_stays_after_a_failure_and_after_stop(lab, server):
    playground = show_playground(lab, server, arguments="efforts='low', expected='no'")
    cell = playground.locator(".rl-cell")
    press(playground, "Run")
    expect(cell).to_contain_text("✓ no")
    server.refusals.append((400, {}))
    press(playground, "Run again")
    expect(cell).to_contain_text(re.compile("✓ no.*run 2 failed"))
    expect(playground.locator(".rl-answer")).to_contain_text("Not now")
    server.flowing.clear()
    press(playground, "Run again")
    expect(cell).to_contain_text("thinking")
    press(playground, "Stop")
    expect(cell).to_contain_text(re.compile("✓ no.*run 2 stopped"))


def test_a_rate_limit_shows_its_wait(lab, server):
    server.refusals.append((429, {"Retry-After": "55"}))
    playground = show_playground(lab, server, arguments="efforts='low'")
    press(playground, "Run")
    expect(playground.locator(".rl-cell")).to_contain_text(re.compile(r"retry in \d+ s"))
    press(playground, "Stop")
    expect(playground.locator(".rl-cell")).to_contain_text("stopped")


def test_a_saved_notebook_shows_what_was_run_after_its_cell_ended(lab, server):
    playground = show_playground(lab, server, arguments="expected='no'")
    press(playground, "Run")
    saved_view = lab.page.locator(".rl-static")
    expect(saved_view.locator(".rl-mark")).to_have_count(3)
    expect(saved_view).to_be_hidden()
    exported, _ = HTMLExporter().from_notebook_node(lab.save())
    with lab.page.context.browser.new_context(java_script_enabled=False) as reader:
        page = reader.new_page()
        page.set_content(re.sub("(?s)<script.*?</script>", "", exported))
        expect(page.locator(".rl-static td")).to_contain_text(["5 tokens", "15 tokens", "45 tokens"])
        expect(page.locator(".rl-static img")).to_be_visible()


def test_quick_toggling_never_mixes_two_streams(lab, server):
    server.pause_s = 0.1
    playground = show_playground(lab, server)
    press(playground, "Run")
    playground.evaluate("""(root) => {
        root.seen = new Set();
        new MutationObserver(() => root.querySelectorAll(".rl-card").forEach((card) => {
            const level = card.querySelector(".rl-heading b")?.textContent;
            for (const [, word] of card.querySelector(".rl-text")?.textContent.matchAll(/(low|high)\\d/g) ?? [])
                if (level) root.seen.add(`${word} under ${level}`);
        })).observe(root, {subtree: true, childList: true});
    }""")
    for level in ("high", "low", "off") * 8:
        press(playground, level)
    for level in ("low", "high"):
        press(playground, level)
        expect(playground.locator(".rl-cards")).to_contain_text(f"{level}9")
    assert playground.evaluate("(root) => [...root.seen].sort()") == ["high under high", "low under low"]


def test_maths_is_typeset_and_markup_stays_text(lab, server):
    answer = rf"$x^2$ ![a]({server.url}/a.png) <img src={server.url}/b.png> $\text{{<img src=c>}}$ for $5 or $6"
    playground = show_playground(lab, server, "echo", repr(answer))
    press(playground, "Run this one")
    pane = playground.locator(".rl-answer")
    expect(pane.locator("math msup")).to_be_visible()
    expect(pane).to_contain_text("for $5 or $6")
    expect(pane.locator("img, a, script")).to_have_count(0)
    assert not [path for path in server.paths if path.endswith(".png")]


def test_a_long_trace_follows_its_end_and_scrolls_in_its_pane(lab, server):
    playground = show_playground(lab, server, "long")
    press(playground, "Run this one")
    expect(playground.locator(".rl-meter")).to_contain_text("done")
    scroller = playground.locator(".rl-reasoning .rl-scroller")
    assert len(scroller.inner_text()) > 100_000
    assert scroller.bounding_box()["height"] < 300
    expect(scroller.get_by_text("Paragraph 99.")).to_be_in_viewport()
    scroller.get_by_role("note").focus()
    expect(scroller.get_by_text("Paragraph 0.")).to_be_in_viewport()
    for _ in range(15):
        lab.page.keyboard.press("ArrowDown", delay=30)
    expect(scroller.get_by_text("Paragraph 0.")).not_to_be_in_viewport()
    expect(scroller.get_by_role("note")).to_be_focused()


def test_the_playground_works_by_keyboard(lab, server):
    playground = show_playground(lab, server, "echo", "''")
    playground.get_by_label("Prompt", exact=True).focus()
    keyboard = lab.page.keyboard
    keyboard.insert_text("Why?")
    expect(button(playground, "Run")).to_be_enabled()
    for key in ("Tab", "Tab", "Tab", "Enter"):  # expected, system, Run
        keyboard.press(key)
    expect(playground.locator(".rl-level-low .rl-answer")).to_contain_text("Why?")
    button(playground, "off").focus()
    for key in ("Tab", "Tab", "Space"):  # low, high
        keyboard.press(key)
    expect(playground.locator(".rl-level-high")).to_be_visible()
    for key in ("Tab", "Tab", "Space"):  # remove the model, its first cell
        keyboard.press(key)
    expect(playground.locator(".rl-level-off .rl-answer")).to_contain_text("Why?")


def test_without_a_background_thread_text_still_streams(lab, server):
    server.flowing.clear()
    playground = show_playground(lab, server, arguments="background=False")
    press(playground, "Run this one")
    expect(playground).to_contain_text("low4")
    expect(button(playground, "Stop")).to_be_disabled()
    server.flowing.set()
    expect(playground.locator(".rl-svg")).to_be_visible()


@pytest.mark.parametrize(("theme", "light_ink"), [("Dark", True), ("Light", False)])
def test_both_follow_the_theme_and_fit_a_laptop(lab, server, theme, light_ink):
    lab.theme(theme)
    for widget in (show_playground(lab, server), lab.show(MADE_UP_RUNS)):
        ink = widget.locator(".rl-heading b").first.evaluate("(element) => getComputedStyle(element).color")
        assert (int(re.findall(r"\d+", ink)[0]) > 128) == light_ink
        assert widget.evaluate("(root) => root.scrollWidth <= root.clientWidth")
    expect(widget.locator(".rl-svg")).to_have_css("filter", re.compile("invert" if light_ink else "none"))


def test_both_display_with_no_browser():
    sources = ["from reasonlab.widgets import *\nPlayground('local/smollm3-3b')", MADE_UP_RUNS]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    NotebookClient(notebook, resources={"metadata": {"path": str(Path(__file__).parents[2])}}).execute()
    for cell in notebook.cells:
        live, saved, *_ = cell.outputs  # the Explorer adds its plot, for a LaTeX export
        assert set(live.data) == {"text/plain", "application/vnd.jupyter.widget-view+json"}
        assert "rl-static" in saved.data["text/html"]


def test_the_cross_that_removes_a_model_is_drawn(lab, server):
    playground = show_playground(lab, server)
    press(playground, "Remove standin/plain")
    expect(playground.locator(".rl-cell")).to_have_count(0)


@pytest.mark.usefixtures("small_screen")
def test_seven_levels_are_all_in_view(lab, server):
    playground = lab.show(
        "levels = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']\n"
        f"Playground(rl.Model('plain', rl.Provider('standin', {server.url!r}), efforts=levels))"
    )
    expect(playground.locator(".rl-cell")).to_have_count(7)
    assert playground.locator(".rl-grid").evaluate("(grid) => grid.scrollWidth <= grid.clientWidth")


@pytest.mark.usefixtures("small_screen")
def test_recorded_runs_show_the_verdict_and_a_trace_on_the_first_screen(lab):
    playground = lab.show("Playground(rl.example('arithmetic'), 'What is (49 + 29) * 4?')")
    playground.evaluate("(root) => root.scrollIntoView()")
    press(playground, "low")
    expect(playground.locator(".rl-level-low .rl-reasoning")).to_contain_text("out of time")
    for part in playground.locator(".rl-recorded, .rl-best, .rl-best-badge, .rl-plot, .rl-answer .rl-pane-title").all():
        expect(part).to_be_in_viewport(ratio=0.999)


def test_running_the_cell_again_ends_the_old_calls(lab, server):
    server.flowing.clear()
    playground = show_playground(lab, server, arguments="efforts=['low', 'high'], concurrency=1")
    lab.run("old = playground\nold._view_count += 1  # as after a reload, when the old view is never counted out")
    press(playground, "Run")
    expect(playground).to_contain_text("low4")
    lab.run_again(from_end=2)
    ended = "from tests.widgets.driving import wait_for\nwait_for(lambda: len(old.runs) == 2)\nlist(old.runs.status)"
    expect(lab.run(ended)).to_contain_text("['skipped', 'skipped']")
    assert len(server.bodies) == 1


def test_a_reload_and_a_restart_each_say_what_to_do(lab, server):
    show_playground(lab, server)
    lab.reload()
    playground = lab.page.locator(".rl-playground:not(.rl-static)")
    press(playground, "Run")
    expect(playground.locator(".rl-unsaved")).to_contain_text("show this widget again")
    lab.run("playground")
    assert "45 tokens" in lab.save().cells[-1].outputs[-1].data["text/html"]

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(playground.first).to_have_class(re.compile("disconnected"))
    drawn_before = "(part) => getComputedStyle(part, '::before').content"
    assert "Run this cell again" in playground.first.evaluate(drawn_before)
    assert playground.first.locator(".rl-board").evaluate(drawn_before) == "none"
    lab.reload()
    expect(lab.page.locator(".rl-static").last).to_be_visible()
    expect(lab.page.get_by_text("model not found").locator("visible=true")).to_have_count(0)
    lab.run("import reasonlab as rl\nfrom reasonlab.widgets import Explorer, Playground")


@pytest.mark.llama
def test_the_real_local_model_thinks_on_screen(lab):
    playground = lab.show(
        "playground = Playground('local/smollm3-3b', 'What is 17 * 3? Give only the number.', max_tokens=100)\n"
        "playground"
    )
    press(playground, "Run this one")
    expect(playground.locator(".rl-svg")).to_be_visible(timeout=600_000)  # it may download first
    expect(playground.locator(".rl-reasoning .rl-text")).to_contain_text("17")
    expect(playground.locator(".rl-spent")).to_contain_text("1 self-hosted call, no bill")
    expect(lab.run("playground.runs['reasoning_tokens'].iloc[0] > 30")).to_contain_text("True")

    playground = lab.show("Playground('local/smollm3-3b', 'Factor 9,999,999,967 by hand.', efforts='high')")
    press(playground, "Run")
    expect(playground.locator(".rl-meter")).to_contain_text("thinking", timeout=120_000)
    press(playground, "Stop")
    expect(playground.locator(".rl-meter")).to_contain_text("stopped")
