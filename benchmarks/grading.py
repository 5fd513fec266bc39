"""How well and how fast the default grader grades real answers, beside math-verify alone.

python -m benchmarks.grading FOLDER

FOLDER holds answers.jsonl.gz and gpt-oss-answers.csv.gz. The questions are split in two by a hash. The grader's rules
were written on one half, and the other is held out.
"""

import hashlib
import sys
import time
from pathlib import Path

import pandas as pd

import reasonlab as rl


def labelled_answers(folder: Path) -> pd.DataFrame:
    return _split(pd.read_json(folder / "answers.jsonl.gz", lines=True, dtype=False))


def stated_answers(folder: Path) -> pd.DataFrame:
    """The answers that plainly give the right letter."""
    answers = pd.read_csv(folder / "gpt-oss-answers.csv.gz", dtype=str, keep_default_na=False)
    return _split(answers[answers["stated_letter"] == answers["expected"]])


def scores(answers: pd.DataFrame) -> pd.Series:
    return rl.grade(answers[["prompt", "answer", "expected"]].assign(task=answers.index))["score"] == 1


def peer_scores(answers: pd.DataFrame) -> pd.Series:
    """With the library's own reader for option letters, where the expected answer is one."""
    from math_verify import StringExtractionConfig, parse, verify

    letters = [StringExtractionConfig(strings=tuple("ABCDEFGHIJ"))]

    def is_right(answer: str, expected: str) -> bool:
        if len(letter := expected.strip("()")) == 1 and letter.isalpha():
            return verify(parse(letter, letters), parse(answer, letters))
        return verify(parse(expected if "$" in expected else f"${expected}$"), parse(answer))

    return pd.Series(map(is_right, answers["answer"], answers["expected"]), index=answers.index)


def marked_wrong(answers: pd.DataFrame, right: pd.Series) -> pd.Series:
    return (~right).groupby(answers["effort"]).mean()


def _split(answers: pd.DataFrame) -> pd.DataFrame:
    return answers.assign(held_out=[hashlib.sha256(text.encode()).digest()[0] % 2 == 1 for text in answers["prompt"]])


def main(folder: Path) -> None:
    labelled, stated = labelled_answers(folder), stated_answers(folder)
    figures, verdicts = {}, {}
    for name, grade in {"reasonlab": scores, "math-verify": peer_scores}.items():
        start = time.perf_counter()
        verdicts[name], letters = grade(labelled), grade(stated)
        speed = (len(labelled) + len(stated)) / (time.perf_counter() - start)
        for half, held_out in {"held out": True, "developed on": False}.items():
            own, own_letters = labelled["held_out"] == held_out, stated["held_out"] == held_out
            agreement = (verdicts[name] == labelled["right"])[own].groupby(labelled["family"]).mean()
            worst = marked_wrong(stated[own_letters], letters[own_letters]).max()
            figures[half, name] = {f"agrees with the labels: {family}": f"{x:.1%}" for family, x in agreement.items()}
            figures[half, name] |= {"right letters marked wrong, worst effort": f"{worst:.1%}"}
            figures[half, name] |= {"answers a second, start-up included": f"{speed:,.0f}"}
    print(pd.DataFrame(figures).sort_index(axis="columns").to_string())

    disputed = labelled["held_out"] & (labelled["family"] == "maths") & (verdicts["reasonlab"] != labelled["right"])
    backed = (verdicts["reasonlab"] == verdicts["math-verify"])[disputed].sum()
    print(f"\nHeld-out maths labels that reasonlab disputes: {disputed.sum()}. math-verify sides with it on {backed}.")

    print("\nMilliseconds to grade an answer of N underscores:")
    for size in (20_000, 200_000, 2_000_000):
        answers = pd.DataFrame({"prompt": "", "answer": [f"a{'_' * size}b"], "expected": "Paris"})
        start = time.perf_counter()
        scores(answers)
        print(f"  {size:>9,} {1000 * (time.perf_counter() - start):6.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
