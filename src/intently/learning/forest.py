"""Decision trees as flat arrays. One tree and a boosted ensemble are evaluated alike."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

MAX_DEPTH = 64
_BLOCK = 128  # Rows that go down a tree side by side, which hides the wait for each comparison.


@dataclass(frozen=True, eq=False)
class Forest:
    """A row's score for each class is `base` plus the values of the leaves that it reaches."""

    base: NDArray[np.float64]  # (classes,)
    roots: NDArray[np.int64]  # (trees,), increasing
    first_class: NDArray[np.int64]  # (trees,): the class that a leaf's first value scores
    feature: NDArray[np.int64]  # (nodes,)
    threshold: NDArray[np.float64]  # (nodes,)
    unobserved_above: NDArray[np.bool_]  # (nodes,): whether NaN goes the way of a greater value
    children: NDArray[np.int64]  # (nodes, 2): at most, above; later nodes, or a leaf's own index
    value: NDArray[np.float64]  # (nodes, values per leaf)

    def scores(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        scores = np.tile(self.base, (len(features), 1))
        tests = (self.feature, self.threshold, self.unobserved_above, self.children)
        _add_leaves(features, self.roots, self.depth, self.first_class, *tests, self.value, scores)
        return scores

    def scaled(self, factor: float) -> "Forest":
        return replace(self, base=self.base * factor, value=self.value * factor)

    def is_leaf(self, node: int) -> bool:
        return bool(self.children[node, 0] == node)

    @cached_property
    def depth(self) -> NDArray[np.int64]:
        """Of each tree, up to one more than `MAX_DEPTH`."""
        height = np.zeros(len(self.feature), dtype=np.int64)
        splits = self.children[:, 0] != np.arange(len(height))
        for _ in range(MAX_DEPTH + 1):
            below, height = height, splits * (1 + height[self.children].max(axis=1))
            if np.array_equal(below, height):
                break
        return height[self.roots]


def softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@njit(cache=True, nogil=True)
def _add_leaves(
    features: NDArray,
    roots: NDArray,
    depth: NDArray,
    first_class: NDArray,
    feature: NDArray,
    threshold: NDArray,
    unobserved_above: NDArray,
    children: NDArray,
    value: NDArray,
    scores: NDArray,
) -> None:
    # Unsigned indices spare Numba its test for negative ones.
    nodes = np.empty(_BLOCK, dtype=np.uint64)
    for first in range(0, len(features), _BLOCK):
        block, sums = features[first : first + _BLOCK], scores[first : first + _BLOCK]
        for tree in range(len(roots)):
            nodes[:] = roots[tree]
            for _ in range(depth[tree]):
                for row in range(len(block)):
                    node = nodes[row]
                    x = block[row, np.uint64(feature[node])]
                    above = (x > threshold[node]) | ((x != x) & unobserved_above[node])
                    nodes[row] = children[node, np.uint64(above)]
            for offset in range(value.shape[1]):
                column = np.uint64(first_class[tree] + offset)
                for row in range(len(block)):
                    sums[row, column] += value[nodes[row], offset]
