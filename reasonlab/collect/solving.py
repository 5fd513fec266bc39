"""See one run through all its requests: a tool loop, or a user's solver. Each is an ordinary `Runner.ask`.

The user's code always runs, and requests that have not changed come from the store. So no edit can go unseen.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reasonlab.answers.tool_calls import calls_as_answer
from reasonlab.collect import threads
from reasonlab.collect.call import Call
from reasonlab.collect.cut_thoughts import refile_thoughts
from reasonlab.collect.outcome import Outcome, Stop
from reasonlab.collect.runner import Runner, Ticket
from reasonlab.collect.target import Target
from reasonlab.collect.threads import Returned, call_user_code
from reasonlab.collect.tools import Output, Toolbox
from reasonlab.errors import InputError
from reasonlab.redaction import redact_error, redact_reversibly, redacted_values, restored
from reasonlab.request import Json, Message, Request, Schema, Text, ToolResult, digest
from reasonlab.runs.table import CACHE_WRITES, with_own_names
from reasonlab.runs.transcript import STEP_FIELDS, write_transcript
from reasonlab.tasks.conversations import checked_schema, without_data
from reasonlab.tasks.task import Task, check_unicode, read_prompt

SEED_STRIDE = 10_000  # between identical asks, which the same seed would make one sample

_SUMMED = (
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "reasoning_tokens",
    "answer_tokens",
    "latency_s",
    "cost_usd",
)
# A total is only as good as its worst part, which comes first here.
_SOURCES = {"tokens_source": ("estimated", "derived", "reported"), "cost_source": ("assumed", "listed", "reported")}


@dataclass(frozen=True)
class Answer:
    """The reply to a solver's `ask`. `status` is as in the runs table: `ok`, `truncated`, `invalid` and so on."""

    answer: str
    reasoning: str
    status: str


class RunEnded(BaseException):
    """Raised in a solver whose run cannot go on. No `except Exception` of the solver's may make an answer of that."""


class _Question(NamedTuple):
    task: Task
    target: Target
    request: Request
    toolbox: Toolbox | None


@dataclass(eq=False)
class _Step:
    call: Call
    prompt: str | None  # None after a tool's result
    outputs: list[Output] = field(default_factory=list)


