"""`reasonlab check`: a verdict on new runs, as an exit code."""

from argparse import Namespace

import reasonlab as rl

EXIT_CODES = {"passed": 0, "failed": 1, "inconclusive": 2}


def check(arguments: Namespace) -> int:
    result = rl.check(
        rl.load(arguments.before),
        rl.load(arguments.after),
        max_drop=arguments.max_drop,
        max_cost_rise=arguments.max_cost_rise,
        max_failure_rise=arguments.max_failure_rise,
    )
    print(result)
    return EXIT_CODES[result.outcome]
