"""Scorewatch watches batch-scored models. From Python, `drift` compares two DataFrames."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.operations.frames import FrameDrift


def drift(
    reference: Any, current: Any, *, categorical: Iterable[str] = (), exclude: Iterable[str] = ()
) -> "FrameDrift":
    """How each column of the `current` DataFrame has drifted from the `reference`, over all rows.

    `categorical` names columns whose numbers are codes, and `exclude` those to leave out.

    >>> result = monitor.drift(training, this_week, exclude=["customer_id"])
    >>> result.features["tenure"].psi
    >>> result.to_frame()
    """
    from monitor.operations.frames import compare_frames

    return compare_frames(reference, current, categorical, exclude)
