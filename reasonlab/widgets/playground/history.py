"""All that a playground has run, and what that cost."""

from collections.abc import Iterable

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.options import Options, is_capped
from reasonlab.collect.planning.route import Route
from reasonlab.collect.running.budget import Budget
from reasonlab.tasks.task import Task
from reasonlab.widgets.playground.job import Job
from reasonlab.widgets.playground.trial import Trial
from reasonlab.wording import dollars, plural


class History:
    def __init__(self, options: Options) -> None:
        self.trials: list[Trial] = []
        self.job: Job | None = None
        self._options = options
        self._budget = Budget(options)

    @property
    def busy(self) -> bool:
        return bool(self.job and not self.job.done)

    def start(self, task: Task, routes: Iterable[Route]) -> Job:
        """A setting that has answered this prompt before makes its next repeat."""
        calls = [Call(task, route, self.answers(task.prompt, route)) for route in routes]
        self.job = Job(calls, self._options, self._budget)
        self.trials = [*self.trials, *(Trial(call, self.job) for call in calls)]
        return self.job

    def answers(self, prompt: str, route: Route) -> int:
        return sum(trial.counted for trial in self._of(prompt, route))

    def latest(self, prompt: str, route: Route) -> Trial | None:
        """A call that was never sent does not hide one that was paid for."""
        trials = self._of(prompt, route)
        shown = [trial for trial in trials if not trial.never_sent] or [trial for trial in trials if trial.outcome]
        return shown[-1] if shown else None

    def spending(self) -> tuple[str, str]:
        """The total, and what else must be known of it."""
        options, spent = self._options, self._budget.spent
        sent = [trial.call for trial in self.trials if trial.newly_sent]
        free = [call for call in sent if call.route.profile.self_hosted and not call.route.profile.tariff]
        unknown = [call for call in sent if _cost_is_unknown(call, billed=call not in free)]
        # Under a cap, a call of unknown cost is counted at a guess.
        guessed = bool(unknown) and is_capped(options) and all(call.route.profile.tariff for call in unknown)
        total = dollars(spent.usd)
        if unknown and not spent.usd:
            total = "an unknown amount"
        elif unknown:
            total = f"about {total}" if guessed else f"at least {total}"
        most_usd, most_tokens = options["max_cost"], options["max_total_tokens"]
        cap = "" if most_usd is None else f" of {dollars(most_usd)}"
        under_way = self.job.calls if self.job else ()
        remarks = {
            plural(len(sent), "call"): bool(sent) and len(free) < len(sent),
            f"{plural(len(free), 'self-hosted call')}, no bill": bool(free),
            f"{len(unknown)} of unknown cost" + ", counted at a guess" * guessed: bool(unknown),
            "calls under way not yet counted": self.busy and any(c.route.profile.tariff for c in under_way),
            "assumed prices": any(call.route.profile.model.price for call in sent),
            f"{spent.tokens:,.0f} of {most_tokens or 0:,} tokens": most_tokens is not None,
        }
        return f"Spent {total}{cap}", "; ".join(remark for remark, applies in remarks.items() if applies)

    def _of(self, prompt: str, route: Route) -> list[Trial]:
        return [trial for trial in self.trials if trial.call.route is route and trial.call.task.prompt == prompt]


def _cost_is_unknown(call: Call, *, billed: bool) -> bool:
    assert call.outcome is not None
    return (billed and call.outcome.paid is None) or call.outcome.judge_cost_usd is None
