"""An ordered parallel map with bounded memory."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def iter_chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield `items` in lists of `size`; the last may be shorter."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def map_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Yield `function` of each of `items` in order, computed by `workers` processes."""
    iterator = iter(items)
    head = list(islice(iterator, 4))
    if workers == 1 or len(head) < 4:  # Starting workers would cost more than it saves.
        yield from map(function, chain(head, iterator))
        return
    # A forked worker would inherit its parent's locks and hold them past the parent's death.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("forkserver")) as pool:
        pending: deque[Future[Result]] = deque()
        for item in chain(head, iterator):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
