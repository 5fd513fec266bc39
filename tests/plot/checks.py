"""What every drawn plot must satisfy."""

from itertools import combinations


def drawn(ax, name):
    (artist,) = (each for each in ax.get_children() if each.get_gid() == name)
    return artist


def assert_legible(figure, left_out=0):
    """Every label was placed, but for so many, inside the figure and clear of the others."""
    (ax,) = figure.axes
    placed = [text for text in ax.texts if text.get_visible()]
    assert len(ax.texts) - len(placed) <= left_out
    texts = [*placed, *figure.texts, ax._left_title, ax.xaxis.label, ax.yaxis.label]
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        texts += [
            tick.label1 for tick in axis.get_major_ticks(len(axis.get_ticklocs())) if low <= tick.get_loc() <= high
        ]
    texts += [text for legend in (ax.get_legend(), *figure.legends) if legend for text in legend.get_texts()]
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in texts if text.get_text()]
    assert [(one, other) for (one, a), (other, b) in combinations(boxes, 2) if a.overlaps(b)] == []
    assert [text for text, box in boxes if not all(figure.bbox.contains(*corner) for corner in box.corners())] == []
