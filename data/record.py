"""Record the example runs with the local models: python data/record.py [STORE]. Stopped, it resumes."""

import shutil
import sys
from pathlib import Path

from arithmetic import make_tasks

import reasonlab as rl

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
MODELS = ["local/smollm3-3b", "local/smollm2-1.7b", "local/smollm2-360m"]
INTEGER_ANSWER = {
    "type": "object",
    "properties": {"answer": {"type": "integer"}},
    "required": ["answer"],
    "additionalProperties": False,
}


def record(store: str) -> None:
    tasks = make_tasks()
    held_short = {"schema": INTEGER_ANSWER, "label": "short answer"}
    recordings = {
        "arithmetic": (tasks, held_short),
        "freeform": (tasks.head(3), {"label": "free answer"}),
        "tight_limit": (tasks.head(3), {"max_tokens": 128, "label": "128-token limit"}),
        "repeats": (tasks[tasks["task"] == "middling-1"], held_short | {"repeats": 5}),
    }
    for name, (prompts, options) in recordings.items():
        runs = rl.sweep(prompts, MODELS, temperature=0.6, seed=1, store=store, **options)
        rl.save(runs, Path(__file__).with_name(f"{name}.jsonl"))
    # With these two, the notebooks can call sweep and tune for real and be answered from the store.
    tasks.to_csv(NOTEBOOKS / "tasks.csv", index=False)
    shutil.copyfile(store, NOTEBOOKS / "recorded.db")


if __name__ == "__main__":
    record(sys.argv[1] if len(sys.argv) > 1 else "recording.db")
