import re

import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import reasonlab as rl
from reasonlab.display.wording import dollars
from tests.browser.seeing import button, click_what_is_seen, press

pytestmark = pytest.mark.browser
expect.set_options(timeout=20_000)

NONOBENCH = "Explorer(rl.example('nonobench'))"
ARITHMETIC = "Explorer(rl.example('arithmetic'))"
LONG_NAMES = (
    "runs = rl.example('nonobench')\n"
    "Explorer(runs.assign(model='openrouter/some-organisation/' + runs['model'] + '-instruct-2512-fp8'))"
)


def type_in(widget, label, value):
    widget.get_by_label(label).fill(str(value))
    widget.page.keyboard.press("Tab")


def price(explorer, model):
    explorer.locator(".rl-priced-model select").select_option(label=model)
    click_what_is_seen(explorer.get_by_label("Assume a price for"))
    expect(explorer.locator(".rl-prices")).to_contain_text(model, ignore_case=True)


@pytest.mark.parametrize("code", [NONOBENCH, LONG_NAMES], ids=["nonobench", "long names"])
@pytest.mark.parametrize("file_browser", ["expandLeft", "collapseLeft"])
def test_the_verdict_the_frontier_and_the_bill_are_on_the_first_screen(lab, code, file_browser):
    lab.page.evaluate(f"jupyterapp.shell.{file_browser}()")
    explorer = lab.show(code)
    expect(explorer.locator(".rl-point")).to_have_count(38)
    explorer.evaluate("(root) => root.closest('.jp-Cell').scrollIntoView()")
    for part in (".noUi-handle", ".rl-ranges", ".rl-verdict", ".rl-svg", ".rl-total", ".rl-pick"):
        expect(explorer.locator(part)).to_be_in_viewport(ratio=0.999)
    expect(explorer.locator(".rl-svg")).to_have_accessible_name(re.compile("^Score against cost. Of 38 settings"))
    expect(explorer.locator(".rl-filters")).to_be_hidden()
    for part in (explorer, explorer.locator(".rl-bills")):
        assert part.evaluate("(part) => part.scrollWidth <= part.clientWidth")


def test_with_no_scores_it_opens_on_cost_against_depth(lab):
    explorer = lab.show("Explorer(rl.example('nonobench').drop(columns='score'))")
    expect(explorer.locator(".rl-svg")).to_have_accessible_name(re.compile("^Cost against depth"))
    expect(explorer.get_by_label("Margin")).to_be_hidden()


def test_hovering_the_ringed_point_tells_of_the_recommended_setting(lab):
    explorer = lab.show("Explorer(rl.example('nonobench'), error_cost=1)")
    pick = rl.recommend(rl.example("nonobench"), error_cost=1)
    shown = explorer.locator("[role=tooltip]:visible")
    ring = explorer.locator("[data-part=recommended]")
    ring.scroll_into_view_if_needed()
    expect(shown).to_have_count(0)
    box = ring.bounding_box()
    lab.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(shown).to_contain_text(f"{pick.setting}Score {pick.score:.0%}")
    expect(shown).to_contain_text(re.compile(r"\$[\d.]+ a call.*Tokens: [\d,]+ output"))


def centre(part):
    box = part.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_drag_moves_the_verdict_the_ring_and_the_bill_before_the_handle_is_let_go(lab):
    explorer = lab.show("Explorer(rl.example('nonobench'), error_cost=0.0123, calls=1000)")
    runs, mouse, exact = rl.example("nonobench"), lab.page.mouse, explorer.get_by_label("A wrong answer costs $")
    ring, ranges = explorer.locator("[data-part=recommended]"), rl.break_even(runs)
    explorer.evaluate("(root) => root.closest('.jp-Cell').scrollIntoView()")
    press(explorer, "Filters")
    press(explorer, "Filters")
    expect(exact).to_have_value("0.0123")  # not rounded to a step of the slider
    explorer.locator(".rl-svg").evaluate("(plot) => plot.dataset.first = 'yes'")
    places, ring_x = [centre(ring)], ring.get_attribute("cx")
    mouse.move(*centre(explorer.locator(".noUi-handle")))
    mouse.down()
    for number in (2, len(ranges) - 1):
        best = ranges.iloc[number]
        mouse.move(centre(explorer.locator(".rl-range").nth(number))[0], centre(explorer.locator(".noUi-handle"))[1])
        expect(explorer.locator(".rl-current")).to_contain_text(best["model"])
        pick = rl.recommend(runs, error_cost=float(exact.input_value()), calls=1000)
        assert (pick.model, pick.effort) == (best["model"], best["effort"])
        expect(ring).not_to_have_attribute("cx", ring_x)  # it is the last to move
        ring_x = ring.get_attribute("cx")
        expect(explorer.locator(".rl-verdict")).to_have_text(pick.sentences()[0])
        expect(explorer.locator(".rl-total")).to_contain_text(dollars(pick.bill))
        expect(explorer.locator(".rl-point", has_text=str(pick.setting)).first).to_be_visible()
        point = centre(explorer.locator(".rl-point", has_text=str(pick.setting)).first.locator("circle"))
        assert centre(ring) == pytest.approx(point, abs=1.5)
        places.append(centre(ring))
    mouse.up()
    assert places[0][0] < places[1][0] < places[2][0]
    expect(explorer.locator(".rl-svg")).to_have_attribute("data-first", "yes")
    type_in(explorer, "A wrong answer costs $", 12345)  # past the slider's end
    expect(explorer.locator(".rl-verdict")).to_have_text(
        rl.recommend(runs, error_cost=12345, calls=1000).sentences()[0]
    )
    expect(exact).to_have_value("12345")


