"""Real JupyterLab in headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

LAPTOP = {"width": 1366, "height": 768}
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}


class Lab:
    def __init__(self, page, folder):
        self.page, self._folder = page, folder
        (folder / "lesson.ipynb").write_text(nbformat.writes(nbformat.v4.new_notebook()))
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        self._open()

    def _open(self):
        self._command("docmanager:open", path="lesson.ipynb", kernel={"name": "python3"})
        self.page.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'", timeout=60_000
        )

    def run(self, code):
        """The output area of a new last cell, once that has run."""
        self.page.evaluate(
            """async (source) => {
                const notebook = jupyterapp.shell.currentWidget.content, cells = notebook.model.sharedModel;
                cells.addCell({cell_type: "code", source, metadata: {trusted: true}});
                notebook.activeCellIndex = cells.cells.length - 1;
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            code,
        )
        areas = self.page.locator(".jp-OutputArea")
        return areas.nth(areas.count() - 1)

    def show(self, code):
        """The widget that this code displays."""
        output = self.run(code)
        expect(output).not_to_contain_text("Traceback")
        widget = output.locator(".rl:not(.rl-static)")
        expect(widget).to_be_visible(timeout=30_000)
        widget.scroll_into_view_if_needed()
        return widget

    def run_again(self, *, from_end):
        self.page.evaluate(
            """async (fromEnd) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = notebook.widgets.length - fromEnd;
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            from_end,
        )

    def reload(self):
        self.save()
        self.page.reload()
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        self._open()

    def save(self):
        """The notebook, as it now is on disk."""
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        return nbformat.read(self._folder / "lesson.ipynb", 4)

    def clear(self):
        """A reloaded page fetches every open widget, and gives up if earlier tests have left thousands."""
        self.run("import ipywidgets\nipywidgets.Widget.close_all()")
        self.page.evaluate("""() => {
            const cells = jupyterapp.shell.currentWidget.content.model.sharedModel;
            cells.deleteCellRange(1, cells.cells.length);
        }""")

    def theme(self, name):
        self._command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {name}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0, timeout=15_000)

    def _command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
        )


@contextmanager
def open_lab(folder, **page_options):
    chromium = shutil.which("chromium")
    if not chromium:
        raise RuntimeError("These tests need `chromium` on PATH.")
    with _server(folder) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=_QUIET, ignore_default_args=["--hide-scrollbars"]
        )
        page = browser.new_page(**{"viewport": LAPTOP} | page_options)
        page.goto(url)
        yield Lab(page, folder)
        browser.close()


def _is_written(home):
    """On a busy machine, the file with the server's address may still be empty."""
    return any(file.stat().st_size for file in home.glob("jpserver-*.json"))


@contextmanager
def _server(folder):
    home, token = folder / ".jupyter", secrets.token_hex()
    for plugin, settings in _SETTINGS.items():
        file = home / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))
    environment = {name: value for name, value in os.environ.items() if not name.endswith(("_API_KEY", "_BASE_URL"))}
    environment |= dict.fromkeys(
        ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"), str(home)
    )
    environment |= {"JUPYTER_TOKEN": token, "PYTHONPATH": str(Path(__file__).parents[2])}
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    flags += ["--LabApp.extension_manager=readonly", "--ServerApp.jpserver_extensions=jupyter_lsp=False"]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *flags], cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + 60
        while "is running at" not in (home / "log").read_text() or not _is_written(home):
            assert server.poll() is None, (home / "log").read_text()
            assert time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        yield f"{json.loads(next(home.glob('jpserver-*.json')).read_text())['url']}lab?token={token}"
    finally:
        server.terminate()
        server.wait()
