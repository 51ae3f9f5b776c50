"""The one shape of a pass over rows: summarise each block, then add the summaries up.

The same two steps serve an array in memory, a pool of threads and one job per shard. Blocks are
added in order, so a result does not depend on the number of threads, to the last bit.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, fields
from functools import cache, reduce
from itertools import chain, islice
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Block = TypeVar("Block")
Summary = TypeVar("Summary")


def block_rows(width: int, numbers: int = 2**19) -> int:
    """Rows of `width` numbers each in a block: enough to hide the hand-over of Python's lock
    between threads at each NumPy call, and few enough to stay in the processor's cache."""
    return max(numbers // max(width, 4), 256)


def summarise(function: Callable[[Block], Summary], blocks: Iterable[Block]) -> Summary:
    """The sum of `function` over one or more blocks."""
    return merge(each(function, blocks))


def merge(summaries: Iterable[Summary]) -> Summary:
    """Add summaries up: mappings key by key, lists end to end, and None as nothing."""
    return reduce(_add, summaries, None)


def each(function: Callable[[Block], Summary], blocks: Iterable[Block]) -> Iterator[Summary]:
    """`map` on all cores, in order, with only a few blocks in memory at a time."""
    _keep_memory()
    blocks = iter(blocks)
    head = list(islice(blocks, 2))
    nested = threading.current_thread().name.startswith(__name__)
    threads = cores() if len(head) > 1 and not nested else 1
    if threads == 1:
        yield from map(function, chain(head, blocks))
        return
    pool = _pool(threads, os.getpid())
    running: deque[Future[Summary]] = deque()
    with _blas().limit(limits=1):
        try:
            for block in chain(head, blocks):
                running.append(pool.submit(function, block))
                if len(running) > threads + 1:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait(running)


def cores() -> int:
    """As many as BLAS may use, which Snakemake, Slurm, joblib and threadpoolctl all control."""
    return min((blas.num_threads for blas in _blas().lib_controllers), default=os.cpu_count() or 1)


@dataclass(frozen=True)
class Additive:
    """A summary whose fields each add up."""

    def __add__(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(_add(getattr(self, name), getattr(other, name)) for name in names))


def _add(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return {key: _add(first.get(key), second.get(key)) for key in first | second}
    return first + second


@cache
def _keep_memory() -> None:
    """Once glibc has seen a large array freed, it keeps twice that much for reuse. Until then it
    returns each block's arrays to the system, and the next block pays to fault them in again."""
    np.empty(30 * 2**20, np.uint8)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads last, since glibc keeps that memory for each new one. A fork needs its own."""
    return ThreadPoolExecutor(threads, __name__)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
