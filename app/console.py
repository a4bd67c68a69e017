"""What commands show: progress and messages on standard error, results on standard output."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from geometry.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


def tell(message: str) -> None:
    print(message + "\n", end="", file=sys.stderr, flush=True)  # in one piece, since threads share the stream


def print_json(figures: object) -> None:
    print(json.dumps(figures, indent=1))


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """A bar on a terminal; a line for each activity in a log."""
    if not sys.stderr.isatty():
        told: dict[int, str] = {}

        def log(activity: str, done: int, total: int) -> None:
            if told.get(threading.get_ident()) != activity:
                told[threading.get_ident()] = activity
                tell(activity)

        yield log
        return

    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda activity, done, total: bar.update(task, description=activity, completed=done, total=total)
