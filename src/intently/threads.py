"""Spreading kernels, which release the interpreter's lock, over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_each(function: Callable[[slice], None], chunks: Sequence[slice]) -> None:
    if len(chunks) > 1:
        pool = ThreadPoolExecutor(cores())
        try:
            list(pool.map(function, chunks))
        finally:
            pool.shutdown(cancel_futures=True)  # After an error or Ctrl-C, start no more.
    elif chunks:
        function(chunks[0])
