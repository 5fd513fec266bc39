import os
import re
import signal
from collections import Counter
from dataclasses import dataclass

import pytest

import reasonlab as rl
from tests.standins.replies import Said
from tests.standins.server import StandIn

MODELS = {
    "openai": "openai/gpt-5.2",
    "anthropic": "anthropic/claude-opus-4-7",
    "groq": "groq/openai/gpt-oss-20b",
    "azure": "azure/gpt-5.2",
}


def number_in(body):
    return int(re.search(r"Echo (\d+)", str(body))[1])


def echo(request):
    if "Echo" not in str(request.body):
        return Said().to(request)
    return Said(str(number_in(request.body)), input_tokens=20, answer_tokens=100).to(request)


@dataclass
class Study:
    server: StandIn
    model: str | rl.Model

    @property
    def batches(self):
        return self.server.batches

    def sweep(self, tasks=6, efforts="low", **options):
        numbers = range(tasks) if isinstance(tasks, int) else tasks
        prompts, expected = [f"Echo {each}" for each in numbers], list(map(str, numbers))
        return rl.sweep(
            prompts, self.model, efforts, **{"expected": expected, "batch": True, "progress": False} | options
        )

    def stopped(self, *arguments, **options):
        """A sweep that the user stops at its first look at a batch."""

        def stop(stage):
            if stage == "poll":
                self.batches.before = lambda stage: None
                os.kill(os.getpid(), signal.SIGINT)

        usual, self.batches.polls_to_end, self.batches.before = self.batches.polls_to_end, float("inf"), stop
        runs = self.sweep(*arguments, **options)
        self.batches.polls_to_end = usual
        return runs

    def times_paid(self):
        """For each task, once every batch has run."""
        for job in self.batches.jobs:
            if job.state is None:
                self.batches.end(job)
        return Counter(map(number_in, [*self.server.bodies, *self.batches.ran]))


@pytest.fixture
def study(built_in, clock, notices):
    def start(provider="openai", respond=echo, **fields):
        name = MODELS[provider]
        fields |= {"serves": "gpt-5.2"} if provider == "azure" else {}
        return Study(built_in(provider, respond), rl.Model(name.partition("/")[2], provider, **fields))

    return start


@pytest.fixture(params=["openai", "anthropic"])
def either(request, study):
    """On each of the two batch APIs."""
    return study(request.param)
