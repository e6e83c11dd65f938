"""The kinds of value that settings take."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationInfo

from monitor.errors import keep_secret

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST = timedelta(days=36500)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def parse_duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", str(value).strip())
    if not match:
        raise ValueError(f'{value!r} is not a duration; write it like "90s", "10m", "12h", "30d" or "2w"')
    seconds = float(match[1]) * _UNIT_SECONDS[match[2]]
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{value!r} is too long; the most is 100 years")
    return timedelta(seconds=seconds)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'{name!r} is not a time zone; write it like "UTC" or "Europe/Berlin"') from None
    return name


def _kept_secret(secret: SecretStr) -> SecretStr:
    keep_secret(secret.get_secret_value())
    return secret


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Interval = Annotated[Duration, Field(gt=timedelta(0))]
FilePath = Annotated[Path, AfterValidator(_beside_config)]
Zone = Annotated[str, AfterValidator(_known_zone)]
Secret = Annotated[SecretStr, AfterValidator(_kept_secret)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
# A value as it stands in the data: a label, an arm or a level.
Scalar = bool | int | float | str
