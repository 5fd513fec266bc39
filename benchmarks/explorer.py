"""How quickly the widgets answer a click or a drag in JupyterLab, and how much a stream sends, beside plain ipywidgets.

python -m benchmarks.explorer [--peer FOLDER] [--only-drag]
"""

import argparse
import statistics
import tempfile
from pathlib import Path
from unittest.mock import patch

from ipywidgets import HTML, Widget

from reasonlab.widgets.parts.pane import Pane
from tests.browser.lab import open_lab
from tests.widgets.standin import StandIn

CLICKS, DRAGS = 6, 20
PLOTS = ("frontier", "tradeoff", "tokens", "latency", "tasks")

SETUP = """
import io
import ipywidgets
import reasonlab as rl
from matplotlib.figure import Figure
from reasonlab.widgets import Explorer, Playground
from tests.analysis.tables import full_table

def plain_explorer(runs):
    toggle, image = ipywidgets.ToggleButton(True, description="medium"), ipywidgets.Image()

    def redraw(_=None):
        chosen = runs if toggle.value else runs[runs["effort"] != "medium"]
        by_task = chosen.groupby(["model", "effort", "task"], observed=True)[["cost_usd", "reasoning_tokens"]].mean()
        figure = Figure((8.6, 5.4), layout="constrained")
        ax = figure.add_subplot(xlabel="tokens", ylabel="cost", yscale="log")
        for model, own in by_task.groupby(["model", "effort"], observed=True).agg(["mean", "sem"]).groupby("model"):
            cost = own["cost_usd"]
            ax.errorbar(own["reasoning_tokens", "mean"], cost["mean"], cost["sem"], marker="o", label=model)
        ax.legend()
        figure.savefig(png := io.BytesIO(), format="png")
        image.value = png.getvalue()

    toggle.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([toggle, image]).add_class("rl")

def plain_slider(runs):
    means = runs.groupby(["model", "effort"], observed=True)[["cost_usd", "score"]].mean()
    slider = ipywidgets.FloatLogSlider(0.01, min=-4, max=1, step=0.01)
    verdict, image = ipywidgets.HTML(), ipywidgets.Image()

    def redraw(_=None):
        totals = means["cost_usd"] + slider.value * (1 - means["score"])
        figure = Figure((6, 3.7), layout="constrained")
        ax = figure.add_subplot(xlabel="cost", ylabel="score", xscale="log")
        ax.scatter(means["cost_usd"], means["score"])
        ax.scatter(*means.loc[totals.idxmin()], s=300, facecolor="none", edgecolor="black")
        figure.savefig(png := io.BytesIO(), format="png")
        image.value = png.getvalue()
        verdict.value = f'<p class="rl-verdict">{totals.idxmin()}: {totals.min()}</p>'

    slider.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([slider, verdict, image]).add_class("rl")
"""

# From the click until the last change of the page is painted. What was waited for is some text, or else a new plot.
TIME_A_CLICK = """(button, awaited) => new Promise((resolve) => {
    const root = button.closest(".rl"), plot = root.querySelector("svg.rl-svg"), start = performance.now();
    let arrived = false, timer;
    const changed = (event) => {
        const redrawn = event.type === "load" || root.querySelector("svg.rl-svg") !== plot;
        arrived ||= awaited ? root.textContent.includes(awaited) : redrawn;
        requestAnimationFrame(() => setTimeout(() => {
            const elapsed = performance.now() - start;
            clearTimeout(timer);
            if (arrived) timer = setTimeout(() => (observer.disconnect(), resolve(elapsed)), 250);
        }));
    };
    const observer = new MutationObserver(changed);
    observer.observe(root, {subtree: true, childList: true});
    root.addEventListener("load", changed, {capture: true, once: true});
    button.click();
})"""

# From the next move of the pointer until the last change of the page, after the verdict's, is painted.
WATCH_A_DRAG = """(root) => { window.dragged = new Promise((resolve) => {
    const verdict = () => root.querySelector(".rl-verdict").textContent, before = verdict();
    let start, timer;
    document.addEventListener("mousemove", () => start = performance.now(), {capture: true, once: true});
    const observer = new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => {
        const elapsed = performance.now() - start;
        clearTimeout(timer);
        if (verdict() !== before) timer = setTimeout(() => (observer.disconnect(), resolve(elapsed)), 250);
    })));
    observer.observe(root, {subtree: true, childList: true});
}) }"""


def button(widget, name):
    return widget.get_by_role("button", name=name, exact=True)


def report(name: str, times: list[float]) -> None:
    print(f"  {name:44} median {statistics.median(times):4.0f} ms, slowest {max(times):4.0f} ms", flush=True)


def toggle_times(widget) -> list[float]:
    return [button(widget, "medium").evaluate(TIME_A_CLICK) for _ in range(CLICKS + 1)][1:]


