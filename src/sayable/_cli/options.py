"""Options that the commands which rate a file share."""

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
)
_DEVICE = click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: the best there is]")
_STORE = click.option(
    "--store",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep results in this SQLite file, so that the same command continues.",
)
_LEVEL = click.option(
    "--level", type=click.Choice(["fast", "best"]), help="Which models to ask.  [default: best]"
)
_MODEL = (
    click.option(
        "--context-tokens",
        type=click.IntRange(min=0),
        metavar="N",
        help="Keep the N tokens of context nearest to the sentence.",
    ),
    click.option("--revision", help="A branch, tag or commit of the Hub model."),
    _DEVICE,
    click.option(
        "--dtype",
        help="float32, bfloat16 or float16.  [default: float32; with vLLM, the model's own]",
    ),
    click.option("--batch-tokens", type=click.IntRange(min=1), metavar="N", help="Tokens a batch."),
    click.option("--backend", type=click.Choice(["transformers", "vllm"]), help="What runs it."),
)
_READING = (
    click.option("--encoding", help="The file's encoding, where it cannot be detected."),
    click.option("--separator", help="The character between its columns."),
    click.option("--sheet", help="The workbook's sheet."),
    click.option("--header/--no-header", default=None, help="Whether its first row names columns."),
)


def model_options(command: _Command) -> _Command:
    return _with(command, *_COLUMNS, *_MODEL, _STORE, *_READING)


def predictor_options(command: _Command) -> _Command:
    return _with(command, _LEVEL, *_COLUMNS, _DEVICE, _STORE, *_READING)


def _with(command: _Command, *options: Callable[[_Command], _Command]) -> _Command:
    for option in reversed(options):
        command = option(command)
    return command


def take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove these options, and return those of them that were given."""
    return {name: value for name in names if (value := options.pop(name)) is not None}
