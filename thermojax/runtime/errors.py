"""The errors that thermojax raises on purpose. Each says where, what, and what to do."""

import difflib
from collections.abc import Iterable


class ThermojaxError(Exception):
    """Base of every error that a user can act on."""


class InputError(ThermojaxError, ValueError):
    """A case, mesh, log or argument cannot be used as given."""


class SolveError(ThermojaxError, RuntimeError):
    """A solve or a fit did not reach an answer that can be trusted."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = {str(option).casefold(): str(option) for option in known}
    if nearest := difflib.get_close_matches(name.casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    if not names:
        return "There are none."
    listed = ", ".join(list(names.values())[:30])
    return f"Choose from: {listed}{', ...' if len(names) > 30 else '.'}"
