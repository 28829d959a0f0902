"""Errors whose messages are written for users."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError


class Refused(Exception):
    """The graph, an option or a folder is wrong. Raised before any work is done."""


class BadVideo(Exception):
    """A file can't be read as video. Costs that file only."""


class Stopped(Exception):
    """Every remaining item would fail the same way, so the run ends. Finished work is kept."""


class Terminated(BaseException):
    """The system asked the process to end. No node may take that for an item's failure."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    known = sorted(set(choices))
    if close := get_close_matches(name, known, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"The choices are: {', '.join(known) or 'none'}."


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]
