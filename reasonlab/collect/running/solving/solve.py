"""See one run through all its requests. Each is an ordinary `Runner.ask`."""

import asyncio
import json
from collections import Counter
from collections.abc import Coroutine
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.running.events import Stop
from reasonlab.collect.running.runner import Runner, Ticket
from reasonlab.collect.running.solving.question import Answer, Question, Questions
from reasonlab.collect.running.solving.tool_use import use_tools
from reasonlab.collect.running.solving.totals import Step, total_of
from reasonlab.collect.running.solving.user_code import Returned, call_user_code
from reasonlab.runs.table import with_own_names
from reasonlab.wire.tools import result_items

SEED_STRIDE = 10_000  # between identical asks, which the same seed would make one sample


class RunEnded(BaseException):
    """Raised in a solver whose run cannot go on. No `except Exception` of the solver's may make an answer of that."""


class _Ending(NamedTuple):
    status: str
    error: str | None = None
    answer: str = ""


class Solving:
    def __init__(self, run: Call, ticket: Ticket, runner: Runner, questions: Questions) -> None:
        self._run, self._ticket, self._runner, self._questions = run, ticket, runner, questions
        self._loop = asyncio.get_running_loop()
        self._steps: list[Step] = []
        self._asked: Counter[str] = Counter()
        self._under_way: set[asyncio.Task[Any]] = set()
        self._ending: _Ending | None = None

    async def solve(self) -> None:
        """Give the run its outcome. Whatever ends it, the outcome has all that its steps cost."""
        try:
            ending = await (self._by_solver() if self._run.route.solver else self._by_tools())
            self._end(ending)
            await self._wait_for_steps()  # those that a solver left behind are paid for too
        except asyncio.CancelledError:
            self._ending = _Ending("skipped", Stop.INTERRUPTED.value)
            for task in self._under_way:
                task.cancel()
            await self._wait_for_steps()
            raise
        finally:
            self._runner.leave_turn(self._ticket)
            self._run.outcome = total_of(self._steps, *self._ending or _Ending("skipped", Stop.CRASHED.value))
            self._runner.budget.learn_from(self._run)
            self._runner.recorder.keep(self._run)
        await self._runner.recorder.commit()

    def ask(self, prompt: Any, *, system: Any = None, schema: Any = None, tools: Any = None, effort: Any = None) -> Any:
        """Ask the run's model. What is left out is as the sweep has it. In an async solver, await the result.

        Args:
            prompt: Text, or a list of messages.
            system: A system prompt; "" for none.
            schema: A JSON schema or pydantic model; {} for none.
            tools: Functions that the model may call before it answers; [] for none.
            effort: Another of the model's levels.

        Returns:
            The reply, with `answer`, `reasoning` and `status`.
        """
        question = self._questions.of(self._run, prompt, system, schema, tools, effort)
        return self._ask_from_a_loop(question) if _in_a_loop() else _answer(self._submit(question).result())

    async def _ask_from_a_loop(self, question: Question) -> Answer:
        return _answer(await asyncio.wrap_future(self._submit(question)))

    def _submit(self, question: Question) -> Future[Outcome | None]:
        if self._ending:
            raise RunEnded
        return asyncio.run_coroutine_threadsafe(self._tracked(self._converse(question)), self._loop)

    async def _tracked(self, work: Coroutine[Any, Any, Outcome | None]) -> Outcome | None:
        task = asyncio.current_task()
        assert task is not None
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await work

    async def _wait_for_steps(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way)

    async def _by_tools(self) -> _Ending | None:
        run = self._run
        last = await self._converse(Question(run.task, run.route, run.route.options["tools"]))
        return _Ending(last.status, last.error, last.answer) if last else None

    async def _by_solver(self) -> _Ending:
        solver = self._run.route.solver
        assert solver is not None
        return self._ending_of(
            await call_user_code(partial(solver, pd.Series(with_own_names(self._run.task.row())), self.ask))
        )

    def _ending_of(self, returned: Returned) -> _Ending:
        redactor, value = self._run.route.redactor, returned.value
        if returned.error:
            return _Ending("error", _storable(redactor.error(f"The solver raised {returned.failure}")))
        value = value.answer if isinstance(value, Answer) else value
        if not isinstance(value, str | Number | np.bool_):
            return _Ending("error", f"The solver returned {type(value).__name__}, and must return the answer as text.")
        answer = _storable(redactor.answer(str(value).strip()))
        last = self._steps[-1].call.outcome if self._steps else None
        if last and last.counted and last.answer == answer:
            return _Ending(last.status, last.error, answer)
        return _Ending("ok", None, answer) if answer else _Ending("empty", "The solver returned no answer.")

    async def _converse(self, question: Question) -> Outcome | None:
        """Ask, and go on for as long as the model calls tools. None if the run ended first."""
        task, route, toolbox = question
        run = self._run
        same = json.dumps([route.effort, route.body(task, 0)], sort_keys=True, default=str)
        occurrence = self._asked[same]
        self._asked[same] += 1
        # Not the run's id, which is new after a kill.
        part_of = json.dumps([run.task.id, run.route.effort, occurrence])
        while self._may_go_on():
            step = Step(Call(task, route, run.repeat + SEED_STRIDE * occurrence, role="step", part_of=part_of))
            self._steps.append(step)
            await self._runner.ask_for(run, step.call, self._ticket)
            outcome = step.call.outcome
            assert outcome is not None
            if not outcome.counted:
                self._end(_Ending(outcome.status, outcome.error))
            elif not (outcome.turn and toolbox):
                return outcome
            elif self._may_go_on():
                step.results = await use_tools(step.call, toolbox, self._runner.recorder)
                results = result_items(route.api, outcome.turn.calls, step.results)
                task = replace(task, tool_turns=(*task.tool_turns, *outcome.turn.items, *results))
        return None

    def _may_go_on(self) -> bool:
        if len(self._steps) >= (most := self._run.route.max_steps):
            self._end(_Ending("max_steps", f"There was no answer after max_steps={most} requests. Raise it to go on."))
        return self._ending is None

    def _end(self, ending: _Ending | None) -> None:
        """The first cause stands."""
        self._ending = self._ending or ending


def _answer(outcome: Outcome | None) -> Answer:
    if outcome is None:
        raise RunEnded
    return Answer(outcome.answer, outcome.reasoning, outcome.status)


def _in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