class Solving:
    def __init__(self, run: Call, ticket: Ticket, runner: Runner) -> None:
        self._run, self._ticket, self._runner = run, ticket, runner
        self._loop = asyncio.get_running_loop()
        self._steps: list[_Step] = []
        self._asked: Counter[str] = Counter()
        self._under_way: set[asyncio.Task[Any]] = set()
        self._stirred = asyncio.Event()  # an ask began or ended, or the solver returned
        self._ending: Outcome | None = None  # its status, error and answer

    async def solve(self) -> None:
        """Give the run its outcome. Whatever ends it, the outcome has all that its steps cost."""
        run, solver = self._run, self._run.target.options["solver"]
        await self._runner.claim(run, self._ticket)
        try:
            if solver:
                row = pd.Series(with_own_names(run.task.row()))
                await self._run_solver(partial(solver, row, self.ask))
            elif last := await self._converse(
                _Question(run.task, run.target, run.request, run.target.options["tools"])
            ):
                self._end(Outcome(last.status, last.error, answer=last.answer))
            await self._wait_for_steps()  # those that a solver left behind are paid for too
        except asyncio.CancelledError:
            self._ending = Outcome.skipped(Stop.INTERRUPTED)
            for task in self._under_way:
                task.cancel()
            await self._wait_for_steps()
            raise
        finally:
            self._runner.leave_slot(self._ticket)
            run.outcome = _with_totals(self._ending or Outcome.skipped(Stop.CRASHED), self._steps)
            self._runner.cap.learn_from(run)
        await self._runner.recorder.recognize(run)
        if not run.from_store:
            self._runner.recorder.keep(run)
        self._runner.recorder.end_claim(run)
        await self._runner.recorder.commit()

    def ask(self, prompt: Any, *, system: Any = None, schema: Any = None, tools: Any = None, effort: Any = None) -> Any:
        """Ask the run's model. What is left out is as the sweep has it. In an async solver, await the result.

        Args:
            prompt: Text, which goes with the task's images, or a list of messages.
            system: A system prompt; "" for none.
            schema: A JSON schema or pydantic model; {} for none.
            tools: Functions that the model may call before it answers; [] for none.
            effort: Another of the model's levels.

        Returns:
            The reply, with `answer`, `reasoning` and `status`.
        """
        question = self._question(prompt, system, schema, tools, effort)
        return self._ask_from_a_loop(question) if _in_a_loop() else _answer(self._submit(question).result())

    async def _run_solver(self, solver: Callable[[], Any]) -> None:
        """`timeout` bounds each stretch in which the solver has no request under way."""
        timeout = self._run.target.options["timeout"]
        running = asyncio.create_task(call_user_code(solver))
        running.add_done_callback(lambda _: self._stirred.set())
        try:
            while not running.done():
                self._stirred.clear()
                async with nullcontext() if self._under_way else threads.CLOCK.timeout(timeout):
                    await self._stirred.wait()
            self._end(self._ending_of(running.result()))
        except TimeoutError:
            self._end(Outcome("error", f"The solver neither asked nor answered within the timeout of {timeout:g} s."))
            await threads.leave_blocked_loop()
        finally:
            running.cancel()

    def _question(self, prompt: Any, system: Any, schema: Any, tools: Any, effort: Any) -> _Question:
        task, options = self._run.task, self._run.target.options
        system = redacted_values(system)
        # The task's own prompt may be a conversation, which a solver is shown as JSON.
        if not (isinstance(prompt, str) and prompt == task.prompt):
            text, turns = read_prompt(redacted_values(prompt), "The prompt of ask")
            task = (replace(task, attachments=()) if turns else task).with_prompt(text, turns)
        if not isinstance(system, str | None):
            raise InputError(f"system must be a str, not {system!r}.")
        check_unicode(system, "system")
        json_schema = None if schema is None else checked_schema(schema)
        target = self._run.target.at(effort, with_schema=bool(json_schema))
        request, toolbox = target.request(task), options["tools"]
        if system is not None:
            request = request.replace(messages=task.request.with_system(system).messages)
        if schema is not None:
            request = request.replace(schema=Schema(json_schema) if json_schema else None)
        if tools is not None:
            toolbox = Toolbox(tools)
            request = request.replace(tools=tuple(toolbox.declarations), tool_choice=None, forced_tool=None)
        target.check(request, "The prompt of ask")
        return _Question(task, target, request, toolbox)

    async def _ask_from_a_loop(self, question: _Question) -> Answer:
        return _answer(await asyncio.wrap_future(self._submit(question)))

    def _submit(self, question: _Question) -> Future[Outcome | None]:
        if self._ending:
            raise RunEnded
        return asyncio.run_coroutine_threadsafe(self._tracked(question), self._loop)

    async def _tracked(self, question: _Question) -> Outcome | None:
        task = asyncio.current_task()
        assert task is not None
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        task.add_done_callback(lambda _: self._stirred.set())
        self._stirred.set()
        return await self._converse(question)

    async def _wait_for_steps(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way)

    def _ending_of(self, returned: Returned) -> Outcome:
        value = returned.value
        if returned.error:
            return Outcome("error", redact_error(f"The solver raised {returned.failure}"))
        value = value.answer if isinstance(value, Answer) else value
        if not isinstance(value, str | Number | np.bool_):
            return Outcome("error", f"The solver returned {type(value).__name__}, and must return the answer as text.")
        answer = redact_reversibly(str(value).strip())
        last = self._steps[-1].call.outcome if self._steps else None
        if last and last.replied and last.answer == answer:
            return Outcome(last.status, last.error, answer=answer)
        return Outcome("ok", answer=answer) if answer else Outcome("empty", "The solver returned no answer.")

    async def _converse(self, question: _Question) -> Outcome | None:
        """Ask, and go on for as long as the model calls functions. None if the run ended first."""
        task, target, request, toolbox = question
        run, prompt = self._run, without_data(task.prompt) if task.turns else task.prompt
        occurrence = self._asked[same := digest(request.replace(seed=None).as_json())]
        self._asked[same] += 1
        repeat, seed = run.repeat + SEED_STRIDE * occurrence, target.options["seed"]
        request = request.replace(seed=None if seed is None else seed + repeat)
        part_of = json.dumps([run.task.id, run.target.effort, occurrence])  # not the run's id, which is new each time
        only_declared = {tool.name for tool in request.tools} - set(toolbox.functions if toolbox else ())
        while self._may_go_on():
            call = Call(task, target, request, repeat, role="step", part_of=part_of)
            self._steps.append(step := _Step(call, prompt if request.messages == question.request.messages else None))
            await self._runner.ask_for(run, call, self._ticket)
            assert call.outcome is not None
            refile_thoughts([call])
            outcome, turn = call.outcome, call.outcome.turn
            if not outcome.replied:
                self._end(Outcome(outcome.status, outcome.error, stop=outcome.stop))
            elif turn is None:
                return outcome
            elif not turn.tool_calls:  # the provider paused in the midst of its own tools
                request = request.replace(messages=(*request.messages, turn))
            elif not toolbox or any(each.name in only_declared for each in turn.tool_calls):
                return replace(outcome, answer=calls_as_answer(turn.tool_calls))
            elif self._may_go_on():
                step.outputs = await toolbox.run(turn.tool_calls, target.options["timeout"])
                pairs = zip(turn.tool_calls, step.outputs, strict=True)
                results = tuple(ToolResult(each.id, (Text(output.text),), output.is_error) for each, output in pairs)
                # A tool that was forced once must not be forced for ever.
                request = request.replace(tool_choice=None, forced_tool=None)
                request = request.replace(messages=(*request.messages, turn, Message("tool", results)))
        return None

    def _may_go_on(self) -> bool:
        if len(self._steps) >= (most := self._run.target.max_steps):
            self._end(Outcome("max_steps", f"There was no answer after max_steps={most} requests. Raise it to go on."))
        return self._ending is None

    def _end(self, ending: Outcome) -> None:
        """The first cause stands."""
        self._ending = self._ending or ending


