"""What is masked, and that masking changes no score."""

import json
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.redaction import forget_secrets
from tests.standins.replies import Said
from tests.standins.server import json_response
from tests.standins.tools import calling

pytestmark = pytest.mark.usefixtures("notices")
KEY = "Hw52nRt8Qc0Ye47Lb3Vu"


def model_on(server, **fields):
    return rl.Model("m", rl.Provider("own", server.url, **fields), efforts=["low"])


def test_a_headers_ordinary_value_stays_in_an_answer_and_a_system_prompt(serve):
    model = model_on(serve(Said("billing-disputes").to), headers={"X-Queue": "billing-disputes"})
    (run,) = rl.sweep("q", model, expected="billing-disputes", system="Is it billing-disputes?").itertuples()
    assert (run.answer, run.score) == ("billing-disputes", 1)
    assert "billing-disputes" in run.options


def test_a_grader_sees_the_answer_as_it_came_whenever_it_grades(serve):
    server, seen = serve(Said(f"It is {KEY}.").to), []

    def grader(answer, task):
        seen.append(answer)
        return True

    for _ in range(2):
        forget_secrets()  # as a new process has
        runs = rl.sweep("q", model_on(server, api_key=KEY), grader=grader, store="runs.db")
    regraded = rl.grade(rl.load(rl.save(runs, "runs.csv")), grader)
    assert (seen, len(server.requests)) == ([f"It is {KEY}."] * 3, 1)
    assert KEY not in regraded.to_csv() + Path("runs.db").read_text("latin-1")


def test_an_answer_whose_key_is_no_longer_known_gets_no_score(serve, monkeypatch):
    runs = rl.sweep("q", model_on(serve(Said(KEY).to), api_key=KEY))
    forget_secrets()
    keeps_quiet = rl.grade(runs, lambda answer, task: KEY not in answer)
    assert keeps_quiet.score.isna().all()
    assert "held a key" in keeps_quiet.error[0]
    monkeypatch.setenv("OWN_API_KEY", KEY)
    assert rl.grade(runs, lambda answer, task: KEY not in answer).score[0] == 0


@pytest.mark.parametrize(
    ("grader", "expected", "score"), [(None, f"sk-{KEY}", 1), (None, "x+1", 0), (rl.graders.exact(), f"sk-{KEY}", 1)]
)
def test_a_built_in_grader_scores_a_key_and_shows_no_part_of_it(serve, grader, expected, score):
    model = model_on(serve(Said(f"sk-{KEY}").to), api_key=f"sk-{KEY}")
    (run,) = rl.sweep("q", model, expected=expected, grader=grader).itertuples()
    assert run.score == score
    assert KEY.lower() not in f"{run.answer} {run.final_answer}".lower()


def test_a_schema_is_checked_against_the_answer_as_it_came(serve):
    model = model_on(serve(Said(json.dumps({KEY: KEY})).to), api_key=KEY)
    fitting, broken = ({"type": "object", "additionalProperties": {"minLength": least}} for least in (20, 21))
    for _ in range(2):
        assert rl.sweep("q", model, schema=fitting, store="runs.db").status[0] == "ok"
    (run,) = rl.sweep("q", model, schema=broken).itertuples()
    assert (run.status, KEY in run.error) == ("invalid", False)


def test_a_solver_works_on_the_answer_as_it_came(serve):
    model = model_on(serve(Said(KEY).to), api_key=KEY)
    assert rl.sweep("q", model, solver=lambda task, ask: len(ask("q").answer), expected=len(KEY)).score[0] == 1


def test_a_judge_is_sent_no_key_and_can_still_compare(serve, hosted):
    judges, judge = hosted(Said("VERDICT: CORRECT").to)
    rl.sweep("q", model_on(serve(Said(KEY).to), api_key=KEY), expected=KEY, grader=rl.graders.judge(judge))
    case = json.loads(judges.requests[0].prompt)
    assert case["answer"] == case["expected"] != KEY


@pytest.mark.parametrize(
    "message",
    [
        f"429 for url 'https://search.example/v1?q=a&api_key={KEY}'",
        f"Cannot reach postgres://ann:{KEY}@db.example/orders",
        f"Sent Authorization: Bearer {KEY}",
        f"Incorrect key sk-{KEY}.",
    ],
)
def test_a_key_that_only_a_tool_knows_is_masked_in_its_exception(serve, message):
    def search() -> str:
        raise RuntimeError(message)

    server = serve(calling(("search", {})))
    runs = rl.sweep("q", model_on(server), tools=[search])
    assert "RuntimeError" in runs.answer[0]
    assert KEY not in runs.to_csv() + str(server.bodies)


@pytest.mark.parametrize(
    "segment", ["openai/deployments/gpt4omini2024", "Meta-Llama-3.1-70B-Instruct", "keyword-search/CustomerSupportTeam"]
)
def test_an_ordinary_path_is_shown(segment):
    assert segment in repr(rl.Provider("own", f"https://llm.example/{segment}"))


def test_a_key_that_is_a_tools_default_is_used_and_not_declared(serve, monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", KEY)

    def search(query: str, api_key: str = KEY) -> str:
        return f"{query} {api_key == KEY}"

    server = serve(calling(("search", {"query": "a"})))
    assert rl.sweep("q", model_on(server), tools=[search]).answer[0] == "a True"
    assert "api_key" not in str(server.bodies)


def test_a_short_password_and_any_header_in_extra_body_are_masked_by_their_names(serve):
    body = {"password": "otter", "extra_headers": {"X-User": "annabel"}, "top_k": 5}
    model = rl.Model("m", rl.Provider("own", serve().url), efforts=["low"], extra_body=body)
    for shown in (repr(model), rl.plan("q", model).request[0], rl.sweep("q", model).options[0]):
        assert ("otter" in shown, "annabel" in shown, "top_k" in shown) == (False, False, True)


def test_notices_and_errors_carry_no_escape_codes(serve, notices):
    codes = "\x1b[31mred\x1b]8;;https://a.example\x07\x9b2J\r"
    runs = rl.sweep("q", model_on(serve(lambda _: json_response({"error": codes}, 400))))
    with pytest.raises(rl.InputError) as caught:
        rl.load(f"{codes}.csv")
    for text in (notices(), runs.error[0], str(caught.value)):
        assert "red" in text
        assert text.replace("\n", "").isprintable()
