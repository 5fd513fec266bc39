"""Take the docs' pictures: all are of real runs, recorded or published.

python -m tests.browser.screenshots playground explorer
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lab import LAPTOP, open_lab

ROOT = Path(__file__).parents[2]
IMAGES = ROOT / "docs/images"

PLAYGROUND = f"""
import shutil
schema = dict(type="object", properties=dict(answer=dict(type="integer")), required=["answer"],
              additionalProperties=False)
Playground(["local/smollm3-3b", "local/smollm2-1.7b", "local/smollm2-360m"], "What is (31 + 21) * 6?", expected=312,
           schema=schema, temperature=0.6, seed=1, label="short answer",
           store=shutil.copy({str(ROOT / "notebooks/recorded.db")!r}, "runs.db"))
"""


def playground(lab):
    widget = lab.show(PLAYGROUND)
    widget.get_by_label("Side by side").check()
    widget.get_by_role("button", name="high", exact=True).click()
    expect(widget.locator(".rl-level-high")).to_be_visible()
    return widget


def explorer(lab):
    widget = lab.show('Explorer(rl.example("arithmetic"))')
    widget.get_by_label("Assume a price for").check()
    widget.get_by_role("button", name="frontier").click()
    widget.get_by_label("Task").select_option(index=1)
    expect(widget.locator(".rl-bill")).to_contain_text("assumed prices")
    return widget


def main(names):
    tall = LAPTOP | {"height": 1700}
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder), viewport=tall, device_scale_factor=1.5) as lab:
        lab.run("import reasonlab as rl\nfrom reasonlab.widgets import Explorer, Playground")
        for name in names:
            widget = {"playground": playground, "explorer": explorer}[name](lab)
            lab.page.mouse.move(0, 0)
            lab.page.evaluate("document.activeElement.blur()")
            lab.page.wait_for_timeout(3000)
            widget.screenshot(path=IMAGES / f"{name}.png")
            lab.clear()


if __name__ == "__main__":
    main(sys.argv[1:])
