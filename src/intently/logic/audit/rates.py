"""Error rates by expectation-maximization.

The expectation step is one pass of the engine. The maximization step works on a histogram of each
sensor's readings by the odds that everything else gives its atom. A book's chances are rarely
right, so two things keep them from being charged to a sensor: each sensor's odds may be off by a
common factor, which is fitted too, and rows count for less the more their odds rest on chances.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from intently.logic.audit.panel import Cells, Hearing, Panel, Rates
from intently.logic.circuit import Floats

DECIDED_ODDS = 3.0  # Weaker odds do not call a reading right or wrong.
_TELLING_ODDS = 1.5  # Weaker odds say nothing about rates.
_OCTAVES = 20  # Of odds, on either side of even.
_MOST_LOG_BIAS = 3.0
_CHANCE_DOUBT = 2.5  # Rows whose odds leave a doubt d are together worth at most 1 / (2.5 d²).
_MOST_PASSES = 40
_MOST_ROUNDS = 300
_LEAST_RATE = 1e-6


class Estimate(NamedTuple):
    rates: Rates
    checked: Floats  # (sensors, 2) the independent readings that each rate is worth
    bias: Floats  # (sensors,) the factor by which the data put the book's odds off


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """Learned rates, with the last pass of the engine, at which they no longer moved."""

    rates: Rates
    checked: Floats
    bias: Floats
    hearing: Hearing


def estimate(panel: Panel, hearing: Hearing) -> Estimate:
    """Each sensor's best rates, while the others keep those of the hearing.

    The search begins at the presumed rates, so what a bias can explain is not put down to errors.
    """
    return _maximized(panel, hearing, panel.presumed, _MOST_ROUNDS)


def expected_rates(panel: Panel, hearing: Hearing, rates: Rates) -> Rates:
    """One plain step from the hearing's own `rates`: it shares out the blame for each conflict."""
    return _usable(_maximized(panel, hearing, rates, rounds=1).rates)


def _maximized(panel: Panel, hearing: Hearing, rates: Rates, rounds: int) -> Estimate:
    found = Estimate(rates.copy(), np.zeros(rates.shape), np.ones(len(rates)))
    _estimate(panel.readings, panel.news, hearing.odds, panel.presumed, rounds, *found)
    return found


def fit_rates(panel: Panel, rates: Rates, hearing: Hearing) -> Fit:
    """Go on from a hearing at `rates` until no rate moves by more than its noise.

    The first step is a plain one. Later ones are long, and are halved when they turn back, since
    sensors in dispute would all overshoot.
    """
    step, pace = np.zeros(rates.shape), np.ones(rates.shape)
    for done in range(_MOST_PASSES):
        best = estimate(panel, hearing)
        noise = np.sqrt(best.rates * (1 - best.rates) / (best.checked + 1))
        target = _usable(best.rates)
        if (np.abs(target - rates) * pace <= 0.25 * noise + 1e-3).all():
            break
        if not done:
            target = expected_rates(panel, hearing, rates)
        pace = np.where((target - rates) * step < 0, pace / 2, np.minimum(pace * 1.5, 1))
        step = pace * (target - rates)
        rates = rates + step
        hearing = panel.hear(rates)
    return Fit(target, best.checked, best.bias, hearing)


def _usable(rates: Rates) -> Rates:
    """No worse than guessing: turning a sensor around takes a diagnosis."""
    return (rates / np.maximum(rates.sum(axis=1, keepdims=True), 1)).clip(_LEAST_RATE, 1 - 1e-6)


@njit(cache=True, nogil=True, error_model="numpy")
def _estimate(
    readings: Cells,
    news: Cells,
    odds: Cells,
    presumed: Rates,
    rounds: int,
    rates: Rates,
    checked: Floats,
    bias: Floats,
) -> None:
    bins = np.empty((2 * _OCTAVES, 3))
    for sensor in range(len(readings)):
        used = _tally(readings[sensor], news[sensor], odds[sensor], bins)
        if used == 1 and 1e-3 < bins[0, 2] < 1e3:  # Nothing but the book's chance speaks.
            continue
        bias[sensor] = _maximize(bins[:used], presumed[sensor], rounds, rates[sensor])
        _information(bins[:used], bias[sensor], rates[sensor], checked[sensor])


