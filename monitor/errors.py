"""Failures that users can act on. Each message names the cause and the remedy."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class ScorewatchError(Exception):
    """The monitor, or a service that it needs, failed."""

    exit_code = 1

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class SourceError(ScorewatchError):
    """The source is unreachable, too slow, or failed in mid-read. Trying again may work."""


class InputError(ScorewatchError):
    """Bad usage, configuration or data. Trying again will not help."""

    exit_code = 2


class UnfinishedError(ScorewatchError):
    """A file seems to be still being written. A poll waits for it; a single call can only say so."""


class NotFoundError(InputError):
    """The named model, run, alert or request does not exist."""


class ConflictError(InputError):
    """The action is not allowed in the present state."""


def unexpected(error: Exception) -> ScorewatchError:
    """For a fault of our own, which must neither stop other work nor print a secret."""
    return ScorewatchError(
        f"Scorewatch failed unexpectedly ({type(error).__name__}: {str(error)[:300]}). "
        "Please report it; SCOREWATCH_DEBUG=1 shows where."
    )


_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^\s]*@")
_PASSWORD_SETTING = re.compile(r"(password\s*=\s*)('[^']*'|[^\s&]+)", re.IGNORECASE)
_secrets: set[str] = set()


def keep_secret(value: str) -> None:
    """Have `redact` remove this value wherever a library quotes it."""
    if len(value) >= 6:  # a shorter one would blank out ordinary words
        _secrets.add(value)


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _PASSWORD_SETTING.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text))


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    choices = list(by_folded.values())
    if not choices:
        return "There are none yet."
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."
