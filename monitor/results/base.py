"""What all results and stored summaries are built from."""

import base64
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from monitor.words import number


class Record(BaseModel):
    """Typed data that turns into strict JSON: NaN and infinities become null."""

    # Deferred, so that a command pays only for the types that it uses.
    model_config = ConfigDict(defer_build=True, json_schema_serialization_defaults_required=True)


class Estimate(Record):
    """A value with its 95% interval. The bounds are null where no interval can be given."""

    value: float
    low: float | None = None
    high: float | None = None

    def written(self, write: Callable[[float], str] = number) -> str:
        """Such as 0.79 (0.77 to 0.81)."""
        bounds = "" if self.low is None or self.high is None else f" ({write(self.low)} to {write(self.high)})"
        return write(self.value) + bounds


def _pack(array: NDArray[Any]) -> dict[str, Any]:
    data = base64.b64encode(np.ascontiguousarray(array).tobytes()).decode()
    return {"dtype": array.dtype.str, "shape": array.shape, "data": data}


def _unpack(value: Any) -> NDArray[Any]:
    if isinstance(value, dict):
        return np.frombuffer(base64.b64decode(value["data"]), value["dtype"]).reshape(value["shape"])
    return np.asarray(value)


# Arrays in stored summaries keep their exact bytes, type and shape. Loaded ones are read-only.
Floats = Annotated[NDArray[np.float64], PlainValidator(_unpack), PlainSerializer(_pack)]
Counts = Annotated[NDArray[np.int64], PlainValidator(_unpack), PlainSerializer(_pack)]
