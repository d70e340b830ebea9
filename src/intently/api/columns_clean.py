"""A shortcut for streams: frames that need no cleaning, read without building a table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intently.api.columns import Columns, one_hot
from intently.logic.channels import Channel

Keys = list[str | None]


class CleanFrames:
    """Reads frames with the columns of one that `ColumnReader` has read, as these `channels`.

    It takes only plain numbers, exact labels and tidy ids. Anything else, right or wrong, is left
    to `ColumnReader`, which alone words the errors.
    """

    def __init__(self, names: Iterable[str], channels: Sequence[Channel]) -> None:
        given = set(names)
        self._labels = [each for each in channels if not given.issuperset(each.columns)]
        numeric = [each for each in channels if each not in self._labels]
        self._numbers = [name for each in numeric for name in each.columns]
        self._inputs = _marks(numeric, [each.is_input for each in numeric])
        self._entries = _marks(numeric, [bool(each.members) for each in numeric])

    def read(self, cells: Mapping[str, Any]) -> tuple[Keys, NDArray | None, Columns] | None:
        """The subjects, their times if given, and the engine's columns."""
        try:
            keys: Keys = [*map(_key, _cells(cells["track_id"]))] if "track_id" in cells else [None]
            time_s = _floats([cells["time_s"]], len(keys))[0] if "time_s" in cells else None
            columns = self._read_numbers(cells, len(keys))
            for channel in self._labels:
                columns |= _read_labels(channel, _cells(cells[channel.name]))
        except (KeyError, TypeError, ValueError):
            return None
        return keys, time_s, columns

    def _read_numbers(self, cells: Mapping[str, Any], rows: int) -> Columns:
        values = _floats([cells[name] for name in self._numbers], rows)
        inputs, entries = values[self._inputs], values[self._entries]
        if ((values < 0) | (values > 1)).any() or (inputs % 1).any() or np.isnan(entries).any():
            raise ValueError
        return dict(zip(self._numbers, values, strict=True))


def _marks(channels: Sequence[Channel], marked: Sequence[bool]) -> NDArray[np.int64]:
    return np.flatnonzero(np.repeat(marked, [len(each.columns) for each in channels] or 0))


def _floats(columns: Sequence[Any], rows: int) -> NDArray[np.float64]:
    return np.array(columns, np.float64).reshape(len(columns), rows)


def _cells(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray):
        return column.tolist()
    return [*column] if isinstance(column, list | tuple | range) else [column]


def _key(cell: Any) -> str:
    if type(cell) is int or (type(cell) is str and cell.strip().lstrip("'") == cell != ""):
        return str(cell)
    raise ValueError


def _read_labels(channel: Channel, labels: list[Any]) -> Columns:
    known = [*channel.members, "none"]
    codes = np.array([np.nan if each is None else known.index(_key(each)) for each in labels])
    if channel.is_input and np.isnan(codes).any():
        raise ValueError
    return one_hot(channel.columns, codes)
