"""A thought that the chat template opened and the token limit cut off has no marker, and so looks like an answer."""

from collections.abc import Sequence

from reasonlab.collect.call import Call
from reasonlab.collect.outcome import CUT_BEFORE_ANSWER, Outcome
from reasonlab.inline_reasoning import ALWAYS_THINKING


def may_be_thought(call: Call) -> bool:
    """Whether the reply was cut off with no sign of reasoning apart from its text."""
    outcome, start = call.outcome, call.request.continuation
    if outcome is None or outcome.status != "truncated" or outcome.reasoning or not outcome.answer:
        return False
    was_counted = outcome.tokens_source == "reported" and bool(outcome.reasoning_tokens)
    is_held_to_schema = call.request.schema is not None and outcome.answer.startswith(("{", "["))
    return not (was_counted or is_held_to_schema or (start and start.is_closed))


def refile_thoughts(calls: Sequence[Call]) -> list[Call]:
    """File such text as reasoning, where the model or any other reply of its setting shows that it is.

    Returns the calls that were changed.
    """
    thinking = {call.target for call in calls if call.outcome and call.outcome.template_thinks}
    found = [call for call in calls if may_be_thought(call) and (call.target in thinking or _starts_in_thought(call))]
    for call in found:
        assert call.outcome is not None
        _refile(call.outcome)
    return found


def _starts_in_thought(call: Call) -> bool:
    always_thinks = ALWAYS_THINKING.search(call.target.profile.model.id) and call.target.effort != "off"
    return bool(always_thinks or call.request.continuation)


def _refile(outcome: Outcome) -> None:
    outcome.reasoning, outcome.answer, outcome.reasoning_kind = outcome.answer, "", "full"
    outcome.error, outcome.first_answer_s = CUT_BEFORE_ANSWER, None
    if outcome.output_tokens is not None:
        outcome.reasoning_tokens, outcome.answer_tokens, outcome.tokens_source = outcome.output_tokens, 0, "derived"
