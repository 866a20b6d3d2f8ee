"""How figures look: two columns wide at most, in colours that colour-blind readers tell apart."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 7.0
GREY = "#666666"
# Okabe and Ito's palette. Markers differ too, for print in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

SETTINGS: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8.5,
    # Placing each title automatically would take a third of the drawing time.
    "axes.titley": 1.0,
    # Text is measured for the layout at the resolution at which it is drawn.
    "figure.dpi": 300,
    "figure.labelsize": 8.5,
    "font.size": 8,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
    # A dollar sign in a user's name is a dollar sign.
    "text.parse_math": False,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def facets(
    titles: Sequence[str], *, columns: int = 4, height: float = 1.9, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with one titled panel for each title, each ``height`` inches high."""
    rows = math.ceil(len(titles) / columns)
    columns = math.ceil(len(titles) / rows)
    width = WIDTH if columns > 1 else 0.65 * WIDTH
    titles = [wrapped(title, int(11 * width / columns), lines=3) for title in titles]
    height += 0.14 * max(title.count("\n") for title in titles)
    figure = Figure(figsize=(width, rows * height + 0.6), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(title)
    for position in range(len(titles), len(grid)):
        grid[position].remove()
        grid[position - columns].tick_params(labelbottom=True)
    return figure, grid[: len(titles)]


def legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """A legend above the panels, in as many columns as fit."""
    labels = [wrapped(name, 30) for name in names]
    widest = max(_width(line) for label in labels for line in label.split("\n"))
    fitting = max(1, int(figure.get_figwidth() / (0.07 * widest + 0.55)))
    rows = math.ceil(len(labels) / fitting)
    # Labels are set afterwards, since a legend skips those that begin with an underscore.
    drawn = figure.legend(
        handles,
        ["x"] * len(labels),
        loc="outside upper center",
        ncols=math.ceil(len(labels) / rows),
    )
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)
    lines = rows * max(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.17 * (lines - 1))


def wrapped(name: str, width: int = 22, *, lines: int = 2) -> str:
    """A name broken into lines. One too long loses its middle, since names often differ last."""
    rest, done = " ".join(name.split()), list[str]()
    while _width(rest) > width and len(done) < lines - 1:
        head = _head(rest, width)
        breaks = (head.rfind(mark) + 1 for mark in " /-_")
        cut = next((at for at in breaks if at > len(head) // 2), len(head))
        done.append(rest[:cut].rstrip())
        rest = rest[cut:].lstrip()
    if _width(rest) > width:
        tail = _head(rest[::-1], width - 1)[::-1]
        rest = "…" + (tail.partition(" ")[2] if " " in tail[: len(tail) // 2] else tail)
    return "\n".join([*done, rest])


def _head(text: str, width: int) -> str:
    head = text[:width]
    while _width(head) > width:
        head = head[:-1]
    return head


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
