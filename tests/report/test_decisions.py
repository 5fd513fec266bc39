"""Reports in dollars: of one workload, of several, of a log and of a replay."""

import base64
import gzip
import html
import re
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.display.wording import dollars
from reasonlab.plot.png import Image
from reasonlab.report import section
from reasonlab.runs.effort import Budget
from tests.analysis.test_budget_settings import study
from tests.replaying.logs import call, log_of
from tests.standins.replies import Said

BY_WORKLOAD = {
    "by": "workload",
    "error_cost": {"claims": 2, "tags": 0.001},
    "calls_per_month": {"claims": 20_000, "tags": 2_000_000},
}


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    for module in ("write", "sections"):
        monkeypatch.setattr(f"reasonlab.report.{module}.render_image", lambda name, *_, **__: Image(b"png", name, 1))


@pytest.fixture
def runs():
    """`low` is wrong on a quarter of the tasks, at a fifth of the price. Each workload counts its tasks from 0."""
    rows = [
        {"workload": workload, "task": f"t{task}", "effort": effort, "score": float(effort == "high" or task % 4 > 0)}
        | {"input_tokens": 1000, "reasoning_tokens": tokens - 50, "output_tokens": tokens, "patient": "Private Name"}
        for workload in ("claims", "tags")
        for task in range(24)
        for effort, tokens in (("low", 100), ("high", 900))
    ]
    return rl.reprice(pd.DataFrame(rows).assign(model="a/m", status="ok"), {"a/m": rl.Price(1, 10)})


@pytest.fixture
def replay(runs):
    """Each task stands for 100 calls. The control differs from the log on 3 of a route's 12 tasks."""
    runs = runs.rename(columns={"workload": "route"})
    runs["task"] = runs["route"] + runs["task"]
    runs["answer"] = runs["score"].map({1: "4111", 0: "4222"})
    is_logged = runs["effort"] == "high"
    runs["replay_role"] = is_logged.map({True: "logged", False: "replay"})
    runs["variant"] = is_logged.map({True: "logged", False: ""})
    control = runs[is_logged].groupby("route").head(12).assign(replay_role="control", variant="control")
    control.loc[control.groupby("route").head(3).index, "answer"] = "4333"
    private = dict.fromkeys(("prompt", "request", "reasoning", "final_answer"), "Private Name")
    return pd.concat([runs, control], ignore_index=True).assign(monthly_calls=100.0, **private)


def words(markup):
    return html.unescape(re.sub(r"\s+", " ", re.sub(r"(?s)<style>.*</style>|<[^>]+>", " ", markup)))


def text_of(runs, **options):
    return words(rl.write_report(runs, "report.html", **options).read_text("utf-8"))


