"""ROAD-R's 243 requirements: counting, a race with KLay, and repairing corrupted labels."""

import klay
import numpy as np
import polars as pl
import torch
from pysdd.sdd import SddManager, Vtree

from benchmarks import SHARED, Scoreboard
from benchmarks.engine_speed import fastest
from intently.logic import Evidence, RuleBook, load_rules

FOLDER = SHARED / "data/abduction/road-r"
REQUIREMENTS = FOLDER / "requirements_dimacs.txt"
LABELS, BATCH = 41, 4096
ATOMS = [f"x({variable})" for variable in range(1, LABELS + 1)]


def clauses() -> list[list[int]]:
    lines = REQUIREMENTS.read_text().splitlines()[1:]
    return [[int(word) for word in line.split()[:-1]] for line in lines if line.strip()]


def as_evidence(scores: np.ndarray) -> Evidence:
    """Each row is a subject of its own."""
    columns = dict(zip(ATOMS, scores.T, strict=True))
    return Evidence(columns, np.zeros(len(scores)), np.arange(len(scores) + 1))


def klay_module() -> torch.nn.Module:
    """KLay at its fastest on a CPU: a minimized diagram, and plain rather than log weights."""
    manager = SddManager.from_vtree(Vtree(var_count=LABELS, vtree_type="right"))
    formula = manager.true()
    for clause in clauses():
        disjunction = manager.false()
        for literal in clause:
            disjunction |= manager.literal(literal)
        formula &= disjunction
    formula.ref()
    manager.minimize_limited()
    circuit = klay.Circuit()
    circuit.add_sdd(formula)
    return circuit.to_torch_module("real", compile=False)


def race(board: Scoreboard, book: RuleBook) -> None:
    board.section(f"Log-likelihood and its gradient, batch of {BATCH:,}, rows/s")
    scores, module = np.random.default_rng(0).uniform(0.01, 0.99, (BATCH, LABELS)), klay_module()

    def by_klay(dtype: torch.dtype = torch.float32) -> np.ndarray:
        weights = torch.tensor(scores, dtype=dtype, requires_grad=True)
        module(weights).log().sum().backward()
        return weights.grad.numpy()

    own = BATCH / fastest(lambda: book.gradient(as_evidence(scores)), 100)
    peer = BATCH / fastest(by_klay, 10)
    board.note("Intently, float64", own, "{:,.0f}")
    board.note("KLay, float32", peer, "{:,.0f}")
    board.at_least("times KLay", own / peer, 15, "{:.1f}")
    slopes = np.column_stack([book.gradient(as_evidence(scores)).columns[atom] for atom in ATOMS])
    difference = np.abs(slopes - by_klay(torch.float64)).max()
    board.at_most("largest difference from KLay's gradient in float64", difference, 1e-9, "{:.1e}")


def true_labels() -> np.ndarray:
    names = pl.read_csv(FOLDER / "labels.tsv", separator="\t")["name"]
    boxes = pl.read_csv(FOLDER / "road_pairs.tsv", separator="\t")
    distinct = boxes.unique(["x1", "y1", "x2", "y2", "labels"], maintain_order=True)
    return np.array([[name in labels.split() for name in names] for labels in distinct["labels"]])


def broken_rows(labels: np.ndarray) -> int:
    met = [
        np.any([labels[:, abs(literal) - 1] == (literal > 0) for literal in clause], axis=0)
        for clause in clauses()
    ]
    return int(np.count_nonzero(~np.all(met, axis=0)))


def f1(found: np.ndarray, truth: np.ndarray) -> float:
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def repair(board: Scoreboard, book: RuleBook) -> None:
    truth = true_labels()
    for separation in (3, 4, 5):
        board.section(f"Repair of {len(truth):,} boxes; true and false {separation} sigma apart")
        signal = separation * (truth - 0.5) + np.random.default_rng(0).normal(size=truth.shape)
        prior = truth.mean()  # One number for all labels, so the scores are calibrated.
        scores = 1 / (1 + (1 - prior) / prior * np.exp(-separation * signal))
        repaired = book.best_story(as_evidence(scores), ATOMS).holds
        board.note("rows that break a requirement, thresholded", broken_rows(scores > 0.5))
        board.at_most("rows that break a requirement, repaired", broken_rows(repaired), 0)
        before, after = f1(scores > 0.5, truth), f1(repaired, truth)
        board.check("F1, repaired", f"{after:.4f}", f"> {before:.4f}", after > before)


def main() -> None:
    board, book = Scoreboard(), load_rules(REQUIREMENTS)
    count = book.count_models()
    board.check("models", f"{count:,}", "4,985,868", count == 4_985_868)
    race(board, book)
    repair(board, book)
    board.finish()


if __name__ == "__main__":
    main()
