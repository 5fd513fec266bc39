import re
from html.parser import HTMLParser

import pytest
from ipywidgets import Widget

from reasonlab.widgets.parts.markup import to_html
from reasonlab.widgets.parts.pane import LONGEST, Pane, chunks
from tests.widgets.driving import text


def elements(markup):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: found.append((name, dict(attributes)))
    parser.feed(markup)
    return found


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![a](picture.png) [b](javascript:alert(1)) <mailto:a@b.c>",
        "![a][b]\n\n[b]: picture.png",
        "&lt;img src=x&gt;",
        r"$\text{<img src=x onerror=alert(1)>}$",
        r"$\text{&#x3C;img src=x&#x3E;}$",
        r"$\href{javascript:alert(1)}{x}$",
        r"$\style{background:url(picture.png)}{x}$",
        r'$\color{red" onclick="alert(1)}{x} \hspace{1em" onclick="alert(1)}$',
        r"$\frac{<img src=x>$",
        '```"><img src=x>\n<script>\n```',
    ],
)
def test_a_models_text_can_load_and_run_nothing(source):
    found = elements(to_html(source))
    assert found
    for name, attributes in found:
        assert name in ("p", "br", "pre", "code") or name.startswith("m")
        assert set(attributes) <= {"display", "class", "stretchy", "mathvariant", "width"}


@pytest.mark.parametrize("source", ["$x^2$", "$ x^2 $", r"\(x^2\)", "$$x^2$$", "So:\n\\[\nx^2\n- 1\n\\]\nthen"])
def test_each_spelling_of_maths_is_typeset(source):
    assert "<msup><mi>x</mi><mn>2</mn></msup>" in to_html(source)


@pytest.mark.parametrize("source", ["It costs $5 and $10.", "From $5-$10", "$ 5 or $ 6", "3*4*5 = 60", "2**3 + 2**4"])
def test_prices_and_products_stay_as_written(source):
    assert to_html(source) == f"<p>{source}</p>\n"


def test_markdown_is_rendered():
    names = [name for name, _ in elements(to_html("**a**\n\n- b\n\n|c|\n|-|\n|d|"))]
    assert {"strong", "li", "table"} <= set(names)


@pytest.mark.parametrize(
    "source",
    [
        r"$\frac{1}{$",
        r"$\def\a{\a\a}\a$",
        "$" + "{" * 490 + "$",
        r"$\unheardof{2}$",
        r"$2\text{\AA}$",
        r"$\begin{tabular}{c}1\\2\end{tabular}$",
        r"$\xcancel{2}$",
        r"$\frac{1\\2}{3}$",
    ],
)
def test_maths_that_cannot_be_read_is_shown_as_its_source(source):
    assert to_html(source) == f"<p><code>{source}</code></p>\n"


@pytest.mark.parametrize("unit", ["A line.\n\n", "A line.\n", "word ", "字", "$$\na\n\nb\n$$\n\n", "$$ "])
def test_chunks_are_bounded_lose_nothing_and_stay_put(unit):
    source = unit * (20_000 // len(unit))
    whole = chunks(source)
    assert "".join(whole) == source
    assert max(map(len, whole)) <= LONGEST
    settled = chunks(source[:12_345])[:-1]
    assert len(settled) > 1
    assert whole[: len(settled)] == settled


def test_no_cut_breaks_code_or_maths():
    for chunk in chunks("```\n" + "**code**\n\n" * 1000 + "```"):
        assert {name for name, _ in elements(to_html(chunk))} == {"pre", "code"}
    assert not any("$" in to_html(chunk) for chunk in chunks("Then\n\n$$\na\n\n+ b\n$$\n\n" * 200))


def test_a_growing_text_is_not_sent_again(monkeypatch):
    trace = "".join(f"Step {number}. {'word ' * 40}\n\n" for number in range(500))[:100_000]
    pane, sent = Pane("Reasoning"), []
    pane.show(trace[:-20], note="", tone="quiet", count="", growing=True)
    monkeypatch.setattr(Widget, "_send", lambda _, message, buffers=None: sent.append(len(str(message))))
    pane.show(trace, note="", tone="quiet", count="", growing=True)
    assert 0 < sum(sent) < LONGEST
    assert text(pane.widget, "rl-text") == " ".join(trace.split())


def rows(source):
    return [re.sub("<[^>]*>", "", row) for row in re.findall("<mtr>.*?</mtr>", to_html(source))]


@pytest.mark.parametrize("around", ["$$ {} $$", "\\[\n{}\n\\]", "${}$", "So:\n{}", r"$$\boxed{{{}}}$$"])
@pytest.mark.parametrize("environment", ["aligned", "align", "align*", "split", "gathered", "cases"])
@pytest.mark.parametrize("line_break", [r"\\", r"\\[2pt]"])
def test_maths_of_several_lines_has_a_row_for_each(around, environment, line_break):
    latex = rf"\begin{{{environment}}} 17 + 20 &= 37 {line_break} 17 + 3 &= 20 \end{{{environment}}}"
    assert rows(around.format(latex)) == ["17+20=37", "17+3=20"]


def test_lines_with_no_environment_are_rows_too():
    assert rows(r"$$ 10v = 160 \\ v = 16 $$") == ["10v=160", "v=16"]


@pytest.mark.parametrize(
    ("source", "reads"),
    [
        (r"$5% + 3% = 8%$", "5%+3%=8%"),
        (r"$\$5 + \text{\$6}$", "$5+$6"),
        (r"$$\$5$$", "$5"),
        (r"$a \not= b$", "a\N{NOT EQUAL TO}b"),
        (r"$\mathbb R$", "\N{DOUBLE-STRUCK CAPITAL R}"),
        (r"\boxed{\frac{3}{4}}", "34"),
    ],
)
def test_maths_loses_and_gains_no_sign(source, reads):
    assert re.sub("<[^>]*>", "", to_html(source)).strip() == reads


def test_bars_rules_and_equation_numbers_keep_their_meaning():
    assert '<mrow data-rules="above"><mrow><mn>142857</mn>' in to_html(r"$0.\overline{142857}$")
    assert re.findall('data-rules="below"><mn>(.*?)<', to_html(r"\begin{array}{r}1\\2\\\hline 3\end{array}")) == ["2"]
    assert '<mn>4</mn><mspace width="2em"></mspace><mtext>(1)' in to_html(r"$x = 4 \tag{1}$")
