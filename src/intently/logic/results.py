"""What inference returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Beliefs:
    atoms: tuple[str, ...]
    probability: NDArray[np.float64]  # (rows, atoms); NaN in a row that no frame can fit
    log_likelihood: NDArray[np.float64]  # (subjects,)
    inconsistent: NDArray[np.bool_]  # (rows,) where the evidence was set aside

    def __getitem__(self, atom: str) -> NDArray[np.float64]:
        return self.probability[:, self.atoms.index(atom)]


@dataclass(frozen=True, slots=True, eq=False)
class Story:
    atoms: tuple[str, ...]
    holds: NDArray[np.bool_]  # (rows, atoms)
    # (subjects,) Of story and evidence together; less the log-likelihood, the story's log
    # probability. NaN for live and sampled stories; minus infinity where top k runs out of stories.
    log_weight: NDArray[np.float64]
    inconsistent: NDArray[np.bool_]  # (rows,)

    def __getitem__(self, atom: str) -> NDArray[np.bool_]:
        return self.holds[:, self.atoms.index(atom)]


@dataclass(frozen=True, slots=True, eq=False)
class Gradient:
    log_likelihood: NDArray[np.float64]  # (subjects,)
    columns: dict[str, NDArray[np.float64]]  # (rows,) its slope in each reading; 0 if unobserved
    inconsistent: NDArray[np.bool_]  # (rows,)
