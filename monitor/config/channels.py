"""Where messages go."""

from typing import Literal

from monitor.config.values import Secret, Section
from monitor.results.findings import Severity

Topic = Literal["alert", "retraining", "report"]


class Channel(Section):
    type: Literal["webhook", "slack", "pagerduty", "alertmanager", "apprise", "airflow"]
    url: Secret
    secret: Secret | None = None
    events: list[Topic] | None = None
    models: list[str] | None = None
    min_severity: Severity = "warning"
