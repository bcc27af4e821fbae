"""Progress of long steps: a bar on a terminal, and a line now and then in any log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich import progress
from rich.console import Console

SECONDS_BETWEEN_LINES = 15
console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


@dataclass
class Progress:
    log: Callable[[str], None] | None = None

    def say(self, line: str) -> None:
        console.print(line)
        if self.log:
            self.log(line)

    @contextmanager
    def bar(self, label: str, total: int | None) -> Iterator[Callable[[], None]]:
        """Yields the function that marks one more item as done."""
        columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
        columns += (
            [progress.MofNCompleteColumn(), progress.TimeRemainingColumn()] if total else [progress.TimeElapsedColumn()]
        )
        with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
            task = bars.add_task(label, total=total)
            n_done, last_line = 0, time.monotonic()

            def advance() -> None:
                nonlocal n_done, last_line
                n_done += 1
                bars.advance(task)
                if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                    tell = self.log if console.is_terminal else self.say
                    if tell:
                        tell(f"  {label}: {n_done:,} of {total:,}")
                    last_line = time.monotonic()

            yield advance
