"""A run as the terminal sees it: what was read, a progress bar, then the tables."""

import time
from contextlib import suppress
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from annlang.api import Watcher
from annlang.api.results import Results
from annlang.language.plan import Plan
from annlang.output.console import console
from annlang.output.terminal import show
from annlang.results.run_report import roster_blocks
from annlang.samples.assignment import Roster

_SECONDS_BETWEEN_LINES = 10  # in a log file, where a bar cannot be redrawn


class TerminalWatcher(Watcher):
    def __init__(self, tables: bool) -> None:
        self._tables = tables
        self._stdout, self._stderr = console(), console(stderr=True)
        columns = TextColumn("Fitting"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            console=self._stderr,
            transient=True,
            redirect_stdout=False,
            auto_refresh=False,  # its thread would be in the way of a fork
            disable=not self._stderr.is_terminal,
        )
        self._task = self._bar.add_task("", total=None)
        self._last_shown = -float("inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.live.stop()

    def loaded(self, plan: Plan, roster: Roster) -> None:
        show(roster_blocks(plan, roster), self._stdout if self._tables else self._stderr)
        self._bar.start()

    def progress(self, done: int, total: int) -> None:
        self._bar.update(self._task, completed=done, total=total)
        if time.monotonic() - self._last_shown < (_SECONDS_BETWEEN_LINES if self._bar.disable else 0.1):
            return
        self._last_shown = time.monotonic()
        self._bar.refresh()
        if self._bar.disable:
            self._stderr.print(f"Fitting: {done:,} of {total:,} done")

    def finished(self, results: Results) -> None:
        self._bar.live.stop()
        if resumed := results.findings.evidence.resumed:
            self._stderr.print(f"Resumed from {resumed:,} finished permutations.")
        if self._tables:
            with suppress(OSError):  # a log on a full disk must not cost the results
                show(results.report.blocks, self._stdout)
