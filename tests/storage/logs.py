"""Small logs in the shapes that Inspect and promptfoo write."""

import json
import zipfile
from pathlib import Path

MODEL = "acme/m"
TAGGED = ["<think>Add.</think>4", "[THINK]Add.[/THINK]4", "<thinking>Add.</thinking>\n4", "Add.\n</think>\n\n4"]


def usage(prompt=10, output=5, **more):
    return {"input_tokens": prompt, "output_tokens": output, "total_tokens": prompt + output} | more


def sample(id=1, content="4", used=None, value="C", **fields):
    output = {"model": "m", "choices": [{"message": {"role": "assistant", "content": content}, "stop_reason": "stop"}]}
    asked = {"id": id, "epoch": 1, "input": f"Question {id}", "target": "4"}
    scores = {"match": {"value": value}}
    return asked | {"output": output, "scores": scores, "model_usage": {MODEL: used or usage()}} | fields


def inspect_log(path, *samples, config=None, status="success", **spec):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    spec = {"task": "quiz", "task_id": path.stem, "created": "2026-10-01T10:00:00+00:00", "model": MODEL} | spec
    header = {"version": 2, "status": status, "eval": spec, "plan": {"steps": [], "config": config or {}}}
    if path.suffix == ".json":
        path.write_text(json.dumps(header | {"samples": samples}))
        return path
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json" if status == "started" else "header.json", json.dumps(header))
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each))
    return path


def result(test=0, column=0, provider="openai:chat:m", label="", response=None, question=None, **fields):
    reply = {"output": "4", "tokenUsage": {"prompt": 10, "completion": 5, "total": 15}, "cost": 0.01}
    return {
        "provider": {"id": provider, "label": label},
        "prompt": {"raw": f"Question {test}", "label": "{{q}}"},
        "testCase": {"vars": {"q": question or f"Question {test}"}, "assert": [{"type": "equals", "value": "4"}]},
        "testIdx": test,
        "promptIdx": column,
        "response": reply | (response or {}),
        "latencyMs": 1500,
        "success": True,
        "score": 1,
    } | fields


def promptfoo_output(*results, providers=("openai:chat:m",), columns=(), path="output.json"):
    summary = {"version": 3, "timestamp": "2026-10-01T10:00:00.000Z", "prompts": columns, "results": results}
    Path(path).write_text(json.dumps({"evalId": path, "results": summary, "config": {"providers": providers}}))
    return path
