import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.path import Path

import reasonlab as rl
from reasonlab import InputError, plot
from reasonlab.analysis import agreement, recommend, run_race, summarize
from reasonlab.plot.png import PLOTS, draw, render_png
from reasonlab.plot.style import MARKS
from reasonlab.plot.svg import render_svg
from reasonlab.runs.setting import settings_of
from tests.analysis.tables import full_table, replayer, setting, table
from tests.plot.checks import assert_legible, drawn

RUNS = full_table()
ONE_RUN = full_table(models=1, tasks=1, repeats=1, levels=["low"])


def data_for(name, runs):
    return run_race(*replayer(runs), order_seed=0) if name == "race" else runs


def on_axes(function, runs, **options):
    return function(runs, ax=Figure((9, 6)).add_subplot(), **options)


def words(ax):
    return " ".join(text.get_text() for text in ax.texts).replace("\n", " ")


def widths(ax, part):
    return [np.ptp(path.vertices[:, 0]) for path in drawn(ax, part).get_paths()]


@pytest.mark.parametrize("name", PLOTS)
@pytest.mark.parametrize(
    "runs", [ONE_RUN, full_table(models=4), full_table(models=9, repeats=1)], ids=["1", "16", "36"]
)
def test_no_text_overlaps_another_or_leaves_the_figure(name, runs):
    assert_legible(draw(name, data_for(name, runs)).figure)


@pytest.mark.parametrize("name", PLOTS)
def test_names_stay_text_and_odd_rows_do_no_harm(name):
    odd = r"$\nosuch{$ & $5"
    runs = RUNS.assign(model=RUNS["model"] + odd, task=RUNS["task"] + odd)
    if name not in ("break_even", "bill"):  # they need prices
        runs["cost_usd"] = np.nan
    runs.loc[runs["effort"] == "medium", "status"] = "error"
    runs = pd.concat([runs, runs.head(1).assign(run_id="x", effort="max", status="unsupported")])
    (ax,) = draw(name, data_for(name, runs)).figure.axes
    assert odd in words(ax)


@pytest.mark.parametrize("name", PLOTS)
def test_without_axes_one_figure_is_made_and_no_setting_changes(name):
    matplotlib.use("agg")
    from matplotlib import pyplot

    before, figures = dict(matplotlib.rcParams), pyplot.get_fignums()
    ax = PLOTS[name](data_for(name, RUNS))
    assert pyplot.get_fignums() == [*figures, ax.figure.number]
    ax.figure.canvas.draw()
    assert_legible(ax.figure)
    pyplot.close(ax.figure)
    assert dict(matplotlib.rcParams) == before


