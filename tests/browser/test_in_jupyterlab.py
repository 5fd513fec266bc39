import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
expect.set_options(timeout=20_000)

MADE_UP_RUNS = "from tests.analysis.tables import full_table\nExplorer(full_table())"


def show_playground(lab, server, model="plain", arguments=""):
    return lab.show(
        f"model = rl.Model({model!r}, rl.Provider('standin', {server.url!r}), efforts=['off', 'low', 'high'], "
        f"price=rl.Price(10, 100))\nplayground = Playground(model, {arguments})\nplayground"
    )


def button(widget, name):
    return widget.get_by_role("button", name=name, exact=True)


def watch_plot(widget):
    """Returns a function that counts the pictures shown since."""
    widget.evaluate("""(root) => {
        root.pictures = new Set();
        const note = () => root.querySelectorAll("img[src]").forEach((image) => root.pictures.add(image.src));
        note();
        root.before = root.pictures.size;
        new MutationObserver(note).observe(root, {subtree: true, childList: true, attributeFilter: ["src"]});
    }""")
    return lambda: widget.evaluate("(root) => root.pictures.size - root.before")


def test_text_streams_while_the_kernel_is_free_and_stop_ends_it(lab, server):
    server.flowing.clear()
    playground = show_playground(lab, server)
    button(playground, "high").click()
    button(playground, "Run").click()
    expect(playground.locator(".rl-reasoning")).to_contain_text("high19")
    expect(playground.locator(".rl-meter")).to_contain_text("estimated")
    expect(lab.run("6 * 7")).to_contain_text("42")
    button(playground, "Stop").click()
    expect(playground.locator(".rl-meter")).to_contain_text("stopped")
    expect(button(playground, "Run")).to_be_enabled()
    expect(lab.run("playground.runs['status'].tolist()")).to_contain_text("['skipped']")


def test_each_run_changes_the_plot_once_and_toggling_is_free(lab, server):
    playground = show_playground(lab, server)
    pictures = watch_plot(playground)
    button(playground, "Run").click()
    expect(playground.locator("img")).to_be_visible()
    first = playground.locator("img").get_attribute("src")
    button(playground, "high").click()
    button(playground, "Run").click()
    expect(playground.locator("img")).not_to_have_attribute("src", first)
    for level in ("low", "high", "off", "high", "low"):
        button(playground, level).click()
    expect(playground.locator(".rl-card")).to_contain_text("low9")
    assert (pictures(), len(server.bodies)) == (2, 2)
    expect(lab.page.locator(".jp-OutputArea img")).to_have_count(1)


def test_quick_toggling_never_mixes_two_streams(lab, server):
    server.pause_s = 0.1
    playground = show_playground(lab, server)
    button(playground, "Run all levels").click()
    expect(playground.locator(".rl-card")).to_have_count(3)
    playground.get_by_label("Side by side").click()
    playground.evaluate("""(root) => {
        root.seen = new Set();
        new MutationObserver(() => root.querySelectorAll(".rl-card").forEach((card) => {
            const level = card.querySelector(".rl-heading b")?.textContent;
            for (const [, word] of card.querySelector(".rl-text")?.textContent.matchAll(/(low|high)\\d/g) ?? [])
                if (level) root.seen.add(`${word} under ${level}`);
        })).observe(root, {subtree: true, childList: true});
    }""")
    for level in ("high", "low", "off") * 8:
        button(playground, level).click()
    for level in ("low", "high"):
        button(playground, level).click()
        expect(playground.locator(".rl-cards")).to_contain_text(f"{level}9")
    assert playground.evaluate("(root) => [...root.seen].sort()") == ["high under high", "low under low"]


def test_maths_is_typeset_and_markup_stays_text(lab, server):
    answer = rf"$x^2$ ![a]({server.url}/a.png) <img src={server.url}/b.png> $\text{{<img src=c>}}$ for $5 or $6"
    playground = show_playground(lab, server, "echo", repr(answer))
    button(playground, "Run").click()
    pane = playground.locator(".rl-answer")
    expect(pane.locator("math msup")).to_be_visible()
    expect(pane).to_contain_text("for $5 or $6")
    expect(pane.locator("img, a, script")).to_have_count(0)
    assert not [path for path in server.paths if path.endswith(".png")]


