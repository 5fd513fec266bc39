import _thread
import asyncio
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.clock import HANG_S
from tests.standins.replies import Said, delta, level_of, obliging
from tests.standins.server import Response, json_response
from tests.standins.tools import calling

pytestmark = pytest.mark.usefixtures("notices", "quick_waits")
STEP_COST = (20 + 12 * 10) / 1e6
PROMPTS = [f"q{number}" for number in range(40)]


def echo(request):
    return Said(f"<{request.prompt}>").to(request)


def draft_then_check(task, ask):
    return ask(f"Check {ask(task['prompt']).answer}").answer


async def draft_then_check_async(task, ask):
    draft = await ask(task["prompt"])
    return (await ask(f"Check {draft.answer}")).answer


async def votes(task, ask):
    return " ".join(sorted(each.answer for each in await asyncio.gather(*(ask(task["prompt"]) for _ in range(3)))))


def votes_on_threads(task, ask):
    with ThreadPoolExecutor() as threads:
        return " ".join(sorted(each.answer for each in threads.map(ask, [task["prompt"]] * 3)))


@pytest.mark.parametrize("solver", [draft_then_check, draft_then_check_async])
@pytest.mark.parametrize("run", [rl.sweep, lambda *given, **options: asyncio.run(rl.asweep(*given, **options))])
def test_a_run_is_one_row_that_sums_its_requests(hosted, solver, run):
    runs = run(["a", "b"], hosted(echo)[1], "low", solver=solver, grader=lambda answer, _: "a" in answer)
    assert list(runs.answer) == ["<Check <a>>", "<Check <b>>"]
    assert runs.loc[0, ["score", "steps", "tool_calls", "input_tokens", "output_tokens"]].tolist() == [1, 2, 0, 40, 24]
    assert list(runs.cost_usd) == pytest.approx([2 * STEP_COST] * 2)
    assert list(rl.steps(runs).prompt) == ["a", "Check <a>", "b", "Check <b>"]


@pytest.mark.parametrize("solver", [votes, votes_on_threads])
def test_identical_asks_are_separate_samples_with_seeds_of_their_own(hosted, solver):
    server, model = hosted(lambda request: Said(str(request.number)).to(request))
    first, again = (rl.sweep("q", model, "low", solver=solver, seed=1, repeats=2, store="runs.db") for _ in range(2))
    assert sorted(" ".join(first.answer).split()) == list("012345")
    assert len({body["seed"] for body in server.bodies}) == len(server.requests) == 6
    assert list(again.run_id) == list(first.run_id)


def test_ask_takes_the_sweeps_options_unless_told(hosted):
    def count() -> int:
        return 3

    def solver(task, ask):
        ask(task["prompt"])
        ask([{"role": "user", "content": "x"}], system="Other.", effort="high", schema={"type": "object"})
        ask("y", system="")
        return ask("z", tools=[count])

    server, model = hosted(
        lambda request: calling(("count", {}))(request) if "tools" in request.body else obliging(request)
    )
    runs = rl.sweep("q", model, "low", solver=solver, system="Ours.")
    assert [body["messages"][0]["content"] for body in server.bodies] == ["Ours.", "Other.", "y", "Ours.", "Ours."]
    assert [level_of(request) for request in server.requests] == list(rl.steps(runs).step_effort)
    assert ["response_format" in body for body in server.bodies] == [False, True, False, False, False]
    assert runs.loc[0, ["effort", "answer", "steps", "tool_calls"]].tolist() == ["low", "3", 5, 1]


def test_runs_at_two_levels_never_share_a_request(hosted):
    server, model = hosted()
    for level in ("low", "high"):
        rl.sweep(["a", "b"], model, level, solver=lambda task, ask: ask("same", effort="high"), store="runs.db")
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("then", "why"),
    [
        (lambda ask: 1 / 0, "raised ZeroDivisionError"),
        (lambda ask: sys.exit(), "raised SystemExit"),
        (lambda ask: None, "returned NoneType"),
        (lambda ask: ask("x", effort="max"), "has no level 'max'"),
    ],
)
def test_a_solver_that_fails_fails_its_row_and_keeps_its_cost(hosted, notices, then, why):
    runs = rl.sweep("q", hosted(echo)[1], "low", expected="no", solver=lambda task, ask: ask("x") and then(ask))
    assert (runs.status[0], runs.steps[0], runs.cost_usd[0]) == ("error", 1, pytest.approx(STEP_COST))
    assert pd.isna(runs.score[0])
    assert why in runs.error[0]
    assert why in notices()


def test_a_failed_request_is_retried_and_then_cannot_be_made_into_an_answer(hosted):
    def shrugs(task, ask):
        try:
            return ask(task["prompt"]).answer
        except BaseException:
            return "a guess"

    model = hosted(lambda r: json_response({"error": "busy"}, 503) if r.prompt == "b" or not r.number else echo(r))[1]
    runs = rl.sweep(["a", "b"], model, "low", solver=shrugs, expected="a", concurrency=1)
    assert runs[["status", "answer", "attempts"]].to_numpy().tolist() == [["ok", "<a>", 2], ["error", "", 6]]


