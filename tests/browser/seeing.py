"""A browser clicks a blank button as readily as any other, so these look at the pixels first."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import Error, expect

EDGE = 3  # pixels, which may hold only a border
CONTRAST, FEWEST_PIXELS = 60, 6
MOST_REDRAWS = 5


def picture_of(part):
    """ipywidgets makes a toggle's buttons anew when the kernel changes it, which a screenshot does not follow."""
    for _ in range(MOST_REDRAWS):
        try:
            return Image.open(io.BytesIO(part.screenshot()))
        except Error as error:
            if "not attached" not in error.message:
                raise
    raise AssertionError(f"{part} is drawn anew all the time.")


def click_what_is_seen(control):
    expect(control).to_be_enabled()
    pixels = np.asarray(picture_of(control).convert("L"), dtype=float)
    if control.get_attribute("type") != "checkbox":  # which is only a border
        pixels = pixels[EDGE:-EDGE, EDGE:-EDGE]
    assert (abs(pixels - np.median(pixels)) > CONTRAST).sum() >= FEWEST_PIXELS, f"Nothing is drawn on {control}"
    control.click()


def button(widget, name):
    return widget.get_by_role("button", name=name, exact=True)


def press(widget, name):
    click_what_is_seen(button(widget, name))