@njit(cache=True, nogil=True, error_model="numpy")
def _tally(readings: Cells, news: Cells, odds: Cells, bins: Floats) -> int:
    """Fill the first bins with the weights of no and yes, and the mean odds, of an octave each."""
    bins[:] = 0
    exponents = odds.view(np.int32)
    for row in range(len(readings)):
        if news[row] > 0 and odds[row] >= 0:
            # Octaves are offset by half, so that rounding does not split the common odds of 1.
            octave = ((exponents[row] + (1 << 22)) >> 23) - 127
            at = min(max(octave + _OCTAVES, 0), len(bins) - 1)
            bins[at, int(readings[row])] += news[row]
            bins[at, 2] += news[row] * min(max(odds[row], 1e-9), 1e9)
    used = 0
    for at in range(len(bins)):
        no, yes, total = bins[at, 0], bins[at, 1], bins[at, 2]
        if no + yes > 0:
            bins[used, 0], bins[used, 1], bins[used, 2] = no, yes, total / (no + yes)
            used += 1
    return used


@njit(cache=True, nogil=True, error_model="numpy")
def _trust(rows: float, odds: float) -> float:
    """The weight of each row in a bin."""
    firm = max(odds, 1 / odds)
    return 1 / (1 + _CHANCE_DOUBT * rows / (1 + firm) ** 2) if firm >= _TELLING_ODDS else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def _maximize(bins: Floats, presumed: Floats, rounds: int, rates: Floats) -> float:
    """Update `rates`, and return the bias. A rate that no row checks stays as it is."""
    log_bias = 0.0
    for _ in range(rounds if len(bins) else 0):
        invented, missed, bias = rates[0], rates[1], math.exp(log_bias)
        false_yes, false_all, true_no, true_all = presumed[0], 1.0, presumed[1], 1.0
        slope, curvature = -log_bias / 4, 1 / 4
        for at in range(len(bins)):
            no, yes, odds = bins[at, 0], bins[at, 1], bins[at, 2] * bias
            if_no = no * odds * missed / (odds * missed + 1 - invented)
            if_yes = yes * odds * (1 - missed) / (odds * (1 - missed) + invented)
            slope += if_no + if_yes - (no + yes) * odds / (1 + odds)
            curvature += (no + yes) * odds / (1 + odds) ** 2
            trust = _trust(no + yes, bins[at, 2])
            false_yes += trust * (yes - if_yes)
            false_all += trust * (no + yes - if_no - if_yes)
            true_no += trust * if_no
            true_all += trust * (if_no + if_yes)
        if bins[0, 2] <= 1 / _TELLING_ODDS:
            rates[0] = false_yes / false_all
        if bins[-1, 2] >= _TELLING_ODDS:
            rates[1] = true_no / true_all
        move = min(max(slope / curvature, -1.0), 1.0)
        move = min(max(log_bias + move, -_MOST_LOG_BIAS), _MOST_LOG_BIAS) - log_bias
        log_bias += move
        if abs(rates[0] / invented - 1) + abs(rates[1] / missed - 1) + abs(move) < 1e-3:
            break
    return math.exp(log_bias)


@njit(cache=True, nogil=True, error_model="numpy")
def _information(bins: Floats, bias: float, rates: Floats, checked: Floats) -> None:
    """Each rate's Fisher information, as a number of readings of a known truth."""
    for at in range(len(bins)):
        rows, odds = bins[at, 0] + bins[at, 1], bins[at, 2]
        side = int(odds > 1)
        doubt = 1 / (1 + odds * bias) if side else odds * bias / (1 + odds * bias)
        rate = min(max(rates[side], 0.01), 0.99)  # At zero, any doubt would leave nothing.
        wrong = (1 - doubt) * rate + doubt * (1 - rates[1 - side])
        worth = (1 - doubt) ** 2 * rate * (1 - rate) / (wrong * (1 - wrong))
        checked[side] += rows * _trust(rows, odds) * worth