def test_a_solver_that_never_ends_runs_out_of_steps(hosted):
    def for_ever(task, ask):
        while True:
            ask("again")

    server, model = hosted()
    assert rl.sweep("q", model, "low", solver=for_ever, max_steps=4).status[0] == "max_steps"
    assert len(server.requests) == 4


SUFFIX = "!"


def shout(text):
    return text + SUFFIX


def test_an_edited_solver_is_run_afresh_on_its_stored_requests(hosted, monkeypatch):
    server, model = hosted(echo)

    def answer_of(solver):
        return rl.sweep("q", model, "low", solver=solver, label="mine", store="runs.db").answer[0]

    assert answer_of(lambda task, ask: ask(task["prompt"]).answer) == "<q>"
    assert answer_of(lambda task, ask: ask(task["prompt"]).answer.upper()) == "<Q>"
    for suffix in "!?":
        monkeypatch.setitem(globals(), "SUFFIX", suffix)
        assert answer_of(lambda task, ask: shout(ask(task["prompt"]).answer)) == f"<q>{suffix}"
    assert len(server.requests) == 1
    assert list(rl.summarize(rl.load("runs.db")).n) == [1] * 4


def test_an_unchanged_solver_runs_again_with_no_key_no_money_and_no_new_row(built_in, monkeypatch):
    log, server = [], built_in("openai")

    def solver(task, ask):
        log.append(task["prompt"])
        return ask(task["prompt"])

    first = rl.sweep(["a", "b"], "openai/gpt-5.2", "low", solver=solver, store="runs.db")
    monkeypatch.delenv("OPENAI_API_KEY")
    again = rl.sweep(["a", "b"], "openai/gpt-5.2", "low", solver=solver, store="runs.db", max_cost=0)
    assert (sorted(log), len(server.requests), len(rl.load("runs.db"))) == (["a", "a", "b", "b"], 2, 2)
    pd.testing.assert_frame_equal(first, again)


def test_an_edit_to_a_prompt_file_is_seen_and_the_earlier_run_is_kept_apart(hosted, notices):
    server, model = hosted(lambda request: Said(request.prompt).to(request))

    def solver(task, ask):
        return ask(Path("prompt.txt").read_text())

    for word in ("old", "new", "old"):
        Path("prompt.txt").write_text(word)
        assert rl.sweep("q", model, "low", solver=solver, store="runs.db", label="mine").answer[0] == word
    stored = rl.load("runs.db")
    assert list(zip(stored.variant, stored.answer, strict=True)) == [("mine (earlier 1)", "new"), ("mine", "old")]
    assert len(server.requests) == 2
    assert "1 stored run went another way" in notices()


def test_an_edited_solver_with_no_key_is_skipped_and_its_stored_run_stands(built_in, monkeypatch, notices):
    built_in("openai")
    words = ["old"]
    options = {"solver": lambda task, ask: ask(words[-1]), "store": "runs.db"}
    first = rl.sweep("q", "openai/gpt-5.2", "low", **options)
    words.append("new")
    monkeypatch.delenv("OPENAI_API_KEY")
    (run,) = rl.sweep("q", "openai/gpt-5.2", "low", **options).itertuples()
    assert (run.status, "No key for openai" in run.error) == ("skipped", True)
    pd.testing.assert_frame_equal(first, rl.load("runs.db"))


def test_after_a_kill_in_mid_run_only_the_missing_requests_are_paid(hosted):
    server, _ = hosted(lambda request: Response([HANG_S]) if request.number == 2 else echo(request))
    Path("job.py").write_text(
        "import reasonlab as rl\n"
        "def chain(task, ask):\n"
        "    return ask(ask(ask(ask(task['prompt']).answer).answer).answer).answer\n"
        f"model = rl.Model('m', rl.Provider('acme', {server.url!r}))\n"
        "print(rl.sweep('q', model, 'low', solver=chain, store='runs.db').answer[0])\n"
    )
    with subprocess.Popen([sys.executable, "job.py"], stderr=subprocess.DEVNULL) as job:
        while len(server.requests) < 3 and job.poll() is None:
            time.sleep(0.01)
        job.kill()
    for _ in range(2):
        assert subprocess.run([sys.executable, "job.py"], capture_output=True, text=True).stdout == "<<<<q>>>>\n"
    assert [request.prompt for request in server.requests] == ["q", "<q>", "<<q>>", "<<q>>", "<<<q>>>"]


@pytest.mark.parametrize("solver", [draft_then_check, draft_then_check_async])
def test_ctrl_c_keeps_what_a_started_run_has_cost(hosted, solver):
    def interrupted():
        yield delta(reasoning="so far")
        _thread.interrupt_main()
        yield HANG_S

    model = hosted(lambda request: Response(interrupted()) if request.number == 1 else echo(request))[1]
    runs = rl.sweep("q", model, "low", solver=solver, expected="no", store="runs.db")
    assert (runs.status[0], runs.steps[0], runs.cost_usd[0]) == ("skipped", 2, pytest.approx(STEP_COST))
    assert runs[["score", "retry_cost_usd"]].isna().all(axis=None)
    assert list(rl.load("runs.db").run_id) == list(runs.run_id)


