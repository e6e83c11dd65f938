"""The runbooks that ship with Scorewatch, one for each kind of finding."""

from monitor import assets
from monitor.errors import NotFoundError, suggest
from monitor.results.findings import KINDS


def text(kind: str) -> str:
    """Markdown."""
    if kind not in KINDS:
        raise NotFoundError(f"There is no runbook {kind!r}. {suggest(kind, KINDS)}")
    return (assets.folder("runbooks") / f"{kind}.md").read_text(encoding="utf-8")
