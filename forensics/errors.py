"""The errors that a user can act on. Each message gives the cause and the next step."""

import os
from difflib import get_close_matches
from pathlib import Path


class ForensicsError(Exception):
    """Anything that stops a command with exit status 2."""


class UsageError(ForensicsError):
    """An argument cannot be understood, or names nothing."""


class InputError(ForensicsError):
    """A file cannot be read as evidence."""


class RecordingError(ForensicsError):
    """A recording cannot be opened, read or written."""


class ClusterError(ForensicsError):
    """A cluster cannot be reached, or refuses the credentials."""


def debugging() -> bool:
    """Whether an unexpected failure is to be raised as it is."""
    return bool(os.environ.get("FORENSICS_DEBUG"))


def similar_file(missing: Path) -> str:
    """A question for an error message, or "" if no name in the folder is close."""
    try:
        names = [name for name in os.listdir(missing.parent) if name != missing.name]
    except OSError:
        return ""
    close = get_close_matches(missing.name, names, n=1, cutoff=0.75)
    return f"Did you mean {missing.with_name(close[0])}?" if close else ""
