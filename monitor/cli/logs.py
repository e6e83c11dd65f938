"""Logging to stderr: short lines for a command, JSON lines for the service."""

import json
import logging
import os
from datetime import UTC, datetime

from monitor.cli.common import plain, say
from monitor.errors import redact

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class _Stderr(logging.Handler):
    def __init__(self, structured: bool) -> None:
        super().__init__()
        self._structured = structured

    def emit(self, record: logging.LogRecord) -> None:
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info and (self._structured or logging.getLogger("monitor").isEnabledFor(logging.DEBUG)):
            fields["traceback"] = logging.Formatter().formatException(record.exc_info)
        if self._structured:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            head = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
            line = json.dumps(head | fields, default=str)
        else:
            line = plain(" ".join([record.getMessage(), *(f"{name}={value}" for name, value in fields.items())]))
        say(redact(line), err=True)


def log_to_stderr(structured: bool = False) -> None:
    """Libraries speak only from warnings up: below that, httpx and Apprise log secret URLs."""
    root = logging.getLogger()
    root.handlers = [*(each for each in root.handlers if not isinstance(each, _Stderr)), _Stderr(structured)]
    level = logging.DEBUG if os.environ.get("SCOREWATCH_DEBUG") else logging.INFO if structured else logging.WARNING
    logging.getLogger("monitor").setLevel(level)
