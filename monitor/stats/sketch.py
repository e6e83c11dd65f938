"""The shape of a numeric column in bounded memory, wherever its values lie.

Values that agree in their leading bits share a bucket, and only as many bits are dropped as it takes
to fit. So a sketch is exact for few distinct values, and the same in whatever order rows are added.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

MAX_BUCKETS = 4096
_PERCENTS = np.arange(1, 100)


@dataclass(frozen=True)
class Sketch:
    lows: NDArray[np.float64]  # the least and greatest value in each bucket
    highs: NDArray[np.float64]
    counts: NDArray[np.int64]
    dropped_bits: int = 0

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0), np.empty(0), np.empty(0, np.int64))

    def with_values(self, values: NDArray[np.float64]) -> "Sketch":
        """The values are sorted, finite and not empty."""
        starts, dropped_bits = _bucket_starts(values, self.dropped_bits)
        ends = np.append(starts[1:], len(values))
        return self + Sketch(values[starts], values[ends - 1], ends - starts, dropped_bits)

    def __add__(self, other: "Sketch") -> "Sketch":
        if not (len(self.counts) and len(other.counts)):
            return self if len(self.counts) else other
        lows = np.concatenate([self.lows, other.lows])
        order = lows.argsort(kind="stable")
        starts, dropped_bits = _bucket_starts(lows[order], max(self.dropped_bits, other.dropped_bits))
        return Sketch(
            lows[order[starts]],
            np.maximum.reduceat(np.concatenate([self.highs, other.highs])[order], starts),
            np.add.reduceat(np.concatenate([self.counts, other.counts])[order], starts),
            dropped_bits,
        )

    def percentiles(self, *, zeros: bool) -> NDArray[np.float64] | None:
        """By the inverted CDF, to the nearer end of a bucket: each is a value that the column really holds."""
        counts = self.counts if zeros else np.where(self.highs == 0, 0, self.counts)
        if not (total := int(counts.sum())):
            return None
        ranks = -(-total * _PERCENTS // 100)
        reached = counts.cumsum()
        at = reached.searchsorted(ranks)
        return np.where(2 * (reached[at] - ranks) < counts[at], self.highs[at], self.lows[at])


def _bucket_starts(values: NDArray[np.float64], dropped_bits: int) -> tuple[NDArray[np.int64], int]:
    bits = values.view(np.uint64)
    changes = bits[1:] ^ bits[:-1]
    steps = np.flatnonzero(changes >= np.uint64(1 << dropped_bits))
    if len(steps) >= MAX_BUCKETS:
        dropped_bits = int(np.partition(changes[steps], -MAX_BUCKETS)[-MAX_BUCKETS]).bit_length()
        steps = np.flatnonzero(changes >= np.uint64(1 << dropped_bits))
    return np.append(0, steps + 1), dropped_bits
