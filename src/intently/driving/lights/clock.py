"""The offset between the lights' clock and the tracks', from when queues move off.

A queue's first driver moves off a reaction time after green, so traffic shows only reaction time
minus lag. The lag is therefore an interval under a prior on reaction time, and the clocks are
trusted unless that interval leaves out zero.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields

import numpy as np

from intently.driving.lights.timeline import (
    BLANK,
    Episodes,
    Floats,
    Indices,
    Mask,
    Timeline,
    nearest,
)
from intently.driving.lights.traffic import TYPICAL_REACTION_S, green_onsets
from intently.scene import Light

# The prior: the median driver moves off within this long of green, and at most a quarter of drivers
# move off before green, unless red with amber has by then shown for over a second.
SLOWEST_REACTION_S = 1.7
LONGEST_LAG_S = 10.0
_FEWEST = 5  # Queue starts needed for a lag.
_ALWAYS = (-np.inf, -np.inf)
_START_ERROR_S = 0.15  # How far off, on the whole, the measured moment of moving off may be.
_SMOOTHING_S = 0.25  # Smoothing a noisy track can bring that moment forward by as much again.
_FINE_STEP_S = 0.1  # Between samples farther apart, it comes forward by half of the excess.
_DECISIVE = 12.0  # Log odds needed to give a signal, or a stretch of time, a lag of its own.
_GROSS_S = np.arange(-60.0, 61)
_GRID_S = np.arange(-LONGEST_LAG_S, LONGEST_LAG_S + 0.1, 0.2)


@dataclass(frozen=True, slots=True, eq=False)
class Starts:
    """Queue starts and crossings, in order of time, each against the nearest logged green."""

    time_s: Floats
    delay_s: Floats
    warning_s: Floats  # How long red with amber announced that green.
    blur_s: Floats  # For how long the change is in doubt.
    step_s: Floats  # Between the track's samples around a start.
    queue: Mask  # A queue start rather than a crossing.

    @staticmethod
    def at(episodes: Episodes, start_s: Floats, step_s: Floats, cross_s: Floats) -> "Starts":
        """NaN times are left out, as are crossings that were not on red."""
        onsets = green_onsets(episodes)
        cross_s = cross_s[episodes.light[episodes.index(cross_s)] == Light.RED]
        time_s = np.r_[start_s, cross_s]
        usable = np.flatnonzero(np.isfinite(time_s) & (len(onsets) > 0))
        usable = usable[np.argsort(time_s[usable], kind="stable")]
        time_s = time_s[usable]
        onset = onsets[nearest(episodes.start_s[onsets], time_s)]
        green_s = episodes.start_s[onset]
        warned = episodes.light[onset - 1] == Light.RED_AMBER
        warning_s = np.where(warned, green_s - episodes.start_s[onset - 1], 0)
        queue = usable < len(start_s)
        step_s = np.r_[np.nan_to_num(step_s), np.zeros(len(cross_s))][usable]
        starts = Starts(time_s, time_s - green_s, warning_s, episodes.blur_s[onset], step_s, queue)
        return starts[(np.abs(starts.delay_s) < LONGEST_LAG_S) & (queue | (starts.delay_s < 0))]

    @staticmethod
    def joined(parts: list["Starts"]) -> "Starts":
        parts = parts or [Starts.at(BLANK.episodes, *np.zeros((3, 0)))]
        starts = Starts(
            *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Starts))
        )
        return starts[np.argsort(starts.time_s, kind="stable")]

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Starts":
        return Starts(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, slots=True)
class Lag:
    """How late a log's timestamps are, from some time on."""

    estimate_s: float  # If drivers have the typical reaction time.
    low_s: float
    high_s: float
    starts: int
    onset_s: tuple[float, float] = _ALWAYS  # It began between these times.
    jumped: bool = False  # Several vehicles crossed just ahead of green, as if the log were late.

    def plus(self, more_s: float) -> "Lag":
        bounds_s = self.estimate_s + more_s, self.low_s + more_s, self.high_s + more_s
        return Lag(*bounds_s, self.starts, self.onset_s, self.jumped)

    @property
    def contradicts(self) -> bool:
        return not self.low_s <= 0 <= self.high_s

    @property
    def doubt_s(self) -> tuple[float, float]:
        """The lags to allow for, on top of the correction, in judging a driver."""
        if self.contradicts:
            return self.low_s - self.correction_s, self.high_s - self.correction_s
        return 0.0, self.high_s * self.jumped

    @property
    def text(self) -> str:
        """Completes "The log of signal 4 ..."."""
        if not self.contradicts:
            return f"may run up to {self.high_s:.1f} s late"
        least_s, most_s = sorted([abs(self.low_s), abs(self.high_s)])
        return f"runs {least_s:.1f} to {most_s:.1f} s {'late' if self.low_s > 0 else 'early'}"

    @property
    def correction_s(self) -> float:
        return float(np.clip(self.estimate_s, self.low_s, self.high_s)) * self.contradicts


