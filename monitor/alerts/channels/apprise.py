"""Mail, and the other services that Apprise knows."""

import logging

from apprise import Apprise, AppriseAsset, NotifyType

from monitor.alerts.channels import DeliveryError
from monitor.config.channels import Channel
from monitor.results.alerts import Message

_TONES = {"critical": NotifyType.FAILURE, "warning": NotifyType.WARNING}

# Their log lines quote addresses and answers, which hold keys.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


def load(channel: Channel) -> Apprise:
    """Connects to nothing."""
    apprise = Apprise(asset=AppriseAsset(app_id="Scorewatch", app_desc="Scorewatch", async_mode=False))
    if not apprise.add(channel.address):
        raise DeliveryError(
            "Apprise cannot read the `url`; compare it with Apprise's page for the service", permanent=True
        )
    return apprise


def send(channel: Channel, message_id: str, message: Message) -> None:
    tone = (
        NotifyType.SUCCESS if message.type == "alert.resolved" else _TONES.get(message.severity or "", NotifyType.INFO)
    )
    title = " ".join(message.title.split())  # it becomes a mail header
    # In any other format, data could bring live mentions or HTML.
    result = load(channel).notify(f"{message.text}\n\n{message.link}", title, tone, body_format="text")
    if not result:
        raise DeliveryError("Apprise could not deliver it; `apprise -vv -b test URL` shows why")
