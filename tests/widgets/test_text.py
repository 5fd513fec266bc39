from html.parser import HTMLParser

import pytest
from ipywidgets import Widget

from reasonlab.widgets.parts.chunks import LONGEST, chunks
from reasonlab.widgets.parts.markup import to_html
from reasonlab.widgets.parts.pane import Pane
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


@pytest.mark.parametrize("source", [r"$\frac{1}{$", r"$\def\a{\a\a}\a$", "$" + "{" * 490 + "$"])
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