Clock = tuple[Lag, ...]  # In order of time; empty when traffic says too little.


def gross_lag_s(queues: Iterable[tuple[Floats, Collection[Episodes]]]) -> float:
    """A lag too long for the nearest green to be the right one, as between GPS time and UTC; or 0.

    Each movement gives its queue starts and the signals that may govern it.
    """
    matches, total = np.zeros(len(_GROSS_S)), 0
    for start_s, signals in queues:
        green_s = start_s[np.isfinite(start_s)] - TYPICAL_REACTION_S + _GROSS_S[:, None]
        onsets = (episodes.start_s[green_onsets(episodes)] for episodes in signals)
        misses_s = [np.abs(at_s[nearest(at_s, green_s)] - green_s) for at_s in onsets if len(at_s)]
        if misses_s:
            matches += (np.array(misses_s) < 1.2).sum(axis=2).max(axis=0)
            total += green_s.shape[1]
    if matches.max() < max(1.3 * matches[np.abs(_GROSS_S) <= 3].max() + _FEWEST, total / 2):
        return 0.0
    return float(min(_GROSS_S[matches >= 0.9 * matches.max()], key=abs))  # Cycles look alike.


def find_clocks(starts: Mapping[str, Starts], gross_s: float) -> dict[str, Clock]:
    """The signals share a clock, unless one's own traffic plainly says otherwise.

    `starts` are measured against logs from which the lag `gross_s` has been taken.
    """
    shared = _clock(Starts.joined(list(starts.values())))
    departures = {signal: _departure(own, shared) for signal, own in starts.items()}
    if any(departures.values()):
        shared = _clock(Starts.joined([starts[name] for name in starts if not departures[name]]))
    if gross_s and not shared:
        shared = (Lag(0, -3, 3, 0),)
    clocks = {}
    for signal, own in departures.items():
        earlier = [lag for lag in shared if not own or lag.onset_s < own[0].onset_s]
        clocks[signal] = tuple(lag.plus(gross_s) for lag in (*earlier, *own))
    return clocks


def estimate_lag(
    starts: Starts, onset_s: tuple[float, float] = _ALWAYS, fewest: int = _FEWEST
) -> Lag | None:
    """None unless most of the starts, and enough of them, keep time with green."""
    center_s = _GRID_S[_agreement(starts[starts.queue], _GRID_S).sum(axis=0).argmax()]
    median_s = TYPICAL_REACTION_S - center_s
    for _ in range(2):
        prompt = starts[starts.queue & (np.abs(starts.delay_s - median_s) < 2)]
        if len(prompt) < max(fewest, starts.queue.sum() / 2):
            return None
        median_s = float(np.median(prompt.delay_s))
    spread_s = 1.48 * np.median(np.abs(prompt.delay_s - median_s)) + 1 / len(prompt)
    scatter_s = 2.6 * spread_s / np.sqrt(len(prompt))  # Two standard errors of a quantile.
    # Samples taken in step with the controller all miss the change by the same amount.
    margin_s = math.hypot(scatter_s, np.median(prompt.blur_s) / 2, _START_ERROR_S)
    quickest_s = np.quantile(prompt.delay_s + np.maximum(prompt.warning_s - 1, 0), 0.25)
    estimate_s = TYPICAL_REACTION_S - median_s
    coarse_s = max(float(np.median(prompt.step_s)) - _FINE_STEP_S, 0) / 2
    low_s = float(-quickest_s - margin_s - coarse_s)
    low_s = 0.0 if 0 < low_s < _SMOOTHING_S else low_s
    high_s = float(SLOWEST_REACTION_S - median_s + margin_s)
    # Drivers who jump the light look like a late log, so it takes early queues too to accuse it.
    if estimate_s > 2 * _START_ERROR_S:
        low_s = max(low_s, _jumped_s(starts, estimate_s) - coarse_s)
    jumped = _jumped_s(starts, high_s) > coarse_s
    return Lag(estimate_s, low_s, high_s, len(prompt), onset_s, jumped)


