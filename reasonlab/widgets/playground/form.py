"""The boxes that a question is typed in."""

from collections.abc import Callable
from typing import Any

from ipywidgets import Box, Text, Textarea

from reasonlab.collect.options import Options
from reasonlab.errors import InputError
from reasonlab.grading.grader import BuiltIn
from reasonlab.tasks.task import Task, as_tasks, check_unicode
from reasonlab.widgets.parts.frame import box, on_change, styled


class Form:
    """An expected answer belongs to the prompt that it was given or run with, and comes and goes with that prompt."""

    def __init__(self, prompt: str, options: Options, on_edit: Callable[[], None]) -> None:
        given = as_tasks([prompt], options["expected"])[0] if prompt or options["expected"] is not None else None
        expected = (given and given.expected) or ""
        self._answers = {prompt: expected} if expected else {}
        self._on_edit = on_edit
        self._prompt = styled(Textarea(prompt, description="Prompt", rows=2), "rl-prompt")
        # A user's own grader may be slow, so it is not run on each key.
        is_quick = isinstance(options["grader"], BuiltIn | None)
        self._expected = Text(expected, description="Expected", placeholder="optional", continuous_update=is_quick)
        self._system = Textarea(options["system"] or "", description="System", placeholder="optional", rows=1)
        self.widget: Box = box("rl-form", self._prompt, self._expected, self._system)

        self._prompt.observe(self._change_prompt, "value")
        on_change(on_edit, self._expected, self._system)

    @property
    def system(self) -> str | None:
        return str(self._system.value) if self._system.value.strip() else None

    def task(self) -> Task:
        if not self._prompt.value.strip():
            raise InputError("The prompt is empty. Type a question first.")
        check_unicode(self._system.value, "The system prompt")
        return as_tasks([self._prompt.value], self._expected.value.strip() or None)[0]

    def remember_expected(self) -> None:
        self._answers[self._prompt.value] = self._expected.value

    def set_busy(self, busy: bool) -> None:
        """Calls under way are graded against the answer that they were sent with."""
        self._expected.disabled = busy

    def _change_prompt(self, change: Any) -> None:
        typed = self._expected.value
        carried = "" if self._answers.get(change.old) == typed else typed
        self._expected.value = self._answers.get(change.new, carried)
        if self._expected.value == typed:  # otherwise its own observer has told of the edit
            self._on_edit()
