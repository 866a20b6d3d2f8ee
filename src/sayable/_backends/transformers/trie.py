"""Laying queries out as one stream of tokens in which every shared prefix stands once.

The stream is a trie in depth-first order. A token's position in its own sequence is its depth,
and the depths alone determine the tree, so any slice of the stream can be a batch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sayable._backends.runner import Query, Tokens

_LONGEST_HALF = 0.55


@dataclass(frozen=True)
class Stream:
    """Read ``n`` is the log probability of ``targets[n]`` after the token at ``nodes[n]``.

    Reads are in the order of the queries, their continuations, and those ones' tokens.
    """

    tokens: np.ndarray
    depths: np.ndarray
    nodes: np.ndarray
    targets: np.ndarray


def lay_out(queries: Sequence[Query]) -> Stream:
    sequences = [
        (query.prompt, continuation) for query in queries for continuation in query.continuations
    ]
    starts = np.cumsum([0, *(len(continuation) for _, continuation in sequences)])
    inputs = [prompt + continuation[:-1] for prompt, continuation in sequences]
    tokens: list[int] = []
    depths: list[int] = []
    nodes = np.empty(starts[-1], dtype=np.int64)
    previous: Tokens = ()
    path: list[int] = []
    for n in sorted(range(len(inputs)), key=inputs.__getitem__):
        current = inputs[n]
        shared = common_prefix(previous, current)
        path[shared:] = range(len(tokens), len(tokens) + len(current) - shared)
        tokens += current[shared:]
        depths += range(shared, len(current))
        nodes[starts[n] : starts[n + 1]] = path[len(sequences[n][0]) - 1 :]
        previous = current
    targets = [token for _, continuation in sequences for token in continuation]
    return Stream(np.array(tokens), np.array(depths), nodes, np.array(targets))


def halves(queries: Sequence[Query], *, least: int) -> list[list[int]] | None:
    """The queries' numbers in two streams of about equal length. None if the whole has under
    ``least`` tokens, or if the prefix that both must compute would take up the gain."""
    inputs = [query.prompt + query.continuations[0] for query in queries]
    order = sorted(range(len(inputs)), key=inputs.__getitem__)
    ordered = [inputs[n] for n in order]
    shared = np.array([0, *map(common_prefix, ordered, ordered[1:])])
    ends = np.cumsum([len(tokens) for tokens in ordered] - shared)
    total = ends[-1]
    # For each place to cut, the longer of the two streams.
    longer = np.maximum(ends[:-1], total - ends[:-1] + shared[1:])
    if total < least or longer.min(initial=total) > _LONGEST_HALF * total:
        return None
    cut = int(longer.argmin()) + 1
    return [order[:cut], order[cut:]]


def common_prefix(one: Tokens, other: Tokens) -> int:
    if other[: len(one)] == one:
        return len(one)
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), len(other))


def subtree_ends(depths: np.ndarray) -> np.ndarray:
    """Token ``j`` is ``i`` or an ancestor of ``i`` exactly where ``j <= i < ends[j]``."""
    levels = depths.tolist()
    ends = [len(levels)] * len(levels)
    path: list[int] = []
    for n, depth in enumerate(levels):
        while path and levels[path[-1]] >= depth:
            ends[path.pop()] = n
        path.append(n)
    return np.array(ends)


def by_query(queries: Sequence[Query], values: np.ndarray) -> Iterator[list[np.ndarray]]:
    """Split one value a read into views for each query's continuations."""
    start = 0
    for query in queries:
        views = []
        for continuation in query.continuations:
            views.append(values[start : start + len(continuation)])
            start += len(continuation)
        yield views
