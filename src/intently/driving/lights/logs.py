"""From a light's log to beliefs about it: the log's habits are learned, then the engine runs.

A log either lists changes, each of which holds until the next row, or samples the light, in which
case a change lies anywhere between two samples and silence is a gap.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.driving.lights.timeline import INSTANT_S, UNKNOWN, Basis, Floats, Mask, Timeline
from intently.logic import Evidence, RuleBook, load_rules
from intently.scene import Light, Signal

COLORS = tuple(light.name.lower() for light in Light)[1:]
ATOMS = tuple(f"light({color})" for color in COLORS)
TICK_S = 0.25  # The spacing of the frames that carry a belief through silence.
REACH_S = 6.0  # This far from the nearest sample, the light is unknown.
GAP_S = 1.5  # A longer silence in a sampled log is a gap.
_GLITCH_S = 0.95  # No light shows a state for less and then goes back.
_MEMORY_ROWS = 600
_MARGIN_S = 600.0  # How much of a log outside the recording is used.
_EXACT_ODDS = 1e-9


@cache
def light_book() -> RuleBook:
    return load_rules(Path(__file__).parents[1] / "rules" / "light.lp")


@dataclass(frozen=True, slots=True, eq=False)
class Log:
    """A log's rows, with what has been learned of its habits."""

    time_s: Floats
    light: NDArray[np.int8]
    sampled: Mask  # Whether the row is a sample rather than a change.
    odds: Floats  # How likely the row is under any one other state, against the one it shows.
    glitches: Floats  # How many rows just before it turned out to be wrong.


@dataclass(frozen=True, slots=True, eq=False)
class Frames:
    """What the engine is given for one light, and how far its answer is to be trusted."""

    time_s: Floats
    likelihood: Floats  # (frames, 5), over COLORS; NaN where nothing was read
    known: Floats
    basis: NDArray[np.int8]


def new_habits() -> Floats:
    return np.array([-np.inf, np.inf, -1, -np.inf, 0, -1, 0, 0, 0, 0, 0], dtype=np.float64)


@njit(cache=True, nogil=True)
def follow_habits(habits: Floats, time_s: Floats, light: NDArray[np.int8]) -> Floats:
    """Per row, from it and those before: is it a sample, its odds, and the glitches it reveals.

    `habits` carries the running tallies from one call to the next.
    """
    last_s, step_s, shown, run_s, run_rows, earlier, rows, beats, seen, wrong, bursts = habits
    learned = np.zeros((3, len(time_s)))
    fade = 1 - 1 / _MEMORY_ROWS
    for row in range(len(time_s)):
        now_s, gap_s = time_s[row], time_s[row] - last_s
        rows, beats = fade * rows + (shown >= 0), fade * beats
        if light[row] == shown:  # Only a sampler repeats itself quickly or regularly.
            regular = gap_s < 0.6 or abs(gap_s - step_s) < 0.25 * gap_s
            beats += 1.0 if regular else 0.5 * (gap_s < GAP_S)
        sampled = beats > 0.4 * rows
        seen, wrong, bursts = fade * seen + 1, fade * wrong, fade * bursts
        if light[row] != shown:
            brief = now_s - run_s < _GLITCH_S or (sampled and run_rows == 1)
            if brief and light[row] == earlier and min(shown, earlier) > 0:
                wrong, bursts, learned[2, row] = wrong + run_rows, bursts + 1, run_rows
            earlier, shown, run_s, run_rows = shown, float(light[row]), now_s, 0.0
        last_s, step_s, run_rows = now_s, gap_s, run_rows + 1
        error = min((wrong + 0.2) / (seen + 20), 0.5)
        learned[0, row] = sampled
        # A burst of wrong rows is one mistake, so each of its rows counts for less.
        learned[1, row] = (error / 2 / (1 - error)) ** ((bursts + 1) / (wrong + 1))
    tallies = last_s, step_s, shown, run_s, run_rows, earlier, rows, beats, seen, wrong, bursts
    for slot, tally in enumerate(tallies):
        habits[slot] = tally
    return learned


def read_rows(habits: Floats, time_s: Floats, light: NDArray[np.int8]) -> Log:
    """Rows as they stand when they arrive."""
    sampled, odds, glitches = follow_habits(habits, time_s.copy(), light.astype(np.int8))
    return Log(time_s, light, sampled > 0, np.where(sampled, odds, _EXACT_ODDS), glitches)


def read_log(signal: Signal, end_s: float, live: bool) -> Log:
    first, last = signal.time_s.searchsorted([-_MARGIN_S, end_s + _MARGIN_S], "right")
    rows = slice(max(first - 1, 0), max(last, 1))
    time_s, light = signal.time_s[rows], signal.state[rows]
    forward = read_rows(new_habits(), time_s, light)
    if live:
        return forward
    if forward.sampled.mean() > 0.5:
        backward = read_rows(new_habits(), -time_s[::-1], light[::-1])
        odds = np.maximum(forward.odds, backward.odds[::-1])
        return Log(time_s, light, np.ones(len(light), bool), odds, forward.glitches)
    changes = np.r_[True, light[1:] != light[:-1]]
    brief = np.diff(time_s[changes], append=np.inf) < _GLITCH_S / 2
    odds = np.where(brief, 0.3, _EXACT_ODDS)
    sampled = np.zeros(len(odds), bool)
    return Log(time_s[changes], light[changes], sampled, odds, forward.glitches[changes])


