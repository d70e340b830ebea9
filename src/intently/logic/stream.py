"""Inference one frame at a time, for subjects that come and go."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse, repeat
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intently.errors import InputError
from intently.logic.circuit import Floats, Integers
from intently.logic.evidence import Evidence
from intently.logic.runtime.certain import TOLERANCE_S
from intently.logic.runtime.run import Memory, Plan
from intently.logic.runtime.sweep import BEST_STORY, FILTER, SMOOTH
from intently.logic.runtime.traversal import BEST

if TYPE_CHECKING:
    from intently.logic.book import RuleBook

_MAX_PLANS = 64


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """The rows that a stream has just answered. Without a lag, they are those it was just given."""

    keys: tuple[Hashable, ...]  # (rows,)
    time_s: NDArray[np.float64]  # (rows,)
    atoms: tuple[str, ...]
    probability: NDArray[np.float64]  # (rows, atoms)
    holds: NDArray[np.bool_]  # (rows, atoms) the most probable frame; no rows unless asked for
    inconsistent: NDArray[np.bool_]  # (rows,)

    def __getitem__(self, atom: str) -> NDArray[np.float64]:
        return self.probability[:, self.atoms.index(atom)]


class Stream:
    """Give `step` a frame for any of the subjects; `finish` those that have left.

    Without a lag the answers are those of `filter`, and with `best` also those of
    `best_story(live=True)`. With a lag, a row is answered by its subject's first frame that is at
    least `lag_s` later, as `smooth` would then answer it.

    `columns` are the names that steps may use. By default they are the inputs, sensors, options of
    choices and atoms asked about, and whatever the first step brings. A step may leave out any but
    the inputs. Memory depends on the number of subjects and the lag, not on the time run.
    """

    def __init__(
        self,
        book: "RuleBook",
        lag_s: float,
        atoms: tuple[str, ...],
        columns: Iterable[str] | None,
        best: bool,
    ) -> None:
        if not 0 <= lag_s < np.inf:
            raise InputError(f"A stream's lag is a number of seconds from 0 up, not {lag_s}.")
        for name in atoms:
            book.vocabulary.atom(name)
        self.atoms, self.lag_s = atoms, lag_s
        self._book, self._best = book, best
        self._declared = None if columns is None else tuple(columns)
        self._first: Plan | None = None
        self._plans: dict[tuple[str, ...], Plan] = {}
        self._memory: Memory | None = None  # Before each subject's first unanswered row.
        self._slots: dict[Hashable, int] = {}
        self._vacant: list[int] = []
        self._waiting: dict[Hashable, Floats] = {}  # (rows, 1 + columns) time and readings
        self._names: tuple[str, ...] = ()  # Of the waiting rows' columns.

    @property
    def subjects(self) -> tuple[Hashable, ...]:
        return tuple(self._slots)

    def step(
        self, keys: Sequence[Hashable], time_s: ArrayLike, columns: Mapping[str, ArrayLike]
    ) -> Step:
        """One row for each of `keys`. A refused step leaves the stream as it was."""
        keys = tuple(keys)
        if len(set(keys)) < len(keys):
            raise InputError("A step names a subject twice. Give its rows in separate steps.")
        times = np.full(len(keys), time_s) if np.ndim(time_s) == 0 else time_s
        evidence = Evidence(columns, times, np.arange(len(keys) + 1))  # type: ignore[arg-type]
        plan = self._plan(tuple(columns))
        memory = self._recall(plan, keys)
        self._check_order(keys, evidence.time_s, memory)
        if self.lag_s:
            return self._step_with_lag(keys, evidence, memory)
        answers = plan.run(evidence, FILTER._replace(story=BEST) if self._best else FILTER, memory)
        self._keep(keys, memory)
        return Step(
            keys, evidence.time_s, self.atoms, answers.flows, answers.holds, answers.status > 0
        )

    def finish(self, keys: Iterable[Hashable] | None = None) -> Step:
        """Forget these subjects, or all, and answer their rows that were waiting out the lag."""
        leaving = [
            key
            for key in dict.fromkeys(self._slots if keys is None else keys)
            if key in self._slots
        ]
        waiting = {key: self._waiting.pop(key) for key in leaving if key in self._waiting}
        step = self._answer(waiting, [len(rows) for rows in waiting.values()])
        self._vacant += [self._slots.pop(key) for key in leaving]
        return step

    def _plan(self, names: tuple[str, ...]) -> Plan:
        """Every step shares the first one's circuit, and so the meaning of its states."""
        if names not in self._plans:
            first, binding = (
                self._first or self._first_plan(names),
                self._book.vocabulary.bind(names),
            )
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            self._plans[names] = Plan(first.program, first.compiled, binding, first.marks)
            self._first = first
        return self._plans[names]

    def _first_plan(self, names: tuple[str, ...]) -> Plan:
        if self._declared is not None:
            return self._book.plan(self._declared, self.atoms)
        usual = self._book.usual_columns()
        return self._book.plan(dict.fromkeys([*usual, *self.atoms, *names]), self.atoms)

    def _recall(self, plan: Plan, keys: Iterable[Hashable]) -> Memory:
        """A copy of the subjects' memory. Slot 0 is never written, and stands for a newcomer."""
        self._memory = self._memory or plan.new_memory(1)
        return self._memory.of(np.fromiter(map(self._slots.get, keys, repeat(0)), np.int64))

    def _keep(self, keys: Sequence[Hashable], memory: Memory) -> None:
        assert self._memory
        for key in filterfalse(self._slots.__contains__, keys):
            if not self._vacant:
                size = len(self._memory.states)
                self._memory = self._memory.of(np.tile(np.arange(size), 2))
                self._vacant += range(size, 2 * size)
            self._slots[key] = self._vacant.pop()
        slots = np.fromiter(map(self._slots.get, keys), np.int64, len(keys))
        for stored, new in zip(self._memory, memory, strict=True):
            stored[slots] = new

    def _check_order(self, keys: Sequence[Hashable], time_s: Floats, memory: Memory) -> None:
        last_s = memory.times_s[:, 1]
        if self._waiting:
            last_s = np.array(
                [self._waiting[key][-1, 0] if key in self._waiting else np.nan for key in keys]
            )
        for at in np.flatnonzero(time_s < last_s).tolist():
            raise InputError(
                f"Subject {keys[at]!r} has time {time_s[at]} s, before its previous "
                f"{last_s[at]} s. Give each subject's frames in order, or finish it first."
            )

    def _step_with_lag(self, keys: tuple[Hashable, ...], new: Evidence, memory: Memory) -> Step:
        self._plan(tuple(new.columns)).check(new)
        if added := [name for name in new.columns if name not in self._names]:
            self._names += tuple(added)
            for key, rows in self._waiting.items():
                self._waiting[key] = np.pad(rows, [(0, 0), (0, len(added))], constant_values=np.nan)
        absent = np.full(len(keys), np.nan)
        table = np.column_stack(
            [new.time_s, *(new.columns.get(name, absent) for name in self._names)]
        )
        waiting = {
            key: np.vstack([self._waiting.get(key, table[:0]), row])
            for key, row in zip(keys, table, strict=True)
        }
        due = [
            int(np.searchsorted(rows[:-1, 0], rows[-1, 0] - self.lag_s + TOLERANCE_S, "right"))
            for rows in waiting.values()
        ]
        step = self._answer(waiting, due)
        answered = [rows[:count] for rows, count in zip(waiting.values(), due, strict=True)]
        self._plan(self._names).run(self._evidence(answered), FILTER._replace(shares=False), memory)
        self._keep(keys, memory)
        self._waiting |= {key: waiting[key][count:] for key, count in zip(keys, due, strict=True)}
        return step

    def _answer(self, waiting: Mapping[Hashable, Floats], due: Sequence[int]) -> Step:
        """Smooth each subject's waiting rows, and report the first `due` of them."""
        keys = tuple(key for key, count in zip(waiting, due, strict=True) for _ in range(count))
        nothing = np.empty((0, len(self.atoms)))
        if not keys:
            return Step((), np.empty(0), self.atoms, nothing, nothing > 0, np.empty(0, np.bool_))
        plan, evidence = self._plan(self._names), self._evidence(list(waiting.values()))
        rows = _first_rows(evidence.starts, due)
        answers = plan.run(evidence, SMOOTH, self._recall(plan, waiting))
        holds = nothing > 0
        if self._best:
            holds = plan.run(evidence, BEST_STORY, self._recall(plan, waiting)).holds[rows]
        times, inconsistent = evidence.time_s[rows], answers.status[rows] > 0
        return Step(keys, times, self.atoms, answers.flows[rows], holds, inconsistent)

    def _evidence(self, subjects: Sequence[Floats]) -> Evidence:
        time_s, *columns = np.vstack([np.empty((0, 1 + len(self._names))), *subjects]).T
        starts = np.cumsum([0, *map(len, subjects)])
        return Evidence(dict(zip(self._names, columns, strict=True)), time_s, starts)


def _first_rows(starts: Integers, counts: Sequence[int]) -> Integers:
    return np.concatenate(
        [start + np.arange(count) for start, count in zip(starts, counts, strict=False)]
    )
