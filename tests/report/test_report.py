import html
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import reasonlab as rl
from reasonlab.plot.png import Image
from reasonlab.report import section

HOSTILE = "<script>alert(1)</script> ![x](http://example.com/x) $a$ '''\"\"\" {{ 7*7 }} %%bash"


@pytest.fixture
def runs():
    rows = [
        {
            "task": f"t{task}",
            "effort": effort,
            "score": float(effort != "off" or task < 4),
            "output_tokens": tokens,
            "cost_usd": tokens / 1e5,
        }
        for task in range(12)
        for effort, tokens in (("off", 10), ("low", 100), ("high", 400))
    ]
    same = {"model": "a/m", "status": "ok", "cost_source": "assumed", "tokens_source": "estimated", "latency_s": 1.0}
    return pd.DataFrame(rows).assign(**same, prompt="Why?", reasoning="Hmm.", answer="So.")


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("reasonlab.report.write.render_image", lambda *_, **__: Image(b"png", "A plot.", 1))


def text_of(runs, **options):
    page = rl.write_report(runs, "report.html", **options).read_text("utf-8")
    return html.unescape(re.sub(r"\s+", " ", re.sub(r"(?s)<style>.*</style>|<[^>]+>", " ", page)))


def test_the_recommendation_and_the_money_come_first(runs, no_plots):
    failed = runs.head(1).assign(status="error", error="HTTP 500: boom", cost_usd=None)
    text = text_of(pd.concat([runs, failed]), calls_per_month=100_000)
    wanted = [
        "Use a/m at low: 75% cheaper than high",
        "100,000 calls a month would cost about $100 with a/m at low, against $400 with a/m at high",
        "The picture",
        "Cost per right answer",
        "a/m at low → high deeper 100 → 400 × 4.00",
        "Hmm.",
        "The sample is 12 tasks",
        "1 call failed",
        "In 36 of 36 runs, reasoning tokens are estimated",
        "worked out from assumed prices",
    ]
    places = [text.index(each) for each in wanted]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("dropped", "said"),
    [
        (["score"], "from $0.10 with a/m at off to $4.00 with a/m at high"),
        (["cost_usd", "cost_source"], "time stands in for money"),
        (
            ["score", "cost_usd", "latency_s", "output_tokens", "status", "answer", "reasoning"],
            "These runs hold no text",
        ),
    ],
)
def test_it_adapts_to_what_is_missing(runs, no_plots, dropped, said):
    text = text_of(runs.drop(columns=dropped))
    assert said in text
    assert not re.search(r"\bnan\b|<NA>|\$0\b(?!\.)", text)


def test_one_run_makes_a_report(runs):
    assert "There is one prompt" in text_of(runs.head(1))


def test_the_page_is_one_file_with_no_code_and_text_stays_text(runs):
    hostile = runs.assign(prompt=HOSTILE, answer=HOSTILE, reasoning=HOSTILE, model="<b>$m$</b>")
    page = rl.write_report(hostile, "report.html", title=HOSTILE).read_text("utf-8")
    assert not re.search("<script|<b>|<link|rl\\.plot", page)
    assert [source[:14] for source in re.findall(r'src="([^"]*)"', page)] == ["data:image/png"] * 6
    assert HOSTILE in html.unescape(page)


def test_the_notebook_keeps_text_out_of_markdown_and_has_its_outputs(runs, no_plots):
    notebook = nbformat.read(rl.write_report(runs.assign(answer=HOSTILE), "report.ipynb"), 4)
    nbformat.validate(notebook)
    assert "script" not in "".join(cell.source for cell in notebook.cells[1:])
    assert all(cell.outputs for cell in notebook.cells[1:] if cell.cell_type == "code")
    assert "<script" not in Path("report.ipynb").read_text("utf-8")


