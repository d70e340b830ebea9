"""Why each row came out as it did.

Few rows differ in which atoms hold, so each distinct *moment* is kept once, and the result tables
point to it. A moment is enough to answer both why and why not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.errors import InputError, did_you_mean
from intently.logic import why
from intently.logic.program import Program, Source
from intently.logic.program_json import dump_program, load_program


@dataclass(frozen=True, slots=True)
class Reason:
    """One line of an explanation. Deeper lines support the nearest shallower line above."""

    depth: int
    text: str
    place: str = ""  # "file:line" of the rule; empty for a reading.
    rule: str = ""  # The rule as written.
    comment: str = ""  # The rule in its author's words.


class Book(NamedTuple):
    program: Program
    headlines: tuple[str, ...]  # The atoms to explain when they hold.
    otherwise: tuple[str, ...] = ()  # Those whose absence to explain when none of any book holds.


class Frame(NamedTuple):
    """One book's part of a moment."""

    book: int
    now: tuple[str, ...]
    before: tuple[str, ...]
    alerts: tuple[str, ...]  # The sensors that read true.


class Record(NamedTuple):
    """One book's rows."""

    book: Book
    holds: NDArray[np.bool_]  # (rows, named atoms)
    alerts: dict[str, NDArray[np.bool_]]


@dataclass(eq=False)
class Reasoning:
    books: list[Book] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    moments: list[tuple[int, ...]] = field(default_factory=list)  # Each a few `frames`.
    _explainers: dict[int, why.Explainer] = field(default_factory=dict)
    _lines: dict[int, tuple[Reason, ...]] = field(default_factory=dict)

    def add(self, records: Sequence[Record], opens: NDArray[np.bool_]) -> NDArray[np.int32]:
        """Keep the distinct moments of these rows; `opens` marks those with no previous frame."""
        frames = np.column_stack([self._add_frames(record, opens) for record in records])
        rows, index = _distinct(frames)
        index += len(self.moments)
        self.moments += map(tuple, frames[rows].tolist())
        return index

    def lines(self, moment: int) -> tuple[Reason, ...]:
        frames = self.moments[moment]
        for frame in frames:
            if frame not in self._lines:
                self._lines[frame] = tuple(self._explain(self.frames[frame]))
        return sum((self._lines[frame] for frame in frames), ()) or tuple(
            line
            for frame in (self.frames[index] for index in frames)
            for atom in self.books[frame.book].otherwise
            for line in _flatten(self._why(frame, atom), 0, set(), negative=True)
        )

    def why_not(self, moments: Sequence[int], atom: str) -> tuple[Reason, ...]:
        """Why `atom` does not hold in the first of these moments that knows it; or why it does."""
        frames = [self.frames[frame] for moment in moments for frame in self.moments[moment]]
        known = {}
        for frame in frames:
            program = self.books[frame.book].program
            for number, name in program.names.items():
                if number not in program.inputs or name not in known:
                    known.setdefault(name, frame)
        name = atom.replace(" ", "")
        if name not in known:
            raise InputError(f"No rule book has the atom {atom!r} here.{did_you_mean(name, known)}")
        return tuple(_flatten(self._why(known[name], name), 0, set(), negative=True))

    def dump(self) -> dict[str, Any]:
        books = [[dump_program(book.program), *book[1:]] for book in self.books]
        return {"books": books, "frames": self.frames, "moments": self.moments}

    @staticmethod
    def load(stored: dict[str, Any]) -> "Reasoning":
        books = [Book(load_program(program), *rest) for program, *rest in stored["books"]]
        return Reasoning(books, [Frame(*frame) for frame in stored["frames"]], stored["moments"])

    def _add_frames(self, record: Record, opens: NDArray[np.bool_]) -> NDArray[np.int32]:
        program = record.book.program
        names = np.array(list(program.names.values()), object)
        remembered = np.isin(list(program.names), list(program.previous.values()))
        before = np.roll(record.holds[:, remembered], 1, axis=0) & ~opens[:, None]
        alerts = np.array(list(record.alerts.values()), bool).reshape(len(record.alerts), len(opens)).T
        rows, index = _distinct(np.hstack([record.holds, before, alerts]))
        index += len(self.frames)
        sensors = np.array(list(record.alerts), object)
        for row in rows:
            parts = names[record.holds[row]], names[remembered][before[row]], sensors[alerts[row]]
            self.frames.append(Frame(len(self.books), *map(tuple, parts)))
        self.books.append(record.book)
        return index

    def _why(self, frame: Frame, atom: str) -> why.Reason:
        if frame.book not in self._explainers:
            self._explainers[frame.book] = why.Explainer(self.books[frame.book].program)
        return self._explainers[frame.book].why(atom, set(frame.now), set(frame.before))

    def _explain(self, frame: Frame) -> Iterator[Reason]:
        book, said = self.books[frame.book], set[str]()
        for atom in book.headlines:
            if atom in frame.now:
                yield from _flatten(self._why(frame, atom), 0, said, negative=False)
        for sensor in book.program.sensors:
            if sensor.name in frame.alerts and not set(book.headlines).isdisjoint(frame.now):
                yield _cited(1, f"reading: {sensor.name.replace('_', ' ')}", sensor.source)


def _flatten(
    step: why.Reason, depth: int, said: set[str], negative: bool
) -> Iterator[Reason]:
    """A proof as lines. Unless `negative`, what does not hold is stated but not explained."""
    text = _OPENINGS.get(step.kind, step.claim)
    if (step.atom in said and step.kind not in _OPENINGS) or not (step.holds or negative):
        yield Reason(depth, text)
        return
    said.add(step.atom)
    yield _cited(depth, text, step.source)
    for reason in step.because:
        yield from _flatten(reason, depth + 1, said, negative)


_OPENINGS = {
    "blocked": "this rule does not apply",
    "rival": "the evidence favors another outcome",
    "constraint": "it would break a constraint",
}


def _cited(depth: int, text: str, source: Source | None) -> Reason:
    if source is None:
        return Reason(depth, text)
    place = f"{PurePath(source.file).name}:{source.line}"
    return Reason(depth, text, place, " ".join(source.text.split()), source.comment)


def _distinct(table: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """A row for each distinct value, in order of appearance, and each row's index among those."""
    table = np.ascontiguousarray(table)
    keys = table.view(f"S{table.shape[1] * table.itemsize}")[:, 0]
    changes = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    _, first, index = np.unique(keys[changes], return_index=True, return_inverse=True)
    order = np.argsort(first)
    index = np.argsort(order).astype(np.int32)[index]
    return changes[first[order]], np.repeat(index, np.diff(changes, append=len(keys)))
