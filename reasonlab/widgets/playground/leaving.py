"""Notice when a widget's Stop button leaves the page, so that its calls do not go on unseen."""

from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython
from ipywidgets import Widget


def when_off_the_page(widget: Widget, stop: Callable[[], None]) -> None:
    """Call `stop` when a view of the widget is removed, and when the cell that is running now is run again.

    Waiting for the last view would not do: a browser that is reloaded never says that its old view has gone.
    """

    def count_views(change: Any) -> None:
        if change.new < change.old:
            stop()

    widget.observe(count_views, "_view_count")
    shell: Any = get_ipython()
    request = shell.get_parent() if hasattr(shell, "get_parent") else {}
    if not (cell := request.get("metadata", {}).get("cellId")):
        return

    def before_a_cell(info: Any) -> None:
        if info.cell_id == cell:
            stop()

    shell.events.register("pre_run_cell", before_a_cell)
