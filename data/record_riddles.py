"""Record the `riddles` example and its probes: python data/record_riddles.py [STORE]. Stopped, it resumes."""

import sys
from pathlib import Path

from record import INTEGER_ANSWER

import reasonlab as rl

HERE = Path(__file__).parent
MODEL = rl.Model("smollm3-3b", "local", efforts={"off": 0, "low": 64, "medium": 256, "high": 1024})


def record(store: str) -> None:
    tasks = rl.read_tasks(HERE / "riddles.csv")
    runs = rl.sweep(tasks, MODEL, schema=INTEGER_ANSWER, temperature=0.6, seed=1, label="short answer", store=store)
    rl.save(runs, HERE / "riddles.jsonl")
    probes = rl.probe(runs[runs["effort"] == "high"], cuts=range(0, 1025, 64), store=store)
    rl.save(probes, HERE / "riddles_probes.jsonl")


if __name__ == "__main__":
    record(sys.argv[1] if len(sys.argv) > 1 else "riddles-recording.db")
