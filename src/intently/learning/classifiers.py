"""Fitting with scikit-learn, and turning what it fits into our own arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from intently.learning.forest import Forest

MOST_LEAVES = 32
_UNSEEN_SCORE = -12.0  # For a class that no fitting row had.
_LEAF_SMOOTHING = 4.0  # Rows' worth of the prior that each leaf starts with.


@dataclass(frozen=True, slots=True, eq=False)
class Examples:
    features: NDArray[np.float32]  # (rows, features)
    label: NDArray[np.int64]  # (rows,), below `classes`
    classes: int

    def __getitem__(self, rows: NDArray) -> "Examples":
        return Examples(self.features[rows], self.label[rows], self.classes)


@dataclass(frozen=True, slots=True, eq=False)
class PluggedIn:
    """Any fitted scikit-learn classifier, as a scorer."""

    estimator: Any
    classes: int
    factor: float = 1.0

    def scores(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        if hasattr(self.estimator, "predict_proba"):
            found = np.log(self.estimator.predict_proba(features) + 1e-4)
        else:
            margins = self.estimator.decision_function(features)
            found = margins if margins.ndim == 2 else np.column_stack([-margins, margins]) / 2
        scores = np.tile(found.min(axis=1, keepdims=True) + _UNSEEN_SCORE, self.classes)
        scores[:, self.estimator.classes_] = found
        return np.asarray(scores * self.factor, dtype=np.float64)

    def scaled(self, factor: float) -> "PluggedIn":
        return replace(self, factor=self.factor * factor)


def most_useful(examples: Examples, count: int) -> NDArray[np.int64]:
    """Indices of the features that randomized trees gain most from."""
    trees = ExtraTreesClassifier(40, min_samples_leaf=5, max_features=0.15, random_state=0)
    gain = trees.fit(examples.features, examples.label).feature_importances_
    return np.sort(np.argsort(-gain, kind="stable")[:count])


def fit_plugged_in(estimator: Any, examples: Examples) -> PluggedIn:
    fresh = clone(estimator)
    if not get_tags(fresh).input_tags.allow_nan:
        fresh = make_pipeline(SimpleImputer(keep_empty_features=True), fresh)
    return PluggedIn(fresh.fit(examples.features, examples.label), examples.classes)


def boosting(rows: int, classes: int) -> HistGradientBoostingClassifier:
    """Shallow, strongly regularized trees: neighboring rows are nearly copies of one another."""
    rounds = 80 if classes <= 5 else 40  # Each round grows a tree for every class.
    return HistGradientBoostingClassifier(
        max_iter=rounds,
        learning_rate=6.4 / rounds,
        max_depth=4,
        min_samples_leaf=int(np.clip(rows / 100, 5, 60)),
        max_features=0.25,
        l2_regularization=10.0,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )


def fit_boosting(examples: Examples) -> Forest:
    # scikit-learn cannot bin a feature that was never observed.
    features = np.where(np.isnan(examples.features).all(axis=0), 0, examples.features)
    fitted = boosting(len(examples.label), examples.classes).fit(features, examples.label)
    return boosted_forest(fitted, examples.classes)


def boosted_forest(fitted: HistGradientBoostingClassifier, classes: int) -> Forest:
    """scikit-learn keeps these trees private, so a test holds our scores to its own."""
    trees = [tree.nodes for iteration in fitted._predictors for tree in iteration]
    sizes = np.array([len(tree) for tree in trees])
    roots, nodes = np.cumsum(sizes) - sizes, np.concatenate(trees)
    scored = fitted.classes_[-fitted.n_trees_per_iteration_ :]  # Of two, it scores the second.
    base = np.full(classes, _UNSEEN_SCORE)
    base[fitted.classes_] = 0.0
    base[scored] = fitted._baseline_prediction.ravel()
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    leaf = nodes["is_leaf"].astype(bool)
    return Forest(
        base=base,
        roots=roots,
        first_class=np.resize(scored, len(trees)).astype(np.int64),
        feature=nodes["feature_idx"].astype(np.int64),
        threshold=np.minimum(nodes["num_threshold"], 1e31),
        unobserved_above=nodes["missing_go_to_left"] == 0,
        children=np.where(leaf[:, None], np.arange(len(nodes))[:, None], children),
        value=np.where(leaf, nodes["value"], 0.0)[:, None],
    )


def fit_tree(examples: Examples, held_out: Examples) -> Forest:
    """Grow a tree, then remove every split that does not help on the held-out rows."""
    least = int(np.clip(len(examples.label) / 50, 2, 40))
    grower = DecisionTreeClassifier(
        criterion="log_loss", max_leaf_nodes=MOST_LEAVES, min_samples_leaf=least, random_state=0
    )
    grown = grower.fit(examples.features, examples.label).tree_

    def counts(rows: Examples) -> NDArray[np.float64]:
        return grower.decision_path(rows.features).T @ np.eye(rows.classes)[rows.label]

    seen = counts(examples)
    smoothed = seen + _LEAF_SMOOTHING * (seen[0] + 1) / (seen[0] + 1).sum()
    shares = smoothed / smoothed.sum(axis=1, keepdims=True)
    # The Brier score is bounded, so one odd track cannot fell a whole branch.
    brier = (shares**2).sum(axis=1, keepdims=True) - 2 * shares
    children = np.column_stack([grown.children_left, grown.children_right])
    kept, children = _pruned(children, loss=(counts(held_out) * brier).sum(axis=1))
    return Forest(
        base=np.zeros(examples.classes),
        roots=np.zeros(1, dtype=np.int64),
        first_class=np.zeros(1, dtype=np.int64),
        feature=np.maximum(grown.feature[kept], 0).astype(np.int64),
        threshold=np.array([float(f"{min(t, 1e31):.4g}") for t in grown.threshold[kept]]),
        unobserved_above=grown.missing_go_to_left[kept] == 0,
        children=children,
        value=np.log(shares[kept]),
    )


def _pruned(
    children: NDArray[np.int64], loss: NDArray[np.float64]
) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Which nodes remain, and their renumbered children. `loss` is each node's as a leaf."""
    own = np.arange(len(children))[:, None]
    children, loss = np.where(children < 0, own, children), loss.copy()
    for node in reversed(range(len(children))):
        if children[node, 0] != node and (split_loss := loss[children[node]].sum()) < loss[node]:
            loss[node] = split_loss
        else:
            children[node] = node
    kept = own[:, 0] == 0
    for node in range(len(children)):
        kept[children[node]] |= kept[node]
    return kept, (np.cumsum(kept) - 1)[children[kept]]