def _answer(outcome: Outcome | None) -> Answer:
    if outcome is None:
        raise RunEnded
    return Answer(restored(outcome.answer), restored(outcome.reasoning), outcome.status)


def _in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _with_totals(total: Outcome, steps: list[_Step]) -> Outcome:
    """One row for all the steps of a run."""
    made = {step: step.call.outcome for step in steps if step.call.outcome and step.call.outcome.attempts}
    replies = [outcome for outcome in made.values() if outcome.replied]
    total.attempts = sum(outcome.attempts for outcome in made.values())
    total.retry_cost_usd = _sum(each.retry_cost_usd if each.replied else each.paid for each in made.values())
    total.started_at = min((outcome.started_at for outcome in made.values() if outcome.started_at), default=None)
    total.step_ids = sorted(outcome.run_id for outcome in made.values())  # steps side by side end in any order
    if replies or total.replied:  # a solver that asked nothing has cost nothing
        for name in _SUMMED:
            setattr(total, name, _sum(getattr(outcome, name) for outcome in replies))
    if replies:
        _describe(total, replies)
    transcript = [_recorded(number, step, outcome) for number, (step, outcome) in enumerate(made.items(), 1)]
    calls = [call for step in transcript for call in step["tool_calls"]]
    total.steps = {
        "steps": len(made),
        "tool_calls": len(calls),
        "tool_errors": sum(call["is_error"] for call in calls),
        "tool_time_s": float(sum(call["seconds"] for call in calls)),
        "transcript": write_transcript(transcript),
    }
    return total


def _describe(total: Outcome, replies: list[Outcome]) -> None:
    total.served_model, total.rates = replies[-1].served_model, replies[-1].rates
    total.server_queue_s = _sum(outcome.server_queue_s for outcome in replies)
    for name in CACHE_WRITES:
        setattr(total, name, sum(getattr(outcome, name) or 0 for outcome in replies))
    total.reasoning = "\n\n".join(outcome.reasoning for outcome in replies if outcome.reasoning)
    total.template_thinks = any(outcome.template_thinks for outcome in replies)
    kinds = {outcome.reasoning_kind for outcome in replies} - {"none"}
    total.reasoning_kind = "summary" if len(kinds) > 1 else next(iter(kinds), "none")
    for name, worst_first in _SOURCES.items():
        sources = {getattr(outcome, name) for outcome in replies}
        setattr(total, name, None if None in sources else min(sources, key=worst_first.index))
    if len(replies) == 1:  # over several requests there is no one time at which thinking gave way to the answer
        total.first_token_s, total.first_answer_s = replies[0].first_token_s, replies[0].first_answer_s


def _sum(values: Iterable[Any]) -> Any:
    """None if any part is unknown."""
    parts = list(values)
    return None if None in parts else sum(parts)


def _recorded(number: int, step: _Step, outcome: Outcome) -> Json:
    tool_calls = []
    for position, call in enumerate(outcome.turn.tool_calls if outcome.turn else ()):
        result: Json = {"result": None, "is_error": False, "seconds": 0.0}  # if it was not run
        if step.outputs:
            result = dict(zip(result, step.outputs[position], strict=True))
        tool_calls.append({"name": call.name, "arguments": call.arguments, **result})
    asked = {"step": number, "effort": step.call.target.columns["effort"], "prompt": step.prompt}
    return asked | {name: getattr(outcome, name) for name in STEP_FIELDS} | {"tool_calls": tool_calls}
