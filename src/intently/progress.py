"""Progress bars for long work, shown only to a person at a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def steps(total: int) -> Iterator[Callable[[str], None]]:
    """Yield a function to call with each step's description as the step begins."""
    if not sys.stderr.isatty():
        yield lambda description: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total, completed=-1)
        yield lambda description: bar.update(task, description=escape(description), advance=1)


def tracked(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Iterate over `items` under a progress bar."""
    with steps(len(items)) as begin:
        for item in items:
            begin(description)
            yield item
