"""Slack's incoming webhooks."""

import html
import re

from monitor.alerts.channels import http
from monitor.config.channels import Channel
from monitor.results.alerts import Message
from monitor.words import shorten

_HEADER_LENGTH = 150
_SECTION_LENGTH = 3000
_ERROR_CODE = re.compile(r"[a-z_]{1,40}")  # such as channel_is_archived


def send(channel: Channel, message_id: str, message: Message) -> None:
    links = {"Runbook": message.data.get("runbook_url"), "Details": message.link}
    footer = "   ".join(f"<{_escaped(url)}|{label}>" for label, url in links.items() if url)
    blocks = [
        {"type": "header", "text": _plain(message.title, _HEADER_LENGTH)},
        {"type": "section", "text": _plain(message.text, _SECTION_LENGTH)},
        {"type": "section", "text": {"type": "mrkdwn", "text": footer, "verbatim": True}},
    ]
    first_line = message.text.partition("\n")[0]
    preview = _escaped(shorten(f"{message.title}. {first_line}", _SECTION_LENGTH))
    answer = http.call("POST", channel.address, json={"text": preview, "mrkdwn": False, "blocks": blocks})
    http.check(answer, detail=answer.text if _ERROR_CODE.fullmatch(answer.text) else "")


def _plain(text: str, most: int) -> dict[str, object]:
    """Slack reads no mention, link or markup in plain text."""
    return {"type": "plain_text", "text": shorten(text, most), "emoji": False}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
