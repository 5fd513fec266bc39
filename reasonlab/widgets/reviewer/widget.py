"""`Reviewer`."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from ipywidgets import HTML, Button, Text

from reasonlab.display.wording import plural
from reasonlab.errors import ReasonlabError
from reasonlab.grading.disagreements import Case
from reasonlab.tasks.preview import prompt_html
from reasonlab.widgets.parts.frame import Frame, box, set_class, set_visible, styled, tag, terms_html
from reasonlab.widgets.reviewer.difference import MOST_CHARACTERS, answers_html
from reasonlab.widgets.reviewer.judge_agreement import JudgeAgreement
from reasonlab.widgets.reviewer.marking import Marking
from reasonlab.widgets.reviewer.verdict import verdict_html

_CSS = files(__package__).joinpath("style.css").read_text("utf-8")
RIGHT_KEYS, WRONG_KEYS = "123456789", "qwertyuio"  # on a keyboard, each letter is below its digit


class Reviewer(Frame):
    """A widget in which you mark the answers on which settings disagree, blind, with one key or click for each task.

    It scores as `review` does, and makes no call. Tasks come in a random order, so you may stop at any point.

    Args:
        runs: A runs table, or any DataFrame with the columns `task` and `answer`.
        store: The path of the SQLite file that keeps your marks. By default they are kept in reasonlab's cache folder.
        check_judge: Show this many of the tasks that a judge has scored in `runs`, without its marks, to measure how
            far it agrees with you.

    Attributes:
        runs: The scored table. If you have marked only a share of the tasks, the same share of the agreeing tasks is
            scored, so that differences are unbiased. With `check_judge`, it has the judge's marks, corrected by yours.
        judge_agreement: How far the scores in `runs` agree with your marks: its `share`, with an interval from `low`
            to `high`. It prints as two sentences, and is None until you have marked an answer that had a score.

    Example:
        reviewer = rl.Reviewer(rl.example("arithmetic"), store="marks.db")
    """

    def __init__(self, runs: pd.DataFrame, *, store: str | Path | None = None, check_judge: int | None = None) -> None:
        self._marking = Marking(runs, store, check_judge)
        self._case: Case | None = None
        self._crossed_out: set[int] = set()
        self._actions: dict[Button, tuple[str, Callable[[], None]]] = {}
        self._progress, self._request = styled(HTML(), "rl-progress"), styled(HTML(), "rl-request")
        self._notes, self._verdict = styled(HTML(), "rl-notes"), styled(HTML(), "rl-advice")
        # Jupyter keeps its own shortcuts out of a text box. This one lies unseen behind the whole widget.
        self._keys = styled(Text(description="Keys"), "rl-keys")
        self._keys.observe(self._typed, "value")
        self._cards: list[_Card] = []
        self._answers = box("rl-answers")
        self._all = self._button("a", self._mark_the_rest)
        self._none = self._button("n", self._mark_right)
        self._skip = self._button("s", lambda: self._marking.mark([None] * self._count), "Skip")
        self._undo = self._button("z", self._take_back, "Undo")
        self._again = self._button("", self._marking.revisit_skipped)
        hint = styled(
            HTML('<span class="rl-keys-off">Click here to use keys</span><span>Keys are on</span>'), "rl-keys-hint"
        )
        super().__init__(
            self._keys,
            self._progress,
            self._request,
            self._answers,
            box("rl-row rl-actions", self._all, self._none, self._skip, self._again, self._undo, hint),
            self._notes,
            self._verdict,
            css=_CSS,
        )
        self.add_class("rl-reviewer")
        self._show()

    @property
    def runs(self) -> pd.DataFrame:
        return self._marking.runs()

    @property
    def judge_agreement(self) -> JudgeAgreement | None:
        return self._marking.judge_agreement()

    @property
    def _count(self) -> int:
        return len(self._case.answers) if self._case else 0

    def _static_html(self) -> str:
        verdict = self._verdict.value and f'<div class="rl-advice">{self._verdict.value}</div>'
        return f'<div class="rl-progress">{self._progress.value}</div>{verdict}'

    def _button(self, key: str, action: Callable[[], None], label: str = "") -> Button:
        button = Button(description=label)
        if key:
            button.add_class("rl-keyed")
            button.tooltip = key.upper()  # which the style sheet shows on the button
        self._actions[button] = key, action
        button.on_click(self._press)
        return button

    def _typed(self, change: Any) -> None:
        """The box is never cleared, since that would race with the next key.

        Keys that are typed while the kernel is busy come together. Those past the end of a task were typed blind.
        """
        if change.new.startswith(change.old):
            added = change.new.removeprefix(change.old)
        else:  # the cursor was moved
            added = "".join((Counter(change.new) - Counter(change.old)).elements())
        typed = added.lower().replace("b", "a")  # "both" is "all"
        buttons = {key: button for button, (key, _) in self._actions.items()}
        if not set(typed) <= buttons.keys():  # such as pasted text
            return
        case = self._case
        for key in typed:
            if self._case is case:
                self._press(buttons[key])

    def _press(self, button: Button) -> None:
        self._keys.focus()
        if button.disabled:
            return
        try:
            self._actions[button][1]()
        except ReasonlabError as error:
            self._notes.value = tag("p", f"That was not saved. {error}", "rl-bad")
            return
        self._notes.value = ""
        self._show()

    def _mark_right(self, *right: int) -> None:
        self._marking.mark([float(each in right) for each in range(self._count)])

    def _mark_the_rest(self) -> None:
        self._mark_right(*set(range(self._count)) - self._crossed_out)

    def _mark_wrong(self, answer: int) -> None:
        """Of three answers, one key can say which are right. Of more, several may have to be crossed out."""
        if self._count == 3:
            self._mark_right(*{0, 1, 2} - {answer})
        else:
            self._crossed_out ^= {answer}

    def _take_back(self) -> None:
        if self._crossed_out:
            self._crossed_out = set()
        else:
            self._marking.undo()

    def _show(self) -> None:
        waiting = self._marking.waiting()
        case = waiting[0] if waiting else None
        if case is not self._case:
            self._case, self._crossed_out = case, set()
            self._show_case()
        self._show_buttons()
        if self._crossed_out:  # nothing has been marked, and the verdict is slow
            return
        self._progress.value = self._progress_html(len(waiting))
        self._verdict.value = self._verdict_html()
        self._update_static()

    def _show_case(self) -> None:
        found, firsts = self._marking.found, [rows[0] for rows in self._case.answers] if self._case else []
        while len(self._cards) < len(firsts):
            number = len(self._cards)
            right = self._button(RIGHT_KEYS[number : number + 1], partial(self._mark_right, number))
            wrong = self._button(WRONG_KEYS[number : number + 1], partial(self._mark_wrong, number))
            self._cards.append(_Card(right, wrong))
        for card, answer in zip(self._cards, answers_html([found.answers[row] for row in firsts]), strict=False):
            card.text.value = _scrolling(answer, "rl-text")
        self._answers.children = [card.widget for card in self._cards[: len(firsts)]]
        if self._case:
            attachments = found.runs.iloc[firsts[0]].get("attachments")
            asked = found.asked_in(self._case)
            messages = prompt_html(asked.messages, attachments, characters=MOST_CHARACTERS)
            self._request.value = _scrolling(messages + terms_html(asked.terms), "rl-asking")
        set_visible(self._request, bool(firsts))

    def _show_buttons(self) -> None:
        count, skipped = self._count, len(self._marking.skipped())
        for number, card in enumerate(self._cards):
            _offer(card.right, "Right" if count == 1 else "Only this is right", when=number < count)
            _offer(card.wrong, "Only this is wrong" if count == 3 else "Cross out", when=count >= 3 and number < count)
            set_class(card.widget, "rl-crossed-out", number in self._crossed_out)
        everything = "The rest are right" if self._crossed_out else "All are right"
        _offer(self._all, "Both are right" if count == 2 else everything, when=count > 1)
        _offer(self._none, {1: "Wrong", 2: "Neither"}.get(count, "None is right"), when=count > 0)
        _offer(self._skip, "Skip", when=count > 0)
        _offer(self._again, f"Show the {skipped:,} skipped", when=count == 0 and skipped > 0)
        self._undo.disabled = not (self._crossed_out or self._marking.last_marked())

    def _progress_html(self, left: int) -> str:
        marking = self._marking
        total, skipped = len(marking.cases), len(marking.skipped())
        tasks, disputed = marking.found.task_count, len({case.task for case in marking.cases})
        about = f"The settings disagree on {disputed:,} of {plural(tasks, 'task')}."
        if marking.checks_judge:
            about = f"A sample of {plural(disputed, 'task')} that the judge marked."
        if skipped:
            about += f" {skipped:,} skipped and left out, which can bias the verdict."
        count = f"{left:,} of {total:,} left" if left else "Nothing left to mark"
        bar = f'<progress max="{total}" value="{total - left}"></progress>' if total else ""
        return f"<div>{tag('b', count)}{bar}{tag('small', about)}</div>"

    def _verdict_html(self) -> str:
        marking = self._marking
        if marking.cases and not marking.counted():
            return ""
        if marking.checks_judge:
            agreement = marking.judge_agreement()
            return tag("p", " ".join(agreement.sentences())) if agreement else ""
        verdict = verdict_html(marking.runs())
        bounds = "Agreeing answers count as right, so differences are measured, but scores are upper bounds."
        return verdict and _scrolling(verdict, "rl-so-far") + tag("small", bounds)


class _Card:
    def __init__(self, right: Button, wrong: Button) -> None:
        self.right, self.wrong, self.text = right, wrong, HTML()
        self.widget = box("rl-candidate", self.text, box("rl-row rl-actions", right, wrong))


def _offer(button: Button, label: str, *, when: bool) -> None:
    button.description, button.disabled = label, not when
    set_visible(button, when)


def _scrolling(html: str, classes: str) -> str:
    """A key that is pressed after a click in here must not reach Jupyter, where 1 turns the cell into a heading."""
    return f'<div class="{classes}" tabindex="0" data-lm-suppress-shortcuts>{html}</div>'
