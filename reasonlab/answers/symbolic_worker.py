"""The script behind symbolic.py. It reads a pair of formulas on each line, and writes whether they are equal."""

import faulthandler
import json
import signal
import sys
from dataclasses import replace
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


def are_equal(formula: str, expected: str) -> bool | None:
    from math_verify import verify

    wanted, given = _parsed(expected), _parsed(formula)
    if verify(wanted, given, timeout_seconds=None):
        return not _differ(wanted[0], given[0])
    is_rounded = "." in formula + expected and verify(wanted, given, float_rounding=2, timeout_seconds=None)
    return None if is_rounded and not _differ(wanted[0], given[0]) else False


def _differ(one: Any, other: Any) -> bool:
    """math-verify rounds to a fixed number of decimals, so to it all tiny values are equal. This compares ratios."""
    from sympy import Eq, Expr, FiniteSet, Float, Interval, MatrixBase, Rational, Tuple  # type: ignore[import-untyped]

    one, other = (each.rhs if isinstance(each, Eq) and each.lhs.is_Symbol else each for each in (one, other))
    if isinstance(one, FiniteSet) and isinstance(other, FiniteSet):
        return any(all(_differ(each, rival) for rival in other.args) for each in one.args)
    if isinstance(one, MatrixBase) and isinstance(other, MatrixBase):
        return any(map(_differ, one, other))
    if isinstance(one, Tuple | Interval) and isinstance(other, Tuple | Interval):
        return any(map(_differ, one.args, other.args))
    if not (isinstance(one, Expr) and isinstance(other, Expr)):
        return False
    try:
        symbols = one.free_symbols | other.free_symbols
        point = {symbol: Rational(sum(map(ord, str(symbol).lower())), 97) for symbol in symbols}
        first, second = (each.subs(point).evalf(30) for each in (one, other))
        largest = max(abs(first), abs(second))
        is_tiny = largest < 1e-3 and (largest > 1e-100 or bool(first and second))  # what cancels leaves a trace
        tolerance = 1e-3 if one.has(Float) or other.has(Float) else 1e-20
        return bool(is_tiny and abs(first - second) > tolerance * largest)
    except Exception:  # sympy raises many kinds for what has no value, and then the library's word stands
        return False


@lru_cache(maxsize=256)
def _parsed(formula: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    # LaTeX only: the library's reader for plain expressions passes them to eval.
    whole = LatexExtractionConfig(boxed_match_priority=0)
    # It would take the t of 2t for a unit, and drop it.
    whole = replace(whole, normalization_config=replace(whole.normalization_config, units=False))
    return parse(rf"\boxed{{{formula}}}", [whole], extraction_mode="first_match", parsing_timeout=None)


if __name__ == "__main__":
    main()
