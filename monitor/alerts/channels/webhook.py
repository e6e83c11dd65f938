"""Standard Webhooks."""

import base64
import hmac
import time
from datetime import timedelta

from monitor.alerts.channels import DeliveryError, http
from monitor.config.channels import Channel
from monitor.results.alerts import Message

# Faults of the message itself. Anything else, such as a 404 during a deployment, may pass.
_PERMANENT = (400, 413, 415, 422)
_GONE = 410
_UNTIL_RESUMED = timedelta(days=36500)


def send(channel: Channel, message_id: str, message: Message) -> None:
    body = message.model_dump_json(include={"type", "timestamp", "data"}).encode()
    timestamp = str(int(time.time()))
    headers = {"content-type": "application/json", "webhook-id": message_id, "webhook-timestamp": timestamp}
    if channel.secret:
        signature = hmac.digest(channel.signing_key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    answer = http.call("POST", channel.address, content=body, headers=headers)
    if answer.status_code == _GONE:
        raise DeliveryError(
            "HTTP 410 Gone; nothing more is sent until the `url` changes or `scorewatch alerts resend` is run",
            permanent=True,
            pause=_UNTIL_RESUMED,
        )
    http.check(answer, _PERMANENT)