def rerun(runs, **options):
    """Checks that the notebook's main sections come out the same again. Returns all that the file holds."""
    path, names = rl.write_report(runs, "report.ipynb", **options), {}
    setup, *cells = (cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    exec(setup.source, names)
    for cell in cells:
        if re.match(r"section\(runs, '(recommendation|parts|control|money|caveats)'(?!, group=0)", cell.source):
            assert eval(cell.source, names).html == cell.outputs[0].data["text/html"]
    packed = names["packed"]
    return gzip.decompress(base64.b64decode(packed)).decode() + path.read_text("utf-8").replace(packed, "")


@pytest.mark.parametrize(
    ("by", "groups"), [("steps", ["few", "many"]), ("Provider", ["ours", "theirs"]), ("serves", [10, 2])]
)
def test_a_notebook_runs_again_when_split_by_a_column_that_is_named_like_one_of_ours(runs, by, groups):
    column = runs["workload"].map(dict(zip(["claims", "tags"], groups, strict=True)))
    rerun(runs.assign(**{by: column}), by=by, error_cost=dict(zip(groups, [2, 0.01], strict=True)))


def test_it_opens_with_the_decision_and_every_table_agrees(runs):
    text = text_of(runs.query("workload == 'tags'"), error_cost=0.01, calls_per_month=100_000)
    wanted = [
        "Recommendation Use a/m at low: $450 a month, of which $200 is the bill and $250 errors.",
        "each wrong answer as $0.01",
        "high pays above $0.032",
        "(50%) ■ reasoning $50.00 (25%) ■ answer $50.00 (25%)",
        "a/m at low recommended $200 $198 to $202 75% $250 $450 a/m at high $1,000",
    ]
    places = [text.index(each) for each in wanted]
    assert places == sorted(places)
    assert 'alt="break_even"' in Path("report.html").read_text("utf-8")


def test_without_an_error_cost_it_opens_with_the_ranges(runs):
    ranges = "a/m at low is the best buy while an error costs under $0.032"
    assert f"Recommendation {ranges}" in text_of(runs.query("workload == 'tags'"))
    assert f"claims: {ranges}" in text_of(runs, by="workload")


def test_a_failed_call_is_billed_alike_in_the_decision_and_in_the_table(runs):
    runs = runs.query("workload == 'tags'").copy()
    runs.loc[runs["task"] == "t1", "cost_usd"] *= 9
    runs.loc[runs.index[2], ["status", "cost_usd", "score"]] = ["error", None, None]
    pick = rl.recommend(runs, error_cost=0.001, calls=100_000)
    text = words(section(runs, "money", error_cost=0.001, calls_per_month=100_000).html)
    assert f"a/m at low {dollars(pick.bill)} – " in text
    assert f"{dollars(pick.errors_cost)} {dollars(pick.total_cost)}" in text


def test_each_workload_has_its_own_volume_and_error_cost(runs):
    text = text_of(runs, **BY_WORKLOAD)
    assert "Use 2 settings, by workload: $4,700 a month, of which $4,200 is the bill and $500 errors." in text
    assert "20,000 calls a month would be about $200 with a/m at high" in text
    assert "2,000,000 calls a month would be about $4,000 with a/m at low" in text


def test_a_notebook_of_workloads_runs_again_and_has_no_other_column(runs):
    hostile = runs.assign(workload=runs["workload"].map({"claims": "<script>$a$", "tags": 'z"""'}).astype("category"))
    held = rerun(hostile, by="workload", error_cost=pd.Series({"<script>$a$": 2, 'z"""': 0}), calls_per_month=10)
    assert "Private Name" not in held
    cells = nbformat.read("report.ipynb", 4).cells[1:]
    assert "<script" not in str(cells)


@pytest.mark.parametrize("baseline", [("m", 512), ("m", Budget(512), ""), ("m", np.int64(0))])
def test_a_notebook_whose_baseline_is_a_budget_runs_again(baseline):
    assert "<small>baseline</small>" in rerun(study([0, 512, 2048]), baseline=baseline)


def test_a_replay_is_split_by_route_at_the_logs_volumes(replay):
    text = text_of(replay.drop(columns="score"))
    assert "its answers have not been reviewed" in text
    assert "tags: 2,400 calls a month would cost about $24.00 with a/m at high [logged], against $4.80" in text
    assert re.search(r"claims 12 25% \(.*?\) × 1.00 × 1.00 faithful", text)
    assert re.search(r"a/m at low \$4.80 \S+ to \S+ 25%", text)
    assert "Move tags to low. The bill falls by $19.20 a month" in text_of(replay, error_cost=BY_WORKLOAD["error_cost"])


def test_a_replay_of_a_short_log_does_not_speak_of_a_month(replay):
    assert "a month" not in text_of(replay.rename(columns={"monthly_calls": "logged_calls"}), error_cost=0.001)


def test_a_report_of_a_replay_holds_no_request_or_answer(replay):
    assert not re.search('Private Name|"4111"|4111<', rerun(replay, error_cost=2))


def test_a_log_gives_its_bill_in_both_formats():
    said = Said("Private Name", reasoning_tokens=900)
    log = log_of([call(number, route, said) for number in range(10) for route in ("claims", "tags")], days=10)
    text, cost = text_of(log), log["cost_usd"].sum()
    assert f"Total: {dollars(cost)} for 20 calls" in text
    assert f"about {dollars(3 * cost)} a month" in text
    assert not re.search('Private Name|claims 1["\\\\]', rerun(log))
    assert f"about {dollars(50 * cost)} a month" in text_of(log, calls_per_month={"claims": 100, "tags": 900})


def test_text_under_the_name_of_a_count_stays_out_of_a_notebook_of_traffic():
    log = log_of([call(number) for number in range(4)])
    assert "Private Name" not in rerun(log.assign(tool_calls="look_up('Private Name')"))


def test_a_log_that_pandas_read_from_a_file_gives_the_same_report():
    log = log_of([call(number) for number in range(10)], days=10)
    assert text_of(pd.read_csv(rl.save(log, "log.csv"))) == text_of(log)


def test_a_log_can_be_joined_with_runs_that_have_no_variant(runs):
    log = log_of([call(number) for number in range(4)])
    assert "100 runs of 28 tasks" in text_of(pd.concat([log, runs.assign(route="claims")]))


def test_a_log_with_no_prices_gives_its_tokens():
    log = log_of([call(number, said=Said("Yes", reasoning_tokens=900), model="in-house") for number in range(10)])
    text = text_of(log)
    assert "No price is known" in text
    assert f"10 {log['input_tokens'].sum():,} {log['output_tokens'].sum():,} 9,000" in text
    assert "$" not in text
    assert "No price is known" in rerun(log)
    with pytest.raises(rl.InputError, match="no prices"):
        text_of(log, error_cost=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"error_cost": -1}, "cannot be negative"),
        ({"error_cost": {"claims": 1}}, "`by` must name"),
        ({"by": "worklaod"}, "no column 'worklaod'"),
        ({"by": "workload", "error_cost": {"claims": 1}}, "no value for the workload 'tags'"),
        ({"by": "workload", "calls_per_month": {"claims": 1, "tag": 1}}, "'tag', which is no workload"),
    ],
)
def test_bad_amounts_write_nothing(runs, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.write_report(runs, "report.html", **options)
    assert not Path("report.html").exists()


def test_an_error_cost_needs_prices(runs):
    with pytest.raises(rl.InputError, match="no prices"):
        text_of(runs.drop(columns="cost_usd"), error_cost=1)


def test_the_pick_leads_the_money_table_and_free_runs_are_explained():
    text = words(section(rl.example("nonobench"), "money").html)
    assert "Note gemini-3-pro-preview at high recommended" in text
    assert "$0 $0 to $0 17% 30 of 30 runs recorded as free" in text


def test_a_limit_within_the_margin_is_shown_and_one_that_errors_outweigh_is_not():
    runs = rl.example("simpleqa").query("model == 'gemini-3.1-pro-preview'")
    assert "gemini-3.1-pro-preview at auto" in section(runs, "limits").html
    assert "Added errors" in section(runs, "limits", error_cost=0.1).html
    assert "no limit on tokens" in section(runs, "limits", error_cost=1000).html


def test_a_budget_with_no_neighbour_shows_how_much_of_it_was_used():
    lone = study([512])
    alone = words(section(lone, "audit").html)
    assert "has a row of its own" in alone
    assert "m at 512 tokens nothing to compare 450 86%" in alone
    beside_a_step = words(section(pd.concat([lone, study([512, 2048]).assign(model="other")]), "audit").html)
    assert "other at 512 tokens → 2,048 tokens deeper 450 → 985" in beside_a_step
    assert "m at 512 tokens nothing to compare 450 – – 86%" in beside_a_step


def test_an_agents_report_shows_its_steps_and_tool_calls():
    text = text_of(rl.example("agent"))
    assert "Steps Tool calls" in text
    assert re.search(r"Step 1: tool call \w+\(\{.*?\}\) → ", text)


def test_answers_that_the_grader_could_not_read_are_shown(runs):
    runs = runs.query("workload == 'tags'")
    text = text_of(runs.assign(answer="Hard to say.", final_answer=runs["score"].map({1: "7"})))
    assert "in which the grader found no conclusion Hard to say." in text
    assert "final_answer" not in text
