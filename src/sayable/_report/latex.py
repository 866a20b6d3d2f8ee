"""Tables as LaTeX, in the booktabs style."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from sayable._report.section import View
from sayable._report.views import spans

_ROWS_PER_PAGE = 40
_FLOATS_PER_BATCH = 12
_WIDEST_LABEL = 50

_HEADER = "% Needs \\usepackage{booktabs,graphicx}. Non-Latin text needs XeLaTeX or LuaLaTeX.\n"
_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        # After a line's end, a bracket or a star would be read as its option.
        **{char: f"{{{char}}}" for char in "[]*"},
        **dict.fromkeys([*map(chr, range(32)), "\x7f"], " "),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "\N{NO-BREAK SPACE}": "~",
        "−": "$-$",
        "±": r"$\pm$",
        "→": r"$\rightarrow$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "⁺": "$^+$",
        "⁻": "$^-$",
    }
)
# A Greek letter that stands alone is a symbol. Within a word it is text.
_SYMBOLS = {"Δ": "Delta", "α": "alpha", "β": "beta", "κ": "kappa", "ρ": "rho", "χ": "chi"}
_SYMBOL = re.compile(rf"(?<![Ͱ-Ͽ])[{''.join(_SYMBOLS)}](?![Ͱ-Ͽ])")


def escape(text: str) -> str:
    escaped = text.translate(_ESCAPES).replace("--", "-{}-")
    return _SYMBOL.sub(lambda found: f"$\\{_SYMBOLS[found[0]]}$", escaped)


def latex_tables(name: str, views: Sequence[View]) -> str:
    """A ``table`` for each view, labelled ``tab:NAME``, and continued where a page is too short."""
    floats = []
    for place, view in enumerate(views, start=1):
        label = f"tab:{name}" if len(views) == 1 else f"tab:{name}-{place}"
        for start in range(0, len(view.cells), _ROWS_PER_PAGE):
            caption = f"\\caption{{{escape(view.caption)}}}\n\\label{{{label}}}"
            if start:
                caption = "\\addtocounter{table}{-1}\n\\caption{Continued.}"
            floats.append(_float(view, view.cells.iloc[start : start + _ROWS_PER_PAGE], caption))
    # LaTeX can hold only so many floats that wait for a page.
    batches = [
        "\n".join(floats[start : start + _FLOATS_PER_BATCH])
        for start in range(0, len(floats), _FLOATS_PER_BATCH)
    ]
    return _HEADER + "\\clearpage\n".join(batches)


def _float(view: View, cells: pd.DataFrame, caption: str) -> str:
    lines = [
        r"\begin{table}[tbp]",
        r"\centering\small",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(_alignments(view))}}}",
        r"\toprule",
        *_spanning_heads(cells),
        _row(cells.columns.get_level_values(-1)),
        r"\midrule",
        *(_row(row) for row in cells.itertuples(index=False)),
        r"\bottomrule",
        r"\end{tabular}}",
        caption,
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _alignments(view: View) -> Iterator[str]:
    for place, (_, column) in enumerate(view.cells.items()):
        if column.astype(str).str.len().max() > _WIDEST_LABEL:
            yield "p{9cm}"
        else:
            yield "l" if place < view.labels else "r"


def _spanning_heads(cells: pd.DataFrame) -> list[str]:
    heads, rules, first = [], [], 1
    for top, width in spans(cells):
        heads.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(top)}}}")
        if top:
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    return [" & ".join(heads) + r" \\", " ".join(rules)] if heads else []


def _row(cells: Sequence[object]) -> str:
    return " & ".join(escape(str(cell)) for cell in cells) + r" \\"
