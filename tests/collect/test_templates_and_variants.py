import json
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.cli import main
from tests.standins.replies import Said, level_of

TICKETS = pd.DataFrame({"subject": ["Refund", "Crash"], "body": ["Pay {subject} back", "It fell"], "label": ["a", "b"]})
TEMPLATE = "Subject: {subject}\n\n{body}"
FILLED = ["Subject: Refund\n\nPay {subject} back", "Subject: Crash\n\nIt fell"]


def sent(tasks, model, template):
    return [
        json.loads(each)["messages"][-1]["content"] for each in rl.plan(tasks, model, "low", template=template).request
    ]


@pytest.mark.parametrize("suffix", [None, "csv", "xlsx", "jsonl", "parquet"])
def test_tasks_with_no_prompt_take_a_template(hosted, suffix):
    source = TICKETS if suffix is None else Path(f"tickets.{suffix}")
    if suffix == "jsonl":
        TICKETS.to_json(source, orient="records", lines=True)
    elif suffix:
        getattr(TICKETS, f"to_{suffix.replace('xlsx', 'excel')}")(source, index=False)
    model = hosted(Said("a").to)[1]
    assert sent(source, model, TEMPLATE) == FILLED
    runs = rl.sweep(rl.read_tasks(source, expected="label"), model, "low", template=TEMPLATE)
    assert (list(runs.prompt), list(runs.score), list(runs.subject)) == (FILLED, [1, 0], ["Refund", "Crash"])
    with pytest.raises(rl.InputError, match="template="):
        rl.sweep(rl.read_tasks(source, expected="label"), model)


def test_other_braces_stay_as_written_and_the_answer_is_not_shown(hosted, notices):
    tasks = pd.DataFrame({"question": ["1+1?"], "context": ["Sums."], "answer": ["2"], "status": [3]})
    template = r'{context} {question} {prompt} {status} {"team": "x"} \frac{a}{b} \boxed{answer} {x} {}'
    assert sent(tasks, hosted()[1], template) == [r'Sums. 1+1? 1+1? 3 {"team": "x"} \frac{a}{b} \boxed{answer} {x} {}']


def test_the_id_is_made_before_the_template(hosted):
    model = hosted()[1]
    ids = [list(rl.plan(["a", "b"], model, "low", template=each).task) for each in (None, "Q: {prompt}", "{prompt}?")]
    assert ids[0] == ids[1] == ids[2]
    assert len({tuple(rl.plan(TICKETS, model, template=each).task) for each in (TEMPLATE, "{body}")}) == 1


def test_one_question_about_several_passages(hosted):
    tasks = pd.DataFrame({"prompt": "Who?", "passage": ["Ann ran.", "Bo sat."]})
    assert sent(tasks, hosted()[1], "{passage} {prompt}") == ["Ann ran. Who?", "Bo sat. Who?"]


def test_a_template_fills_the_last_message_of_a_conversation(hosted):
    talk = [{"role": role, "content": text} for role, text in [("user", "a"), ("assistant", "b"), ("user", "c")]]
    assert sent([talk], hosted()[1], "Briefly: {prompt}") == ["Briefly: c"]


@pytest.mark.parametrize(
    ("tasks", "template", "message"),
    [
        (TICKETS, "{subjct} {body}", r"Did you mean \{subject\}"),
        (TICKETS, "[{subject}]{bdy}", r"Did you mean \{body\}"),
        (TICKETS, "{Subject} { body }", r"Did you mean \{subject\}"),
        (TICKETS.assign(body=["x", None]), TEMPLATE, r"needs \{body\}, which is empty in the task 'crash"),
        (TICKETS.assign(body=["x", " "]), TEMPLATE, "which is empty"),
        (TICKETS, "Classify it.", "names no column"),
    ],
)
def test_a_bad_template_is_refused_before_any_call(hosted, tasks, template, message):
    server, model = hosted()
    with pytest.raises(rl.InputError, match=message):
        rl.sweep(tasks, model, template=template)
    assert not server.requests


def test_a_name_that_is_like_no_column_gets_a_notice(hosted, notices):
    assert sent(["a"], hosted()[1], "{prompt} {passage}") == ["a {passage}"]
    assert "{passage}, which will be sent as written" in notices()


def test_the_command_line_takes_a_template(shannon):
    TICKETS.to_csv("t.csv", index=False)
    flags = ["--tasks", "t.csv", "--expected", "label", "--template", TEMPLATE, "--concurrency", "1"]
    assert main(["run", *flags, "-m", "shannon/Kimi-K3-3BIT-REAP", "-e", "low"]) == 0
    assert [request.prompt for request in shannon.requests] == FILLED


TASKS = pd.DataFrame({"prompt": [f"q{number}" for number in range(60)], "expected": "yes"})
VARIANTS = {"plain": {}, "careful": {"system": "Take care.", "template": "Q: {prompt}", "temperature": 0}}


@pytest.fixture
def helped(hosted):
    """Right at `high`, or when told to take care."""

    def respond(request):
        is_right = level_of(request) == "high" or "Take care." in str(request.body)
        return Said.at(level_of(request), answer="yes" if is_right else "no").to(request)

    return hosted(respond)


def test_a_variant_is_the_sweep_with_its_options_and_its_name_for_a_label(helped):
    server, model = helped
    alone = rl.sweep(TASKS, model, label="careful", store="runs.db", **VARIANTS["careful"])
    assert rl.plan(TASKS, model, variants=VARIANTS, store="runs.db").status.value_counts().tolist() == [120, 120]
    assert rl.estimate(TASKS, model, variants=VARIANTS, store="runs.db", pilot=0).calls == 120
    runs = rl.sweep(TASKS, model, variants=VARIANTS, store="runs.db")
    assert len(server.requests) == 240
    assert list(runs.run_id[runs.variant == "careful"]) == list(alone.run_id)

    assert rl.recommend(runs).setting == ("acme/m", "low", "careful")
    compared = rl.compare(runs, ("acme/m", "high", "plain"), ("acme/m", "low", "careful"))
    assert (list(compared.tasks.unique()), compared.verdict["cost_usd"]) == ([60], "b lower")


def test_tune_races_variants(helped, notices):
    assert rl.tune(TASKS, helped[1], variants=VARIANTS).setting == ("acme/m", "low", "careful")


def test_one_cap_covers_all_variants_and_keeps_them_paired(helped, notices):
    runs = rl.sweep(TASKS, helped[1], variants=VARIANTS, max_tokens=102, max_cost=0.05)
    assert 0.04 < runs.cost_usd.sum() <= 0.05
    assert set(runs[runs.status == "ok"].groupby("task").size()) == {4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variants": ["a"]}, "options by name"),
        ({"variants": {"a": {"sytem": "x"}}}, "cannot set 'sytem'. Did you mean 'system'"),
        ({"variants": {"a": {"max_cost": 1}}}, "cannot set 'max_cost'"),
        ({"variants": {"a": {"temperature": "hot"}}}, "In the variant 'a': temperature"),
        ({"variants": {"a": {}}, "label": "b"}, "either label or variants"),
    ],
)
def test_bad_variants_are_refused(hosted, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.plan("q", hosted()[1], **options)
