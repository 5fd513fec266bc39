"""What the notebooks and data/README.md say of the recorded runs."""

import runpy
from pathlib import Path

import nbformat
import pytest

import reasonlab as rl

ROOT = Path(__file__).parents[1]
MODEL = "local/smollm3-3b"
CALLS = {"arithmetic": 144, "freeform": 18, "tight_limit": 18, "repeats": 30}


def thinker(name="arithmetic"):
    return rl.example(name).query("model == @MODEL")


def by_level(runs, column, how="sum"):
    return runs.groupby("effort", observed=True)[column].agg(how).tolist()


@pytest.mark.parametrize("name", CALLS)
def test_an_example_is_in_the_store_unedited_and_graded_as_today(name):
    runs = rl.example(name)
    stored = rl.load(ROOT / "notebooks/recorded.db").set_index("run_id").loc[runs["run_id"]]
    columns = ["reasoning", "answer", "output_tokens", "latency_s", "score"]
    assert len(runs) == CALLS[name]
    assert runs[columns].to_numpy().tolist() == stored[columns].to_numpy().tolist()
    assert rl.grade(runs)["score"].tolist() == runs["score"].tolist()
    assert runs["cost_usd"].isna().all()


def test_the_tasks_are_the_generators_and_their_answers_are_true():
    tasks = runpy.run_path(str(ROOT / "data/arithmetic.py"))["make_tasks"]()
    assert tasks.astype(str).to_numpy().tolist() == rl.read_tasks(ROOT / "notebooks/tasks.csv").to_numpy().tolist()
    assert set(tasks["prompt"]) == set(thinker()["prompt"])
    assert [eval(prompt.removeprefix("What is ").rstrip("?")) for prompt in tasks["prompt"]] == list(tasks["expected"])


def test_high_writes_about_25_times_more_and_each_step_is_deeper():
    off, *_, high = by_level(thinker(), "output_tokens")
    assert round(high / off) == 25
    assert rl.audit(thinker())["verdict"].tolist() == ["deeper"] * 3


@pytest.mark.parametrize(
    ("difficulty", "right"), [("easy", [7, 8, 8, 8]), ("middling", [0, 2, 8, 8]), ("hard", [0, 0, 0, 8])]
)
def test_each_difficulty_needs_its_own_level(difficulty, right):
    assert by_level(thinker().query("difficulty == @difficulty"), "score") == right


def test_easy_tasks_are_overthought():
    _, low, _, high = by_level(thinker().query("difficulty == 'easy'"), "reasoning_tokens")
    assert low < high / 4


def test_off_moves_the_work_into_the_answer():
    off = thinker("freeform").query("effort == 'off'")
    held = thinker().query("task in @off.task")
    assert (off["score"].sum(), off["reasoning_tokens"].sum()) == (3, 0)
    held_off, *_, held_high = by_level(held, "output_tokens")
    assert 4 * held_off < off["answer_tokens"].sum() < held_high


def test_a_tight_limit_leaves_no_answer():
    limited = thinker("tight_limit")
    deep = limited.query("effort >= 'medium'")
    assert by_level(limited, "score") == [3, 1, 0, 0]
    assert (set(deep["answer"]), set(deep["output_tokens"])) == ({""}, {128})


def test_one_run_proves_little():
    repeats = thinker("repeats")
    assert by_level(repeats, "score") == [0, 1, 5, 5]
    assert by_level(repeats.query("repeat == 0"), "score") == [0, 1, 1, 1]


def test_the_solutions():
    runs = thinker()
    change = rl.compare(runs, (MODEL, "off"), (MODEL, "low")).loc["score"]
    assert change["low"] < 0 < change["difference"]
    assert 0.4 < rl.sufficient_effort(runs)["excess_output_tokens"].sum() / by_level(runs, "output_tokens")[-1] < 0.6
    cheapest = rl.summarize(rl.reprice(runs, {MODEL: rl.Price(0.15, 0.60)})).nsmallest(1, "cost_per_correct").iloc[0]
    assert (cheapest["effort"], cheapest["score"] < 0.5) == ("off", True)
    assert runs.query("difficulty == 'hard' and effort == 'medium'")["reasoning"].str.contains("out of time").all()


