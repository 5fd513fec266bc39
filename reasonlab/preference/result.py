"""The answer of `prefer`, and how it is put into words."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reasonlab.analysis.stats.intervals import moments, score_interval
from reasonlab.display.wording import Prose, percent, plural
from reasonlab.runs.setting import Setting
from reasonlab.runs.spend import Total


@dataclass(frozen=True, repr=False, eq=False)
class Preference(Prose):
    """The result of `prefer`: how often a judge preferred setting `b` to setting `a`.

    Attributes:
        a: The first setting.
        b: The second setting.
        win_rate: The share of tasks that `b` won, with a tie counted as half.
        low: The low end of the win rate's 95% confidence interval.
        high: The high end of that interval.
        longer_won: The share of the decided pairs that the longer answer won.
        disagreed: The share of the judged pairs whose verdict changed with the order of the answers.
        tasks: A DataFrame with a row for each task. It has both answers, the judge's reasons, and the `winner`, which
            is `a`, `b`, `tie`, or NA with an `error`.
        cost_usd: What the judge's calls cost.

    Example:
        model = "local/smollm3-3b"
        result = rl.prefer(rl.example("freeform"), (model, "off"), (model, "high"), "openai/gpt-5.2", max_cost=1)
        result.tasks[["task", "winner", "judge_reason"]]
    """

    a: Setting
    b: Setting
    tasks: pd.DataFrame
    win_rate: float
    low: float
    high: float
    longer_won: float
    disagreed: float
    cost_usd: float
    _paid: Total
    _decided: int
    _repeats: int  # of the one prompt, if there is only one
    _cut_off: list[int]  # how many answers of a, and of b

    @classmethod
    def of(cls, a: Setting, b: Setting, pairs: pd.DataFrame, paid: Total, cut_off: list[int]) -> Self:
        """`pairs` has a row for each pair of answers, with b's share of the win in `score`."""
        tasks = _by_task(pairs)
        units = (pairs if len(tasks) == 1 else tasks)["score"].dropna().to_numpy(dtype=float)
        wins = moments(units)
        low, high = map(float, score_interval(wins))
        decided = pairs[pairs["score"].isin([0, 1]) & (pairs["chars_a"] != pairs["chars_b"]) & pairs["was_judged"]]
        longer_won = ((decided["chars_b"] > decided["chars_a"]) == (decided["score"] == 1)).mean()
        disagreed = pairs.loc[pairs["was_judged"] & pairs["score"].notna(), "disagreed"].mean()
        figures = (float(wins.mean), low, high, float(longer_won), float(disagreed), paid.or_unknown)
        return cls(a, b, tasks, *figures, paid, len(decided), len(units) if len(tasks) == 1 else 0, cut_off)

    def sentences(self) -> list[str]:
        if math.isnan(self.win_rate):
            return [f"The judge decided no task. {self.tasks['error'].iloc[0]}", f"It cost {self._paid}."]
        counts = self.tasks["winner"].value_counts()
        wins, losses, ties = (int(counts.get(each, 0)) for each in ("b", "a", "tie"))
        size = plural(wins + losses + ties, "task")
        record = f"Of {size}, {self.b} won {wins}, lost {losses} and tied {ties}."
        if self._repeats:
            record = f"That is over {plural(self._repeats, 'repeat')} of one prompt, and speaks of that prompt only."
        said = [self._headline(), record]
        if any(self._cut_off):
            said.append(
                f"The token limit cut off {plural(self._cut_off[0], 'answer')} of {self.a} and {self._cut_off[1]:,} of "
                f"{self.b}. One with no conclusion loses to any whole answer, so raise max_tokens for a fair contest."
            )
        if self._decided:
            said.append(
                f"The longer answer won {percent(self.longer_won)} of the {plural(self._decided, 'decided pair')}. "
                "Judges tend to like length, so read a few."
            )
        if self.disagreed > 0:
            said.append(f"In {percent(self.disagreed)} of the pairs the two orders disagreed, which counts as a tie.")
        if len(failures := self.tasks.loc[self.tasks["winner"].isna(), "error"]):
            said.append(f"This leaves out {plural(len(failures), 'task')}. The first: {failures.iloc[0]}")
        return [*said, f"The judge cost {self._paid}."]

    def _headline(self) -> str:
        rate = f"a win rate of {percent(self.win_rate)} (95%: {100 * self.low:.0f} to {100 * self.high:.0f})"
        if self.low > 0.5 or self.high < 0.5:
            return f"The judge prefers {self.b if self.low > 0.5 else self.a}: {self._b_against_a()} has {rate}."
        return f"The judge shows no clear preference: {self._b_against_a()} has {rate}."

    def _b_against_a(self) -> str:
        return f"{self.b.named_beside(self.a)} against {self.a.named_beside(self.b)}"


def _by_task(pairs: pd.DataFrame) -> pd.DataFrame:
    """Repeats are averaged. The texts are those of the first pair."""
    means = dict.fromkeys(("score", "chars_a", "chars_b"), "mean")
    texts = dict.fromkeys(("answer_a", "answer_b", "judge_reason", "judge_reason_swapped", "error"), "first")
    tasks = pairs.groupby("task", sort=False).agg(means | texts).reset_index()
    winners = np.sign(tasks["score"] - 0.5).map({1: "b", 0: "tie", -1: "a"})
    tasks.insert(1, "winner", winners)
    return tasks
