"""The reason that a person or a job gives for a change. It goes into the audit log, and into messages."""

import re

from monitor.errors import InputError

LONGEST_REASON = 2000
_SPACING = re.compile(r"[\s\u200c\u200d]")  # the two joiners are part of Persian words and of emoji


def optional_reason(text: str | None) -> str | None:
    """None for a blank one. A job's may be a traceback, so it may have several lines."""
    if text and (len(text) > LONGEST_REASON or not _SPACING.sub("", text).isprintable()):
        raise InputError(f"Give the reason in plain text, of at most {LONGEST_REASON:,} characters.")
    return (text or "").strip() or None


def required_reason(text: str) -> str:
    if (reason := optional_reason(text)) is None:
        raise InputError("The reason is empty. Say why, for whoever reads the audit log.")
    return reason
