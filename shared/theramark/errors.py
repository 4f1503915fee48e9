"""The errors that a user can cause or must act on. Anything else is a bug."""

import difflib
from collections.abc import Iterable


class TheramarkError(Exception):
    """Base class. The message names the cause and, where there is one, the remedy."""


class InputError(TheramarkError):
    """A file, setting or request cannot be used as given."""


class NotEstimableError(InputError):
    """The data are valid but cannot support the quantity asked for."""


class LimitError(InputError):
    """The input is past a stated limit."""


class NotFoundError(InputError):
    """A named model, cohort or job does not exist."""


class IntegrityError(TheramarkError):
    """Stored files do not match their recorded hashes or format."""


class UnavailableError(TheramarkError):
    """A server, cluster or database that the work needs cannot be reached."""


class CancelledError(TheramarkError):
    """The caller stopped the work."""


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    items = [repr(str(value)) for value in values]
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return (", ".join(items[:most]) or "none") + more


def suggestion(wanted: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(wanted.casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"The choices are {listing(by_folded.values(), most=20)}."