def test_the_margin_and_the_filters_move_the_verdict(lab):
    explorer, runs = lab.show(NONOBENCH), rl.example("nonobench")
    type_in(explorer, "Margin", 25)
    pick = rl.recommend(runs, margin=0.25)
    assert pick.setting != rl.recommend(runs).setting
    expect(explorer.locator(".rl-verdict")).to_have_text(pick.sentences()[0])
    expect(explorer.locator(".rl-svg")).to_contain_text("within 25 points")
    button(explorer, "Filters").press("Space")
    button(explorer, pick.model).press("Space")
    rest = rl.recommend(runs[runs["model"] != pick.model], margin=0.25)
    expect(explorer.locator(".rl-pick")).to_contain_text(f"{rest.model} · {rest.effort}")
    press(explorer, "Filters")
    expect(explorer.locator(".rl-filters")).to_be_hidden()
    expect(explorer.locator(".rl-count")).to_contain_text("of 38 settings")


def test_a_refused_price_gives_no_bill_even_after_the_volume_changes(lab):
    explorer = lab.show(NONOBENCH)
    price(explorer, "every model")
    expect(explorer.locator(".rl-prices")).to_contain_text("$0 in, $4 out")
    expect(explorer.locator(".rl-bill")).to_contain_text("assumed prices")
    type_in(explorer, "Input $", 3)
    type_in(explorer, "Output $", 40)
    type_in(explorer, "Calls a month", 5000)
    press(explorer, "tokens")
    press(explorer, "tradeoff")
    expect(explorer.get_by_label("against", exact=True)).to_be_visible()  # so the kernel has seen all of the above
    expect(explorer.locator(".rl-advice")).to_contain_text("Set Input $ to 0")
    expect(explorer.locator(".rl-bills, .rl-total, .rl-svg")).to_have_count(0)
    type_in(explorer, "Input $", 0)
    expect(explorer.locator(".rl-total")).to_be_visible()


def test_a_price_stays_listed_under_every_model_and_can_be_removed(lab):
    explorer = lab.show(ARITHMETIC)
    price(explorer, "local/smollm3-3b")
    explorer.locator(".rl-priced-model select").select_option(label="every model")
    expect(explorer.get_by_label("Assume a price for")).not_to_be_checked()
    expect(explorer.get_by_text("local/smollm3-3b: $1 in, $4 out")).to_be_visible()
    press(explorer, "Remove")
    expect(explorer.locator(".rl-bill")).to_contain_text("These runs have no price")
    expect(explorer.locator(".rl-price")).to_have_count(0)


def test_when_the_advice_recommends_nothing_neither_does_the_bill_or_the_plot(lab):
    explorer = lab.show(ARITHMETIC)
    marks = explorer.locator(".rl-pick, .rl-total, [data-part=recommended]")
    expect(marks).to_have_count(3)
    price(explorer, "local/smollm2-360m")
    expect(explorer.locator(".rl-verdict")).to_have_text("No setting is recommended.")
    expect(marks).to_have_count(0)


def test_a_task_that_effort_made_worse_can_be_opened_and_replayed(lab):
    explorer = lab.show(
        "runs = rl.example('arithmetic')\n"
        "Explorer(runs.assign(score=1 - runs['score'], first_answer_s=3000, latency_s=3600))"
    )
    click_what_is_seen(explorer.get_by_role("button", name="hurt on"))
    line = explorer.locator(".rl-changes option").first
    lower, higher, task = re.search(
        r"right at (\w+), wrong at (\w+) · ([^:]+)", " ".join(line.inner_text().split())
    ).groups()
    click_what_is_seen(line)
    expect(explorer.locator(".rl-task option:checked")).to_contain_text(task)
    expect(explorer.locator(f".rl-level-{lower}")).to_contain_text("✓ right")
    expect(explorer.locator(f".rl-level-{higher}")).to_contain_text("✗ wrong")
    press(explorer, "Replay")
    expect(explorer.locator(".rl-level-high")).to_contain_text("replay · thinking")
    press(explorer, "Stop replay")
    expect(explorer.locator(".rl-level-high")).not_to_contain_text("replay")


@pytest.mark.parametrize(("theme", "inverted"), [("Dark", "invert"), ("Light", "none")])
def test_the_plot_follows_the_theme(lab, theme, inverted):
    lab.theme(theme)
    expect(lab.show(ARITHMETIC).locator(".rl-svg")).to_have_css("filter", re.compile(inverted))


def test_a_saved_notebook_shows_the_results_as_they_were_left(lab):
    explorer, saved_view = lab.show(NONOBENCH), lab.page.locator(".rl-static")
    expect(saved_view).to_contain_text("A wrong answer costs $")
    type_in(explorer, "Margin", 25)
    expect(saved_view).to_contain_text("The margin is 25 points")
    expect(saved_view).to_be_hidden()
    exported, _ = HTMLExporter().from_notebook_node(lab.save())
    with lab.page.context.browser.new_context(java_script_enabled=False, offline=True) as reader:
        page = reader.new_page()
        page.set_content(re.sub("(?s)<script.*?</script>", "", exported))
        pick = rl.recommend(rl.example("nonobench"), margin=0.25)
        expect(page.locator(".rl-verdict")).to_have_text(pick.sentences()[0])
        expect(page.get_by_alt_text("Score against cost")).to_be_visible()
        expect(page.locator(".rl-pick")).to_contain_text(f"{pick.model} · {pick.effort}")
