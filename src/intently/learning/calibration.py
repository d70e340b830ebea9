"""How far a classifier is to be believed, judged on rows that it was not fitted to."""

import numpy as np
from numpy.typing import NDArray

from intently.learning.forest import softmax

Floats = NDArray[np.float64]

_FACTORS = np.geomspace(0.25, 2.0, 31)
_TRUSTS = np.array([0.1, 0.2, 0.35, 0.5, 0.75, 1.0])
_FLOOR = 1e-3  # Caps the loss of one row, which may be mislabeled.


def calibrate(scores: Floats, label: NDArray[np.int64]) -> tuple[float, Floats]:
    """Temperature scaling: the factor on the scores that fits best, and the probabilities then."""
    losses = [_loss(softmax(scores * factor), label).sum() for factor in _FACTORS]
    factor = float(_FACTORS[np.argmin(losses)])
    return factor, softmax(scores * factor)


def earned_trust(
    likelihood: Floats, belief: Floats, label: NDArray[np.int64], track: NDArray[np.int64]
) -> float:
    """The power to which the evidence is raised before it multiplies the rules' `belief`.

    A model reads much that the rules have weighed already, and that must not count twice. So the
    power is the least that does as well as the best, to within two standard errors over tracks.
    """
    rows = belief.sum(axis=1) > 0
    if not rows.any():
        return 1.0
    _, track = np.unique(track[rows], return_inverse=True)
    fused = (belief[rows] * likelihood[rows] ** trust for trust in _TRUSTS)
    losses = np.array([np.bincount(track, _loss(each, label[rows])) for each in fused])
    excess = losses - losses[losses.sum(axis=1).argmin()]
    margin = 2 * excess.std(axis=1) * np.sqrt(excess.shape[1])
    return float(_TRUSTS[np.argmax(excess.sum(axis=1) <= margin)])


def _loss(weights: Floats, label: NDArray[np.int64]) -> Floats:
    return -np.log(weights[np.arange(len(label)), label] / weights.sum(axis=1) + _FLOOR)