def time_toggles(lab, models: int, name: str) -> None:
    lab.run(f"runs = full_table(models={models}, tasks={1_250 // models}, repeats=2)")
    print(f"A level's toggle on 10,000 made-up runs of {4 * models} settings, from click to screen")
    report("plain ipywidgets, pandas and matplotlib", toggle_times(lab.show("plain_explorer(runs)")))
    lab.clear()
    explorer = lab.show("Explorer(runs)")
    explorer.locator("svg.rl-svg, img").wait_for()
    for folded in explorer.get_by_role("button", name="Filters").all():
        folded.click()
    for plot in PLOTS:
        if "mod-active" not in button(explorer, plot).get_attribute("class"):
            button(explorer, plot).evaluate(TIME_A_CLICK)
        report(f"{name}, {plot}", toggle_times(explorer))
    lab.clear()


def time_explorer(checkout: Path, name: str, settings: list[int]) -> None:
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        lab.run(f"import sys; sys.path.insert(0, {str(checkout)!r})\n{SETUP}")
        assert str(checkout) in lab.run("print(rl.__file__)").locator("pre").inner_text()
        for count in settings:
            time_toggles(lab, count // 4, name)


def drag_times(widget, drags: int) -> list[float]:
    """Of each move in one drag, which jumps to and fro so that the pick keeps changing."""
    page, handle = widget.page, widget.locator(".noUi-handle")
    handle.hover()
    track, times = widget.locator(".noUi-base").bounding_box(), []
    page.mouse.down()
    for move in range(drags):
        widget.evaluate(WATCH_A_DRAG)
        share = 0.05 + 0.9 * (0.382 * move % 1)
        page.mouse.move(track["x"] + share * track["width"], track["y"])
        times.append(page.evaluate("window.dragged"))
    page.mouse.up()
    return times


def time_drags(lab, tasks: int, drags: int) -> None:
    lab.run(f"runs = full_table(models=10, tasks={tasks}, repeats=2)\nruns['part'] = runs['task'].factorize()[0] % 3")
    print(f"The cost of a wrong answer on {80 * tasks:,} made-up runs of 40 settings, from a move to the screen")
    shown = {
        "plain ipywidgets, pandas and matplotlib": "plain_slider(runs)",
        "Explorer": "Explorer(runs)",
        "Explorer, the overview of three groups": "Explorer(runs, by='part')",
    }
    for name, code in shown.items():
        report(name, drag_times(lab.show(code), drags))
        lab.clear()


def time_stop(lab) -> None:
    with StandIn() as server:
        server.flowing.clear()
        playground = lab.show(f"Playground(rl.Model('m', rl.Provider('standin', {server.url!r}), efforts=['low']))")
        times = []
        for _ in range(CLICKS):
            button(playground, "Run").click()
            playground.locator(".rl-badge", has_text="thinking").wait_for()
            times.append(button(playground, "Stop").evaluate(TIME_A_CLICK, "stopped"))
    print("Stop, in mid-stream from a stand-in server")
    report("Playground", times)


def count_bytes() -> None:
    trace = "".join(f"Step {number}. {'word ' * 40}\n\n" for number in range(500))[:100_000]
    pane, plain = Pane("Reasoning"), HTML()
    ways = {
        "one plain HTML widget": lambda text: setattr(plain, "value", text),
        "a Playground's pane": lambda text: pane.show(text, note="", tone="live", count="", growing=True),
    }
    print("Updates sent for a 100,000-character trace that grows by 40 characters at a time")
    for name, show in ways.items():
        sizes: list[int] = []
        with patch.object(
            Widget, "_send", lambda _, message, buffers=None, sizes=sizes: sizes.append(len(str(message)))
        ):
            for end in range(40, len(trace) + 1, 40):
                show(trace[:end])
        print(f"  {name:44} {sum(sizes) / 1e6:6.1f} MB, the largest {max(sizes) / 1e3:.1f} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="another checkout of reasonlab, whose Explorer is timed too")
    parser.add_argument("--settings", type=int, nargs="+", default=[8, 40], help="multiples of 4")
    parser.add_argument("--only-drag", action="store_true", help="time only the cost of a wrong answer")
    parser.add_argument("--tasks", type=int, default=625, help="of the table that is dragged, at 80 runs each")
    parser.add_argument("--drags", type=int, default=DRAGS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        lab.run(SETUP)
        time_drags(lab, arguments.tasks, arguments.drags)
    if arguments.only_drag:
        return
    time_explorer(Path(__file__).resolve().parents[1], "Explorer", arguments.settings)
    if arguments.peer:
        time_explorer(arguments.peer.resolve(), "The peer's Explorer", arguments.settings)
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        lab.run(SETUP)
        time_stop(lab)
    count_bytes()


if __name__ == "__main__":
    main()