def frames_of(log: Log, live: bool) -> Frames:
    """A frame per reading, and empty frames through the silences of a sampled log."""
    read = ~log.sampled | (log.light != Light.UNKNOWN)
    time_s, light, sampled = log.time_s[read], log.light[read], log.sampled[read]
    likelihood = likelihood_of(light, log.odds[read])
    silence_s = np.where(sampled, np.diff(time_s, append=np.inf), 0)
    ticks_s, age_s = _ticks(time_s, silence_s, live)
    basis = np.where((silence_s > GAP_S) & (not live), Basis.BRIDGED, Basis.LOGGED)
    tick_known, tick_basis = trust_after(age_s if live else np.maximum(age_s, GAP_S))
    order = np.argsort(np.r_[time_s, ticks_s], kind="stable")
    return Frames(
        time_s=np.r_[time_s, ticks_s][order],
        likelihood=np.vstack([likelihood, np.full((len(ticks_s), len(COLORS)), np.nan)])[order],
        known=np.r_[light != Light.UNKNOWN, tick_known][order],
        basis=np.r_[basis, tick_basis].astype(np.int8)[order],
    )


def likelihood_of(light: NDArray[np.int8], odds: Floats) -> Floats:
    likelihood = np.where(light[:, None] == np.arange(1, len(Light)), 1.0, odds[:, None])
    likelihood[light == Light.UNKNOWN] = np.nan
    return likelihood


def trust_after(age_s: Floats) -> tuple[Floats, NDArray[np.int8]]:
    """How much is known, and on what basis, this long after a sample."""
    known = np.clip(2 * (1 - age_s / REACH_S), 0, 1)
    return known, np.where(age_s < GAP_S, Basis.LOGGED, Basis.BRIDGED).astype(np.int8)


def _ticks(time_s: Floats, silence_s: Floats, live: bool) -> tuple[Floats, Floats]:
    """Times within reach of a sample, and how far each is from it."""
    steps_s: Floats = np.linspace(TICK_S, REACH_S, round(REACH_S / TICK_S))
    quiet = np.flatnonzero(silence_s > (TICK_S / 2 if live else GAP_S))
    next_s = np.r_[time_s[1:], np.inf]
    if live:
        row, step = np.nonzero(time_s[quiet, None] + steps_s < next_s[quiet, None])
        return time_s[quiet[row]] + steps_s[step], steps_s[step]
    row, step = np.nonzero(steps_s < silence_s[quiet, None] / 2 - INSTANT_S)
    ticks_s = np.r_[time_s[quiet[row]] + steps_s[step], next_s[quiet[row]] - steps_s[step]]
    inside = np.isfinite(ticks_s)
    return ticks_s[inside], np.tile(steps_s[step], 2)[inside]


def evidence_columns(likelihood: Floats) -> dict[str, Floats]:
    return {f"light={color}": likelihood[:, index] for index, color in enumerate(COLORS)}


def with_unknown(probability: Floats, known: Floats) -> Floats:
    return np.column_stack([1 - known, probability * known[:, None]])


def infer_states(lights: Sequence[Frames], live: bool) -> list[Floats]:
    """Each light's beliefs at its frames, over Light."""
    starts = np.cumsum([0, *(len(frames.time_s) for frames in lights)])
    if not starts[-1]:
        return [UNKNOWN[None][:0] for _ in lights]
    evidence = Evidence(
        evidence_columns(np.vstack([frames.likelihood for frames in lights])),
        np.concatenate([frames.time_s for frames in lights]),
        np.unique(starts),
    )
    infer = light_book().filter if live else light_book().smooth
    known = np.concatenate([frames.known for frames in lights])
    return np.split(with_unknown(infer(evidence, ATOMS).probability, known), starts[1:-1])


def smooth_logs(logs: Iterable[Log], live: bool) -> list[Timeline]:
    logs = list(logs)
    lights = [frames_of(log, live) for log in logs]
    timelines = []
    for log, frames, belief in zip(logs, lights, infer_states(lights, live), strict=True):
        time_s, basis = frames.time_s, frames.basis
        if not live and not log.sampled.any():  # Each state holds to the last instant.
            last_s = np.maximum(time_s[1:] - INSTANT_S, (time_s[1:] + time_s[:-1]) / 2)
            time_s = np.sort(np.r_[time_s, last_s])
            belief, basis = belief.repeat(2, axis=0)[:-1], basis.repeat(2)[:-1]
        timelines.append(Timeline.through(time_s, belief, basis, live))
    return timelines
