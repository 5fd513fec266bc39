"""What the notebooks show to someone who only reads them, and what a student meets in the lesson."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from tests.standins.replies import any_provider

FOLDER = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize("name", ["1-quick-start", "4-your-own-prompts", "3-agent"])
def test_a_widget_has_left_its_results(name):
    cells = nbformat.read(FOLDER / f"{name}.ipynb", 4).cells
    (cell,) = [cell for cell in cells if cell.cell_type == "code" and re.search("Playground|Explorer", cell.source)]
    saved = cell.outputs[1].data["text/html"]  # the first is the widget itself
    assert all(each in saved for each in ("<table", "data:image/png", "smollm3-3b"))


def test_the_lesson_shows_no_result_until_it_is_unfolded():
    cells = nbformat.read(FOLDER / "7-lesson.ipynb", 4).cells
    questions = [number for number, cell in enumerate(cells) if "**Predict:**" in cell.source]
    assert len(questions) == 6
    for number in questions:
        assert re.search(r"^## \d\. .*\?$", cells[number].source, re.MULTILINE)
        (output,) = cells[number + 1].outputs
        assert re.sub("<details>.*</details>|<[^>]*>", "", output.data["text/html"], flags=re.DOTALL) == (
            "Make your prediction first."
        )
        assert cells[number + 2].source.startswith("<details>")


@pytest.mark.slow
@pytest.mark.parametrize("live", [False, True])
def test_the_lessons_solutions_work_for_another_model_with_other_levels(built_in, live):
    built_in("llamacpp", any_provider)
    notebook = nbformat.read(FOLDER / "7-lesson.ipynb", 4)
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    first.source += f"\nLIVE, MODEL = {live}, rl.Model('another', 'llamacpp', efforts=['low', 'high'])"
    solutions = re.findall(r"```python\n(.*?)```", notebook.cells[-1].source, re.DOTALL)
    notebook.cells += [new_code_cell(code) for code in solutions]
    NotebookClient(notebook).execute()
    assert [bool(cell.outputs) for cell in notebook.cells[-4:]] == [True] * 4
