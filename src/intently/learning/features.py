"""Features: summaries of each reading's recent past, in seconds, whatever the frame rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.learning.readings import Readings

Floats = NDArray[np.float64]

_MOMENT_S = 0.3  # "Now", with the jitter averaged out.
SPANS_S = {
    "now": (0.0,),
    "mean": (_MOMENT_S, 1.0, 3.0),  # Exponentially weighted, with this time constant.
    "rise": (1.0, 3.0, 10.0),  # How far the reading now lies above that mean.
    "spread": (1.0, 3.0),  # Standard deviation about that mean.
    "high": (5.0,),  # The peak, fading toward the present value.
    "low": (5.0,),
    "ago": (1.0, 2.0),
}
_FLAG_STATISTICS = ("now", "mean")  # The rest tell nothing more about a 0 or 1.


@dataclass(frozen=True, slots=True)
class Feature:
    reading: str
    statistic: str = "now"
    span_s: float = 0.0

    def __str__(self) -> str:
        if self.statistic == "now":
            return self.reading
        if self.statistic == "ago":
            return f"{self.reading} {self.span_s:g} s ago"
        return f"{self.statistic} of {self.reading} over {self.span_s:g} s"


def candidates(readings: Readings) -> list[Feature]:
    """Every feature of every reading that varies."""
    features = []
    for name, column in readings.columns.items():
        values = column[~np.isnan(column)]
        if len(values) and (values != values[0]).any():
            flag = ((values == 0) | (values == 1)).all()
            for statistic in _FLAG_STATISTICS if flag else SPANS_S:
                features += [Feature(name, statistic, span_s) for span_s in SPANS_S[statistic]]
    return features


def compute(
    features: Sequence[Feature], readings: Readings, rows: NDArray[np.int64]
) -> NDArray[np.float32]:
    """The features at `rows`, as (rows, features). Each sees its subject's earlier rows only."""
    history = _History(readings, rows)
    table = np.empty((len(features), len(rows)), dtype=np.float32)
    for index, feature in enumerate(features):
        table[index] = np.clip(history.summary(feature), -1e30, 1e30)
    return np.ascontiguousarray(table.T)


class _History:
    """Computes summaries, sharing what several of them need."""

    def __init__(self, readings: Readings, rows: NDArray[np.int64]) -> None:
        self.readings, self.rows = readings, rows
        self.elapsed_s = np.diff(readings.time_s, prepend=0.0)
        self.elapsed_s[readings.starts[:-1][np.diff(readings.starts) > 0]] = np.inf
        self.decay = cache(lambda span_s: np.exp(-self.elapsed_s / span_s))
        self.earlier = cache(self._earlier)
        self.mean = cache(self._mean)

    def summary(self, feature: Feature) -> Floats:
        name, span_s = feature.reading, feature.span_s
        match feature.statistic:
            case "mean":
                return self.mean(name, span_s)
            case "rise":
                return self.mean(name, _MOMENT_S) - self.mean(name, span_s)
            case "spread":
                variance = self.mean(name, span_s, 2) - self.mean(name, span_s) ** 2
                return np.sqrt(np.maximum(variance, 0.0))
            case "high":
                return _fading_peak(self._values(name), self.decay(span_s))[self.rows]
            case "low":
                return -_fading_peak(-self._values(name), self.decay(span_s))[self.rows]
            case "ago":
                earlier = self.earlier(span_s)
                return np.where(earlier < 0, np.nan, self.readings.columns[name][earlier])
        return self.readings.columns[name][self.rows]

    def _values(self, name: str) -> Floats:
        return np.array(self.readings.columns[name], dtype=np.float64)

    def _mean(self, name: str, span_s: float, power: int = 1) -> Floats:
        return _fading_mean(self._values(name) ** power, self.decay(span_s))[self.rows]

    def _earlier(self, span_s: float) -> NDArray[np.int64]:
        """The subject's last row at least `span_s` before each row, or -1."""
        subject = self.readings.subject
        key = (subject << 42) + np.rint(self.readings.time_s * 1e3).astype(np.int64)
        earlier = np.searchsorted(key, key[self.rows] - round(span_s * 1e3), side="right") - 1
        return np.where(earlier >= self.readings.starts[subject[self.rows]], earlier, -1)


_FORGOTTEN = 0.01  # A summary whose last observation has faded to this is unobserved.


@njit(cache=True, nogil=True)
def _fading_mean(values: Floats, decay: Floats) -> Floats:
    means, total, weight = np.empty(len(values)), 0.0, 0.0
    for row in range(len(values)):
        total, weight = total * decay[row], weight * decay[row]
        if not np.isnan(values[row]):
            total, weight = total + values[row], weight + 1.0
        means[row] = total / weight if weight > _FORGOTTEN else np.nan
    return means


@njit(cache=True, nogil=True)
def _fading_peak(values: Floats, decay: Floats) -> Floats:
    peaks, peak, kept = np.empty(len(values)), 0.0, 0.0
    for row in range(len(values)):
        kept *= decay[row]
        if not np.isnan(values[row]):
            peak, kept = values[row] + max(peak - values[row], 0.0) * kept, 1.0
        peaks[row] = peak if kept > _FORGOTTEN else np.nan
    return peaks
