"""The options of a sweep, declared once for every function that takes them and for the command line.

This module imports nothing heavy, so that `reasonlab --help` is quick.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict, TypeVar, get_args

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """What an option means. One with a `kind` is checked against it, and is a flag of the command line too."""

    meaning: str
    default: Any = None
    kind: type | None = None
    least: int = 0


class Options(TypedDict, total=False):
    """The keyword options of `sweep`, `asweep`, `plan`, `estimate`, `tune` and `Playground`."""

    budgets: Annotated[
        Iterable[int] | None,
        Option("Thinking budgets in tokens, each run as a setting; 0 is off. Levels then run only if you name them."),
    ]
    repeats: Annotated[int, Option("How many times to run each prompt at each setting.", 1, int, 1)]
    expected: Annotated[Any, Option("The right answer, or a list with one for each prompt. Not a column's name.")]
    grader: Annotated[
        Callable[[str, Any], Any] | None,
        Option("One of rl.graders, or a function (answer, task) that returns a score. By default, expected is used."),
    ]
    system: Annotated[str | None, Option("A system prompt. A task's own system prompt follows it.", kind=str)]
    template: Annotated[str | None, Option("The prompt, with {column} where a task's value goes.", kind=str)]
    schema: Annotated[Any, Option("A JSON schema or pydantic model that the answer must fit. A misfit scores 0.")]
    max_tokens: Annotated[
        int | None,
        Option("The most output tokens for a call. On most providers this includes reasoning.", None, int, 1),
    ]
    temperature: Annotated[float | None, Option("The sampling temperature.", kind=float)]
    seed: Annotated[int | None, Option("The sampling seed. Each further repeat adds 1 to it.", kind=int)]
    extra_body: Annotated[
        Mapping[str, Any] | None, Option("More fields for the request body. Effort and token limit fields are refused.")
    ]
    api: Annotated[
        str | None,
        Option(
            "The request format: chat, responses or messages. By default, one that returns the reasoning.", kind=str
        ),
    ]
    stream: Annotated[
        bool | None, Option("Whether to stream. By default it does, unless that would hide the reasoning.")
    ]
    tools: Annotated[
        Any, Option("Functions that the model may call, or JSON declarations, a call to which is the answer.")
    ]
    solver: Annotated[
        Callable[..., Any] | None, Option("A function (task, ask) that makes a run's requests and returns its answer.")
    ]
    max_steps: Annotated[
        int | None, Option("The most requests in one run. By default 20 with tools, and 200 with a solver.", least=1)
    ]
    variants: Annotated[
        Mapping[str, Mapping[str, Any]] | None,
        Option("Named sets of options to compare, as in {'terse': {'system': ...}}. Each runs at every setting."),
    ]
    batch: Annotated[
        bool,
        Option("Whether to use the provider's batch API, at half the price. Results may take 24 hours.", False),
    ]
    concurrency: Annotated[
        int | None,
        Option("How many calls run at once for each provider. By default 8, or 1 on your own machine.", None, int, 1),
    ]
    retries: Annotated[int, Option("How many times to retry a call after a temporary failure.", 5, int)]
    # Some models think for many minutes before their first byte.
    timeout: Annotated[
        float | None, Option("Seconds of silence after which an attempt, a tool or a solver fails.", 900.0, float)
    ]
    max_cost: Annotated[
        float | None,
        Option("The spend cap in dollars. It is never passed. Stored calls are free.", kind=float),
    ]
    max_total_tokens: Annotated[int | None, Option("The spend cap in tokens, input and output together.", kind=int)]
    label: Annotated[
        str | None,
        Option(
            "A name for these runs, shown as their variant. With a new label, stored calls are made again.", kind=str
        ),
    ]
    store: Annotated[
        str | Path | None, Option("The path of a SQLite file that caches calls. A rerun makes only the missing ones.")
    ]
    journal: Annotated[
        bool, Option("Whether, with no store, paid calls are kept until the end, so that a crash loses none.", True)
    ]
    progress: Annotated[bool, Option("Whether to show a progress bar.", True)]


DECLARED: dict[str, Option] = {name: get_args(hint)[1] for name, hint in Options.__annotations__.items()}
# The options that a variant may set. They make its name too, unless it has a label.
SHAPING = (
    *("system", "schema", "max_tokens", "temperature", "seed", "api", "stream", "extra_body"),
    *("template", "tools", "solver", "max_steps"),
)


def is_capped(options: Options) -> bool:
    return options["max_cost"] is not None or options["max_total_tokens"] is not None


def lists_options(*left_out: str) -> Callable[[Function], Function]:
    """Spell `**options` out in a function's signature and docstring, where `help` and Jupyter show them."""
    listed = {name: option for name, option in DECLARED.items() if name not in left_out}

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            for name, option in listed.items()
        ]
        function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
        lines = "\n".join(f"{name}: {option.meaning}" for name, option in listed.items())
        function.__doc__ = (inspect.getdoc(function) or "").replace("    **options", textwrap.indent(lines, "    "))
        return function

    return spell_out
