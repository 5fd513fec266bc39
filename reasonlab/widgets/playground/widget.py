"""Type a prompt and watch several models think about it at each effort level, or read recorded runs in the same way."""

from importlib.resources import files
from typing import Unpack

import pandas as pd
from ipywidgets import HTML, Button

from reasonlab.catalog.lookup import Models
from reasonlab.catalog.provider import providers_with_keys
from reasonlab.collect.checks import checked
from reasonlab.collect.options import Options, lists_options
from reasonlab.collect.target import Efforts
from reasonlab.errors import InputError
from reasonlab.local.weights import RECIPES, download_size, has_extra
from reasonlab.storage.examples import example
from reasonlab.widgets.parts.frame import Frame, box, close_parts, in_background, styled, tag
from reasonlab.widgets.playground.leaving import when_off_the_page
from reasonlab.widgets.playground.live import Live
from reasonlab.widgets.playground.recorded import Recorded

PROMPT = "Is 221 a prime number? Answer in one sentence."
EXAMPLE, EXAMPLE_MODEL = "riddles", "smollm3-3b"
_CSS = files(__package__).joinpath("style.css").read_text("utf-8")
_NOT_TAKEN = {
    "repeats": "Each press of Run again is one more repeat.",
    "progress": "It shows its own.",
    "batch": "It shows each reply as it is written, and a batch may take a day.",
    "template": "Type the whole prompt.",
    "variants": "It compares levels; sweep compares variants.",
}


@lists_options(*_NOT_TAKEN)
class Playground(Frame):
    """A notebook widget that runs one prompt on several models at each effort level, or shows recorded runs.

    Run fills a grid of models by levels as the answers stream in, and marks the cheapest right cell. Choose a cell to
    read its reasoning. Only the Run buttons make calls, and each says first how many. With `store`, the answers that
    are there appear at once. `max_cost` and `max_total_tokens` cover all presses together.

    Args:
        models: `"provider/id"` names or `Model`s. The first six start in the grid, and the rest can be added. Or a
            runs table, whose prompts are then offered as they were recorded, with no calls. By default it offers the
            models of each provider whose key is set, and the local ones. With no key, no local weights and no
            arguments, it opens on a shipped example.
        prompt: What the prompt box starts with. `expected` and `system` fill the other two boxes. With a runs table,
            the task or prompt to open on.
        efforts: `"all"` for each model's own levels, or the levels to offer. `budgets` offers thinking budgets.
        background: Whether the kernel stays free during a call. By default it does, except in Colab.
        **options

    Returns:
        An ipywidgets box. Its `runs` is the runs table of the calls so far, or the recorded one.

    Example:
        rl.Playground(rl.example("riddles"))  # recorded: no key and no download
        playground = rl.Playground(["local/smollm3-3b", "local/smollm2-1.7b"], "What is 17 * 23?", expected=391)
        playground  # as the last line of a cell; afterwards, playground.runs is the runs table
    """

    def __init__(
        self,
        models: Models | pd.DataFrame | None = None,
        prompt: str | None = None,
        efforts: Efforts = "all",
        *,
        background: bool | None = None,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(prompt, str | None):
            raise InputError(f"prompt must be text, not {type(prompt).__name__}. For several prompts, use sweep.")
        self._background = in_background(background)
        self._static = tag("p", "Nothing had been run when this view of the playground was made.")
        self._stage = box("rl-mode")
        self._mode: Live | Recorded
        super().__init__(self._stage, css=_CSS)
        self.add_class("rl-playground")

        has_options = bool(options) or not (isinstance(efforts, str) and efforts == "all")
        if isinstance(models, pd.DataFrame):
            if has_options:
                name = next(iter(options), "efforts")
                raise InputError(f"Recorded runs are shown as they are, so {name!r} does not apply. Filter the table.")
            self._open(Recorded(models, prompt, self._save))
        elif models is None and prompt is None and not has_options and _has_no_model():
            self._open_example()
        else:
            prompt = PROMPT if prompt is None else prompt
            self._open(Live(models, prompt, efforts, _checked(options), self._save, background=self._background))
        when_off_the_page(self, self._stop)

    @property
    def runs(self) -> pd.DataFrame:
        """The calls that have ended and the stored answers to the prompts asked, or else the recorded table."""
        return self._mode.runs

    def close(self) -> None:
        """Stop the calls under way, take the widget off the page, and free all its parts."""
        mode = getattr(self, "_mode", None)  # a half-built widget is closed when it is collected
        if isinstance(mode, Live):
            mode.close()
        super().close()

    def _stop(self) -> None:
        if isinstance(self._mode, Live):
            self._mode.stop()

    def _static_html(self) -> str:
        return self._static

    def _save(self, static: str) -> None:
        self._static = static
        self._update_static()

    def _open(self, mode: Live | Recorded) -> None:
        self._mode, self._stage.children = mode, (mode.widget,)

    def _open_example(self) -> None:
        go_live = Button(description="Use the live model")
        needs = "" if has_extra() else 'needs pip install ".[local]", and '
        size = tag("small", f"The live model {needs}downloads {download_size(EXAMPLE_MODEL)}.")
        offer = styled(HTML(size), "rl-forecast-of-one rl-offer")
        recorded = Recorded(example(EXAMPLE), None, self._save, offer, go_live)

        def open_live(_: Button) -> None:
            prompt, options = recorded.question["prompt"], _checked({"expected": recorded.question["expected"]})
            self._open(Live(None, prompt, "all", options, self._save, background=self._background))
            close_parts(recorded)

        go_live.on_click(open_live)
        self._open(recorded)


def _has_no_model() -> bool:
    return not providers_with_keys() and all(map(download_size, RECIPES))


def _checked(given: Options) -> Options:
    for name, why in _NOT_TAKEN.items():
        if name in given:
            raise InputError(f"Playground has no option {name!r}. {why}")
    return checked({**given, "progress": False}, ["prompt", "background"])
