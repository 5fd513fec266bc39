"""`low` and `high` are both always right, and `high` uses four times the tokens. No store may say otherwise."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import Said, level_of

pytestmark = pytest.mark.usefixtures("notices")
TASKS = pd.DataFrame({"prompt": [f"q{number}" for number in range(60)], "expected": "yes"})
LOW, HIGH = ("acme/m", "low"), ("acme/m", "high")


def always_right(request):
    tokens = (100 + int(request.prompt[1:])) * {"low": 1, "high": 4}[level_of(request)]
    return Said("yes", "hmm " * tokens, tokens, input_tokens=20 + int(request.prompt[1:]) % 7).to(request)


@pytest.fixture
def model(hosted):
    return hosted(always_right)[1]


def stored(tasks, model, efforts="all", **options):
    return rl.sweep(tasks, model, efforts, store="runs.db", progress=False, **options)


def recorded():
    with closing(sqlite3.connect("runs.db")) as db:
        return db.execute("SELECT run_id, row FROM calls WHERE role = 'run'").fetchall()


def assert_low_is_settled(runs):
    pick = rl.recommend(runs)
    assert (pick.effort, pick.settled) == ("low", True)


def test_two_prices_in_one_store(model, notices):
    stored(TASKS, replace(model, price=rl.Price(0.1, 1)), "high")
    assert_low_is_settled(stored(TASKS, model))
    runs = rl.load("runs.db")
    pick = rl.recommend(runs)
    assert not pick.settled
    assert pick.sentences()[0].startswith("The settings were not priced alike")
    assert rl.compare(runs, LOW, HIGH).verdict[["score", "cost_usd"]].tolist() == [
        "no measurable effect",
        "not comparable",
    ]
    assert all("not priced alike" in note for note in [*rl.summarize(runs).note, *rl.project(runs, 10).note])
    rl.frontier(runs)
    assert "not priced alike" in notices()
    assert "not priced alike" in " ".join(rl.write_report(runs, "report.html").read_text("utf-8").split())
    assert_low_is_settled(rl.reprice(runs, {"acme/m": rl.Price(1, 10)}))


@pytest.mark.parametrize("factor", [0.1, 0.5, 3])
@pytest.mark.parametrize("source", ["assumed", "listed"])
def test_two_prices_are_found_after_a_concat(model, factor, source):
    runs = rl.sweep(TASKS, model).assign(cost_source=source)
    assert_low_is_settled(runs)
    assert_low_is_settled(runs.round({"cost_usd": 4}))
    runs.loc[runs.effort == "high", ["cost_usd", "input_price", "output_price", "cached_input_price"]] *= factor
    assert "not priced alike" in rl.recommend(runs).sentences()[0]


@pytest.mark.parametrize(
    ("for_low", "how"),
    [
        ({"tasks": TASKS.assign(expected="no")}, "expected answers differ"),
        ({"tasks": TASKS, "grader": lambda answer, task: False}, "graders differ"),
        ({"tasks": TASKS, "grader": rl.graders.regex("never")}, "graders differ"),
    ],
)
def test_two_gradings_in_one_store(model, for_low, how):
    stored(model=model, efforts="low", **for_low)
    stored(TASKS, model, "high")
    runs = rl.load("runs.db")
    pick = rl.recommend(runs)
    assert not pick.settled
    assert how in pick.sentences()[0]
    assert rl.compare(runs, LOW, HIGH).verdict["score"] == "not comparable"
    assert "not graded alike" in rl.audit(runs).note[0]
    assert "not graded alike" in " ".join(
        text.get_text() for text in rl.plot.frontier(runs).figure.findobj(lambda each: hasattr(each, "get_text"))
    ).replace("\n", " ")

    before = recorded()
    stored(TASKS, model)
    assert_low_is_settled(rl.load("runs.db"))
    assert recorded() == before


def test_one_answer_with_two_scores_shows_an_unrecorded_grader(model):
    runs = rl.sweep(TASKS, model).drop(columns="final_answer")
    runs.loc[runs.effort == "low", "score"] = 0
    assert "the same answer has different scores" in rl.recommend(runs).sentences()[0]


def test_tasks_may_each_have_a_grader_of_their_own(model):
    halves = [rl.sweep(TASKS[:30], model), rl.sweep(TASKS[30:], model, grader=rl.graders.exact())]
    assert_low_is_settled(pd.concat(halves))


@pytest.mark.parametrize(("name", "values"), [("temperature", (0, 1)), ("system", ("Be brief.", None))])
def test_one_label_with_two_requests_is_two_settings(model, name, values):
    for value in values:
        stored(TASKS[:5], model, label="monday", **{name: value})
    runs = rl.load("runs.db")
    assert set(runs.variant) == {"monday"}
    assert list(rl.summarize(runs).n) == [5] * 4
    assert any(variant.startswith(f"monday ({name}=") for variant in rl.summarize(runs).variant)


def test_one_label_with_two_seeds_or_a_limit_for_each_level_is_not_split(model):
    for seed in (1, 2):
        stored(TASKS[:5], model, "low", label="monday", seed=seed, max_tokens=500)
    stored(TASKS[:5], model, "high", label="monday", max_tokens=5000)
    assert rl.summarize(rl.load("runs.db"))[["variant", "n"]].to_numpy().tolist() == [["monday", 10], ["monday", 5]]


def test_one_provider_name_at_two_servers_is_two_settings(hosted):
    for _ in range(2):
        stored(TASKS[:5], hosted(always_right)[1])
    assert list(rl.summarize(rl.load("runs.db")).n) == [5] * 4


def test_naming_the_format_that_was_used_anyway_changes_nothing(hosted):
    server, model = hosted(always_right)
    stored(TASKS, model)
    before = recorded()
    stored(TASKS[:30], model, api="chat")
    assert (len(server.requests), recorded()) == (120, before)
    assert_low_is_settled(rl.load("runs.db"))


def test_a_copy_under_another_variant_is_kept_and_paid_for_once(model):
    runs = rl.sweep(TASKS, model)
    regraded = rl.grade(runs, lambda *_: 0.5).assign(variant="strict")
    repriced = rl.reprice(runs, {"acme/m": rl.Price(2, 20)}).assign(variant="dear")
    for copy in (regraded, repriced):
        both = pd.concat([runs, copy])
        assert list(rl.summarize(both).n) == [60] * 4
        assert not rl.recommend(both).settled
    rl.write_report(pd.concat([runs, regraded]), "report.html")
    assert f"came to ${runs.cost_usd.sum():.2f}." in Path("report.html").read_text("utf-8")
    assert list(rl.summarize(pd.concat([runs, runs])).n) == [60] * 2


def test_a_conclusion_from_a_partial_table_says_so(model):
    runs = rl.sweep(TASKS, model, max_tokens=1000, max_cost=0.1)
    skipped = (runs.status == "skipped").sum()
    assert f"partial table: {skipped} of its 120 calls were skipped" in str(rl.recommend(runs))
    for table in (rl.summarize(runs), rl.audit(runs), rl.compare(runs, LOW, HIGH), rl.sufficient_effort(runs)):
        assert all("partial table" in note for note in table.note)


def test_equal_prices_are_one_price(model):
    stored(TASKS, replace(model, price=rl.Price(1.0, 10.0, cached_input=1)), "high")
    stored(TASKS, model)
    assert_low_is_settled(rl.load("runs.db"))


def test_a_copy_is_kept_when_a_summary_is_split_by_it(model):
    runs = rl.sweep(TASKS[:3], model)
    assert list(rl.summarize(pd.concat([runs.assign(case="a"), runs.assign(case="b")]), by="case").n) == [3] * 4


def test_a_users_own_price_column_is_neither_read_nor_replaced(model):
    runs = rl.sweep(TASKS, model)
    own = {"price": runs.effort.map({"low": 1.5, "high": 4.0})}
    runs = runs.assign(**own)
    assert_low_is_settled(runs)
    for changed in (rl.grade(runs, rl.graders.exact()), rl.reprice(runs, {"acme/m": rl.Price(2, 20)})):
        assert changed[list(own)].equals(runs[list(own)])
