"""A log and its replay are ordinary DataFrames."""

import pickle

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.report import section
from reasonlab.wire.logged import request_of
from tests.replaying.logs import call, log_of
from tests.standins.replies import Said

pytestmark = pytest.mark.usefixtures("notices")
SYSTEM = {"role": "system", "content": 'Sort the "claim".\n' * 50}


@pytest.fixture(params=["log", "replay"])
def table(request, built_in):
    built_in("openai")
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]
    calls = [call(n, messages=[SYSTEM, *turns[: 2 * (n % 2)], {"role": "user", "content": f"é {n}"}]) for n in range(4)]
    log = log_of([*calls, call(4, messages=[{"role": "user", "content": "[REDACTED]"}])])
    return log if request.param == "log" else rl.replay(log, efforts="low", progress=False)


def requests(table):
    return [request_of({"request": cell}) for cell in table["request"]]


def test_pandas_writes_the_requests_and_load_holds_a_system_prompt_once(table):
    table.to_parquet("a.parquet")
    table.to_csv("a.csv", index=False)
    table.to_json("a.jsonl", orient="records", lines=True, date_format="iso")
    for suffix in ("parquet", "csv", "jsonl", "xlsx"):
        rl.save(table, f"b.{suffix}")
    names = ["a.parquet", "a.csv", "a.jsonl", "b.parquet", "b.csv", "b.jsonl", "b.xlsx"]
    for again in (*map(rl.load, names), pickle.loads(pickle.dumps(table))):
        assert requests(again) == requests(table)
        assert len({id(cell.system) for cell in again["request"].dropna()}) == 1
    assert requests(pd.read_parquet("a.parquet")) == requests(table)


def test_pandas_joins_compares_and_shows_the_rows(table):
    assert len(pd.concat([table, table]).drop_duplicates()) == len(table)
    assert table["request"].nunique() == 4
    assert "logged_as" in table[["request"]].to_html()


def test_a_call_that_a_gateway_answered_from_its_cache_stays_free():
    log = log_of([call(0), call(1)]).assign(cache_hit=[False, True])
    for prices in (None, {"openai/gpt-5.2": rl.Price(2, 10)}):
        assert (rl.reprice(log, prices)["cost_usd"] > 0).tolist() == [True, False]


def test_figures_of_a_replay_say_what_they_stand_for(built_in):
    built_in("openai")
    sizes = [Said(reasoning_tokens=10 + 20 * number) for number in range(150)]
    levels = {"claims": "high", "tags": "medium"}
    log = log_of([call(n, name, sizes[n], reasoning_effort=levels[name]) for n in range(150) for name in levels])
    is_dear_tag = (log["route"] == "tags") & (log["reasoning_tokens"] > 1000)
    log["request"] = log["request"].mask(is_dear_tag)
    runs = rl.replay(log, efforts="low", per_route=20, calls_per_month=300, progress=False).assign(score=1.0)
    bills = rl.project(runs).set_index("effort")[["cost_low", "cost_usd", "cost_high"]]
    paid = log["cost_usd"].sum() / 2
    assert bills.loc["high"].tolist() == pytest.approx([paid] * 3)
    assert rl.project(runs, 150).set_index("effort").loc["high", "cost_low"] == pytest.approx(paid)
    assert "as logged" in section(runs[runs["route"] == "claims"], "money").html
    # The other route's replayable calls are too cheap for any weights to give its bill.
    assert runs.groupby("route")["logged_bill_estimated"].all().to_dict() == {"claims": False, "tags": True}
    assert bills.loc["medium", "cost_low"] < bills.loc["medium", "cost_usd"] < bills.loc["medium", "cost_high"]
    assert rl.bill(runs)["note"].str.contains("sampled calls only").all()
    assert not rl.bill(log)["note"].str.contains("sampled").any()
    for pick in (rl.recommend(runs), rl.recommend(runs, error_cost=1)):
        assert "policy(runs, by='route'" in str(pick).splitlines()[0]
        assert not pick.settled
    assert "policy(" not in str(rl.recommend(runs[runs["route"] == "tags"]))
    with pytest.raises(rl.InputError, match=r"policy\(runs"):
        rl.recommend(runs.assign(model=runs["route"]))
