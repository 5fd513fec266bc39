"""A card for each effort level: its clock, tokens, cost and score, above its reasoning and answer."""

import math
from collections.abc import Hashable, Iterable, Mapping

from ipywidgets import HTML, Box

from reasonlab.display.wording import dollars
from reasonlab.runs.effort import Budget, level_of
from reasonlab.widgets.parts.frame import box, styled, tag
from reasonlab.widgets.parts.pane import Pane
from reasonlab.widgets.parts.snapshot import Snapshot

SHORTEST_BAR = 100


class Cards:
    """A level keeps its own card, so no amount of toggling can put its text in another's."""

    def __init__(self) -> None:
        self.widget: Box = box("rl-cards")
        self._cards: dict[str, Card] = {}

    def show(self, runs: Mapping[str, Snapshot]) -> None:
        scale = token_scale(runs.values())
        for level, run in runs.items():
            if level not in self._cards:
                self._cards[level] = Card(level)
            self._cards[level].show(run, scale)
        self.widget.children = tuple(self._cards[level].widget for level in runs)
        for level in self._cards.keys() - runs.keys():
            self._cards[level].rewind()


def token_scale(runs: Iterable[Snapshot]) -> int:
    """Where the token bars end, so that they all share one scale."""
    return _round_up(max([SHORTEST_BAR, *(run.final_tokens or run.output_tokens or 0 for run in runs)]))


class Card:
    def __init__(self, level: str, model: str = "") -> None:
        name = f"budget {level.tokens:,}" if isinstance(level, Budget) else level  # above a count of the tokens used
        self._title = tag("b", name) + (tag("span", model, "rl-of-model") if model else "")
        self._key: Hashable = None
        self._meter = styled(HTML(), "rl-meter")
        self._reasoning, self._answer = Pane("Reasoning"), Pane("Answer")
        self._steps = styled(HTML(), "rl-steps")
        self.widget: Box = box(f"rl-card rl-level-{level_of(level)}")

    def rewind(self) -> None:
        self._reasoning.rewind()
        self._answer.rewind()

    def show(self, run: Snapshot, scale: int) -> None:
        if run.key != self._key:
            self._key = run.key
            self.rewind()
        self._meter.value = _heading(self._title, run) + _figures(run) + _bar(run, scale)
        self._steps.value = run.steps and _steps_pane(run)
        self.widget.children = (self._meter, self._steps if run.steps else self._reasoning.widget, self._answer.widget)
        reasoning, answer = _split(run)
        rough, growing = run.growing or run.split_estimated, run.growing
        if run.steps:  # the other tokens are of all the steps' calls and answers, and not of this one answer
            answer = None
        self._reasoning.show(
            run.reasoning, note=run.about_reasoning, tone="quiet", count=_tokens(reasoning, rough), growing=growing
        )
        said = f"```\n{run.answer}\n```" if run.is_call and run.answer else run.answer
        self._answer.show(said, note=run.about_answer, tone=run.tone, count=_tokens(answer, rough), growing=growing)


def _steps_pane(run: Snapshot) -> str:
    title = f'<div class="rl-pane-title">{tag("span", "Steps")}{tag("small", run.about_steps)}</div>'
    return f'{title}<div class="rl-step-list" tabindex="0" data-lm-suppress-shortcuts>{run.steps}</div>'


def _heading(title: str, run: Snapshot) -> str:
    goes_without_saying = run.state == "done" and run.score is not None
    badges = [tag("span", run.state, f"rl-badge rl-{run.tone}")] if run.state and not goes_without_saying else []
    if run.score is not None:
        words, tone = {0.0: ("✗ wrong", "bad"), 1.0: ("✓ right", "good")}.get(
            run.score, (f"score {run.score:.2g}", "warn")
        )
        badges.append(tag("span", words, f"rl-badge rl-{tone}"))
    return f'<div class="rl-heading">{title}{"".join(badges)}</div>'


def _figures(run: Snapshot) -> str:
    figures = [
        tag("b", f"{run.seconds:,.1f} s") if run.seconds is not None else "",
        tag("b", _tokens(run.output_tokens, run.growing)) if run.output_tokens is not None else "",
        tag("b", "≈" * run.growing + dollars(run.cost_usd)) if run.cost_usd is not None else "",
    ]
    estimated = "estimated from the text so far" if run.growing and run.output_tokens is not None else ""
    remarks = ", ".join(filter(None, (estimated, run.cost_note, *run.remarks)))
    return f'<div class="rl-figures">{"".join(figures)}</div>{tag("div", remarks, "rl-remarks")}'


def _bar(run: Snapshot, scale: int) -> str:
    reasoning, answer = _split(run)
    parts = {"unsplit": run.output_tokens} if reasoning is None else {"reasoning": reasoning, "answer": answer}
    fills = "".join(
        f'<i class="rl-fill-{name}" style="width:{100 * tokens / scale:.1f}%"></i>'
        for name, tokens in parts.items()
        if tokens
    )
    end = tag("small", f"{scale:,}") if fills else ""
    return f'<div class="rl-bar" title="Output tokens, from 0 to {scale:,}"><span>{fills}</span>{end}</div>'


def _split(run: Snapshot) -> tuple[float | None, float | None]:
    if run.reasoning_tokens is None or run.output_tokens is None:
        return run.reasoning_tokens, None
    return run.reasoning_tokens, max(0, run.output_tokens - run.reasoning_tokens)


def _tokens(count: float | None, estimated: bool) -> str:
    if count is None or (estimated and not count):
        return ""
    return f"{'≈' * estimated}{count:,.0f} token{'s' * (round(count) != 1)}"


def _round_up(value: float) -> int:
    power: int = 10 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)
