"""Changes of vocabulary that the readings suggest: two sensors as one, or two atoms as one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from intently.logic.audit.inquest import Inquest
from intently.logic.audit.panel import Cells, Panel
from intently.logic.audit.statistics import count_runs
from intently.logic.circuit import Flags, Floats
from intently.logic.dependencies import components

SMALL_PANEL = 100  # Up to so many sensors, checks that cost a pass of the engine each are made.
_LOOKALIKE = 0.5  # The least correlation of readings.
_SAME = 0.95
_FEWEST_ROWS = 10


@dataclass(frozen=True, slots=True)
class Confusion:
    """Atoms that exclude each other, and the sensors that cannot tell them apart."""

    atoms: tuple[str, str]
    sensors: tuple[int, ...]


def count_twins_once(panel: Panel, tolerance: float) -> tuple[Inquest, list[list[int]]]:
    """The inquest in which, of sensors that share their errors, only the first has a vote.

    Sensors that agree may both be right, or be wrong together. So all but one of them are
    silenced. If that one is then convicted, of errors that the others repeat, they are twins.
    """
    twins = _lookalikes(panel)
    while True:
        silenced = panel.without(sensor for _, *others in twins for sensor in others)
        inquest = Inquest(silenced if twins else panel, tolerance)
        confirmed = [_echoes(panel, inquest, *each) for each in twins]
        if confirmed == twins:
            return inquest, twins
        twins = [each for each in confirmed if len(each) > 1]


def erring_together(panel: Panel, inquest: Inquest) -> list[list[int]]:
    """Faulty sensors, of any atoms, that are wrong in mostly the same rows."""
    faulty = [at for at in sorted(inquest.faults) if panel.members[at].group is None]
    blame = panel.blame(inquest.fit.hearing)[faulty]
    errors = blame.sum(axis=1)
    together = (2 * blame @ blame.T > 0.6 * np.add.outer(errors, errors)) & (_phi(blame) > 0.5)
    return [[faulty[at] for at in each] for each in _clusters(together)]


def reading_alike(panel: Panel, sensors: list[int]) -> list[list[int]]:
    """Those of the sensors that change often, and together, though no rule says that they must."""
    lively = [at for at in sensors if count_runs(panel.readings[at] == 1) >= _FEWEST_ROWS]
    alike = _clusters(_phi(panel.readings[lively]) > _SAME)
    return [[lively[at] for at in each] for each in alike]


def confusions(panel: Panel, belief: Cells, suspects: Iterable[int]) -> list[Confusion]:
    found: dict[tuple[str, str], list[int]] = {}
    for suspect in suspects:
        for other in _mistaken_for(panel, belief, suspect):
            first, second = sorted((panel.atoms[suspect], other), key=panel.atoms.index)
            found.setdefault((first, second), []).append(suspect)
    return [Confusion(atoms, tuple(sorted(set(each)))) for atoms, each in found.items()]


def _mistaken_for(panel: Panel, belief: Cells, sensor: int) -> Iterator[str]:
    """Atoms for which the sensor fires nearly as for its own, while it is quiet for the rest."""
    seen, yes = ~np.isnan(panel.readings[sensor]), panel.readings[sensor] == 1
    own = np.nan_to_num(belief[sensor]) * seen

    def firing(share: Floats) -> float:
        return share[yes].sum() / max(share.sum(), _FEWEST_ROWS)

    for other in np.flatnonzero(np.fmax.reduce(belief + own, axis=1) < 1.001):
        rival = np.nan_to_num(belief[other]) * seen
        neither = seen - own - rival
        mistaken = firing(rival) > max(0.3 * firing(own), 3 * firing(neither), 0.15)
        if mistaken and min(rival.sum(), neither.sum()) >= _FEWEST_ROWS:
            yield panel.atoms[other]


def _lookalikes(panel: Panel) -> list[list[int]]:
    """Sensors that are each other's closest matches."""
    atoms = np.array([member.sensor.atom for member in panel.members])
    paired = np.bincount(atoms)[atoms] > 1
    lone = np.array([member.group is None for member in panel.members])
    sensors = np.flatnonzero(lone & (paired | (len(atoms) <= SMALL_PANEL)))
    apart = 1 - _phi(panel.readings[sensors])
    np.fill_diagonal(apart, np.inf)
    nearest = apart.min(axis=1, initial=np.inf)
    close = (apart < 1 - _LOOKALIKE) & (apart <= 1.5 * np.minimum.outer(nearest, nearest) + 0.01)
    return [sensors[each].tolist() for each in _clusters(close)]


def _echoes(panel: Panel, inquest: Inquest, first: int, *others: int) -> list[int]:
    """`first`, and those that differ from it too seldom to have made their errors on their own."""
    if first not in inquest.faults:
        return [first]
    belief, blame = inquest.fit.hearing.belief, panel.blame(inquest.fit.hearing)[first]
    found = [first]
    for other in others:
        apart = np.abs(panel.readings[other] - panel.readings[first])
        errors = blame[~np.isnan(apart)].sum()
        implied = (
            np.nansum(np.abs(belief[other] - belief[first])) < errors
        )  # Else it would be lost.
        found += [other] * bool(implied and np.nansum(apart) < 0.7 * errors)
    return found


def _phi(values: Cells) -> Floats:
    """The correlation of each pair of rows, over the cells that both have."""
    seen = (~np.isnan(values)).astype(np.float32)
    values = np.nan_to_num(values)
    means = values.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    centered = (values - means) * seen
    spread = centered**2 @ seen.T
    return centered @ centered.T / np.sqrt(np.maximum(spread * spread.T, 1e-12))


def _clusters(linked: Flags) -> list[list[int]]:
    graph = {at: np.flatnonzero(row).tolist() for at, row in enumerate(linked)}
    return sorted(sorted(each) for each in components(graph) if len(each) > 1)
