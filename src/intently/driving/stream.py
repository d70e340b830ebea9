"""The levels of intention and the warnings, one instant at a time.

Each step is a small batch through the same measurements and rule books as a live analysis.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from intently.driving.books import Books
from intently.driving.levels import Conclusion, Level, conclude, levels_of
from intently.driving.lights import Lights, LightStream
from intently.driving.site import Site
from intently.driving.situation import Columns, Floats, Memory, Situation
from intently.errors import InputError
from intently.logic import RuleBook, Stream
from intently.scene import Light, Scene, Tracks

FORGET_AFTER_S = 10.0


class Follower:
    """Memory depends on how many road users are about, not on how long it has run."""

    def __init__(self, scene: Scene, site: Site, books: Books) -> None:
        """`scene` gives what does not change, such as the bindings. Its tracks are not used."""
        self._scene, self._site, self._books = replace(scene, cabins=()), site, books
        self._levels = levels_of(books)
        self._lights = _LightsNow(LightStream(scene.bindings, site.lane_map))
        self._memory = Memory(site, capacity=0)
        self._streams: dict[str, Stream] = {}
        self._slots: dict[str, int] = {}
        self._vacant: list[int] = []
        self._seen_s: dict[str, float] = {}
        self._time_s = -np.inf

    def step(
        self, time_s: float, tracks: Tracks, lights: dict[str, Light]
    ) -> tuple[Situation, list[Conclusion]]:
        """`tracks` has one row, at `time_s`, for each road user in view."""
        if not self._time_s < time_s < np.inf:
            raise InputError(
                f"A frame at {time_s} s came after {self._time_s} s. Give them in order."
            )
        self._time_s = time_s
        self._lights.stream.step(time_s, lights)
        self._forget_before(time_s - FORGET_AFTER_S)
        self._seen_s |= dict.fromkeys(tracks.ids, time_s)
        slots = np.array([self._slot(name) for name in tracks.ids], np.int64)
        situation = Situation(
            replace(self._scene, tracks=tracks), self._site, True, self._memory, slots
        )
        situation.lights = cast(Lights, self._lights)
        if not len(tracks):
            return situation, []
        self._finish([tracks.ids[row] for row in np.flatnonzero(situation.opens_visit)])

        def infer(
            level: Level, book: RuleBook, columns: Columns, graded: list[str]
        ) -> tuple[NDArray[np.bool_], NDArray]:
            if level.book not in self._streams:
                self._streams[level.book] = book.stream(
                    atoms=book.atoms, columns=columns, best=True
                )
            step = self._streams[level.book].step(tracks.ids, time_s, columns)
            return step.holds, step.probability[:, [book.atoms.index(atom) for atom in graded]]

        levels = (level for level in self._levels if level.applies(situation))
        return situation, [
            conclude(each, self._books[each.book], situation, infer) for each in levels
        ]

    def _slot(self, name: str) -> int:
        if name not in self._slots:
            if not self._vacant:
                size = self._memory.capacity
                self._memory.grow(2 * size + 16)
                self._vacant += range(size, self._memory.capacity)
            self._slots[name] = self._vacant.pop()
        return self._slots[name]

    def _forget_before(self, time_s: float) -> None:
        gone = [name for name, seen_s in self._seen_s.items() if seen_s < time_s]
        self._finish(gone)
        for name in gone:
            del self._seen_s[name]
            self._vacant.append(self._slots.pop(name))
            self._memory.clear(self._vacant[-1])

    def _finish(self, names: list[str]) -> None:
        for stream in self._streams.values() if names else ():
            stream.finish(names)


class _LightsNow:
    """The part of `Lights` that the levels use, for the present instant."""

    def __init__(self, stream: LightStream) -> None:
        self.stream, self.key = stream, stream.key

    def overdue(self, keys: NDArray[np.integer], time_s: Floats) -> NDArray[np.bool_]:
        return self.stream.overdue(keys)

    def at(self, keys: NDArray[np.integer], time_s: Floats) -> Floats:
        return self.stream.at(keys)
