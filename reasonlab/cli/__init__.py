"""The `reasonlab` command."""

import io
import sys
import warnings
from collections.abc import Sequence
from functools import cache

from reasonlab.cli.parser import parse
from reasonlab.errors import Notice, ReasonlabError


def main(argv: Sequence[str] | None = None) -> int:
    """Exits with 0, 1 if calls or a check failed or calls were skipped, 2 for unusable input, or 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows console may lack a character of a model's answer
        sys.stdout.reconfigure(errors="replace")
    arguments = parse(sys.argv[1:] if argv is None else list(argv))
    # Loaded only now, so that --help does not wait for pandas.
    from reasonlab.cli import commands
    from reasonlab.cli.show import say

    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        say_once = cache(say)  # the tasks are read twice: from their file, and by the sweep
        warnings.showwarning = lambda message, *_, **__: say_once(str(message))
        try:
            return int(getattr(commands, arguments.command)(arguments) or 0)
        except (ReasonlabError, OSError) as error:
            say(f"reasonlab: {error}")
            return 2
        except KeyboardInterrupt:
            print(file=sys.stderr)
            return 130
