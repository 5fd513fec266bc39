"""Take the docs' pictures: all are of real runs, recorded or published.

python -m tests.browser.screenshots [playground explorer trace-viewer budget]
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

import reasonlab as rl
from tests.browser.lab import open_lab

ROOT = Path(__file__).parents[2]
IMAGES = ROOT / "docs/images"

PLAYGROUND = 'rl.Playground(rl.example("arithmetic"), "What is (31 + 21) * 6?")'


def settle(lab):
    lab.page.evaluate("document.activeElement.blur()")
    lab.page.wait_for_timeout(3000)


def playground(lab, path):
    widget = lab.show(PLAYGROUND)
    widget.get_by_label("Side by side").check()
    widget.get_by_role("button", name="low", exact=True).click()
    expect(widget.locator(".rl-level-low")).to_be_visible()
    lab.page.mouse.move(0, 0)
    settle(lab)
    widget.screenshot(path=path)


def explorer(lab, path):
    widget = lab.show('rl.Explorer(rl.example("nonobench"), error_cost=2, calls=10_000)')
    settle(lab)
    box, tasks = widget.bounding_box(), widget.locator(".rl-tasks").bounding_box()
    lab.page.screenshot(path=path, clip=box | {"height": tasks["y"] - box["y"]})


def trace_viewer(lab, path):
    widget = lab.show('rl.TraceViewer(rl.example("riddles"), rl.example("riddles_probes"), task="tickets")')
    settle(lab)
    widget.screenshot(path=path)


def budget(_, path):
    rl.plot.budget(rl.example("riddles_probes"), rl.example("riddles")).figure.savefig(path, dpi=140)


PICTURES = {"playground": playground, "explorer": explorer, "trace-viewer": trace_viewer, "budget": budget}


def main(names):
    options = {"viewport": {"width": 1200, "height": 1400}, "device_scale_factor": 1.5}
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder), **options) as lab:
        lab.run("import reasonlab as rl")
        for name in names:
            PICTURES[name](lab, IMAGES / f"{name}.png")
            lab.clear()


if __name__ == "__main__":
    main(sys.argv[1:] or PICTURES)
