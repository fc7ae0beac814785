"""Progress on standard error: a bar in a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

_LOG_INTERVAL_SECONDS = 5


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[float], None]]:
    console = Console(stderr=True)
    if console.is_terminal:
        with Progress(console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=1)
            yield lambda fraction: bar.update(task, completed=fraction)
        return
    last_printed_at = time.monotonic()

    def print_line(fraction: float) -> None:
        nonlocal last_printed_at
        if time.monotonic() - last_printed_at > _LOG_INTERVAL_SECONDS:
            last_printed_at = time.monotonic()
            console.print(f"{description}: {fraction:.0%}")

    yield print_line
