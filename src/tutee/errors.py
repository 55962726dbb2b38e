"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TuteeError(Exception):
    """Input that tutee cannot use. The message is one line that names the cause and the remedy."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Start any user's error with the file or name that it is about."""
    try:
        yield
    except TuteeError as error:
        raise TuteeError(f"{place}: {error}") from error


def listing(names: Iterable[object], most: int = 16) -> str:
    """Names for a message, cut short when there are many.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