def four_steps(task, ask):
    return [ask(f"{task['prompt']} {number}") for number in range(4)][-1]


@pytest.mark.parametrize("solver", [four_steps, votes])
@pytest.mark.parametrize("concurrency", [1, 8, 40])
@pytest.mark.parametrize("cap", [0.003, 0.01])
def test_the_cap_holds_across_steps_and_started_runs_are_finished(hosted, solver, concurrency, cap):
    server, model = hosted(echo)
    runs = rl.sweep(PROMPTS, model, "low", solver=solver, max_tokens=12, max_cost=cap, concurrency=concurrency)
    assert 0.6 * cap < len(server.requests) * STEP_COST <= cap
    assert runs.cost_usd.sum() == pytest.approx(len(server.requests) * STEP_COST)
    assert runs.cost_usd[runs.status != "ok"].sum() == 0


@pytest.mark.parametrize("solver", [four_steps, votes])
def test_no_cap_is_passed_however_small(hosted, solver):
    server, model = hosted(echo)
    for cap in range(200, 2000, 150):
        server.requests.clear()
        rl.sweep(PROMPTS[:3], model, solver=solver, max_tokens=12, max_cost=cap / 1e6)
        assert len(server.requests) * STEP_COST <= cap / 1e6


@pytest.mark.parametrize("seed", range(8))
def test_the_cap_neither_hangs_nor_is_passed_by_runs_of_any_shape(hosted, seed):
    async def branching(task, ask):
        shape = random.Random(f"{seed} {task['prompt']}")
        for _ in range(shape.randint(1, 4)):
            await asyncio.gather(*(ask("x" * shape.randint(1, 300)) for _ in range(shape.randint(1, 4))))
        return "done"

    (server, model), chance = hosted(echo), random.Random(seed)
    cap, concurrency = chance.uniform(0.001, 0.012), chance.choice([1, 3, 20])
    runs = rl.sweep(PROMPTS[:10], model, solver=branching, max_tokens=12, max_cost=cap, concurrency=concurrency)
    assert runs.cost_usd.sum() == pytest.approx(len(server.requests) * STEP_COST)
    assert runs.cost_usd.sum() <= cap


def test_long_runs_are_finished_and_not_all_nearly_finished(hosted):
    def forty_steps(task, ask):
        return [ask(str(number)) for number in range(40)][-1]

    runs = rl.sweep(PROMPTS, hosted(echo)[1], "low", solver=forty_steps, max_tokens=12, max_cost=170 * STEP_COST)
    assert (runs.status == "ok").sum() >= 3


def test_the_judge_of_a_run_with_steps_keeps_to_the_cap(hosted):
    judge = rl.graders.judge(hosted(Said("VERDICT: CORRECT", input_tokens=400).to, name="court")[1], max_tokens=12)
    model = hosted(echo)[1]
    for cap in (0.0095, 0.0105):
        runs = rl.sweep(
            "q",
            model,
            "low",
            solver=lambda task, ask: [ask("x") for _ in range(66)][-1],
            grader=judge,
            max_tokens=12,
            max_cost=cap,
        )
        assert runs.cost_usd.sum() + runs.judge_cost_usd.sum() <= cap


def test_a_run_that_the_cap_cuts_short_is_not_scored(hosted, notices):
    runs = rl.sweep("q", hosted(echo)[1], "low", solver=four_steps, max_tokens=12, max_cost=0.0005, expected="no")
    assert (runs.status[0], runs.steps[0], runs.cost_usd[0]) == ("skipped", 2, pytest.approx(2 * STEP_COST))
    assert pd.isna(runs.score[0])
    assert "spend cap" in notices()


def test_a_judge_grades_the_solvers_answer_once(hosted):
    court, judge = hosted(Said("VERDICT: CORRECT").to, name="court")
    model, options = hosted(echo)[1], {"grader": rl.graders.judge(judge), "max_cost": 1, "max_tokens": 12}
    for _ in range(2):
        runs = rl.sweep("q", model, "low", solver=draft_then_check, store="runs.db", **options)
        assert (runs.score[0], runs.judge_cost_usd[0]) == (1, pytest.approx(STEP_COST))
    assert [json.loads(request.prompt)["answer"] for request in court.requests] == ["<Check <q>>"]


def test_a_solver_that_takes_other_arguments_is_refused(hosted):
    with pytest.raises(rl.InputError, match=r"function of \(task, ask\)"):
        rl.sweep("q", hosted()[1], solver=lambda task: "")


def test_a_solver_with_a_passage_needs_a_template(hosted):
    server, model = hosted()
    tasks = [{"prompt": "Who ran?", "context": "Ann ran home."}]

    def reads(task, ask):
        return ask(f"{task['context']} {task['prompt']}").answer

    with pytest.raises(rl.InputError, match="your solver may or may not send"):
        rl.sweep(tasks, model, "low", solver=reads)
    rl.sweep(tasks, model, "low", solver=reads, template="{prompt}")
    assert [request.prompt for request in server.requests] == ["Ann ran home. Who ran?"]
