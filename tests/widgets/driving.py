"""Use a widget as a person would, through what is on its page."""

import html
import re
import time

from ipywidgets import HTML


def parts(widget):
    if "rl-hidden" not in widget._dom_classes:
        yield widget
        for child in getattr(widget, "children", ()):
            yield from parts(child)


def control(widget, description):
    (found,) = [part for part in parts(widget) if getattr(part, "description", None) == description]
    return found


def having(widget, css_class):
    return [part for part in parts(widget) if css_class in part._dom_classes]


def markup(widget):
    return " ".join(part.value for part in parts(widget) if isinstance(part, HTML))


def text(widget, *css_classes):
    for css_class in css_classes:
        (widget,) = having(widget, css_class)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup(widget))).split())


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.005)
