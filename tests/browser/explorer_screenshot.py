"""Take the docs' picture of the Explorer's first screen, on published runs.

python -m tests.browser.explorer_screenshot
"""

import tempfile
from pathlib import Path

from tests.browser.lab import open_lab
from tests.browser.screenshots import IMAGES


def main():
    viewport = {"width": 1200, "height": 1400}
    with (
        tempfile.TemporaryDirectory() as folder,
        open_lab(Path(folder), viewport=viewport, device_scale_factor=1.5) as lab,
    ):
        explorer = lab.show('import reasonlab as rl\nrl.Explorer(rl.example("nonobench"))')
        explorer.locator(".rl-point", has_text="deepseek-v3.2 at high").locator("circle").hover()
        box, tasks = explorer.bounding_box(), explorer.locator(".rl-tasks").bounding_box()
        lab.page.screenshot(path=IMAGES / "explorer-verdict.png", clip=box | {"height": tasks["y"] - box["y"]})


if __name__ == "__main__":
    main()
