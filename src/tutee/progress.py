"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a task's name, the steps done and the steps in all."""

Item = TypeVar("Item")


def silent(task: str, done: int, total: int) -> None:
    """Shows nothing."""


def track(items: Sequence[Item], task: str, progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items):
        progress(task, done, len(items))
        yield item
    progress(task, len(items), len(items))
