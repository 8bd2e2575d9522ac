from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

# Is given the rows done, and the rows in all.
Progress = Callable[[int, int], None]


@contextmanager
def progress_bar(doing: str) -> Iterator[Progress]:
    """On standard error, and only at a terminal."""
    console = Console(stderr=True)
    columns = [*progress.Progress.get_default_columns(), progress.MofNCompleteColumn()]
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
