"""Follow a page as its reader would, in the current folder.

A block introduced by "save ... as `NAME`:" becomes that file. `sh` and `python` blocks are run. A
`text` block shows lines that the block before it must have printed, in that order.
"""

import ast
import io
import re
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd

from tests.docs.pages import blocks, cells, commands

_DECIMAL = re.compile(r"(-?\d+\.\d+)")


def follow(page, cli):
    """Gives the names that the page's Python defined."""
    names, printed = {}, ""
    for block in blocks(page):
        if saved := re.search(r"[Ss]ave [^.]* as `([\w.]+)`:$", block.lead):
            _save(block, Path(saved[1]))
        elif block.language == "sh" and not block.text.startswith("python3 -m venv"):
            printed = "".join(_run(words, cli) for words in commands(block.text))
        elif block.language == "python":
            printed = _cell(block.text, names)
        elif block.language == "text":
            assert shows(block.text, printed), f"{page.name} shows\n{block.text}\nof\n{printed}"
    return names


def shows(shown, printed):
    """`...` stands for any text, and a decimal may be off by one in its last digit."""
    lines = iter(printed.splitlines())
    wanted = [line for line in shown.splitlines() if line.strip()]
    return all(any(_same(line, other) for other in lines) for line in wanted)


def _same(shown, printed):
    parts = _DECIMAL.split(" ".join(shown.split()))
    texts = (re.escape(text).replace(re.escape("..."), ".*") for text in parts[::2])
    found = re.fullmatch(_DECIMAL.pattern.join(texts), " ".join(printed.split()))
    return found is not None and all(
        abs(float(ours) - float(theirs)) < 1.01 * 10 ** -len(ours.partition(".")[2])
        for ours, theirs in zip(parts[1::2], found.groups(), strict=True)
    )


def _save(block, path):
    if block.language == "table":
        header, rows = cells(block.text)
        pd.DataFrame(rows, columns=header).to_excel(path, index=False)
    else:
        path.write_text(block.text, encoding="utf-8")


def _run(words, cli):
    assert words[0] == "sayable", f"{words} cannot be run here"
    result = cli(*words[1:])
    assert result.exit_code == 0, result.output
    return result.output


def _cell(source, names):
    """As in a notebook, a last expression's value is shown."""
    *first, last = ast.parse(source).body
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(ast.Module(first, []), "<cell>", "exec"), names)
        exec(compile(ast.Interactive([last]), "<cell>", "single"), names)
    return printed.getvalue()