def test_rendering_needs_no_pyplot():
    script = (
        "import sys; from reasonlab.plot.png import render_png; from tests.analysis.tables import full_table;"
        "render_png('frontier', full_table()); sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=__file__.rpartition("tests")[0]).returncode == 0


def test_threads_render_the_same_picture():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(render_png, ["tradeoff"] * 2, [RUNS] * 2)
    assert first == second
    assert imread(io.BytesIO(first)).shape[:2] == (540, 860)


def test_tradeoff_draws_the_summary():
    ax, summary = on_axes(plot.tradeoff, RUNS), summarize(RUNS)
    np.testing.assert_allclose(drawn(ax, "low").get_offsets(), summary.query("effort == 'low'")[["depth", "cost_usd"]])
    upright = np.array(drawn(ax, "intervals").get_segments()[-len(summary) :])
    np.testing.assert_allclose(upright[..., 1], summary[["cost_low", "cost_high"]])


def test_any_measure_can_be_an_axis():
    ax = on_axes(plot.tradeoff, RUNS.assign(mood=-2.0), x="mood", y="agreement")
    expected = agreement(RUNS).query("effort == 'low'")["agreement"]
    np.testing.assert_allclose(drawn(ax, "low").get_offsets(), np.c_[[-2, -2], expected])
    assert "heuristic" in on_axes(plot.tradeoff, RUNS, x="self_corrections_heuristic").get_xlabel()
    with pytest.raises(InputError, match="Did you mean 'score'"):
        on_axes(plot.tradeoff, RUNS, y="scores")


def test_stand_ins_guesses_and_gaps_are_declared():
    ax = on_axes(plot.tradeoff, RUNS.drop(columns=["cost_usd", "reasoning_tokens"]))
    assert ax.get_ylabel().startswith("Time per call (s), standing in for cost")
    assert "Depth is output tokens" in words(ax)
    unpriced = setting("auto", "local", reasoning_tokens=[0], output_tokens=[5])
    ax = on_axes(plot.tradeoff, table(RUNS.assign(cost_source="assumed", tokens_source="estimated"), unpriced))
    for declared in ("assumed", "estimated", "Not measured: local · auto"):
        assert declared in words(ax)


def test_a_log_scale_still_shows_zero():
    runs = table(
        *(setting(level, cost_usd=cost, output_tokens=9) for level, cost in [("off", 0), ("low", 1e-4), ("high", 1)])
    )
    ax = on_axes(plot.tradeoff, runs)
    assert "log scale" in ax.get_ylabel()
    assert ax.get_ylim()[0] < 0 == ax.get_yticks()[0]


def test_a_model_keeps_its_colour_when_others_are_filtered_out():
    colors, rest = plot.model_colors(RUNS), RUNS[RUNS["model"] == "made-up/model-1"]
    for function, part in ((plot.tradeoff, "low"), (plot.frontier, "low"), (plot.tokens, "reasoning")):
        found = drawn(on_axes(function, rest, colors=colors), part).get_facecolor()[0]
        assert to_hex(found) == colors["made-up/model-1"] != colors["made-up/model-0"]


def test_two_dozen_models_have_different_colours():
    colors = plot.model_colors(pd.DataFrame({"model": range(24)}))
    assert all(one != other for one, other in combinations(colors.values(), 2))


def test_the_frontier_rings_the_recommendation_and_leaves_the_unranked_hollow():
    runs = table(RUNS, setting("minimal", "lucky", task=["task-0"], score=1, cost_usd=1e-6))
    ax, pick = on_axes(plot.frontier, runs, margin=0.3), recommend(runs, margin=0.3)
    np.testing.assert_allclose(drawn(ax, "recommended").get_xydata(), [[pick.cost, pick.score]])
    assert to_hex(drawn(ax, "minimal").get_facecolor()[0]) == "#ffffff"
    assert drawn(ax, "frontier").get_xdata().min() > 1e-6


@pytest.mark.parametrize(("error_cost", "ringed"), [(0.1, [0.01, 0.8]), (0.2, [0.04, 1])])
def test_with_an_error_cost_the_frontier_rings_the_lowest_total_cost(error_cost, ringed):
    runs = table(setting("low", score=[1] * 8 + [0] * 2, cost_usd=0.01), setting("high", score=[1] * 10, cost_usd=0.04))
    ax = on_axes(plot.frontier, runs, error_cost=error_cost)
    np.testing.assert_allclose(drawn(ax, "recommended").get_xydata(), [ringed])
    assert "if a wrong answer costs $0." in ax.get_label()


def test_token_bars_add_up_when_a_split_is_unknown_and_show_truncation():
    runs = setting(
        "low", input_tokens=10, output_tokens=[100, 200], reasoning_tokens=[60, None], status=["ok", "truncated"]
    )
    ax = on_axes(plot.tokens, runs)
    assert [widths(ax, part) for part in ("input", "reasoning", "answer", "output, split unknown")] == [
        [10],
        [30],
        [20],
        [100],
    ]
    assert "160  (50% truncated)" in words(ax)


def test_a_run_cut_off_while_thinking_was_thinking_to_the_end():
    runs = setting("low", first_token_s=[1, 1, None], first_answer_s=[4, None, None], latency_s=[7, 10, 6])
    ax = on_axes(plot.latency, runs)
    found = [widths(ax, part)[0] for part in ("waiting", "thinking", "answering", "split unknown")]
    assert found == pytest.approx([2 / 3, 4, 1, 2])


def test_the_task_map_sorts_by_ease_and_marks_what_effort_changed():
    ax = on_axes(plot.tasks, table(setting("low", score=[0, 1, 0, 1]), setting("high", score=[0, 1, 1, 0])))
    assert ax.images[0].get_array().tolist() == [[1, 0, 1, 0], [1, 1, 0, 0]]
    assert (drawn(ax, "gained").get_xydata().tolist(), drawn(ax, "lost").get_xydata().tolist()) == ([[1, 1]], [[2, 1]])


def test_the_task_map_shows_depth_without_scores():
    assert "Shade: reasoning tokens" in words(on_axes(plot.tasks, RUNS.drop(columns="score")))


def test_the_race_shows_how_far_each_setting_got():
    result = data_for("race", RUNS)
    assert sorted(widths(on_axes(plot.race, result), "tasks")) == sorted(result.standings["tasks"])
    with pytest.raises(InputError, match="result of tune"):
        plot.race(RUNS)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("tradeoff", "output_tokens"), ("frontier", "grade"), ("latency", "latency_s"), ("pie", "no plot")],
)
def test_a_plot_that_cannot_be_drawn_names_the_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        render_png(name, setting("low", cost_usd=[1, 2]))


def test_long_names_that_differ_only_in_the_middle_stay_apart():
    names = [f"openrouter/meta-llama/llama-4-{size}-instruct-thinking-fp8" for size in ("maverick-17b", "scout-17b")]
    runs = full_table(models=3).replace({"made-up/model-0": names[0], "made-up/model-1": names[1]})
    legend = [text.get_text() for text in plot.frontier(runs, ax=Figure().add_subplot()).get_legend().get_texts()]
    assert [sum(word in name for name in legend) for word in ("maverick", "scout")] == [1, 1]


