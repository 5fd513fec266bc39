"""A run's steps, one below the other: thought, call, result, answer."""

from reasonlab.display.wording import amount, dollars
from reasonlab.runs.transcript import Step
from reasonlab.tasks.preview import conversation_html, readable
from reasonlab.widgets.parts.frame import tag

SHOWN_CHARACTERS = 4000  # of each text


def transcript_html(steps: list[Step], *, prompt: str | None) -> str:
    return "".join(_step(step, prompt) for step in steps)


def _step(step: Step, own_prompt: str | None) -> str:
    parts = [_asked(step["prompt"])] if step["prompt"] not in (None, own_prompt) else []
    parts += [_part("Thought", step["reasoning"], "thought")] if step["reasoning"] else []
    if step["answer"]:
        parts.append(_part("Said" if step["tool_calls"] else "Answer", readable(step["answer"]), "said"))
    for call in step["tool_calls"]:
        parts.append(_part("Call", f"{call['name']} {call['arguments']}", "call"))
        result = "The run ended before the tool was run." if call["result"] is None else call["result"]
        parts.append(_part("Result", result, "failed" if call["is_error"] else "result"))
    parts += [_part(step["status"].capitalize(), step["error"], "failed")] if step["error"] else []
    title = tag("b", f"Step {step['step']}") + tag("small", _figures(step))
    return f'<div class="rl-step"><div class="rl-step-title">{title}</div>{"".join(parts)}</div>'


def _asked(prompt: str) -> str:
    if turns := conversation_html(prompt):
        return f'<div class="rl-part rl-part-asked">{tag("small", "Asked")}{turns}</div>'
    return _part("Asked", prompt, "asked")


def _figures(step: Step) -> str:
    figures = [step["effort"]]
    figures += [amount(step[name], name) for name in ("output_tokens", "latency_s") if step[name] is not None]
    figures += [dollars(step["cost_usd"])] if step["cost_usd"] is not None else []
    return " · ".join(figures)


def _part(label: str, text: str, kind: str) -> str:
    left_out = len(text) - SHOWN_CHARACTERS
    shown = text if left_out <= 0 else f"{text[:SHOWN_CHARACTERS]} [{left_out:,} more characters are in steps(runs)]"
    return f'<div class="rl-part rl-part-{kind}">{tag("small", label)}{tag("div", shown)}</div>'
