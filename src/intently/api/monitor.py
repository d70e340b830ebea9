"""Inference on frames as they arrive."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from intently.api.columns import KEYS, ColumnReader, Priors
from intently.api.inference import Constants, Rules, as_book
from intently.errors import InputError
from intently.formats.tables import Table, TableSource, open_table
from intently.logic.book import Atoms
from intently.logic.stream import Step

MAX_LINE_BYTES = 1_000_000


class Monitor:
    """Give it a frame for any of the subjects, and get beliefs, in constant memory.

    With `lag_s`, a row is answered that much later, with hindsight up to then. With `best`, the
    answers are 0 or 1, from the most probable frame.
    """

    def __init__(
        self,
        rules: Rules,
        *,
        lag_s: float = 0.0,
        best: bool = False,
        atoms: Atoms = None,
        priors: Priors = None,
        constants: Constants = None,
    ) -> None:
        book = as_book(rules, constants)
        self._reader, self._best = ColumnReader(book, priors), best
        self._stream = book.stream(lag_s, atoms, best=best)
        self._last_s: dict[str | None, float] = {}
        for name in {*KEYS, "inconsistent"} & {*self._stream.atoms}:
            raise InputError(f"The answers have their own column {name!r}. Rename that atom.")

    def step(self, frames: TableSource | Mapping[str, Any]) -> pl.DataFrame:
        """A table with one row per subject, or one subject's row as a dictionary."""
        return self._step(open_table(frames, KEYS))

    def finish(self, track_ids: Iterable[str] | None = None) -> pl.DataFrame:
        """Forget these subjects, or all, and answer their rows that were waiting out the lag."""
        named = [track_ids] if isinstance(track_ids, str) else track_ids
        return self._finish([*self._last_s] if named is None else [*map(str, named)])

    def follow(self, lines: BinaryIO, name: str = "standard input") -> Iterator[dict[str, Any]]:
        """Answer JSON Lines, a frame to a line. `"_end": true` marks a subject's last line."""
        number = 0
        while line := lines.readline(MAX_LINE_BYTES + 1):
            number += 1
            if line.strip():
                try:
                    yield from self._line(_parsed(line), name, number)
                except InputError as error:
                    cause = (
                        str(error).removeprefix(f"{name}, row {number}: ").removeprefix(f"{name}: ")
                    )
                    raise InputError(f"{name}, line {number}: {cause}") from error
        yield from self.finish().iter_rows(named=True)

    def _line(self, frame: dict[str, Any], name: str, number: int) -> Iterator[dict[str, Any]]:
        ends = frame.pop("_end", False)
        cells = pl.DataFrame({column: [value] for column, value in frame.items()})
        table = Table(cells, name, np.array([number]))
        if not ends or frame.keys() - {"track_id"}:
            yield from self._step(table).iter_rows(named=True)
        if ends:
            yield from self._finish(_keys(table)).iter_rows(named=True)

    def _step(self, table: Table) -> pl.DataFrame:
        keys, (columns, _) = _keys(table), self._reader.read(table)
        if "time_s" in table:
            time_s = table.numbers("time_s", filled=True)
        else:
            time_s = np.array([self._last_s.get(key, -1.0) + 1 for key in keys])
        step = self._stream.step(keys, time_s, columns)
        self._last_s.update(zip(keys, time_s, strict=True))
        return self._table(step)

    def _finish(self, keys: list[str | None]) -> pl.DataFrame:
        for key in keys:
            self._last_s.pop(key, None)
        return self._table(self._stream.finish(keys))

    def _table(self, step: Step) -> pl.DataFrame:
        values = step.holds.astype(np.int8) if self._best else step.probability
        answers = zip(step.atoms, values.T, strict=True)
        return pl.DataFrame(
            [
                pl.Series("track_id", step.keys, pl.String),
                pl.Series("time_s", step.time_s),
                *(pl.Series(atom, column, nan_to_null=True) for atom, column in answers),
                pl.Series("inconsistent", step.inconsistent),
            ]
        )


def _keys(table: Table) -> list[str | None]:
    if "track_id" in table:
        return table.text("track_id", filled=True).to_list()
    return [None] * max(table.frame.height, 1)


def _parsed(line: bytes) -> dict[str, Any]:
    example = 'Write one flat object to a line, such as {"time_s": 0.1, "rain": 0.8}.'
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"the line is over {MAX_LINE_BYTES:,} bytes long. {example}")
    try:
        frame = json.loads(line, parse_int=str)  # As text, a long id keeps every digit.
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not JSON ({error}). {example}") from error
    if not isinstance(frame, dict) or any(isinstance(v, dict | list) for v in frame.values()):
        raise InputError(f"this is not a frame. {example}")
    return frame
