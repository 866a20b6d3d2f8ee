"""Options that `judge` and `score` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

READING = ("encoding", "separator", "sheet", "header")
COMPUTE = ("revision", "device", "dtype", "batch_tokens", "backend")

_COLUMNS = (
    click.option(
        "--text", metavar="COL", help="The sentences' column.  [default: text or sentence]"
    ),
    click.option("--before", metavar="COL", help="The text before each.  [default: before]"),
    click.option("--after", metavar="COL", help="The text after each.  [default: after]"),
    click.option(
        "--context-tokens",
        type=click.IntRange(min=0),
        metavar="N",
        help="Keep the N tokens of context nearest to the sentence.",
    ),
)
_COMPUTE = (
    click.option("--revision", help="A branch, tag or commit of the Hub model."),
    click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: the best there is]"),
    click.option(
        "--dtype",
        help="float32, bfloat16 or float16.  [default: float32; with vLLM, the model's own]",
    ),
    click.option("--batch-tokens", type=click.IntRange(min=1), metavar="N", help="Tokens a batch."),
    click.option("--backend", type=click.Choice(["transformers", "vllm"]), help="What runs it."),
    click.option(
        "--store",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Keep results in this SQLite file, so that the same command continues.",
    ),
)
_READING = (
    click.option("--encoding", help="The file's encoding, where it cannot be detected."),
    click.option("--separator", help="The character between its columns."),
    click.option("--sheet", help="The workbook's sheet."),
    click.option("--header/--no-header", default=None, help="Whether its first row names columns."),
)


def model_options(command: _Command) -> _Command:
    for option in reversed((*_COLUMNS, *_COMPUTE, *_READING)):
        command = option(command)
    return command


def take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove these options, and return those of them that were given."""
    return {name: value for name in names if (value := options.pop(name)) is not None}
