"""Small statistics that any audit of a sensor needs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_Z = 1.96


def wilson_interval(share: ArrayLike, count: ArrayLike) -> tuple[Floats, Floats]:
    """The 95% interval of a share seen in `count` independent trials."""
    share, pull = np.asarray(share), _Z**2 / np.maximum(count, 1e-9)
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.maximum((middle - half) / (1 + pull), 0), np.minimum((middle + half) / (1 + pull), 1)


def worst_stretch(values: Floats) -> tuple[int, int, float]:
    """The first and last index of the run with the largest sum, and that sum."""
    sums = np.append(0, values.cumsum())
    last = int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax())
    first = last - int(sums[last::-1].argmin())
    return first, last, float(sums[last + 1] - sums[first])


def count_runs(flags: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(flags[1:] & ~flags[:-1]) + flags[:1].sum())


def burstiness(wrong: NDArray[np.bool_], weights: NDArray) -> float:
    """How many readings are worth one independent reading, going by how errors run together.

    This is the variance inflation of a two-state Markov chain with the same runs.
    """
    if not wrong.any():
        return 1.0
    run = weights[wrong].sum() / count_runs(wrong)
    return max(float(2 * run * max(1 - wrong.mean(), 0.5) - 1), 1.0)
