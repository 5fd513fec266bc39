import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reasonlab.answers import symbolic
from reasonlab.answers.reading import read, read_maths


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (r"\boxed{(4, \frac{\pi}{6})}", r"\left( 4, \frac{\pi}{6} \right)"),
        (r"\boxed{3 \frac{1}{4}}", r"3\frac{1}{4}"),
        (r"\boxed{\frac{13}{4}}", r"3\frac{1}{4}"),
        ("It is 3 1/4 cups.", "3.25"),
        (r"\boxed{0.333333}", r"\frac{1}{3}"),
        (r"\boxed{1 + 3y}", "3y + 1"),
        ("The answer is 1 + 3y.", "3y + 1"),
        ("So the derivative is 3y+1, as we wanted.", "3y + 1"),
        ("3*y + 1", "3y + 1"),
        ("Expanding gives\n$$\ny^2 - 1\n$$", "(y-1)(y+1)"),
        (r"The answer is $\sqrt{20}$, since $4 \cdot 5 = 20$.", r"2\sqrt5"),
        ("The length is 2√5.", r"2\sqrt{5}"),
        ("sqrt(20)", r"2\sqrt{5}"),
        ("The answer is π/4.", r"\frac{\pi}{4}"),
        (r"\boxed{2^{10}}", "1024"),
        (r"\boxed{y = 7}", "7"),
        (r"\boxed{7}", "$y=7$"),
        (r"\boxed{f(t) = t^2 + 1}", "1 + t^2"),
        (r"\boxed{-4, 9}", "9,-4"),
        (r"The roots are $\boxed{9}$ and $\boxed{-4}$.", "9,-4"),
        (r"The answer is $9$ or $-4$.", "9,-4"),
        (r"\boxed{y = 9 \text{ or } y = -4}", "9,-4"),
        (r"\boxed{(-\infty, 2) \cup (3, \infty)}", r"$(-\infty,2)\cup(3,+\infty)$"),
        (r"So \boxed{[0,1]}", "[0, 1]"),
        (r"\boxed{-3i + 4}", "4 - 3i"),
        (r"\boxed{\begin{pmatrix} 1/2 \\ 3 \end{pmatrix}}", r"\begin{pmatrix} 0.5 \\ 3 \end{pmatrix}"),
        (r"\boxed{45}", r"45^\circ"),
        (r"\boxed{12 \text{ cm}^2}", "12"),
        (r"\boxed{12}", r"12 \text{ cm}"),
        (r"\boxed{\$1,250.00}", "1250"),
        (r"\boxed{40\%}", "40"),
        (r"\boxed{\text{Maria}}", r"\text{Maria}"),
        (r"\boxed{37_9}", "37_9"),
        (r"So $\boxed{58}$.", "058"),
        (r"\boxed{\frac{\sqrt{\frac{1}{4}}}{\frac{1}{\sqrt{4}}}}", "1"),
        (r"\boxed{5}. Wait, I dropped a sign. The answer is -5.", "-5"),
        (r"\boxed{18}. The answer is divisible by 3.", "18"),
        (r"\boxed{18}" "\nTo check the answer: 9 x 2 is 18, and 18 - 2 is 16.", "18"),
        (r"\boxed{18}" + "\nA long check follows, with 7 steps." * 500, "18"),
        ("2 x 4 = 8\n#### 8\n\nQuestion: What is 1 + 1?\nAnswer: 2\n#### 2", "8"),
        ("The answer is $2\\sqrt{4}$.", "4"),
    ],
)
def test_equal_maths_is_right(answer, expected):
    assert read(answer, expected).right


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (r"\boxed{y^2 + 3y + 1}", "3y + 1"),
        ("The answer is y^2 + 3y + 1.", "3y + 1"),
        (r"\boxed{5 + 4\pi}", r"4\pi"),
        (r"\boxed{4\pi}", "4"),
        (r"\boxed{4y}", "4"),
        (r"\boxed{4!}", "4"),
        (r"\boxed{(2, 1)}", "(1, 2)"),
        (r"\boxed{(0, 1)}", "[0, 1)"),
        (r"\boxed{9}", "9,-4"),
        (r"\boxed{9} or \boxed{-4}", "-4"),
        (r"\boxed{y = 9, y = -4}", "-4"),
        (r"\boxed{0.33}", r"\frac{1}{3}"),
        (r"\boxed{\frac{31}{4}}", r"3\frac{1}{4}"),
        (r"\boxed{0.0000001}", "0.0000002"),
        (r"\boxed{2 \times 10^{-9}\pi}", r"3 \times 10^{-9}\pi"),
        (r"\boxed{2-0}", "3-1"),
        ("The answer is 3y.", "3"),
    ],
)
def test_other_maths_is_wrong(answer, expected):
    assert not read(answer, expected).right


def test_a_list_keeps_its_order_where_the_question_asks_for_one():
    assert [read(answer, "1, 2, 3", "Sort 2, 3 and 1.").right for answer in ("1,2,3", "3, 2, 1")] == [True, False]


def test_the_questions_own_sum_is_no_answer():
    assert not read(r"\boxed{17 \times 23}", "391", "What is 17 * 23?").right


def test_the_maths_grader_takes_any_expected_answer_for_maths():
    assert read_maths(r"\boxed{B \cdot A}", "A B").right
    assert read_maths(r"\boxed{0.5}", r"Halve it to get $\boxed{\frac12}$.").right


def test_a_formula_that_never_ends_is_wrong_and_the_next_is_graded(monkeypatch):
    monkeypatch.setattr(symbolic, "TIME_LIMIT_S", 0.3)
    reading = read(r"\boxed{9^{9^{9^{9}}} + 1}", r"\sqrt{2}")
    assert (reading.right, "could not be compared" in reading.note) == (False, True)
    monkeypatch.undo()
    assert read(r"\boxed{\sqrt{50}}", r"5\sqrt{2}").right


@pytest.mark.parametrize("form", ["{}", r"\boxed{{{}}}", r"\boxed{{\text{{{}}}}}", "The answer is ${}$.", "1 + {}"])
def test_an_answer_is_never_run_as_code(form):
    code = f"__import__('pathlib').Path({str(Path('ran').absolute())!r}).touch()"
    assert not read(form.format(code), "y + 1").right
    assert not Path("ran").exists()


def test_any_thread_may_grade():
    with ThreadPoolExecutor(4) as threads:
        readings = threads.map(lambda n: read(rf"\boxed{{y + {n % 2} + {n}}}", f"{n} + y"), range(8))
        assert [reading.right for reading in readings] == [True, False] * 4


def test_the_library_is_not_loaded_into_the_users_process():
    script = "import sys, reasonlab as rl; assert rl.graders.math()('y+y', {'expected': '2y'}); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-W", "error", "-c", script], capture_output=True, text=True, check=True)
    assert (run.stderr, {"sympy", "math_verify"} & set(run.stdout.split())) == ("", set())
