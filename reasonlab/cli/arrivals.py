"""A line for each run as it ends, since a local model takes minutes to fill the table."""

import sys
from contextlib import suppress

from reasonlab.collect.call import Call
from reasonlab.collect.progress import Began, Event, Finished, Progress
from reasonlab.display.wording import amount, shorten
from reasonlab.redaction import printable
from reasonlab.tasks.preview import readable

ANSWER_CHARACTERS = 60
_VERDICTS = {1.0: "right", 0.0: "wrong"}


class Arrivals(Progress):
    def __init__(self) -> None:
        super().__init__(has_bar=sys.stderr.isatty())  # in a log, the bar's redraws would bury the lines
        self._has_begun = False

    def __call__(self, event: Event) -> None:
        super().__call__(event)
        match event:
            case Began():
                self._has_begun = True
            case Finished(run) if self._has_begun and run.outcome and run.outcome.attempts:
                self.clear_line()
                with suppress(OSError):  # a closed pipe must not stop the calls
                    print(printable(_line(run)), flush=True)


def _line(run: Call) -> str:
    row = run.row()
    said = [] if row["status"] == "ok" else [row["status"]]
    if answer := row.get("final_answer") or row["answer"]:
        said.append(f'"{shorten(" ".join(readable(answer).split()), ANSWER_CHARACTERS)}"')
    if row["score"] is not None:
        said.append(_VERDICTS.get(row["score"], f"score {row['score']:.2g}"))
    said += [amount(row[name], name) for name in ("output_tokens", "latency_s", "cost_usd") if row[name]]
    return f"{row['model']} at {run.target.effort}: {', '.join(said)}"