@pytest.mark.slow
def test_the_notebook_runs_again_elsewhere_to_the_same_result(runs, tmp_path_factory):
    path = rl.write_report(
        runs.assign(answer=HOSTILE), "report.ipynb", title=HOSTILE, baseline=("a/m", "off"), calls_per_month=5
    )
    written, again = nbformat.read(path, 4), nbformat.read(path, 4)
    NotebookClient(again, resources={"metadata": {"path": tmp_path_factory.mktemp("elsewhere")}}).execute()

    def shown(notebook):
        outputs = [out.data for cell in notebook.cells for out in cell.get("outputs", ())]
        # A plot is drawn again at another resolution, with the same alt text.
        return [(re.sub(r' (src|width)="[^"]*"', "", out["text/html"]), "image/png" in out) for out in outputs]

    assert shown(again) == shown(written)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "r.pdf"}, r"\.html, \.ipynb"),
        ({"margin": 5}, "margin"),
        ({"calls_per_month": -1}, "calls"),
        ({"baseline": ("x", "low")}, "x"),
    ],
)
def test_bad_options_write_nothing(runs, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.write_report(runs, **{"path": "r.html"} | options)
    assert not list(Path().iterdir())


def test_a_reader_can_check_the_prices(tmp_path):
    priced = rl.reprice(rl.example("arithmetic"), {"local/smollm3-3b": rl.Price(0.15, 0.6)})
    page = rl.write_report(priced, tmp_path / "r.html", price_note="From <Acme>, 2026-01-05.").read_text("utf-8")
    assert "The costs of local/smollm3-3b come to $0.15 for input and $0.60 for output, per million tokens." in page
    assert "From &lt;Acme&gt;, 2026-01-05." in page
    priced.loc[priced["cost_usd"].idxmax(), "cost_usd"] *= 2
    assert "per million" not in rl.write_report(priced, tmp_path / "r.html").read_text("utf-8")


def test_a_setting_that_won_only_by_having_a_price_is_not_recommended_or_billed_as_the_pick(no_plots):
    runs = rl.reprice(rl.example("arithmetic"), {"local/smollm2-360m": rl.Price(1, 4)})
    text = text_of(runs)
    assert "No setting is recommended. Find the cost of local/smollm3-3b at high" in text
    assert "it scores 25%" not in text
    assert "Not ranked (unknown cost)" in text


def test_the_plots_have_alt_text_in_both_formats(runs):
    page = rl.write_report(runs, "report.html").read_text("utf-8")
    notebook = nbformat.read(rl.write_report(runs, "report.ipynb"), 4)
    outputs = "".join(out.data["text/html"] for cell in notebook.cells for out in cell.get("outputs", ()))
    for markup in (page, outputs):
        alts = re.findall(r'<img [^>]*alt="([^"]*)"[^>]* src=', markup)
        assert len(alts) == 6
        assert "a/m at low: 100% at $0.001" in alts[1]


def test_it_says_what_a_limit_on_tokens_would_have_saved_in_both_formats(no_plots):
    runs = rl.example("simpleqa").query("model == 'gemini-3-flash-preview'")
    lost = runs["score"].where(runs["output_tokens"] > 1250, 0).mean()
    assert f"{100 * lost:.1f}" == "1.7"
    text = text_of(runs, calls_per_month=100_000, margin=0.02)
    assert re.search(r"gemini-3-flash-preview at auto 1,250 \$241 \(63%\) 1.7 \(up to 2.1\) 5%", text)
    assert "chosen on these same runs" in text
    notebook = rl.write_report(runs, "report.ipynb", margin=0.02).read_text("utf-8")
    assert all(part in notebook for part in ("## What a limit on tokens would save", "(63%)", "these same runs"))
    assert "1,250" not in section(runs, "limits", margin=0.01).html


def test_a_limit_that_would_save_no_money_is_left_out(runs, no_plots):
    wasteful = runs["score"].eq(0) & runs["task"].eq("t11")
    saving = runs.assign(
        output_tokens=runs["output_tokens"].mask(wasteful, 5000), cost_usd=runs["cost_usd"].mask(wasteful, 0.05)
    )
    assert "limit on tokens" in text_of(saving)
    for table in (runs, saving.assign(cost_usd=0.0), saving.drop(columns="cost_usd"), saving.assign(model="xai/m")):
        assert "limit on tokens" not in text_of(table)
        assert "limit on tokens" not in rl.write_report(table, "report.ipynb").read_text("utf-8")
        assert "no limit on tokens" in section(table, "limits").html


@pytest.mark.parametrize(
    ("first_lacks", "second_lacks"),
    [
        (["cost_usd"], ["output_tokens"]),
        (["cost_usd", "latency_s"], ["output_tokens", "cost_usd"]),
        (["score"], ["cost_usd", "latency_s"]),
    ],
)
def test_models_that_have_different_measures_make_one_report(runs, first_lacks, second_lacks):
    first, second = runs.drop(columns=first_lacks), runs.drop(columns=second_lacks).assign(model="b/m")
    page = rl.write_report(pd.concat([first, second]), "report.html").read_text("utf-8")
    assert all(each in page for each in ("a/m", "b/m", "data:image/png"))
