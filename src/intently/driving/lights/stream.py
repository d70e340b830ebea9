"""The lights one frame at a time, with the same answers as a live `assess`."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.driving.lights import logs
from intently.driving.lights.answers import Keys, Lights
from intently.driving.lights.binding import stated_governors
from intently.driving.lights.crossings import Record, combine, judge_crossings
from intently.driving.lights.timeline import UNKNOWN, Basis, Floats, Mask, Timeline, rounded
from intently.errors import InputError
from intently.scene import Binding, LaneMap, Light

_KNOTS = 10_000  # How many changes of belief are remembered, per signal.
_Frame = tuple[float, Light, float, float, int]  # Time, reading, its odds, known share, and basis.


@dataclass(slots=True)
class _Follower:
    """One signal's habits, its latest sample, and what has been believed of it."""

    habits: Floats = field(default_factory=logs.new_habits)
    sample_s: float = np.inf
    ticks: int = 0  # Frames since that sample.
    knots: deque[tuple[float, ...]] = field(default_factory=lambda: deque(maxlen=_KNOTS))

    def frames(self, time_s: float, light: Light | None) -> list[_Frame]:
        """The frames that have fallen due, ending with the reading if there is one."""
        log = None
        if light is not None:
            log = logs.read_rows(self.habits, np.array([time_s]), np.array([light], np.int8))
            log = None if log.sampled[0] and light == Light.UNKNOWN else log
        frames: list[_Frame] = []
        while (age_s := logs.TICK_S * (self.ticks + 1)) <= logs.REACH_S:
            tick_s = self.sample_s + age_s
            if tick_s > time_s or (log and tick_s == time_s):
                break
            known, basis = logs.trust_after(np.array(age_s))
            frames.append((tick_s, Light.UNKNOWN, 1.0, float(known), int(basis)))
            self.ticks += 1
        if log and light is not None:
            self.sample_s, self.ticks = time_s if log.sampled[0] else np.inf, 0
            frames.append((time_s, light, log.odds[0], light != Light.UNKNOWN, Basis.LOGGED))
        return frames


class LightStream:
    """Call `step` for every frame, with whatever the lights' log has to say at that moment."""

    def __init__(self, bindings: Sequence[Binding], lane_map: LaneMap | None = None) -> None:
        self._governors = stated_governors(bindings, lane_map)
        self.key = Keys(self._governors)
        self._engine = logs.light_book().stream(atoms=logs.ATOMS)
        self._followers: dict[str, _Follower] = {}
        self._now: dict[str, Floats] = {}
        self._time_s = -np.inf

    def step(self, time_s: float, readings: Mapping[str, Light]) -> None:
        if not time_s > self._time_s:
            raise InputError(
                f"The lights were stepped to {time_s} s after {self._time_s} s. "
                "Give frames in order of time."
            )
        self._time_s = time_s
        self._followers |= {name: _Follower() for name in readings if name not in self._followers}
        rounds: dict[int, dict[str, _Frame]] = defaultdict(dict)
        for name, follower in self._followers.items():
            for turn, frame in enumerate(follower.frames(float(time_s), readings.get(name))):
                rounds[turn][name] = frame
        for frames in rounds.values():
            self._advance(frames)

    def at(self, keys: NDArray[np.integer]) -> Floats:
        """(rows, 6): probabilities over `Light`, now."""
        governors = list(self._governors.values())
        belief = np.empty((keys.max(initial=0) + 1, len(Light)))
        belief[0] = UNKNOWN
        for key in set(keys.tolist()) - {0}:
            governor = governors[key - 1]
            heads = [self._now.get(signal, UNKNOWN)[None] for signal in governor.signals]
            belief[key] = rounded(combine(governor, heads, 1)) if heads[1:] else heads[0]
        return belief[keys]

    def at_crossings(self, traffic: pl.DataFrame) -> pl.DataFrame:
        """As `Lights.at_crossings`. Include the last ten minutes' crossings, to weigh others by."""
        return judge_crossings(self._record(self._followers), traffic)

    def overdue(self, keys: NDArray[np.integer]) -> Mask:
        """As `Lights.overdue`, now."""
        governors = list(self._governors.values())
        signals = {name for key in set(keys.tolist()) - {0} for name in governors[key - 1].signals}
        red = [name for name in signals if self._now.get(name, UNKNOWN).argmax() == Light.RED]
        lights = Lights(self._record(red))
        return lights.overdue(keys, np.full(len(keys), self._time_s))

    def _record(self, signals: Iterable[str]) -> Record:
        timelines = {}
        for name in signals:
            knots = np.array(self._followers[name].knots).reshape(-1, 2 + len(Light))
            basis = knots[:, 1].astype(np.int8)
            timelines[name] = Timeline.through(knots[:, 0], knots[:, 2:], basis, live=True)
        return Record(timelines, self._governors, live=True)

    def _advance(self, frames: Mapping[str, _Frame]) -> None:
        time_s, light, odds, known, basis = np.array(list(frames.values())).T
        columns = logs.evidence_columns(logs.likelihood_of(light, odds))
        step = self._engine.step(list(frames), time_s, columns)
        beliefs = logs.with_unknown(step.probability, known)
        knots = np.column_stack([time_s, basis, beliefs.round(3)]).tolist()
        for name, knot, belief in zip(frames, knots, rounded(beliefs), strict=True):
            self._now[name], kept = belief, self._followers[name].knots
            if not kept or kept[-1][1:] != tuple(knot[1:]):
                kept.append(tuple(knot))
