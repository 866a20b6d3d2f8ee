"""The kinds of figure that the sections draw, each from a tidy table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sayable._report.style import GREY, colour, facets, legend, marker, wrapped
from sayable._report.wording import ALPHA, number

_MOST_PANELS = 24
_MOST_ROWS = 20


@dataclass(frozen=True)
class Grid:
    """A table whose ``panel`` column names the panels, and ``row`` the rows in each."""

    frame: pd.DataFrame
    panels: list[str]
    rows: list[str]
    # For the caption, where the table has more than a figure can hold.
    note: str

    def part(self, panel: str) -> pd.DataFrame:
        return self.frame[self.frame["panel"] == panel]

    def positions(self, part: pd.DataFrame) -> np.ndarray:
        return pd.Index(self.rows).get_indexer(part["row"])


def grid(frame: pd.DataFrame, *, panel: Sequence[str], row: str) -> Grid:
    titles = [" · ".join(map(str, names)) for names in frame[list(panel)].to_numpy()]
    frame = frame.assign(panel=titles, row=frame[row])
    ranks = frame[list(panel)].apply(lambda names: pd.factorize(names)[0])
    panels = list(frame["panel"].iloc[np.lexsort(ranks.to_numpy().T[::-1])].unique())
    rows = list(frame["row"].unique())
    shown = frame["panel"].isin(panels[:_MOST_PANELS]) & frame["row"].isin(rows[:_MOST_ROWS])
    note = "" if shown.all() else " The figure has room for only part of the table."
    return Grid(frame[shown], panels[:_MOST_PANELS], rows[:_MOST_ROWS], note)


def by_rater(frame: pd.DataFrame, *also: str) -> Grid:
    """A panel for each rater and a row for each domain; with one domain, a row for each rater."""
    if frame["domain"].nunique() > 1:
        return grid(frame, panel=["rater", *also], row="domain")
    return grid(frame.assign(whole=""), panel=also or ["whole"], row="rater")


def forest(
    table: Grid,
    value: str,
    label: str,
    *,
    conditions: Sequence[str],
    scale: float = 1,
    reference: float | None = None,
    shared: bool = True,
) -> Figure:
    """Estimates with their intervals. One whose ``p_adjusted`` is not significant is hollow."""
    shown = [name for name in conditions if name in set(table.frame["condition"])]
    dodged = not table.frame["row"].equals(table.frame["condition"])
    lanes = len(shown) if dodged else 1
    figure, panels = _row_panels(table, 0.1 + 0.06 * lanes, sharex=shared)
    for axes, name in zip(panels, table.panels, strict=True):
        part = table.part(name)
        for lane, condition in enumerate(shown):
            rows, index = part[part["condition"] == condition], conditions.index(condition)
            y = table.positions(rows) + dodged * (lane - (lanes - 1) / 2) * 0.75 / lanes
            hue = colour(index)
            filled = rows["p_adjusted"] < ALPHA if "p_adjusted" in rows else [True] * len(rows)
            axes.hlines(y, scale * rows["ci_low"], scale * rows["ci_high"], color=hue)
            faces = [hue if solid else "white" for solid in filled]
            style = {"facecolors": faces, "edgecolors": hue, "linewidths": 0.8, "zorder": 3}
            axes.scatter(scale * rows[value], y, s=12, marker=marker(index), **style)  # type: ignore[arg-type]
        if reference is not None:
            axes.axvline(reference, color=GREY, linewidth=0.6)
        for boundary in range(1, len(table.rows)) if dodged else ():
            axes.axhline(boundary - 0.5, color="#e4e4e4", linewidth=0.5)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
    figure.supxlabel(label)
    if dodged:
        legend(figure, [_key(conditions.index(name)) for name in shown], shown)
    return figure


def profiles(table: Grid, conditions: Sequence[str]) -> Figure:
    """Rates across the conditions, with a line for each of the table's rows."""
    columns = 4 if len(conditions) <= 4 else 2
    figure, panels = facets(table.panels, columns=columns, height=2.1, sharex=True, sharey=True)
    step = min(0.1, 0.5 / len(table.rows))
    for axes, name in zip(panels, table.panels, strict=True):
        part = table.part(name)
        for index, rater in enumerate(table.rows):
            rows = part[part["row"] == rater].set_index("condition").reindex(conditions)
            x = np.arange(len(conditions)) + (index - (len(table.rows) - 1) / 2) * step
            axes.vlines(x, 100 * rows["ci_low"], 100 * rows["ci_high"], color=colour(index))
            axes.plot(x, 100 * rows["rate"], color=colour(index), marker=marker(index))
        axes.set(ylim=(-3, 103), xlim=(-0.5, len(conditions) - 0.5))
        axes.grid(axis="y")
    _name_columns(figure, panels, conditions)
    figure.supylabel("Items accepted (%)")
    legend(figure, [_key(index) for index in range(len(table.rows))], table.rows)
    return figure


