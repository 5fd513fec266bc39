"""Record the `agent` example with the local model: python data/record_agent.py [STORE]. Stopped, it resumes."""

import sys
from pathlib import Path

from warehouse import TOOLS, make_tasks

import reasonlab as rl


def record(store: str) -> None:
    options = {"max_steps": 4, "max_tokens": 400, "temperature": 0.6, "seed": 1, "label": "two tools"}
    runs = rl.sweep(make_tasks(), "local/smollm3-3b", ["off", "medium"], tools=TOOLS, store=store, **options)
    rl.save(runs, Path(__file__).with_name("agent.jsonl"))


if __name__ == "__main__":
    record(sys.argv[1] if len(sys.argv) > 1 else "agent-recording.db")
