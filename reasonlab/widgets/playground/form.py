"""The boxes that a question is typed in, and the list of the questions that were asked."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ipywidgets import Box, Button, Dropdown, Text, Textarea

from reasonlab.collect.options import Options
from reasonlab.display.wording import shorten
from reasonlab.errors import InputError
from reasonlab.grading.grader import BuiltIn
from reasonlab.tasks.task import Task, as_tasks, check_unicode
from reasonlab.widgets.parts.frame import box, set_visible, styled

EARLIER = "Earlier prompts…"


class Question(NamedTuple):
    prompt: str
    system: str | None


class Form:
    """An expected answer belongs to the question that it was given or run with, and comes and goes with that.

    A new system prompt starts with the answer that is on show. Space around a text does not make it another question.
    """

    def __init__(self, prompt: str, options: Options, on_edit: Callable[[], None]) -> None:
        given = as_tasks([prompt], options["expected"])[0] if prompt or options["expected"] is not None else None
        expected = (given and given.expected) or ""
        # By prompt, and then by system prompt.
        self._answers = {prompt.strip(): {(options["system"] or "").strip(): expected}} if expected else {}
        self._draft = ""  # typed for a prompt that has not been run
        self._left_behind = ""  # the answer of the prompt that was last edited into a new one
        self._on_edit = on_edit
        self._prompt = styled(Textarea(prompt, description="Prompt", rows=2), "rl-prompt")
        # A user's own grader may be slow, so it is not run on each key.
        is_quick = isinstance(options["grader"], BuiltIn | None)
        self._expected = Text(expected, description="Expected", placeholder="optional", continuous_update=is_quick)
        self._keep = Button(tooltip="The prompt has changed. Press this if its answer has not.")
        self._system = Textarea(options["system"] or "", description="System", placeholder="optional", rows=1)
        self.earlier = styled(Dropdown(description="Earlier prompts"), "rl-picker rl-earlier")
        self.asked = [Question(prompt, options["system"] or None)] if prompt.strip() else []
        self.widget: Box = box("rl-form", self._prompt, box("rl-expected", self._expected, self._keep), self._system)
        self._show_offers()

        self._prompt.observe(self._change_prompt, "value")
        self._expected.observe(self._change_expected, "value")
        self._system.observe(self._change_system, "value")
        self.earlier.observe(self._go_back, "value")
        self._keep.on_click(self._keep_expected)

    @property
    def question(self) -> Question:
        """Spelled as it was first asked, which is how a store knows it."""
        prompt, system = self._prompt.value.strip(), self._system.value.strip()
        for each in self.asked:
            prompt = each.prompt if each.prompt.strip() == prompt.strip() else prompt
            system = each.system if each.system and each.system.strip() == system.strip() else system
        return Question(prompt, system or None)

    @property
    def system(self) -> str | None:
        return self.question.system

    def task(self) -> Task:
        if not self._prompt.value.strip():
            raise InputError("The prompt is empty. Type a question first.")
        check_unicode(self._system.value, "The system prompt")
        return as_tasks([self.question.prompt], self._expected.value.strip() or None)[0]

    def remember(self) -> None:
        """The question is being run."""
        self._answers.setdefault(self._prompt.value.strip(), {})[self._system.value.strip()] = self._expected.value
        self._draft = self._left_behind = ""
        if self.question not in self.asked:
            self.asked.append(self.question)
        self._show_offers()

    def set_busy(self, busy: bool) -> None:
        """Calls under way are graded against the answer that they were sent with."""
        self._expected.disabled = self._keep.disabled = busy

    def _change_expected(self, change: Any) -> None:
        if (prompt := self._prompt.value.strip()) in self._answers:
            self._answers[prompt][self._system.value.strip()] = change.new
        else:
            self._draft = change.new
        self._edit()

    def _change_prompt(self, change: Any) -> None:
        self._left_behind = self._answer_to(change.old, otherwise=self._left_behind)
        self._expect(self._answer_to(change.new, otherwise=self._draft))

    def _change_system(self, change: Any) -> None:
        by_system = self._answers.get(self._prompt.value.strip(), {})
        self._expect(by_system.get(change.new.strip(), self._expected.value))

    def _answer_to(self, prompt: str, otherwise: str) -> str:
        """With the system prompt on show, or else with the newest one."""
        by_system = self._answers.get(prompt.strip(), {})
        return by_system.get(self._system.value.strip(), next(reversed(by_system.values()), otherwise))

    def _expect(self, wanted: str) -> None:
        if self._expected.value == wanted:
            self._edit()
        else:
            self._expected.value = wanted  # its observer tells of the edit

    def _keep_expected(self, _: Button) -> None:
        self._expected.value = self._left_behind

    def _go_back(self, change: Any) -> None:
        if question := change.new:
            self._draft = ""  # it was for the prompt that is being left
            self._system.value, self._prompt.value = question.system or "", question.prompt

    def _edit(self) -> None:
        self._show_offers()
        self._on_edit()

    def _show_offers(self) -> None:
        is_new = self._prompt.value.strip() not in self._answers
        was_cleared = bool(self._left_behind) and is_new and not self._expected.value
        self._keep.description = f'Keep "{shorten(self._left_behind, 12)}"'
        self._expected.placeholder = "cleared: new prompt" if was_cleared else "optional"
        set_visible(self._keep, was_cleared)
        others = [(_label(each), each) for each in reversed(self.asked) if each != self.question]
        if self.earlier.options != (options := ((EARLIER, None), *others)):
            self.earlier.options = options
            self.earlier.index = 0
        set_visible(self.earlier, bool(others))


def _label(question: Question) -> str:
    system = f" [{shorten(question.system, 30)}]" if question.system else ""
    return shorten(question.prompt, 80) + system
