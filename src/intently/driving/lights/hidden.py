"""A light's state where it was not logged, from the traffic at its junction.

A movement's own traffic shows its light only now and then: red while someone waits, green as
someone crosses. Those moments teach a logistic model how the light goes with every other
movement's traffic, and the engine joins the two sources over time.
"""

import numpy as np

from intently.driving.lights.logs import Frames, infer_states
from intently.driving.lights.timeline import GO, HALT, UNKNOWN, Basis, Floats, Timeline, halt_of
from intently.driving.lights.traffic import TYPICAL_REACTION_S, Visits

_STEP_S = 1.0
_OWN_ODDS = 3.0  # Log odds that a second of waiting, or a crossing, gives.
_CORRELATION_S = 3.0  # Other traffic says something new only this often.
_RIDGE = 2.0


class Junction:
    """What each movement's traffic at one junction was doing, second by second."""

    def __init__(self, visits: Visits, end_s: float) -> None:
        self.time_s = np.arange(0, end_s + _STEP_S, _STEP_S)
        self._own: dict[tuple, Floats] = {}
        columns = []
        for movement, rows in visits.rows_by("arm", "maneuver").items():
            own = visits[rows]
            green_s = own.start_s - TYPICAL_REACTION_S
            waiting = self._during(own.wait_from_s, green_s - _STEP_S / 2)
            going = self._during(np.fmin(green_s + _STEP_S / 2, own.cross_s - 1), own.cross_s)
            self._own[movement] = going * 1.0 - waiting
            columns += [
                waiting,
                going,
                self._during(green_s, green_s + 8),
                self._during(green_s - 8, green_s),
                self._during(own.cross_s, own.cross_s + 4),
            ]
        self._features = np.column_stack(columns) * 1.0
        self._owner = np.repeat(np.arange(len(self._own)), len(columns) // len(self._own))

    def _during(self, from_s: Floats, to_s: Floats) -> np.ndarray:
        valid = to_s > from_s
        begun = np.sort(from_s[valid]).searchsorted(self.time_s, "right")
        return begun > np.sort(to_s[valid]).searchsorted(self.time_s, "right")

    def frames(self, arm: int, maneuver: str, logged: Timeline) -> Frames:
        """Evidence on one movement's light. What is logged of it teaches the model too."""
        belief = logged.at(self.time_s)
        from_log = (belief @ GO - halt_of(belief)).round()
        label = np.where(from_log != 0, from_log, self._own[arm, maneuver])
        others = self._features[:, self._owner != list(self._own).index((arm, maneuver))]
        odds = _OWN_ODDS * label + _predict(others, label) * _STEP_S / _CORRELATION_S
        likelihood = np.exp(np.outer(odds / 2, GO[1:] * 1.0 - HALT[1:])) * (GO | HALT)[1:]
        basis = np.full(len(odds), Basis.TRAFFIC, np.int8)
        return Frames(self.time_s, likelihood, np.ones(len(odds)), basis)


def _predict(features: Floats, label: Floats) -> Floats:
    """Log odds of go against halt, by ridge regression on the labeled rows, classes balanced."""
    x, go = features[label != 0], label[label != 0] > 0
    if go.all() or not go.any():
        return np.zeros(len(label))
    balance = min(go.sum(), (~go).sum()) / np.where(go, go.sum(), (~go).sum())
    weights = np.zeros(x.shape[1])
    for _ in range(5):  # Newton's method
        p = 0.5 + 0.5 * np.tanh(x @ weights / 2)
        curvature = (x.T * (balance * p * (1 - p))) @ x + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (balance * (go - p)) - _RIDGE * weights)
    return features @ weights


def complete(logged: list[Timeline], evidence: list[Frames]) -> list[Timeline]:
    """Each timeline, with what it leaves unknown taken from traffic as far as that is telling."""
    completed = []
    for timeline, frames, belief in zip(
        logged, evidence, infer_states(evidence, False), strict=True
    ):
        telling = np.clip((np.abs(2 * halt_of(belief) - 1) - 0.1) / 0.4, 0, 1)[:, None]
        guess = Timeline.through(
            frames.time_s, telling * belief + (1 - telling) * UNKNOWN, frames.basis, live=False
        )
        time_s = np.unique(np.r_[timeline.time_s[1:], guess.time_s[1:]])
        own = timeline.at(time_s)
        unknown = own[:, :1]
        basis = np.where(unknown[:, 0] > 0.5, Basis.TRAFFIC, timeline.basis_at(time_s))
        merged = own + unknown * (guess.at(time_s) - UNKNOWN)
        completed.append(Timeline.through(time_s, merged, basis, live=False))
    return completed
