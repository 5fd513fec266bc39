"""Images and PDFs, from a task file to the request, the cap and the store."""

import base64
import json
import random
from contextlib import closing
from pathlib import Path

import pandas as pd
import PIL.Image
import pytest

import reasonlab as rl
from reasonlab.storage.opening import open_store
from reasonlab.tasks.media import attachments_of
from tests.standins.replies import Said


def draw(name, size=(64, 48), seed=0, pages=1):
    image = PIL.Image.frombytes("L", size, random.Random(seed).randbytes(size[0] * size[1]))
    image.save(name, **({"save_all": True, "append_images": [image] * (pages - 1)} if name.endswith(".pdf") else {}))
    return base64.b64encode(Path(name).read_bytes()).decode()


def tasks_of(*names, **columns):
    pd.DataFrame({"prompt": "What is the total?", "scan": names, **columns}).to_csv("tasks.csv", index=False)
    return rl.read_tasks("tasks.csv", images="scan")


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_each_format_gets_them_in_its_own_words(hosted, api):
    png, pdf, url = draw("a.png"), draw("b.pdf"), "https://example.com/c.jpg"
    png_url, pdf_url = f"data:image/png;base64,{png}", f"data:application/pdf;base64,{pdf}"
    wanted = {
        "chat": [
            {"type": "image_url", "image_url": {"url": png_url}},
            {"type": "file", "file": {"filename": "b.pdf", "file_data": pdf_url}},
            {"type": "image_url", "image_url": {"url": url}},
        ],
        "responses": [
            {"type": "input_image", "image_url": png_url, "detail": "auto"},
            {"type": "input_file", "filename": "b.pdf", "file_data": pdf_url},
            {"type": "input_image", "image_url": url, "detail": "auto"},
        ],
        "messages": [
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": png}},
            {
                "type": "document",
                "source": {"type": "base64", "media_type": "application/pdf", "data": pdf},
                "title": "b.pdf",
            },
            {"type": "image", "source": {"type": "url", "url": url}},
        ],
    }
    server, model = hosted(api=api)
    runs = rl.sweep(tasks_of("a.png", "b.pdf", url), model, "low", concurrency=1, template="{prompt} Be brief.")
    assert [request.prompt[0] for request in server.requests] == wanted[api]
    assert {request.prompt[1]["text"] for request in server.requests} == {"What is the total? Be brief."}
    assert (runs.task.nunique(), png in runs.to_csv()) == (3, False)


def test_the_type_comes_from_the_bytes_and_not_from_the_name(hosted):
    draw("a.jpg")
    Path("a.jpg").rename("a.png")
    assert "data:image/jpeg;base64,…" in rl.plan(tasks_of("a.png"), hosted()[1], "low").request[0]


def test_the_cap_counts_pixels_and_pages_and_not_bytes(hosted, notices):
    draw("a.png", (1024, 1024))
    draw("b.pdf", pages=20)
    _, model = hosted(Said(input_tokens=1300).to)
    runs = rl.sweep(tasks_of("a.png"), model, "low", repeats=30, max_tokens=100, max_cost=0.06)
    assert (list(runs.status), notices()) == (["ok"] * 30, "")
    assert list(rl.sweep(tasks_of("b.pdf"), model, "low", max_tokens=100, max_cost=0.06).status) == ["skipped"]


@pytest.mark.parametrize("is_inline", [False, True])
def test_the_store_holds_an_image_once_and_gives_it_back(hosted, is_inline):
    data = draw("a.png", (500, 500))
    inline = [[{"role": "user", "content": [{"type": "input_image", "image_url": f"data:image/png;base64,{data}"}]}]]
    server, model = hosted()
    for _ in range(2):
        rl.sweep(inline if is_inline else tasks_of("a.png"), model, repeats=10, store="runs.db")
    assert len(server.requests) == 20
    assert Path("runs.db").stat().st_size < 3 * len(data)
    Path("a.png").unlink()
    run = rl.load("runs.db").iloc[0]
    with closing(open_store("runs.db")) as store:
        (kept,) = store.request(run.run_id).attachments()
    assert kept.media.data == base64.b64decode(data)
    assert attachments_of(run.prompt, run.get("attachments")) == (kept,)


def test_a_changed_image_is_asked_again_and_a_moved_one_is_not(hosted):
    server, model = hosted()
    for name, seed in (("a.png", 0), ("moved.png", 0), ("moved.png", 1)):
        draw(name, seed=seed)
        rl.sweep(tasks_of(name), model, "low", store="runs.db")
    assert len(server.requests) == 2


def test_a_solver_and_a_judge_with_no_expected_answer_are_shown_the_image(hosted):
    data = draw("a.png")
    (server, model), (court, judge) = hosted(), hosted(Said("VERDICT: CORRECT").to, name="court")
    grader = rl.graders.judge(judge)
    runs = rl.sweep(tasks_of("a.png"), model, "low", solver=lambda task, ask: ask("Read it."), grader=grader)
    rl.grade(runs, grader)
    rl.grade(runs.assign(expected="7"), grader)
    assert [data in json.dumps(body) for body in server.bodies + court.bodies] == [True, True, True, False]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: Path("b.png").unlink(), "b.png"),
        (lambda: Path("b.png").write_text("no picture"), "b.png cannot be sent: it is not a whole PNG"),
        (lambda: Path("b.png").write_bytes(Path("b.png").read_bytes()[:900]), "b.png cannot be sent: it is not a"),
        (lambda: Path("b.png").write_bytes(b"%PDF-1.7 and no more"), "b.png cannot be sent: it is not a whole"),
        (lambda: Path("b.png").write_bytes(bytes(50_000_001)), "b.png cannot be sent: it has 50 MB"),
        (lambda: PIL.Image.new("1", (6000, 6000)).save("b.png"), "b.png cannot be sent: it has more than 31 million"),
        (lambda: draw("b.png", (8001, 2)), "'b-.* cannot be sent to anthropic/.*a side of 8,001 pixels"),
    ],
)
def test_a_missing_unreadable_or_oversized_file_is_named_before_any_call(built_in, notices, spoil, cause):
    server = built_in("anthropic")
    draw("a.png"), draw("b.png")
    tasks = tasks_of("a.png", "b.png")
    spoil()
    with pytest.raises(rl.InputError, match=cause):
        rl.sweep(tasks, "anthropic/claude-opus-4-6")
    assert not server.requests


def test_a_pdf_at_a_url_is_refused_on_the_format_that_takes_none(hosted):
    with pytest.raises(rl.InputError, match="takes no file by its URL"):
        rl.plan(tasks_of("https://example.com/a.pdf?page=1"), hosted()[1])


def test_a_task_file_cannot_have_local_files_sent_unasked(hosted, notices):
    data = draw("private.png")
    Path("tasks.jsonl").write_text(json.dumps({"prompt": "q", "attachments": [str(Path("private.png").resolve())]}))
    server, model = hosted()
    rl.sweep(rl.read_tasks("tasks.jsonl"), model, "low")
    assert data not in json.dumps(server.bodies)
    assert "images=" in notices()
