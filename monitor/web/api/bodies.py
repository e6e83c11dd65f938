"""What request bodies and path parameters are made of."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict, StringConstraints

from monitor.operations.reasons import LONGEST_REASON

# Postgres stores no NUL in text, and its integers end somewhere.
Text = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_REASON, pattern=r"^[^\x00]*$")]
Id = Annotated[int, Path(ge=1, le=2**31 - 1)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Explained(Body):
    reason: Text | None = None
