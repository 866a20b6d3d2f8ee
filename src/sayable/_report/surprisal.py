"""The picture of surprisal word by word, with and without context."""

import logging
from pathlib import Path

import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sayable._core.errors import InputError
from sayable._report import style
from sayable._report.fonts import fonts_for

_log = logging.getLogger(__name__)

_MOST_SENTENCES = 12
_INCHES_A_WORD = 0.2
_WIDEST = 40.0


def draw_surprisal(table: pd.DataFrame, path: Path | None) -> Figure:
    needed = {"item", "text", "surprisal", "surprisal_alone"}
    if not needed <= set(table.columns) or table["surprisal"].isna().all():
        raise InputError(
            "There is no surprisal to draw. Give a table from `surprisal` with values."
        )
    sentences = list(table.dropna(subset="surprisal").groupby("item", sort=False))
    if len(sentences) > _MOST_SENTENCES:
        _log.warning(
            "The picture has the first %d of %d sentences.", _MOST_SENTENCES, len(sentences)
        )
        sentences = sentences[:_MOST_SENTENCES]
    longest = max(len(words) for _, words in sentences)
    size = (min(_WIDEST, max(style.WIDTH, _INCHES_A_WORD * longest)), 1.9 * len(sentences) + 0.4)
    fonts, _ = fonts_for([*table["text"].dropna(), *map(str, table["item"])])
    with matplotlib.style.context({**style.SETTINGS, "font.family": fonts}):
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(len(sentences), squeeze=False, sharey=True)[:, 0]
        for axes, (item, words) in zip(panels, sentences, strict=True):
            _panel(axes, str(item), words)
        panels[0].set_ylim(bottom=min(0, table["surprisal"].min()))
        lines = {line.get_label(): line for axes in panels for line in axes.lines}
        style.legend(figure, list(lines.values()), list(lines))
        if path is not None:
            figure.savefig(path)
    return figure


def _panel(axes: Axes, item: str, words: pd.DataFrame) -> None:
    places = range(len(words))
    series = {"without context": words["surprisal_alone"]}
    if not words["surprisal"].equals(words["surprisal_alone"]):
        series["in context"] = words["surprisal"]
    for n, (name, values) in enumerate(series.items()):
        axes.plot(places, values, color=style.colour(n), marker=style.marker(n), label=name)
    labels = [style.wrapped(word, 20) for word in words["text"]]
    slanted = sum(len(word) + 2 for word in words["text"]) > 70
    axes.set_xticks(places, labels, rotation=40 * slanted, ha="right" if slanted else "center")
    axes.set_ylabel("Surprisal (nats)")
    axes.set_title(f"Item {style.wrapped(item, 60, lines=1)}", loc="left")
    axes.grid(axis="y")
