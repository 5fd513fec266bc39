import re

import pytest
from matplotlib.figure import Figure

import reasonlab as rl
from tests.plot.checks import drawn
from tests.probing.conftest import MODEL
from tests.widgets.driving import control, markup, text


def axes():
    return Figure((9, 6)).add_subplot()


def marks(ax):
    return [tuple(each.get_offsets()[0]) for each in ax.collections if each.get_gid() == "real"]


def test_real_runs_stand_on_the_curve_at_their_budgets(runs, probes):
    ax = rl.plot.budget(probes[probes["task"] == "settles"], runs, ax=axes())
    assert drawn(ax, "curve").get_xydata().tolist() == [[0, 0], [10, 0], [20, 0], [30, 1], [40, 1], [100, 1]]
    assert marks(ax) == [(0, 0), (10, 0), (30, 1), (100, 1)]


def test_against_cost_they_stand_at_what_they_cost(runs, probes):
    assert [x for x, _ in marks(rl.plot.budget(probes, runs, x="cost", ax=axes()))] == pytest.approx(
        rl.summarize(runs)["cost_usd"].tolist()
    )


def test_alone_the_probes_show_the_runs_that_they_cut(probes):
    assert marks(rl.plot.budget(probes, ax=axes())) == [(100, 0.5)]


def test_a_level_with_no_budget_stands_where_the_curve_thinks_as_much(runs, probes):
    ax = rl.plot.budget(probes, runs.drop(columns=["effort_sent", "thinking_budget"]), ax=axes())
    assert marks(ax)[-1] == (40, 0.5)
    assert "A level with no budget" in ax.get_label()


def test_a_crowded_table_draws_eight_limits_and_says_so():
    ax = rl.plot.budget(rl.example("nonobench"), ax=axes())
    assert len(marks(ax)) == 8
    assert "Only the 8 longest" in ax.get_label()


def test_a_trace_shows_its_answers_their_confidence_and_where_it_settled(probes):
    ax = rl.plot.trace(probes, "loses", ax=axes())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["9 ✗", "42 ✓", "0 ✗"]
    heights = [bar.get_height() for bar in ax.patches if bar.get_gid() == "confidence"]
    assert [each / heights[0] for each in heights] == pytest.approx([1, 0.5, 0.5, 1, 1])
    assert drawn(ax, "settled").get_xdata()[0] == 30
    assert "had the right answer earlier" in ax.get_label()
    with pytest.raises(rl.InputError, match="Did you mean 'loses'"):
        rl.plot.trace(probes, "losses")


def test_the_viewer_shows_the_answer_and_the_spend_at_the_slider(runs, probes, server):
    server.requests.clear()
    viewer = rl.TraceViewer(runs, probes, task="loses")
    assert "9 wrong Confidence 50% Thinking 30 of 40 tokens" in text(viewer, "rl-trace-panel")
    control(viewer, "Cut").value = 2
    panel = text(viewer, "rl-trace-panel")
    assert "42 right Confidence 25% Thinking 20 of 40 tokens" in panel
    assert "$0.00022 of $0.00042 (assumed)" in panel
    assert text(viewer, "rl-read").count("hmm") == text(viewer, "rl-unread").count("hmm") == 19
    control(viewer, "Trace").value = 0
    assert "42 right Confidence 25% Thinking 30 of 40 tokens" in text(viewer, "rl-trace-panel")
    assert server.requests == []


def shading(viewer):
    return re.findall(r'class="rl-passage ([^"]*)"', viewer._repr_mimebundle_()["text/html"])


def test_a_passage_has_the_colour_of_the_answer_that_it_leads_to(runs, probes):
    settles, loses = (rl.TraceViewer(runs, probes, task=task) for task in ("settles", "loses"))
    assert shading(settles) == ["rl-bad rl-turning", "rl-bad", "rl-good rl-turning", "rl-good"]
    assert shading(loses) == ["rl-good rl-turning", "rl-good", "rl-bad rl-turning", "rl-bad"]


def test_a_failed_probe_is_not_shown_as_a_change_of_answer(runs, probes):
    probes.loc[probes["cut_tokens"] == 20, ["status", "answer", "score"]] = ["error", "", None]
    assert shading(rl.TraceViewer(runs, probes, task="loses"))[1:3] == ["rl-undecided", "rl-bad"]


def test_the_viewer_follows_repriced_runs(runs, probes):
    viewer = rl.TraceViewer(rl.reprice(runs, {MODEL.name: rl.Price(100, 1000)}), probes)
    control(viewer, "Cut").value = 0
    assert "$0.002 of $0.042" in text(viewer, "rl-trace-panel")


def test_the_viewer_keeps_text_as_text_and_leaves_a_static_view(runs, probes):
    hostile = '"><img src=x onerror=alert(1)>'
    viewer = rl.TraceViewer(runs.assign(reasoning=hostile), probes.assign(prompt=hostile, final_answer=hostile))
    static = viewer._repr_mimebundle_()["text/html"]
    assert "<img" not in markup(viewer) + static
    assert "&lt;img" in static


def test_the_viewer_refuses_tables_that_do_not_belong_together(runs, probes):
    with pytest.raises(rl.InputError, match="runs come first"):
        rl.TraceViewer(probes, runs)
    with pytest.raises(rl.InputError, match="None of these probes"):
        rl.TraceViewer(rl.example(), probes)


def choose(viewer, task):
    control(viewer, "Trace").label = task
    return text(viewer, "rl-trace-panel")


def test_each_trace_opens_where_it_settled_wherever_the_slider_was():
    viewer = rl.TraceViewer(rl.example("riddles"), rl.example("riddles_probes"), task="tickets")
    assert "320 of 484 tokens" in choose(viewer, "kettle")
    assert "832 of 1,024 tokens" in choose(viewer, "shirts")
    never = choose(viewer, "rolls")
    assert "1,024 of 1,024 tokens" in never
    assert "never settled" in never


def test_the_saved_view_follows_the_chosen_trace(runs, probes, monkeypatch):
    shown = []
    monkeypatch.setattr("reasonlab.widgets.parts.frame.display", lambda bundle, **_: shown.append(bundle))
    viewer = rl.TraceViewer(runs, probes, task="settles")
    viewer._ipython_display_()
    choose(viewer, "loses")
    assert "and lost it" in shown[-1]["text/html"]
    assert shown[-1]["text/plain"].startswith("loses: The answer settled between 20 and 30 tokens.")


def test_the_saved_view_can_be_read_with_no_style_sheet(runs, probes):
    saved = rl.TraceViewer(runs, probes, task="settles")._repr_mimebundle_()["text/html"]
    words = re.sub("<style>.*?</style>|<[^>]*>", "", saved, flags=re.DOTALL)
    assert "The answers in order: 0 ✗ → 7 ✗ → 42 ✓" in words
    assert " [answer here: 42 ✓, and it stays] " in words
