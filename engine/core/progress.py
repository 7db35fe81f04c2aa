"""How long work reports on itself, and how it spreads over the cores."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called with a stage's name and the share of it that is done. It raises CancelledError to stop the work.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """Progress that nobody watches."""


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str,
    progress: Progress,
    threads: int | None = None,
) -> list[Result]:
    """Results in the items' order. A cancellation or failure drops the items that have not started."""
    pool = ThreadPoolExecutor(threads or os.cpu_count())
    results: list[Result] = []
    try:
        progress(stage, 0.0)
        for result in pool.map(work, items) if len(items) > 1 else map(work, items):
            results.append(result)
            progress(stage, len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def side_by_side(
    work: Callable[[Item, Progress], Result], items: Sequence[Item], stage: str, progress: Progress
) -> list[Result]:
    """As `in_parallel`, for long tasks. Each reports its own share, and so can be cancelled midway."""
    shares = [0.0] * len(items)

    def run(place: int) -> Result:
        def report(_: str, done: float) -> None:
            shares[place] = max(shares[place], done)
            progress(stage, sum(shares) / len(shares))

        report(stage, 0.0)
        result = work(items[place], report)
        report(stage, 1.0)
        return result

    return in_parallel(run, range(len(items)), stage, silent)


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """For a step that takes that part of a longer task."""
    return lambda stage, done: progress(stage, start + done * (stop - start))


def with_time_left(progress: Progress) -> Progress:
    """For one stage whose share grows evenly."""
    began = time.monotonic()

    def report(stage: str, done: float) -> None:
        taken = time.monotonic() - began
        left = taken * (1 - done) / done if done > 0.02 and taken > 3 else 0
        words = f"{round(left / 60)} min" if left > 90 else f"{5 * round(left / 5 + 0.5)} s"
        progress(f"{stage}: about {words} left" if left else stage, done)

    return report
