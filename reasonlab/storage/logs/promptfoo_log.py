"""promptfoo's JSON output as runs: one for each test, prompt and provider."""

from typing import Any

from reasonlab.display.wording import listing, plural
from reasonlab.storage.logs.config import read_config
from reasonlab.storage.logs.promptfoo_output import split_output
from reasonlab.storage.logs.promptfoo_providers import Providers, model_name
from reasonlab.storage.logs.reply import Tokens, reply_cells, status_of
from reasonlab.storage.logs.run import Json, Log, LoggedRun, amount, as_text, digest, plain_values

_ERROR = 2  # of `failureReason`; 1 is a failed assertion
_LONGEST_LABEL = 40


def is_promptfoo_output(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    summary = _summary(document)
    return isinstance(summary.get("results"), list) and "version" in summary and "eval" not in document


def read_promptfoo(name: str, document: Json) -> Log:
    summary = _summary(document)
    results = sorted(summary["results"], key=lambda result: (result.get("promptIdx", 0), result.get("testIdx", 0)))
    providers = Providers((document.get("config") or {}).get("providers"), summary.get("prompts") or [], results)
    log = Log(name, "promptfoo", str(summary.get("timestamp", "")), [])
    unmatched, guessed = set(), 0
    for number, result in enumerate(results):
        config = providers.config_of(result)
        run, is_guessed = _run(result, config or {})
        run.cells["run_id"] = digest([document.get("evalId"), log.created, number, run.cells, run.ways], 32)
        run.cells["started_at"] = summary.get("timestamp")
        log.runs.append(run)
        unmatched |= {run.cells["model"]} if config is None else set()
        guessed += is_guessed
    if unmatched:
        log.notices.append(
            f"{name} does not say how {listing(sorted(unmatched))} was configured, so its effort is 'auto' and its "
            "settings may be pooled. List the providers in promptfoo's main configuration, each with its own label."
        )
    if guessed:
        log.notices.append(
            f"promptfoo joins reasoning and answer with a blank line. In {plural(guessed, 'run')} of {name} there are "
            "several, so where the answer begins is a guess. Scores and token counts do not depend on it."
        )
    if unchecked := sum((each.get("gradingResult") or {}).get("reason") == "No assertions" for each in results):
        log.notices.append(f"{plural(unchecked, 'run')} in {name} had no assertions, which promptfoo scores as 1.")
    return log


def _summary(document: Json) -> Json:
    """The command's file holds what the library returns, under `results`."""
    inner = document.get("results")
    return inner if isinstance(inner, dict) else document


def _run(result: Json, provider_config: Json) -> tuple[LoggedRun, bool]:
    provider, prompt, test = result["provider"], result["prompt"], result.get("testCase") or {}
    response, grading = result.get("response") or {}, result.get("gradingResult") or {}
    config = read_config(provider_config)
    if (of_prompt := read_config(prompt.get("config") or {})).effort_fields:
        config = of_prompt._replace(options=config.options)
    tokens = _tokens(response)
    texts, is_guessed = split_output(response, tokens)
    # promptfoo writes 0 where it has no price, and in some releases for a reply from its cache.
    cost = amount(response.get("cost", result.get("cost"))) or None
    # Each repeat has a `testIdx` of its own, so a test is known by what it holds.
    variables = {
        name: value for name, value in (test.get("vars") or result.get("vars") or {}).items() if name[:1] != "_"
    }
    checks = [(check.get("type"), check.get("value")) for check in test.get("assert") or ()]
    question = digest([variables, test.get("description"), checks])
    equal_to = [as_text(value) for kind, value in checks if kind == "equals"]
    model = model_name(provider)
    cells = {
        "task": question,
        "prompt": as_text(prompt.get("raw")),
        "expected": equal_to[0] if len(equal_to) == 1 else None,
        "repeat": 0,
        "model": model,
        "provider": provider["id"].partition(":")[0],
        "served_model": (response.get("metadata") or {}).get("model"),
        **config.cells(),
        **_status(result, has_answer=bool(texts.answer)),
        **reply_cells(texts, tokens),
        "latency_s": _seconds(result),
        "cost_usd": cost,
        "cost_source": "listed" if cost else None,
        "retry_cost_usd": 0.0,
        "judge_cost_usd": None if (grading.get("tokensUsed") or {}).get("total") else 0.0,
    }
    label = as_text(prompt.get("label") or prompt.get("display"))
    ways = config.options | {"prompt": _shortened(label), "label": provider.get("label") or None}
    scores = {} if cells["error"] else _scores(result)
    return LoggedRun(cells, "", question, ways, config.budget, scores, plain_values(variables)), is_guessed


def _tokens(response: Json) -> Tokens:
    """Of a reply from promptfoo's own cache, most providers keep only the total, which `cached` repeats."""
    usage = response.get("tokenUsage") or {}
    details = usage.get("completionDetails") or {}
    cached = details.get("cacheReadInputTokens") or (None if response.get("cached") else usage.get("cached"))
    counts = (usage.get("prompt"), cached, usage.get("completion"), details.get("reasoning"), usage.get("total"))
    return Tokens(*map(amount, counts))


def _seconds(result: Json) -> float | None:
    response, milliseconds = result.get("response") or {}, amount(result.get("latencyMs"))
    usage = response.get("tokenUsage") or {}
    is_cached = response.get("cached") or (usage.get("cached") and usage["cached"] == usage.get("total"))
    return milliseconds / 1000 if milliseconds and not is_cached else None


def _status(result: Json, *, has_answer: bool) -> Json:
    """The field `error` also holds the reason of a failed assertion, which is a wrong answer and no error."""
    response = result.get("response")
    if not response or response.get("error"):
        return {
            "status": "error",
            "error": as_text((response or {}).get("error") or result.get("error")) or "No reply.",
        }
    finish, raw = response.get("finishReason"), response.get("raw")
    if isinstance(raw, dict) and (raw.get("incomplete_details") or {}).get("reason") == "max_output_tokens":
        finish = "length"
    status = "refused" if response.get("isRefusal") else status_of(finish, has_answer=has_answer)
    grading_failed = result.get("failureReason") == _ERROR and has_answer
    return {"status": status, "error": as_text(result.get("error")) if grading_failed else None}


def _scores(result: Json) -> dict[str, float | None]:
    named = {name: value for name, value in (result.get("namedScores") or {}).items() if isinstance(value, int | float)}
    ours = {"assertions": result.get("score"), "pass": float(bool(result.get("success")))}
    return ours | {f"{name}_metric" if name in ours else name: value for name, value in named.items()}


def _shortened(label: str) -> str:
    """A prompt with no label of its own goes by its whole text."""
    words = " ".join(label.split())
    return words if words == label and len(words) <= _LONGEST_LABEL else f"{words[:30]}… {digest(label, 6)}"
