"""How long work tells its caller where it stands. Only the command line draws anything."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the units done so far, and the units in all."""


def silent(task: str, done: int, total: int) -> None:
    """Report nothing."""