def test_a_long_trace_follows_its_end_and_scrolls_in_its_pane(lab, server):
    playground = show_playground(lab, server, "long")
    button(playground, "Run").click()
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
    playground.get_by_label("Prompt").focus()
    keyboard = lab.page.keyboard
    keyboard.type("Why?", delay=30)
    for key in ("Tab", "Tab", "Tab", "Tab", "Space"):  # the model, off, low, high
        keyboard.press(key)
    expect(playground.locator(".rl-level-high")).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):  # side by side, Run
        keyboard.press(key)
    expect(playground.locator(".rl-level-high .rl-answer")).to_contain_text("Why?")


def test_without_a_background_thread_text_still_streams(lab, server):
    server.flowing.clear()
    playground = show_playground(lab, server, arguments="background=False")
    button(playground, "Run").click()
    expect(playground).to_contain_text("low4")
    expect(button(playground, "Stop")).to_be_disabled()
    server.flowing.set()
    expect(playground.locator("img")).to_be_visible()


def test_the_explorer_redraws_once_a_toggle_reprices_and_replays(lab):
    explorer = lab.show(MADE_UP_RUNS)
    expect(explorer.locator(".rl-card")).to_have_count(4)
    pictures = watch_plot(explorer)
    button(explorer, "medium").press("Space")
    expect(explorer.locator(".rl-card")).to_have_count(3)
    assert pictures() == 1
    explorer.get_by_label("Assume a price for").press("Space")
    expect(explorer.locator(".rl-bill")).to_contain_text("assumed prices")
    explorer.get_by_label("Calls a month").fill("0")
    lab.page.keyboard.press("Tab")
    expect(explorer.locator(".rl-pick")).to_contain_text("★$0")
    plot = explorer.locator("img").get_attribute("src")
    for key in ("Space", "ArrowDown", "Enter"):
        explorer.get_by_label("against").press(key)
    expect(explorer.locator("img")).not_to_have_attribute("src", plot)
    button(explorer, "Replay").click()
    expect(explorer.locator(".rl-level-high")).to_contain_text("replay · thinking")
    button(explorer, "Stop replay").click()
    expect(explorer.locator(".rl-level-high")).to_contain_text("Wait, that.")


@pytest.mark.parametrize(("theme", "light_ink"), [("Dark", True), ("Light", False)])
def test_both_follow_the_theme_and_fit_a_laptop(lab, server, theme, light_ink):
    lab.theme(theme)
    for widget in (show_playground(lab, server), lab.show(MADE_UP_RUNS)):
        ink = widget.locator(".rl-heading b").first.evaluate("(element) => getComputedStyle(element).color")
        assert (int(re.findall(r"\d+", ink)[0]) > 128) == light_ink
        assert widget.evaluate("(root) => root.scrollWidth <= root.clientWidth")
    expect(widget.locator("img")).to_have_css("filter", re.compile("invert" if light_ink else "none"))


def test_both_display_with_no_browser():
    sources = ["from reasonlab.widgets import *\nPlayground('local/smollm3-3b')", MADE_UP_RUNS]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    NotebookClient(notebook, resources={"metadata": {"path": str(Path(__file__).parents[2])}}).execute()
    for cell in notebook.cells:
        (output,) = cell.outputs
        assert set(output.data) == {"text/plain", "application/vnd.jupyter.widget-view+json"}


@pytest.mark.llama
def test_the_real_local_model_thinks_on_screen(lab):
    playground = lab.show(
        "playground = Playground('local/smollm3-3b', 'What is 17 * 3? Give only the number.', max_tokens=100)\n"
        "playground"
    )
    button(playground, "Run").click()
    expect(playground.locator(".rl-meter")).to_contain_text("thinking", timeout=600_000)  # it may download first
    expect(playground.locator(".rl-reasoning .rl-text")).to_contain_text("17", timeout=60_000)
    expect(playground.locator("img")).to_be_visible(timeout=120_000)
    button(playground, "high").click()
    button(playground, "Run").click()
    expect(playground.locator(".rl-meter")).to_contain_text("thinking", timeout=60_000)
    button(playground, "Stop").click()
    expect(playground.locator(".rl-meter")).to_contain_text("stopped")
    expect(playground.locator(".rl-spent")).to_contain_text("2 self-hosted calls, no bill")
    expect(lab.run("playground.runs['reasoning_tokens'].iloc[0] > 30")).to_contain_text("True")
