"""A light's state where it was not logged, from the traffic at its junction.

A movement's own traffic shows its light only now and then: red while someone waits, green as
someone crosses. Those moments teach a logistic model how the light goes with the rest of the
junction's traffic, and with its own state in other cycles. The engine joins the sources over time.
"""

from collections.abc import Mapping

import numpy as np

from intently.driving.lights.logs import Frames, infer_states
from intently.driving.lights.timeline import (
    GO,
    HALT,
    UNKNOWN,
    Basis,
    Floats,
    Mask,
    Timeline,
    halt_of,
)
from intently.driving.lights.traffic import TYPICAL_REACTION_S, Visits

Stream = tuple[int, str]  # An arm and a maneuver.

_OWN_ODDS = 2.0  # Log odds that a second of waiting, or a crossing, gives.
_CORRELATION_S = 3.0  # Other traffic says something new only this often.
_RIDGE = 2.0
_CYCLES_S = range(20, 241)
# What each of a stream's features is expected to say of the other lights on its arm.
_ON_THE_SAME_ARM = np.array([-2.0, 2.0, 1.0, -1.0, 0.5])


def infer_from_traffic(
    visits: Visits, logged: Mapping[Stream, Timeline], end_s: float
) -> dict[Stream, Timeline]:
    """The light of each stream in `logged`, from its partial log and its junction's visits."""
    time_s = np.arange(end_s + 1)
    streams = visits.rows_by("arm", "maneuver")
    features = np.stack([_features(visits[rows], time_s) for rows in streams.values()], axis=1)
    own = features[..., 1] - features[..., 0]
    labels, odds = {}, {}
    for stream, timeline in logged.items():
        index, belief = list(streams).index(stream), timeline.at(time_s)
        from_log = (belief @ GO - halt_of(belief)).round()
        labels[stream] = np.where(from_log != 0, from_log, own[:, index])
        beside = np.array([arm == stream[0] for arm, _ in streams])
        odds[stream] = _from_other_streams(features, own, index, beside, labels[stream])
    beliefs = _smoothed(time_s, labels, odds)
    for stream, echo in zip(labels, _other_cycles(1 - 2 * halt_of(np.array(beliefs))), strict=True):
        both = np.column_stack([odds[stream], 3 * echo])
        odds[stream] = both @ _regress(both, labels[stream], np.array([1.0, 0]))
    basis = np.full(len(time_s), Basis.TRAFFIC, np.int8)
    return {
        stream: Timeline.through(time_s, _unless_even(belief), basis, live=False)
        for stream, belief in zip(labels, _smoothed(time_s, labels, odds), strict=True)
    }


def completed(logged: Timeline, guess: Timeline) -> Timeline:
    """What the log leaves unknown is taken from the guess."""
    time_s = np.unique(np.r_[logged.time_s[1:], guess.time_s[1:]])
    belief = logged.at(time_s)
    unknown = belief[:, :1]
    basis = np.where(unknown[:, 0] > 0.5, Basis.TRAFFIC, logged.basis_at(time_s))
    return Timeline.through(time_s, belief + unknown * (guess.at(time_s) - UNKNOWN), basis, False)


def _features(visits: Visits, time_s: Floats) -> Floats:
    """(seconds, 5): someone waits, is going, has just started, is about to, or has just crossed."""

    def during(from_s: Floats, to_s: Floats) -> Mask:
        valid = to_s > from_s
        begun = np.sort(from_s[valid]).searchsorted(time_s, "right")
        return begun > np.sort(to_s[valid]).searchsorted(time_s, "right")

    green_s, cross_s = visits.start_s - TYPICAL_REACTION_S, visits.cross_s
    spans_s = (
        (visits.wait_from_s, green_s - 0.5),
        (np.fmin(green_s + 0.5, cross_s - 1), cross_s),
        (green_s, green_s + 8),
        (green_s - 8, green_s),
        (cross_s, cross_s + 4),
    )
    return np.column_stack([during(*span_s) for span_s in spans_s]).astype(float)


def _from_other_streams(
    features: Floats, own: Floats, index: int, beside: Mask, label: Floats
) -> Floats:
    """A stream with little traffic is taken to behave like its whole arm."""
    expected = np.outer(beside, _ON_THE_SAME_ARM)
    elsewhere = features[:, ~beside].reshape(len(label), -1)
    arm = _regress(elsewhere, np.sign(own[:, beside].sum(axis=1)), np.zeros(elsewhere.shape[1]))
    expected[~beside] = arm.reshape(-1, len(_ON_THE_SAME_ARM))
    others = np.delete(features, index, axis=1).reshape(len(label), -1)
    return others @ _regress(others, label, np.delete(expected, index, axis=0).ravel())


def _regress(features: Floats, label: Floats, expected: Floats) -> Floats:
    """Logistic weights for go (1) against halt (-1), drawn toward `expected`, classes balanced."""
    x, go = features[label != 0], label[label != 0] > 0
    if go.all() or not go.any():
        return expected
    balance = min(go.sum(), (~go).sum()) / np.where(go, go.sum(), (~go).sum())
    weights = np.zeros(len(expected))
    for _ in range(6):  # Newton's method
        p = 0.5 + 0.5 * np.tanh(x @ weights / 2)
        slope = x.T @ (balance * (go - p)) - _RIDGE * (weights - expected)
        curvature = (x.T * (balance * p * (1 - p))) @ x + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, slope)
    return weights


def _other_cycles(go: Floats) -> Floats:
    """(streams, seconds): each light's mean state at the same moment of the cycles around.

    If the cycle is not fixed this predicts nothing, and so is given no weight.
    """
    seconds = go.shape[1]
    swing = go - go.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(swing, 2 * seconds)) ** 2
    likeness = np.fft.irfft(power.sum(axis=0))[: seconds // 3][_CYCLES_S.start : _CYCLES_S.stop]
    if not len(likeness):
        return np.zeros_like(go)
    cycle_s = _CYCLES_S[likeness.argmax()]
    padded = np.pad(go, [(0, 0), (6 * cycle_s, 6 * cycle_s)])
    return np.mean([padded[:, n * cycle_s :][:, :seconds] for n in range(13) if n != 6], axis=0)


def _smoothed(
    time_s: Floats, labels: Mapping[Stream, Floats], odds: Mapping[Stream, Floats]
) -> list[Floats]:
    lights = []
    for stream, label in labels.items():
        go = np.clip(_OWN_ODDS * label + odds[stream] / _CORRELATION_S, -20, 20)
        likelihood = np.exp(np.outer(go / 2, GO[1:] * 1.0 - HALT[1:])) * (GO | HALT)[1:]
        basis = np.full(len(go), Basis.TRAFFIC, np.int8)
        lights.append(Frames(time_s, likelihood, np.ones(len(go)), basis))
    return infer_states(lights, live=False)


def _unless_even(belief: Floats) -> Floats:
    """Near even odds, the light is unknown."""
    telling = np.clip(np.abs(2 * halt_of(belief) - 1) / 0.25, 0, 1)[:, None]
    return telling * belief + (1 - telling) * UNKNOWN