def _jumped_s(starts: Starts, within_s: float) -> float:
    """By how much vehicles cross ahead of the logged end of red, if several do so within this
    long of it, and too many for how few cross earlier in red."""
    early_s = -(starts.delay_s + starts.warning_s + starts.blur_s / 2)[~starts.queue]
    just_s = early_s[(early_s > 0) & (early_s < within_s)]
    if len(just_s) < 2 + np.sum(early_s > within_s + 1) / 2:
        return -np.inf
    return float(np.median(just_s))


def corrected(timeline: Timeline, clock: Clock) -> Timeline:
    """The timeline on the tracks' clock; unknown while it is not clear which lag applies."""
    result = timeline
    for lag in clock:
        shifted = timeline.shifted(-lag.correction_s)
        if lag.onset_s == _ALWAYS:
            result = shifted
        else:
            result = result.spliced(BLANK, lag.onset_s[0]).spliced(shifted, lag.onset_s[1])
    return result


def _clock(starts: Starts, onset_s: tuple[float, float] = _ALWAYS, fewest: int = _FEWEST) -> Clock:
    """One lag throughout, or two if the clock jumped."""
    if len(starts) >= 2 * _FEWEST:
        before = _agreement(starts, _GRID_S).cumsum(axis=0)[:-1]
        after = _agreement(starts, _GRID_S).sum(axis=0) - before
        gain = np.r_[0, before.max(axis=1) + after.max(axis=1) - (before + after).max()]
        if gain.max() > _DECISIVE:
            jump, jump_s = _onset(starts, gain)
            early, late = estimate_lag(starts[:jump], onset_s), estimate_lag(starts[jump:], jump_s)
            if early and late and (early.contradicts or late.contradicts):
                return early, late
    lag = estimate_lag(starts, onset_s, fewest)
    return (lag,) if lag else ()


def _departure(starts: Starts, shared: Clock) -> Clock:
    """One signal's own clock, from when it parts from the shared one; empty if it never does."""
    if not shared or not len(starts):
        return ()
    shared_s = np.zeros((len(starts), 1))
    for lag in shared:
        shared_s[starts.time_s >= lag.onset_s[0]] = lag.estimate_s
    better = _agreement(starts, _GRID_S) - _agreement(starts, shared_s)
    gain = better[::-1].cumsum(axis=0)[::-1].max(axis=1)
    if gain.max() <= _DECISIVE:
        return ()
    first, onset_s = _onset(starts, gain)
    own = _clock(starts[first:], onset_s, fewest=3)
    return own if any(lag.contradicts for lag in own + shared) else ()


def _onset(starts: Starts, gain: Floats) -> tuple[int, tuple[float, float]]:
    """The likeliest first row after a change, and the times between which it plausibly came."""
    plausible = np.flatnonzero(gain > gain.max() - 3)
    if not plausible[0]:
        return 0, _ALWAYS
    return int(gain.argmax()), (starts.time_s[plausible[0] - 1], starts.time_s[plausible[-1]])


def _agreement(starts: Starts, lags_s: Floats) -> Floats:
    """(starts, lags): how well each fits, as a log density. Some queues wait for something else,
    and some drivers jump the light."""
    delay_s = starts.delay_s[:, None] + lags_s
    prompt = np.log(0.01 + 0.64 * np.exp(-0.5 * ((delay_s - TYPICAL_REACTION_S) / 0.5) ** 2))
    return np.where(starts.queue[:, None], prompt, -2.0 * (delay_s < 0))
