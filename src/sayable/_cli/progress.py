"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from sayable._core.progress import Progress

_SECONDS_BETWEEN_LINES = 15


@dataclass
class _Task:
    started: float
    # Work done before this run says nothing of its speed.
    done_at_start: int
    shown: float
    finished: bool = False

    def time_left(self, done: int, total: int) -> str:
        if done <= self.done_at_start:
            return ""
        pace = (time.monotonic() - self.started) / (done - self.done_at_start)
        return f", {timedelta(seconds=round(pace * (total - done)))} left"


def _lines() -> Progress:
    tasks: dict[str, _Task] = {}

    def show(name: str, done: int, total: int) -> None:
        now = time.monotonic()
        task = tasks.setdefault(name, _Task(now, done, -_SECONDS_BETWEEN_LINES))
        finished = done >= total
        if finished != task.finished or now - task.shown >= _SECONDS_BETWEEN_LINES:
            task.shown, task.finished = now, finished
            left = "" if finished else task.time_left(done, total)
            sys.stderr.write(f"{name}: {done:,} of {total:,}{left}\n")

    return show


@contextmanager
def progress_display() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _lines()
        return

    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
        speed_estimate_period=300,
    )
    tasks: dict[str, bars.TaskID] = {}

    def show(name: str, done: int, total: int) -> None:
        if name not in tasks:
            tasks[name] = display.add_task(name, total=total, completed=done)
        display.update(tasks[name], total=total, completed=done)

    with display:
        yield show
