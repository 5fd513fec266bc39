"""Run the real Inspect on its mock model, and leave the logs in the working folder for test_real_inspect.py."""

import json
import os
import re
from pathlib import Path


def main():
    os.environ |= {"INSPECT_DISPLAY": "none", "XDG_DATA_HOME": str(Path("data").absolute())}
    os.environ |= {"XDG_CACHE_HOME": str(Path("cache").absolute()), "INSPECT_CACHE_DIR": str(Path("cache").absolute())}

    from inspect_ai import Task, eval, score
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.log import ProvenanceData, invalidate_samples, write_eval_log
    from inspect_ai.model import (
        ContentReasoning,
        ContentText,
        ModelCost,
        ModelInfo,
        ModelOutput,
        ModelUsage,
        get_model,
        set_model_info,
    )
    from inspect_ai.scorer import includes, match, model_graded_qa
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import tool

    name = "mockllm/model"
    cost = ModelCost(input=1, output=10, input_cache_read=0.1, input_cache_write=2)
    set_model_info(name, ModelInfo(cost=cost))

    def used(output, prompt, generated, **more):
        total = prompt + generated + more.get("input_tokens_cache_read", 0) + more.get("input_tokens_cache_write", 0)
        output.usage = ModelUsage(input_tokens=prompt, output_tokens=generated, total_tokens=total, **more)
        return output

    def adds(messages, tools, tool_choice, config):
        """Odd sums need a high effort. The same model grades, as it does by default."""
        if "GRADE" in messages[-1].text:
            return used(ModelOutput.from_content(name, "GRADE: C"), 1000, 7)
        number, is_deep = int(re.search(r"\d+", messages[-1].text)[0]), config.reasoning_effort == "high"
        answer = 2 * number if is_deep or number % 2 == 0 else 99
        thought = ContentReasoning(reasoning="Add them. " * (100 if is_deep else 7))
        output = ModelOutput.from_content(name, [thought, ContentText(text=str(answer))])
        reasoning = 300 if is_deep else 20
        cache = {"input_tokens_cache_read": 60, "input_tokens_cache_write": 10}
        return used(output, 30, reasoning + 5, reasoning_tokens=reasoning, **cache)

    def ends(messages, tools, tool_choice, config):
        if messages[-1].text == "broken":
            raise RuntimeError("no connection")
        reason = {"long": "max_tokens", "rude": "content_filter", "silent": "stop"}[messages[-1].text]
        return used(ModelOutput.from_content(name, "", stop_reason=reason), 10, 5)

    def looks_up(messages, tools, tool_choice, config):
        if messages[-1].role == "tool":
            return used(ModelOutput.from_content(name, messages[-1].text), 20, 5)
        return used(ModelOutput.for_tool_call(name, "stock", {"item": "bolt"}), 10, 5)

    @tool
    def stock():
        async def execute(item: str):
            """Count an item.

            Args:
                item: Its name.
            """
            return "347"

        return execute

    def sums(count=6, seed=None, **options):
        dataset = MemoryDataset(
            [
                Sample(f"What is {n} + {n}?", target=str(2 * n), metadata={"parity": "odd" if n % 2 else "even"})
                for n in range(1, count + 1)
            ]
        )
        if seed:
            dataset.shuffle(seed)
        return Task(dataset, name="sums", **{"scorer": match()} | options)

    def run(folder, task, respond=adds, **options):
        return eval(task, get_model(name, custom_outputs=respond, memoize=False), log_dir=folder, **options)[0]

    accuracy = {}
    for seed, (effort, log_format) in enumerate({"low": "eval", "high": "json"}.items(), 1):
        task = sums(scorer=[match(), model_graded_qa()], epochs=2)
        log = run("efforts", task, reasoning_effort=effort, log_format=log_format, max_tokens=1000 * seed)
        accuracy[effort] = log.results.scores[0].metrics["accuracy"].value
        run("shuffled", sums(seed=seed), reasoning_effort=effort)
    Path("accuracy.json").write_text(json.dumps(accuracy))

    endings = [Sample(prompt, target="1") for prompt in ("long", "rude", "silent", "broken")]
    run("endings", Task(endings, scorer=match()), ends, fail_on_error=False)
    run(
        "tools",
        Task([Sample("Bolts?", target="347")], solver=[use_tools(stock()), generate()], scorer=match()),
        looks_up,
    )
    model = get_model(name, custom_outputs=adds)  # one object, since its arguments are part of the cache's key
    for _ in range(2):
        eval(sums(1, solver=generate(cache=True)), model, log_dir="cached")
    scored = score(run("rescored", sums()), includes(), action="append", model=name)
    write_eval_log(scored, "rescored/scored.eval")
    log = run("invalidated", sums(2))
    write_eval_log(invalidate_samples(log, [log.samples[1].uuid], ProvenanceData(author="ann", reason="leaked")))
    run("costly", sums(1), cost_limit=1e-9)


if __name__ == "__main__":
    main()
