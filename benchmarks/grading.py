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
from reasonlab.answers.phrases import is_sentence


def labelled_answers(folder: Path) -> pd.DataFrame:
    return _split(pd.read_json(folder / "answers.jsonl.gz", lines=True, dtype=False))


def stated_answers(folder: Path) -> pd.DataFrame:
    """The answers that plainly give a letter, labelled by whether it is the right one."""
    answers = pd.read_csv(folder / "gpt-oss-answers.csv.gz", dtype=str, keep_default_na=False)
    answers = answers[answers["stated_letter"] != ""]
    return _split(answers.assign(right=answers["stated_letter"] == answers["expected"]))


def graded(answers: pd.DataFrame) -> pd.DataFrame:
    """With the default grader's `passed` and `unsure`."""
    runs = rl.grade(answers[["prompt", "answer", "expected"]].assign(task=answers.index))
    unsure = runs["unsure"].fillna(False).astype(bool) if "unsure" in runs else False
    return answers.assign(passed=runs["score"] == 1, unsure=unsure)


def agreement(answers: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    agrees = answers["passed"] == answers["right"]
    columns = {"agrees": agrees, "unsure": answers["unsure"], "agrees when sure": agrees.where(~answers["unsure"])}
    if "peer_passed" in answers:
        columns["math-verify agrees"] = answers["peer_passed"] == answers["right"]
    groups = answers.assign(**{name: column.astype(float) for name, column in columns.items()}).groupby(by)
    return groups[list(columns)].mean().assign(answers=groups.size())


def peer_scores(answers: pd.DataFrame) -> pd.Series:
    """With the library's own reader for option letters, where the expected answer is one."""
    from math_verify import StringExtractionConfig, parse, verify

    letters = [StringExtractionConfig(strings=tuple("ABCDEFGHIJ"))]

    def is_right(answer: str, expected: str) -> bool:
        if len(letter := expected.strip("()")) == 1 and letter.isalpha():
            return verify(parse(letter, letters), parse(answer, letters))
        return verify(parse(expected if "$" in expected else f"${expected}$"), parse(answer))

    return pd.Series(map(is_right, answers["answer"], answers["expected"]), index=answers.index)


def _split(answers: pd.DataFrame) -> pd.DataFrame:
    return answers.assign(held_out=[hashlib.sha256(text.encode()).digest()[0] % 2 == 1 for text in answers["prompt"]])


def main(folder: Path) -> None:
    labelled, stated = labelled_answers(folder), stated_answers(folder)
    count, start = len(labelled) + len(stated), time.perf_counter()
    labelled, stated = graded(labelled), graded(stated)
    middle = time.perf_counter()
    labelled, stated = (each.assign(peer_passed=peer_scores(each)) for each in (labelled, stated))
    speeds = count / (middle - start), count / (time.perf_counter() - middle)
    for table in (agreement(labelled, ["held_out", "family"]), agreement(stated, "effort")):
        print(table.to_string(float_format="{:.1%}".format), end="\n\n")
    print("Answers a second, start-up included: {:,.0f}. math-verify alone: {:,.0f}.".format(*speeds))

    maths = labelled[labelled["held_out"] & (labelled["family"] == "maths")]
    disputed = maths[maths["passed"] != maths["right"]]
    backed = (disputed["passed"] == disputed["peer_passed"]).sum()
    print(f"Held-out maths labels that reasonlab disputes: {len(disputed)}. math-verify sides with it on {backed}.")
    sentences = maths["expected"].map(is_sentence) & maths["unsure"]
    print(f"Of {maths['unsure'].sum()} unsure held-out maths answers, {sentences.sum()} expect a whole sentence.")

    print("\nMilliseconds to grade an answer of N underscores:")
    for size in (20_000, 200_000, 2_000_000):
        answers = pd.DataFrame({"prompt": "", "answer": [f"a{'_' * size}b"], "expected": "Paris"})
        start = time.perf_counter()
        graded(answers)
        print(f"  {size:>9,} {1000 * (time.perf_counter() - start):6.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
