"""A seeded generator of arithmetic tasks in three grades of difficulty."""

import random
from collections.abc import Callable

import pandas as pd

Problem = tuple[str, int]


def one_step(rng: random.Random) -> Problem:
    if rng.random() < 0.5:
        a, b = rng.randint(3, 12), rng.randint(3, 9)
        return f"{a} * {b}", a * b
    a, b = rng.randint(11, 59), rng.randint(11, 39)
    return f"{a} + {b}", a + b


def two_steps(rng: random.Random) -> Problem:
    a, b, c = rng.randint(23, 79), rng.randint(4, 9), rng.randint(13, 59)
    return (f"{a} * {b} - {c}", a * b - c) if rng.random() < 0.5 else (f"({a} + {c}) * {b}", (a + c) * b)


def four_steps(rng: random.Random) -> Problem:
    a, b, c = rng.randint(23, 59), rng.randint(13, 49), rng.randint(4, 9)
    d, e = rng.randint(12, 39), rng.randint(3, 8)
    return f"({a} + {b}) * {c} - {d} * {e}", (a + b) * c - d * e


GRADES: dict[str, Callable[[random.Random], Problem]] = {"easy": one_step, "middling": two_steps, "hard": four_steps}


def make_tasks(per_grade: int = 8, seed: int = 0) -> pd.DataFrame:
    """Distinct tasks with their answers, the grades taking turns."""
    rng = random.Random(seed)
    rows: dict[str, dict[str, object]] = {}
    for number in range(1, per_grade + 1):
        for grade, make in GRADES.items():
            sum_, answer = next(problem for _ in range(1000) if (problem := make(rng))[0] not in rows)
            rows[sum_] = {
                "task": f"{grade}-{number}",
                "prompt": f"What is {sum_}?",
                "expected": answer,
                "difficulty": grade,
            }
    return pd.DataFrame(rows.values())
