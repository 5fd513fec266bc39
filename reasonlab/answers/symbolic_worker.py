"""The script behind symbolic.py. It reads a pair of formulas on each line, and writes whether they are equal."""

import faulthandler
import json
import signal
import sys
from functools import lru_cache
from typing import Any


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group, and is the parent's to take
    are_equal("x + 1", "1 + x")  # loads the library, which is not charged to the first answer
    print("ready", flush=True)
    for line in sys.stdin:
        formula, expected, time_limit_s = json.loads(line)
        # This timer is a thread in C, so it ends the process on any platform, whatever Python is doing.
        faulthandler.dump_traceback_later(time_limit_s, exit=True)
        print(json.dumps(are_equal(formula, expected)), flush=True)
        faulthandler.cancel_dump_traceback_later()


def are_equal(formula: str, expected: str) -> bool:
    from math_verify import verify

    return bool(verify(_parsed(expected), _parsed(formula), timeout_seconds=None))


@lru_cache(maxsize=256)
def _parsed(formula: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    # LaTeX only: the library's reader for plain expressions passes them to eval.
    whole = LatexExtractionConfig(boxed_match_priority=0)
    return parse(rf"\boxed{{{formula}}}", [whole], extraction_mode="first_match", parsing_timeout=None)


if __name__ == "__main__":
    main()
