"""A probed run with its text, and what its thinking had cost at each cut."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from reasonlab.analysis.depth.probes import ProbedRun, Stop, probed_runs
from reasonlab.analysis.samples.rates import only_price
from reasonlab.analysis.samples.sample import once_each, require_columns
from reasonlab.errors import InputError
from reasonlab.runs.price import Price
from reasonlab.runs.table import CACHE_WRITES, plain_rows, typed
from reasonlab.runs.traces import Trace, are_probes


@dataclass(frozen=True)
class Reading:
    probed: ProbedRun
    run: dict[str, Any]
    price: Price | None  # that of the runs table, which may have been repriced since the probes were made

    def passages(self) -> list[str]:
        """The text before the first stop, and then the text that follows each stop."""
        text = Trace.of(self.run).text
        ends = [len(text) if stop.chars is None else stop.chars for stop in self.probed.stops]
        return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]

    def seconds_to(self, stop: Stop) -> float | None:
        """At the run's own mean speed."""
        started, ended = self.run.get("first_token_s"), self.run.get("first_answer_s")
        if started is not None and ended is not None and ended > started:
            return float(started + (ended - started) * stop.tokens / max(self.probed.tokens, 1))
        if self.run.get("latency_s") is not None and self.run.get("output_tokens"):
            return float(self.run["latency_s"] * stop.tokens / self.run["output_tokens"])
        return None

    def dollars_to(self, stop: Stop) -> float | None:
        """For the prompt and the thinking so far."""
        if self.price and self.run.get("input_tokens") is not None:
            cache_use = (self.run.get(name) or 0 for name in ("cached_tokens", *CACHE_WRITES))
            return float(self.price.cost(self.run["input_tokens"], stop.tokens, *cache_use))
        return self.probed.cost_of(stop.tokens)


def readings(runs: pd.DataFrame, probes: pd.DataFrame) -> list[Reading]:
    require_columns(runs)
    if are_probes(runs):
        raise InputError("The runs come first, and then their probes: TraceViewer(runs, probes).")
    require_columns(runs, "run_id", "model", "reasoning")
    probed = probed_runs(probes)
    runs = typed(once_each(runs))
    prices = {model: only_price(own) for model, own in runs.groupby("model")}
    wanted = runs[runs["run_id"].isin([each.about["run_id"] for each in probed]) & (runs["reasoning"] != "")]
    rows = (dict(zip(runs.columns, values, strict=True)) for values in plain_rows(wanted))
    by_id = {row["run_id"]: row for row in rows}
    found = [(each, by_id[each.about["run_id"]]) for each in probed if each.about["run_id"] in by_id]
    if not found:
        raise InputError("None of these probes is of one of these runs. Pass the runs that probe was given.")
    return [Reading(each, run, prices[run["model"]]) for each, run in found]
