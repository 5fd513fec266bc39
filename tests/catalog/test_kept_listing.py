"""A listing that cannot be fetched, or that has odd fields."""

import os
import time
from pathlib import Path

import pytest

import reasonlab as rl
from tests.standins.venice import listed

pytestmark = pytest.mark.usefixtures("notices")
LEVELS = {"supportsReasoningEffort": True, "reasoningEffortOptions": ["none", "high"]}


@pytest.fixture
def kept(venice):
    """The file of a listing that Venice no longer gives."""
    venice.listing = {"data": [listed("kimi-k2-5", **LEVELS)]}
    rl.list_models("venice")
    venice.listing = None
    (file,) = Path("cache/listings").iterdir()
    return file


def test_the_last_listing_is_used_and_its_age_is_said(kept, notices):
    os.utime(kept, (time.time() - 3.5 * 86400,) * 2)
    assert list(rl.plan("q", "venice/kimi-k2-5").effort) == ["off", "high"]
    assert "the last listing fetched, 3 days ago" in notices()
    assert list(rl.list_models("venice").loc[0, ["input_price", "source"]]) == [2, "kept listing"]


def test_a_model_newer_than_the_kept_listing_is_not_refused(kept):
    assert list(rl.plan("q", "venice/kimi-k9", "low").status) == ["planned"]


@pytest.mark.parametrize("damage", ['{"kimi', "[1]", '{"a": 1}'])
def test_a_damaged_file_leaves_the_catalogue(kept, notices, damage):
    kept.write_text(damage)
    assert list(rl.plan("q", "venice/kimi-k2-5").effort) == ["low", "medium", "high"]
    assert "bundled catalogue is used. Its levels may be out of date" in notices()


def test_another_servers_listing_is_not_used(kept, built_in):
    built_in("venice")
    assert set(rl.list_models("venice").source) == {"catalogue"}


def test_a_cache_that_cannot_be_written_stops_nothing(venice):
    Path("cache").write_text("a file in its place")
    venice.listing = {"data": [listed("kimi-k2-5", **LEVELS)]}
    assert list(rl.list_models("venice").source) == ["listing"]


def test_an_odd_field_loses_only_itself(venice):
    rows = [listed(name, limit=4096, **LEVELS) for name in "abcd"]
    rows[0]["model_spec"]["pricing"] = {"input": {"usd": "ask"}}
    rows[1]["model_spec"]["capabilities"] = "many"
    rows[2]["model_spec"]["maxCompletionTokens"] = "lots"
    rows[3]["model_spec"]["capabilities"]["reasoningEffortOptions"] = [None, "ultra", "none", "high"]
    venice.listing = {"data": rows}
    table = rl.list_models("venice")
    assert list(table.efforts) == [["off", "high"], None, ["off", "high"], ["off", "high"]]
    assert list(table.input_price.fillna(0)) == [0, 2, 2, 2]
    assert list(table.output_limit.fillna(0)) == [4096, 4096, 0, 4096]


@pytest.mark.parametrize(
    ("row", "guess"),
    [
        (listed("new", supportsReasoningEffort=True), "(low, medium, high) are assumed to be the usual ones"),
        (listed("claude-opus-4-6", supportsReasoningEffort=True), "(low, medium, high, max) are assumed from Venice's"),
        (listed("kimi-k2-5"), "(low, medium, high) are assumed from Venice's guide"),
    ],
)
def test_a_guess_is_announced(venice, notices, row, guess):
    venice.listing = {"data": [row]}
    rl.plan("q", f"venice/{row['id']}")
    assert guess in notices()
    assert list(rl.list_models("venice").source) == ["listing, levels assumed"]