def test_among_many_settings_only_the_frontier_and_the_pick_are_named_and_in_colour():
    runs = rl.example("nonobench")
    (ax,) = draw("frontier", runs).figure.axes
    named = {*settings_of(rl.frontier(runs)), recommend(runs).setting}
    labels = [text.get_text() for text in ax.texts if text.get_visible() and text.xycoords == "data"]
    assert sorted(labels) == sorted(f"{each.model} · {each.effort}" for each in named)
    faces = np.vstack([marks.get_facecolor() for marks in ax.collections if marks.get_gid() != "intervals"])
    assert (np.ptp(faces[:, :3], axis=1) > 0).sum() == len(named)


@pytest.mark.parametrize("room", [(6.0, 3.7), (3.7, 5.2)], ids=["laptop", "phone"])
@pytest.mark.parametrize(("name", "options"), [("frontier", {}), ("tradeoff", {"x": "cost", "y": "score"})])
def test_no_label_stands_against_another_point(name, options, room):
    (ax,) = draw(name, rl.example("nonobench"), room=room, dpi=72, **options).figure.axes
    marks = np.vstack([each.get_offsets() for each in ax.collections if each.get_gid() in MARKS])
    marks, labels = ax.transData.transform(marks), [text for text in ax.texts if text.get_visible()]
    assert len(labels) > 3
    for label in labels:
        box, own = label.get_window_extent(), ax.transData.transform(label.xy)
        gaps = np.hypot(*np.maximum(np.maximum(box.min - marks, marks - box.max), 0).T)
        is_own = np.hypot(*(marks - own).T) <= 6
        assert gaps[~is_own].min() > min(gaps[is_own].min(), 12), label.get_text()


@pytest.mark.parametrize(("example", "name"), [("nonobench", "tradeoff"), ("pricing-reversal", "frontier")])
def test_no_leader_crosses_another_or_runs_through_a_label(example, name, monkeypatch):
    ends = []
    monkeypatch.setattr(
        "reasonlab.plot.labels.LineCollection", lambda lines, **style: ends.extend(lines) or LineCollection(lines)
    )
    (ax,) = draw(name, rl.example(example)).figure.axes
    leaders = list(map(Path, ends))
    assert len(leaders) > 1
    assert all(text.get_visible() for text in ax.texts)
    assert not any(one.intersects_path(other, filled=False) for one, other in combinations(leaders, 2))
    assert not any(each.intersects_bbox(text.get_window_extent(), False) for each in leaders for text in ax.texts)


def test_no_long_leader_runs_through_a_point_that_has_its_own_label(monkeypatch):
    ends = []
    monkeypatch.setattr(
        "reasonlab.plot.labels.LineCollection", lambda lines, **style: ends.extend(lines) or LineCollection(lines)
    )
    (ax,) = draw("tradeoff", rl.example("nonobench"), room=(6.0, 3.7), dpi=130).figure.axes
    named = ax.transData.transform([text.xy for text in ax.texts])
    assert ends
    for start, end in ends:
        apart = named[np.hypot(*(named - start).T) > 80]
        assert np.hypot(*(np.linspace(start, end, 200) - apart[:, None]).T).min() > 1


def test_no_setting_is_ringed_where_the_advice_is_a_warning():
    ax = on_axes(plot.frontier, rl.reprice(rl.example("arithmetic"), {"local/smollm2-360m": rl.Price(1, 4)}))
    assert "recommended" not in [each.get_gid() for each in ax.get_children()]
    assert "No setting is recommended. Find the cost of" in words(ax)


@pytest.mark.parametrize("name", PLOTS)
def test_every_plot_has_alt_text_that_names_a_result_and_is_valid_svg(name):
    odd = RUNS.assign(model=RUNS["model"] + '<b>&"')
    svg = ElementTree.fromstring(render_svg(name, data_for(name, odd)))
    assert ("More effort raised" if name == "tasks" else '<b>&" at ') in svg.get("aria-label")


def test_each_point_has_a_tooltip_with_its_setting_score_cost_and_tokens():
    runs = table(
        setting("low", score=[1, 0], cost_usd=0.01, output_tokens=100, reasoning_tokens=60),
        setting("high", score=[1, 1], cost_usd=0.04, output_tokens=400, reasoning_tokens=360),
    )
    low, high = (
        list(tip.itertext())
        for tip in ElementTree.fromstring(render_svg("frontier", runs)).iterfind(".//*[@role='tooltip']")
    )
    assert (low[0], low[1][:9], *low[2:]) == (
        "m at low",
        "Score 50%",
        "$0.01 a call",
        "Tokens: 100 output, 60 reasoning",
    )
    assert high[0] == "m at high"


@pytest.mark.parametrize("room", [(6.0, 4.25), (3.7, 5.2)], ids=["laptop", "phone"])
@pytest.mark.parametrize("name", ["frontier", "tradeoff", "tokens", "latency", "tasks"])
@pytest.mark.parametrize("example", ["nonobench", "arithmetic"])
def test_a_plot_fitted_to_a_small_room_stays_legible(example, name, room):
    figure = draw(name, rl.example(example), room=room).figure
    assert figure.get_figwidth() == room[0]
    assert_legible(figure)