def stacked(table: Grid, parts: dict[str, str], colours: Sequence[str], label: str) -> Figure:
    """Bars that split each row's ``n`` into the columns ``parts``, which maps to their names."""
    figure, panels = _row_panels(table, 0.14, sharex=True)
    for axes, name in zip(panels, table.panels, strict=True):
        rows = table.part(name)
        left, y = np.zeros(len(rows)), table.positions(rows)
        for column, hue in zip(parts, colours, strict=True):
            right = left + 100 * rows[column].to_numpy() / rows["n"].to_numpy()
            corners = [(left, y - 0.4), (right, y - 0.4), (right, y + 0.4), (left, y + 0.4)]
            bars = list(np.transpose(corners, (2, 0, 1)))
            axes.add_collection(PolyCollection(bars, facecolors=hue, linewidths=0), autolim=False)
            left = right
        axes.set(xlim=(0, 100), xticks=[0, 50, 100])
    figure.supxlabel(label)
    legend(figure, [Patch(color=hue) for hue in colours], list(parts.values()))
    return figure


def heat(table: Grid, value: str, conditions: Sequence[str], label: str) -> Figure:
    """A value from −1 to 1 for each row and condition, printed on its colour."""
    figure, panels = _row_panels(table, 0.2, sharex=True, columns=3 if len(conditions) < 5 else 1)
    palette = colormaps["PuOr"]
    for axes, name in zip(panels, table.panels, strict=True):
        cells = table.part(name).pivot(index="row", columns="condition", values=value)
        values = cells.reindex(index=table.rows, columns=conditions).to_numpy(dtype=float)
        edges = [np.arange(size + 1) - 0.5 for size in values.shape[::-1]]
        mesh = axes.pcolormesh(*edges, values, cmap=palette, vmin=-1, vmax=1, ec="white")
        for (y, x), cell in np.ndenumerate(values):
            ink = "white" if abs(cell) > 0.65 else "black"
            text = number(cell, 2, signed=True)
            axes.text(x, y, text, color=ink, ha="center", va="center", size=7, in_layout=False)
        axes.spines[:].set_visible(False)
    _name_columns(figure, panels, conditions)
    figure.set_figheight(figure.get_figheight() + 0.2)
    figure.colorbar(
        mesh, ax=panels, location="bottom", label=label, ticks=[-1, 0, 1], aspect=40, shrink=0.6
    )
    return figure


def _row_panels(
    table: Grid, row_height: float, *, sharex: bool, columns: int = 3
) -> tuple[Figure, list[Axes]]:
    labels = [wrapped(name, 26) for name in table.rows]
    if any("\n" in label for label in labels):
        row_height = max(row_height, 0.27)
    height = 0.45 + max(0.25, row_height * len(labels))
    columns = 2 if len(table.panels) == 4 and columns > 1 else columns
    figure, panels = facets(
        table.panels, columns=columns, height=height, sharex=sharex, sharey=True
    )
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].set_ylim(len(labels) - 0.5, -0.5)
    for axes in panels:
        axes.tick_params(axis="y", length=0)
    return figure, panels


def _name_columns(figure: Figure, panels: Sequence[Axes], names: Sequence[str]) -> None:
    """Put the names under the panels, slanted where they would not fit side by side."""
    across = len({axes.get_position().x0 for axes in panels})
    room = 80 // max(2, across) // len(names)
    labels, slant = list(names), dict[str, Any]()
    if any(wrapped(name, max(room, 2), lines=1) != name for name in names):
        labels = [wrapped(name, 20) for name in names]
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        figure.set_figheight(figure.get_figheight() + 0.04 * min(20, max(map(len, names))))
    for axes in panels:
        axes.set_xticks(range(len(names)), labels, **slant)


def _key(index: int) -> Line2D:
    return Line2D([], [], color=colour(index), marker=marker(index))
