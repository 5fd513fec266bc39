"""Pictures, conversations and tool calls, wherever a task is shown."""

import html
import json
import re
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from PIL import Image

import reasonlab as rl
from reasonlab.cli.show import runs_table
from reasonlab.report import section
from reasonlab.tasks.preview import prompt_html, prompt_label
from tests.standins.tools import Calls
from tests.tasks.test_conversations import HISTORIES, STOCK
from tests.widgets.driving import control, having, markup, text
from tests.widgets.pictured import CALL, CALL_AS_READ, RED, column, conversation_about, invoice, runs_of
from tests.widgets.test_playground import press

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.fixture
def scan():
    invoice().save("march.png")
    return str(Path("march.png").resolve())


def pictures(page):
    return [Image.open(BytesIO(b64decode(data))) for data in re.findall(r'src="data:image/jpeg;base64,(.*?)"', page)]


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def viewer_of(runs):
    asked = runs.iloc[0]
    probes = rl.example("riddles_probes").assign(prompt=asked.prompt, expected=CALL)
    return rl.TraceViewer(rl.example("riddles").assign(attachments=asked.attachments), probes)


EVERYWHERE = pytest.mark.parametrize(
    "show",
    [
        lambda runs: markup(rl.Explorer(runs)),
        lambda runs: rl.Explorer(runs)._static_html(),
        lambda runs: markup(viewer_of(runs)),
        lambda runs: viewer_of(runs)._static_html(),
        lambda runs: section(runs, "traces").html,
    ],
    ids=["explorer", "saved explorer", "viewer", "saved viewer", "report"],
)


@EVERYWHERE
def test_a_file_is_shown_until_it_changes_or_goes(show, scan):
    runs = runs_of(scan)
    assert [picture.size for picture in pictures(show(runs))] == [(576, 720)]
    invoice("yellow").save(scan)
    assert "march.png has changed since the run" in show(runs)
    Path(scan).unlink()
    assert "march.png was not found" in show(runs)


@EVERYWHERE
def test_a_conversation_reads_as_turns(show, scan):
    page = show(runs_of(prompt=conversation_about(scan)))
    assert 'User Image Pay <i>this</i>. Assistant balance(account="main") Tool result 70 euros' in words(page)
    assert CALL_AS_READ in words(page)
    assert '"arguments"' not in words(page)
    assert len(pictures(page)) == 1


@pytest.mark.parametrize("api", HISTORIES)
def test_each_format_reads_the_same(api):
    prompt = json.dumps(HISTORIES[api])
    assert words(prompt_html(prompt)) == 'User Nuts? Assistant Thought: Count them. stock(item="nut") Tool result 7'
    assert prompt_label(prompt) == "Nuts?"


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    invoice().convert("RGB").rotate(90, expand=True).save("a.jpg", exif=exif)
    (picture,) = pictures(prompt_html("", column("a.jpg")))
    assert picture.getpixel((500, 20)) == pytest.approx(RED, abs=8)


@pytest.mark.parametrize(("mode", "colour", "grey"), [("RGBA", (0, 0, 0, 0), 196), ("I;16", 100 * 257, 100)])
def test_transparency_is_not_black_and_deep_grey_is_not_white(mode, colour, grey):
    Image.new(mode, (9, 9), colour).save("a.png")
    (picture,) = pictures(prompt_html("", column("a.png")))
    assert picture.getpixel((4, 4)) == pytest.approx((grey,) * 3, abs=3)


def test_a_pdf_shows_its_first_page():
    invoice().convert("RGB").save("a.pdf", save_all=True, append_images=[Image.new("RGB", (99, 99))] * 2)
    page = prompt_html("", column("a.pdf"))
    assert words(page) == "a.pdf, 3 pages"
    assert pictures(page)[0].getpixel((20, 20)) == pytest.approx(RED, abs=8)


def test_a_url_stays_text():
    page = prompt_html("", column("https://example.com/a.png"))
    assert (words(page), "<img" in page) == ("Not fetched: https://example.com/a.png", False)


def test_pictures_and_turns_are_bounded(scan):
    page = prompt_html("", column(*[scan] * 9))
    assert (len(pictures(page)), "and 3 more files" in page) == (6, True)
    page = prompt_html(json.dumps(json.loads(conversation_about(scan)) * 20))
    assert (len(pictures(page)), "30 turns left out" in page) == (6, True)


def test_a_file_that_is_gone_comes_from_the_store_if_that_is_there(hosted, scan):
    tasks = rl.read_tasks(pd.DataFrame({"prompt": ["q"], "scan": [scan]}), images="scan")
    rl.sweep(tasks, hosted()[1], "low", store="runs.db")
    Path(scan).unlink()
    runs = rl.load("runs.db")
    assert len(pictures(section(runs, "traces").html)) == 1
    elsewhere = runs.assign(attachments=runs.attachments.str.replace("runs.db", "absent.db"))
    assert "march.png was not found" in section(elsewhere, "traces").html
    assert not Path("absent.db").exists()


@pytest.mark.parametrize("cell", ["see mail", "[1]", '[{"path": "march.png"}]', '[{"url": "march.png"}]', pd.NA])
def test_a_column_that_a_sweep_did_not_write_shows_no_file(cell, scan):
    assert not pictures(prompt_html("q", cell))


def test_a_damaged_inline_image_is_named():
    Path("a.png").write_text("no picture")
    assert "Image cannot be shown." in prompt_html(conversation_about("a.png"))


def test_pickers_tell_tasks_apart_by_their_files_and_show_no_json(scan):
    invoice().save("april.png")
    runs = [runs_of(scan), runs_of("april.png", task="t2"), runs_of(prompt=conversation_about(scan), task="t3")]
    assert [label for label, _ in control(rl.Explorer(pd.concat(runs)), "Task").options] == [
        "t1: [march.png] What is the total?",
        "t2: [april.png] What is the total?",
        "t3: Pay <i>this</i>.",
    ]


def test_a_plot_labels_a_conversation_by_its_question(scan):
    runs = [runs_of(prompt=conversation_about(scan), task="0123abcd"), runs_of(task="4567abcd")]
    labels = {each.get_text() for each in rl.plot.tasks(pd.concat(runs)).texts if each.get_gid() == "task"}
    assert labels == {"Pay <i>this</i>.", "What is the total?"}


def test_a_call_to_a_declared_tool_reads_well_in_the_playground_and_the_terminal(hosted, capsys):
    wanted = {"name": "stock", "arguments": {"item": "*nut*"}}
    _, model = hosted(Calls([("stock", {"item": "*nut*"})]).to)
    playground = rl.Playground(model, "Nuts?", "low", tools=[STOCK], expected=json.dumps(wanted))
    press(playground, "Run")
    assert "✓ right" in text(playground, "rl-meter")
    assert 'stock(item="*nut*")' in text(playground, "rl-answer")
    assert 'stock(item="*nut*")' in text(having(playground, "rl-cell")[0])
    assert '"arguments"' not in text(playground)
    runs_table(playground.runs)
    assert capsys.readouterr().out.count('stock(item="*nut*")') == 2


@pytest.mark.slow
def test_a_reports_notebook_holds_the_picture_and_runs_again_without_the_file(scan):
    def outputs():
        return "".join(out.data["text/html"] for cell in notebook.cells for out in cell.get("outputs", ()))

    notebook = nbformat.read(rl.write_report(runs_of(scan), "report.ipynb"), 4)
    assert len(pictures(outputs())) == 1
    Path(scan).unlink()
    NotebookClient(notebook).execute()
    assert "march.png was not found" in outputs()
