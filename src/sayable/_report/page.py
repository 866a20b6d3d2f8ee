"""The one self-contained HTML page."""

import base64
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import jinja2

from sayable._report.data import ReportData
from sayable._report.section import Figure, Section
from sayable._report.sentences import sentence_table
from sayable._report.style import SETTINGS
from sayable._report.views import spans
from sayable._report.wording import counted, listed

_MOST_ROWS = 500
_PIXELS_PER_INCH = 132


def render_page(
    data: ReportData, sections: Sequence[Section], warnings: Sequence[str], out: Path
) -> str:
    """The page, with the figures that have been written under ``out`` inside it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sayable._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template("report.html").render(
        title=data.manifest.title or "Acceptability report",
        summary=_summary(data),
        warnings=warnings,
        sections=sections,
        images={f.name: _image(f, out) for section in sections for f in section.figures},
        sentences=sentence_table(data),
        manifest=data.manifest,
        methods=_methods(data, sections),
        version=version("sayable"),
        spans=spans,
        most_rows=_MOST_ROWS,
    )


def _summary(data: ReportData) -> str:
    design = counted(len(data.items), "item")
    if (groups := data.items["group"].nunique()) < len(data.items):
        design += f" in {counted(groups, 'group')}"
    if len(data.domains) > 1:
        design += f" from {counted(len(data.domains), 'domain')}"
    if not data.conditions:
        return design
    raters = [rater.name for rater in data.manifest.raters]
    design += f", rated by {listed(raters, 12)} under {counted(len(data.conditions), 'condition')}"
    baseline = f", with {data.baseline} as the baseline" if data.contrasts else ""
    return f"{design} ({listed(data.conditions, 12)}){baseline}"


def _methods(data: ReportData, sections: Sequence[Section]) -> str:
    sentences = [f"The data are {_summary(data)}."]
    sentences += [rater.method for rater in data.manifest.raters if rater.method]
    sentences += [sentence for section in sections for sentence in section.methods]
    sentences.append(f"All statistics were computed with sayable {version('sayable')}.")
    return " ".join(dict.fromkeys(sentences))


def _image(figure: Figure, out: Path) -> dict[str, object]:
    png = (out / "figures" / f"{figure.name}.png").read_bytes()
    # A PNG's header gives its size, with which the page does not jump while images are decoded.
    width, height = (
        round(int.from_bytes(png[at : at + 4]) * _PIXELS_PER_INCH / SETTINGS["savefig.dpi"])
        for at in (16, 20)
    )
    return {"data": base64.b64encode(png).decode(), "width": width, "height": height}