def test_the_grader_and_the_tasks_change_the_answer():
    runs = thinker()
    lenient = by_level(rl.grade(runs, rl.graders.numeric(relative=0.1)), "score")
    assert [a > b for a, b in zip(lenient, by_level(runs, "score"), strict=True)] == [True, True, True, False]
    picks = [rl.recommend(table, margin=0.1).effort for table in (runs, runs.query("difficulty != 'hard'"))]
    assert picks == ["high", "medium"]


def test_what_the_agent_notebook_says():
    runs = rl.example("agent")
    steps, compared = rl.steps(runs), rl.compare(runs, (MODEL, "off"), (MODEL, "medium"))
    assert (len(runs), len(steps), by_level(runs, "score")) == (12, 23, [2, 2])
    assert rl.grade(runs)["score"].tolist() == runs["score"].tolist()
    assert (round(compared.ratio["output_tokens"]), 2.5 < compared.ratio["latency_s"] < 3) == (6, True)
    assert compared.verdict[["output_tokens", "latency_s"]].tolist() == ["b higher"] * 2
    assert compared.verdict[["score", "steps"]].tolist() == ["too few runs"] * 2
    assert compared.loc["score", ["low", "high"]].astype(float).round(2).tolist() == [-0.49, 0.49]
    assert runs.query("status == 'truncated'")[["effort", "steps"]].to_numpy().tolist() == [["medium", 1]] * 2
    assert not runs.query("kind == 'chained'")["score"].any()
    assert steps.query("effort == 'medium'")["reasoning"].str.endswith("final answer now.").all()
    off, medium = steps.query("task == 'chained-1' and step == 1").itertuples()
    assert "order 17" in off.calls
    assert (medium.tools, medium.tool_errors) == ("order_item, stock", 1)


def test_the_agent_notebook_has_the_recorded_tools():
    source = (ROOT / "data/warehouse.py").read_text("utf-8")
    cells = nbformat.read(ROOT / "notebooks/3-agent.ipynb", 4).cells
    assert next(cell.source for cell in cells if cell.source.startswith("STOCK")) in source


def test_the_riddles_are_the_task_files_and_graded_as_today():
    runs, tasks = rl.example("riddles"), rl.read_tasks(ROOT / "data/riddles.csv")
    assert runs[tasks.columns].drop_duplicates().to_numpy().tolist() == tasks.to_numpy().tolist()
    assert (len(runs), by_level(runs, "score")) == (40, [3, 3, 3, 8])
    assert rl.grade(runs)["score"].tolist() == runs["score"].tolist()


def test_where_the_riddles_settled():
    probes = rl.example("riddles_probes")
    found = rl.overthinking(probes).set_index("task")
    assert (len(probes), found["note"].str.contains("limit").sum()) == (156, 6)
    assert found["wasted_share"] @ found["trace_tokens"] / found["trace_tokens"].sum() == pytest.approx(0.5, abs=0.03)
    assert found.loc[["ages", "snail"], "settled_tokens"].tolist() == [0, 512]
    assert found.index[found["settled_tokens"].isna()].tolist() == ["rolls"]
    assert found.loc[["snail", "shirts"], "first_right_tokens"].tolist() == [0, 0]
    assert found.index[found["lost_right_answer"]].tolist() == ["shirts"]
    confidence = probes.query("task == 'tickets'").groupby("final_answer")["confidence"]
    assert (confidence.max()["30"] < 0.5, confidence.min()["54"] > 0.95) == (True, True)


def test_what_the_riddles_probes_predict():
    runs, probes = rl.example("riddles"), rl.example("riddles_probes")
    curve = rl.budget_curve(probes, [0, 64, 256, 576, 1024]).set_index("budget")
    assert curve["score"].tolist() == pytest.approx([0.4, 0.2, 0.3, 0.8, 0.8])
    assert round(curve.loc[576, "saving"], 2) == 0.37
    budgets = runs["effort"].astype(str).map({"off": 0, "low": 64, "medium": 256})
    pairs = runs.assign(cut_tokens=budgets).merge(probes, on=["task", "cut_tokens"], suffixes=("", "_probed"))
    assert (len(pairs), (pairs["score"] == pairs["score_probed"]).sum()) == (30, 24)
