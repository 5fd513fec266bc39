"""Drawn invoices, and runs that asked about them."""

import json
from base64 import b64encode
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from reasonlab.tasks.media import as_column, read_attachment

CALL = json.dumps({"name": "pay", "arguments": {"to": "<b>Acme</b> *Ltd*", "amount": 12.5}})
CALL_AS_READ = 'pay(to="<b>Acme</b> *Ltd*", amount=12.5)'
RED = (200, 30, 30)


def invoice(paper="white"):
    """Its top is red."""
    image = Image.new("RGBA", (800, 1000), paper)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 800, 150), RED)
    pen.text((50, 200), "INVOICE 2041\n\nNuts, 100    8.00\nBolts, 20    4.50\n\nTotal    12.50", "black", font_size=52)
    return image


def conversation_about(file):
    url = f"data:image/png;base64,{b64encode(Path(file).read_bytes()).decode()}"
    asked = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "Pay <i>this</i>."}]
    call = {"id": "1", "type": "function", "function": {"name": "balance", "arguments": '{"account": "main"}'}}
    turns = [
        {"role": "user", "content": asked},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "70 euros"},
    ]
    return json.dumps(turns)


def column(*locations):
    return as_column(locations, [read_attachment(each) for each in locations])


def runs_of(*files, prompt="What is the total?", task="t1"):
    same = {"task": task, "model": "a/m", "status": "ok", "prompt": prompt, "answer": CALL, "expected": CALL}
    runs = pd.DataFrame(same | {"effort": ["low", "high"], "score": [0.0, 1.0], "output_tokens": [10, 90]})
    return runs.assign(attachments=column(*files) if files else None)
