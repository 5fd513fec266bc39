"""How near a replay's monthly figures are to the truth, on made-up logs: python benchmarks/replay_sample.py

Each log has 20,000 calls with log-normal costs. The new setting's cost is a noisy power of the logged one, and it gets
more of the expensive calls wrong. A fifth of the calls cannot be replayed, and those tend to be the longer ones.
The figures are the errors of the estimates, as the median and the 90th percentile of their size.
"""

import numpy as np
import pandas as pd

from reasonlab.analysis.stats.contrasts import Contrast
from reasonlab.analysis.stats.intervals import amount_interval, moments, ratio_of_means_interval, score_interval
from reasonlab.analysis.stats.weighting import weighted
from reasonlab.replaying.sampling import Draw

CALLS, TRIALS = 20_000, 300


def measure(spread: float, size: int) -> dict[str, object]:
    random = np.random.default_rng(0)
    logged = random.lognormal(0, spread, CALLS)
    new = 0.4 * logged**0.8 * random.lognormal(0, 0.4, CALLS)
    is_large = logged > np.quantile(logged, 0.8)
    score = 1.0 * (random.random(CALLS) > np.where(is_large, 0.3, 0.05))
    replayable = random.random(CALLS) > np.where(is_large, 0.3, 0.175)
    names, trials = list(map(str, range(CALLS))), []
    for seed in range(TRIALS):
        draw = Draw(names, logged, replayable, seed)
        chosen = draw.order[:size]
        weights = draw.weights(chosen)
        plain = random.choice(np.flatnonzero(replayable), size, replace=False)
        before, after, right = (weighted(values[chosen], weights) for values in (logged, new, score))
        ratio = ratio_of_means_interval(Contrast.of(before, after, paired=True).log_ratio())
        cost, scored = amount_interval(moments(after)), score_interval(moments(right))
        trials.append(
            {
                "logged bill": weights @ logged[chosen] / logged.sum() - 1,
                "new bill": weights @ new[chosen] / new.sum() - 1,
                "new bill, plain sample": new[plain].mean() / new.mean() - 1,
                "bill covered": cost.low <= new.mean() <= cost.high,
                "ratio covered": ratio.low <= new.sum() / logged.sum() <= ratio.high,
                "score covered": scored.low <= score.mean() <= scored.high,
            }
        )
    table = pd.DataFrame(trials).astype(float)
    errors = {name: table[name].abs() for name in table if "covered" not in name}
    return {
        "top 1% of calls cost": f"{np.sort(logged)[-CALLS // 100 :].sum() / logged.sum():.0%}",
        "sample": size,
        **{name: f"{each.median():.1%}, {each.quantile(0.9):.1%}" for name, each in errors.items()},
        **{name: f"{table[name].mean():.0%}" for name in table if "covered" in name},
    }


if __name__ == "__main__":
    print(pd.DataFrame([measure(spread, size) for spread in (1, 2, 2.5) for size in (20, 100)]).to_string(index=False))
