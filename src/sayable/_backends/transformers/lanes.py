"""Computing several streams side by side on a CPU, each with its share of the threads.

Threads that split every operation between them wait for each other at its end, and between
operations all but one are idle.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

import torch

_Step = TypeVar("_Step")


def side_by_side(lanes: Sequence[Iterator[_Step]]) -> Iterator[_Step]:
    """Every lane's steps, as they finish. A lane is at most one step ahead of the caller, so an
    interruption waits for no more than that."""
    threads = torch.get_num_threads()
    share = (threads // len(lanes),)
    try:
        with ThreadPoolExecutor(len(lanes), initializer=_use_threads, initargs=share) as pool:
            running = {pool.submit(next, lane, None): lane for lane in lanes}
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    lane = running.pop(future)
                    if (step := future.result()) is not None:
                        running[pool.submit(next, lane, None)] = lane
                        yield step
    finally:
        # Each thread has its own count, but a new thread takes the one that was set last.
        torch.set_num_threads(threads)


def _use_threads(count: int) -> None:
    # A thread's first use of torch would otherwise put the process's count back.
    torch.get_num_threads()
    torch.set_num_threads(count)
