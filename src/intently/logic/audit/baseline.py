"""The leave-one-out score of DIPLECS deliverable D7.1, section 5.

Each sensor in turn is taken away, and the consistency set is grown again. The set is largest
without the sensor that breaks most rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from intently.logic.book import RuleBook
from intently.logic.channels import Channel
from intently.logic.circuit import Floats, Integers
from intently.logic.consistency import consistency_set
from intently.logic.evidence import Evidence
from intently.progress import tracked

_BATCH_CELLS = 16_000_000


@dataclass(frozen=True, slots=True, eq=False)
class LeaveOneOut:
    """The first entry of each array has every sensor; then each of `sensors` is left out."""

    sensors: tuple[str, ...]
    consistent_rows: Integers
    accuracy: Floats  # NaN without true labels.


def leave_one_out(
    book: RuleBook,
    evidence: Evidence,
    channels: Sequence[Channel],
    atoms: Sequence[str] = (),
    truth: Floats | None = None,
) -> LeaveOneOut:
    """`truth` has a row per row and a column for each of `atoms`; NaN is unlabeled.

    Many variants of the evidence are stepped together, as further subjects.
    """
    sensors = [channel for channel in channels if not channel.is_input]
    absent = [(), *(channel.columns for channel in sensors)]
    rows = len(evidence.time_s)
    size = max(_BATCH_CELLS // (rows * len(evidence.columns)), 1)
    counts, accuracies = [], []
    for first in tracked(range(0, len(absent), size), "Leaving out each sensor"):
        variants = _variants(evidence, absent[first : first + size])
        found = consistency_set(book, variants, channels, atoms)
        counts += found.accepted.reshape(-1, rows).sum(axis=1).tolist()
        for answers in np.split(found.probability, len(variants.time_s) // rows):
            accuracies.append(np.nan if truth is None else accuracy(answers, truth))
    names = tuple(channel.name for channel in sensors)
    return LeaveOneOut(names, np.array(counts), np.array(accuracies))


def accuracy(probability: Floats, truth: Floats) -> float:
    """The mean probability given to the labels that hold, as the paper scores intentions."""
    return float(np.nan_to_num(probability)[truth == 1].mean())


def _variants(evidence: Evidence, absent: Sequence[Sequence[str]]) -> Evidence:
    rows, count = len(evidence.time_s), len(absent)
    columns = {
        name: np.tile(values.astype(np.float32), count) for name, values in evidence.columns.items()
    }
    for variant, names in enumerate(absent):
        for name in names:
            columns[name][variant * rows : (variant + 1) * rows] = np.nan
    starts = np.add.outer(np.arange(count) * rows, evidence.starts[:-1]).ravel()
    return Evidence(columns, np.tile(evidence.time_s, count), np.append(starts, count * rows))
