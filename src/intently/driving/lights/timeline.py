"""What a light probably showed, at any time."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from intently.scene import Light, Signal

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

NEVER_S = -1e12  # Before any recording, yet finite, so that arithmetic on it stays finite.
INSTANT_S = 1e-4  # Two knots this far apart make a step.
SURE = 0.9
_JITTER_S = 0.2
UNKNOWN = np.eye(len(Light))[Light.UNKNOWN]
HALT = np.isin(list(Light), [Light.RED, Light.RED_AMBER])  # Indexed by Light, like GO.
GO = np.isin(list(Light), [Light.GREEN, Light.AMBER])


class Basis(IntEnum):
    """What a belief rests on, from the firmest down."""

    LOGGED = 0
    BORROWED = 1  # From other cycles, or from a light with the same timing.
    BRIDGED = 2  # Carried across a gap in the log.
    TRAFFIC = 3


@dataclass(frozen=True, slots=True, eq=False)
class Episodes:
    """The stretches over which the most probable state stays the same. The first is unknown."""

    start_s: Floats
    light: Indices
    blur_s: Floats  # For how long the change into it is in doubt.

    def index(self, time_s: Floats) -> Indices:
        return self.start_s.searchsorted(time_s, "right") - 1

    @property
    def before(self) -> Indices:
        return np.r_[Light.UNKNOWN, self.light[:-1]]

    def overdue(self, time_s: Floats) -> Mask:
        """Whether a red has by then outlasted every earlier one that was seen from end to end."""
        red, after = self.light == Light.RED, np.r_[self.light[1:], Light.UNKNOWN]
        whole = red & (self.before != Light.UNKNOWN) & (after != Light.UNKNOWN)
        lengths_s = np.where(whole[:-1], np.diff(self.start_s), np.nan)
        due_s = self.start_s + np.fmax.accumulate(np.r_[np.nan, lengths_s]) + _JITTER_S
        episode = self.index(time_s)
        return red[episode] & (time_s > due_s[episode])

    def durations_s(self, end_s: float, from_s: float = 0) -> Floats:
        """How much of each lies between the two times."""
        return np.diff(np.clip(np.r_[self.start_s, end_s], from_s, end_s))


@dataclass(frozen=True, eq=False)
class Timeline:
    """Beliefs at knots. Between knots they change steadily in hindsight, and hold when live."""

    time_s: Floats  # (knots,), increasing from NEVER_S
    belief: Floats  # (knots, 6), over Light
    basis: NDArray[np.int8]  # (knots,), a Basis, for the stretch that the knot begins
    live: bool

    @staticmethod
    def through(time_s: Floats, belief: Floats, basis: NDArray[np.int8], live: bool) -> "Timeline":
        """Unknown until the first of these knots. Knots that add nothing are dropped."""
        lead_s = np.r_[NEVER_S, time_s[: 0 if live else 1] - INSTANT_S]
        time_s = np.r_[lead_s, time_s]
        belief = np.vstack([np.tile(UNKNOWN, (len(lead_s), 1)), rounded(belief)])
        basis = np.r_[np.full(len(lead_s), Basis.LOGGED), basis].astype(np.int8)
        differs = (belief[1:] != belief[:-1]).any(axis=1) | (basis[1:] != basis[:-1])
        keep = np.r_[True, differs] | (np.r_[differs, False] & (not live))
        return Timeline(time_s[keep], belief[keep], basis[keep], live)

    def at(self, time_s: Floats) -> Floats:
        """Beliefs at finite times of any shape, with a last axis over Light."""
        knot = self.time_s.searchsorted(time_s, "right") - 1
        belief = self.belief.take(knot, axis=0)
        if not self.live:
            moving = self._moves[knot]
            knot = knot[moving]
            share = (time_s[moving] - self.time_s[knot]) / np.diff(self.time_s)[knot]
            belief[moving] += share[:, None] * (self.belief[knot + 1] - self.belief[knot])
        return belief

    def basis_at(self, time_s: Floats) -> NDArray[np.int8]:
        return self.basis[self.time_s.searchsorted(time_s, "right") - 1]

    def vague_at(self, time_s: Floats) -> Mask:
        """In a gap, or near a change whose moment is known no better than to half a second."""
        vague = self.basis_at(time_s) == Basis.BRIDGED
        if not self.live:
            vague |= self.episodes.blur_s[nearest(self.episodes.start_s, time_s)] > 0.5
        return vague

    @cached_property
    def _moves(self) -> Mask:
        return np.r_[(self.belief[1:] != self.belief[:-1]).any(axis=1), False]

    @cached_property
    def episodes(self) -> Episodes:
        light = self.belief.argmax(axis=1)
        knot = np.flatnonzero(light[1:] != light[:-1]) + 1
        start_s, old, new = self.time_s[knot], light[knot - 1], light[knot]
        if self.live:
            blur_s = np.where(self.basis[knot - 1] == Basis.LOGGED, 0, np.inf)
        else:
            sure_s = np.r_[self.time_s[self.belief.max(axis=1) >= SURE], np.inf]
            after = sure_s.searchsorted(start_s)
            blur_s = sure_s[after] - sure_s[after - 1]
            # Go back to where the two states were equally probable.
            behind = self.belief[knot - 1, old] - self.belief[knot - 1, new]
            ahead = self.belief[knot, new] - self.belief[knot, old]
            start_s = start_s - (start_s - self.time_s[knot - 1]) * ahead / (ahead + behind)
        return Episodes(np.r_[NEVER_S, start_s], np.r_[Light.UNKNOWN, new], np.r_[0.0, blur_s])

    def shifted(self, by_s: float) -> "Timeline":
        return Timeline(self.time_s + by_s, self.belief, self.basis, self.live)

    def spliced(self, other: "Timeline", from_s: float, to_s: float = np.inf) -> "Timeline":
        """This timeline, with `other` in its place between the two times."""
        edges_s = np.array([from_s - INSTANT_S, from_s, to_s - INSTANT_S, to_s])
        time_s = np.unique(np.r_[self.time_s[1:], other.time_s[1:], edges_s[np.isfinite(edges_s)]])
        inside = (time_s >= from_s) & (time_s < to_s)
        belief = np.where(inside[:, None], other.at(time_s), self.at(time_s))
        basis = np.where(inside, other.basis_at(time_s), self.basis_at(time_s))
        return Timeline.through(time_s, belief, basis, self.live)

    def as_signal(self, name: str) -> Signal:
        """The most probable states, as a log of changes."""
        inferred = self.basis != Basis.LOGGED
        marked_s = self.time_s[1:][inferred[1:] != inferred[:-1]]
        time_s = np.unique(np.r_[self.episodes.start_s[1:], marked_s])
        light = self.episodes.light[self.episodes.index(time_s)].astype(np.int8)
        return Signal(name, time_s, light, self.basis_at(time_s) != Basis.LOGGED)


BLANK = Timeline(np.array([NEVER_S]), UNKNOWN[None], np.zeros(1, np.int8), live=True)


def nearest(values: Floats, to: Floats) -> Indices:
    """For each of `to`, the index of the nearest of the sorted `values`."""
    return ((values[1:] + values[:-1]) / 2).searchsorted(to)


def rounded(belief: Floats) -> Floats:
    """To a thousandth, so that a steady light needs no knots."""
    belief = belief.round(3)
    return belief / belief.sum(axis=1, keepdims=True)


def halt_of(belief: Floats) -> Floats:
    return belief[..., Light.RED] + belief[..., Light.RED_AMBER]


def known_of(belief: Floats) -> Floats:
    return 1 - belief[..., Light.UNKNOWN]


def pool(beliefs: list[Floats], weights: list[Floats]) -> Floats:
    """The weighted mean of beliefs; unknown where nothing has weight."""
    total = np.asarray(sum(weights))[..., None]
    summed = sum(
        belief * weight[..., None] for belief, weight in zip(beliefs, weights, strict=True)
    )
    return np.where(total > 0, summed / np.where(total > 0, total, 1), UNKNOWN)
