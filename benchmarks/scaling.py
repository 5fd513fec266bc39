"""The CPU time of `scaling` on 48,000 made-up runs, beside `summarize` on the same table.

python benchmarks/scaling.py [RUNS]
"""

import sys
import time

import numpy as np
import pandas as pd

import reasonlab as rl

LEVELS = np.array(["low", "medium", "high"])


def made_up(size: int, repeats: int, spelling: str) -> pd.DataFrame:
    """Most tasks have both right and wrong answers, which is the slow case."""
    rng = np.random.default_rng(0)
    tasks = max(size // (len(LEVELS) * repeats), 1)
    level, task, _ = np.indices((len(LEVELS), tasks, repeats)).reshape(3, -1)
    is_right = rng.random(len(task)) < rng.random(tasks)[task]
    answers = [spelling.format(each) for each in 7 * task + np.where(is_right, 0, rng.zipf(1.6, len(task)) % 500 + 1)]
    return pd.DataFrame({"task": task, "model": "m", "effort": LEVELS[level], "answer": answers, "score": 1 * is_right})


def main(size: int) -> None:
    rl.scaling(made_up(100, 2, "{}"))  # so that imports are not timed
    for repeats, spelling in ((8, "{}"), (64, "{}"), (8, "{}.5")):
        runs = made_up(size, repeats, spelling)
        for function in (rl.summarize, rl.scaling):
            start = time.process_time()
            function(runs)
            seconds = time.process_time() - start
            print(f"{function.__name__}, {repeats} repeats, answers like {spelling.format(7)}: {seconds:.2f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 48_000)
