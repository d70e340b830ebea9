"""Models as JSON files. They hold numbers and names only, and are checked before use."""

import json
import re
from contextlib import suppress
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import numpy as np

from intently.errors import InputError
from intently.files import staged_file
from intently.formats.sources import read_bytes
from intently.learning.features import SPANS_S, Feature
from intently.learning.forest import MAX_DEPTH, Forest
from intently.learning.model import Level, Model
from intently.learning.priors import Prior

FORMAT, VERSION = "intently-model", 1
MAX_BYTES = 64 << 20
MAX_LEVELS = MAX_CLASSES = 64
MAX_NODES = 200_000  # In one forest; training grows a few tens of thousands at most.
MAX_TREE_NODES = 1024  # In the tree that is drawn and exported.
MAX_FEATURES = 1024
NAME = re.compile(r"\w{1,100}")
_FLOATS = ("base", "threshold", "value")


def check_replaceable(path: Path) -> None:
    """A model replaces only another, so that a slip cannot cost a recording or its labels."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'model.json'}.")
    if path.is_file() and path.stat().st_size:
        with suppress(OSError), path.open("rb") as file:
            if FORMAT.encode() in file.read(100):
                return
        raise InputError(f"{path} is there already, and is not a model. Choose another output.")


def save_model(model: Model, path: Path) -> None:
    check_replaceable(path)
    content = {
        "format": FORMAT,
        "version": VERSION,
        "self_labeled": model.self_labeled,
        "levels": {name: _dump_level(level) for name, level in model.levels.items()},
    }
    with staged_file(path) as scratch:
        scratch.write_text(json.dumps(content, separators=(",", ":")), encoding="utf-8")


def load_model(path: Path) -> Model:
    text = read_bytes(path, MAX_BYTES)
    try:
        content = json.loads(text)
        _check(content["format"] == FORMAT)
        if content["version"] == VERSION:
            _check(0 < len(content["levels"]) <= MAX_LEVELS)
            levels = {name: _load_level(level) for name, level in content["levels"].items()}
            _check(all(map(NAME.fullmatch, levels)))
            return Model(levels, bool(content["self_labeled"]))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{path} is not a model, or is damaged. Make one with `train`.") from None
    raise InputError(
        f"{path} is a model of version {str(content['version'])[:20]}, and this program reads "
        f"version {VERSION}. Train it again."
    )


def _dump_level(level: Level) -> dict[str, Any]:
    if not isinstance(level.scorer, Forest):
        raise InputError(
            "A model that holds your own classifier cannot be stored as data. "
            "Pass it to analyze as it is, or save model.trees()."
        )
    return {
        "classes": level.classes,
        "given": level.prior.given,
        "prior": level.prior.shares.tolist(),
        "rows": level.rows,
        "accuracy": level.accuracy,
        "trust": level.trust,
        "features": [astuple(feature) for feature in level.features],
        "tree": _dump_forest(level.tree),
        "boosting": None if level.scorer is level.tree else _dump_forest(level.scorer),
    }


def _dump_forest(forest: Forest) -> dict[str, Any]:
    return {field.name: getattr(forest, field.name).tolist() for field in fields(forest)}


def _load_level(content: dict[str, Any]) -> Level:
    classes = tuple(content["classes"])
    prior = Prior(tuple(content["given"]), np.array(content["prior"], dtype=np.float64))
    features = tuple(Feature(*feature) for feature in content["features"])
    _check(1 < len(set(classes)) == len(classes) <= MAX_CLASSES and len(features) <= MAX_FEATURES)
    _check(prior.shares.shape == (2 ** len(prior.given), len(classes)))
    _check(((prior.shares >= 0) & (prior.shares <= 1)).all())
    names = [*classes, *prior.given, *(feature.reading for feature in features)]
    _check(all(map(NAME.fullmatch, names)))
    _check(all(feature.span_s in SPANS_S[feature.statistic] for feature in features))
    tree, boosting = (
        content[name] and _load_forest(content[name], len(features), len(classes))
        for name in ("tree", "boosting")
    )
    _check(len(tree.roots) == 1 and len(tree.feature) <= MAX_TREE_NODES)
    _check(tree.value.shape[1] == len(classes))
    rows, accuracy, trust = int(content["rows"]), float(content["accuracy"]), content["trust"]
    _check(0 <= trust <= 1)
    return Level(classes, prior, features, tree, boosting or tree, rows, accuracy, trust)


def _load_forest(content: dict[str, Any], features: int, classes: int) -> Forest:
    """The compiled traversal trusts every index, so each is checked here."""
    types: dict[str, Any] = dict.fromkeys(_FLOATS, np.float64) | {"unobserved_above": np.bool_}
    forest = Forest(
        **{key: np.array(part, types.get(key, np.int64)) for key, part in content.items()}
    )
    (trees,), (nodes, width) = forest.roots.shape, forest.value.shape
    _check(nodes <= MAX_NODES)
    _check(forest.base.shape == (classes,) and forest.first_class.shape == (trees,))
    _check(forest.feature.shape == forest.threshold.shape == forest.unobserved_above.shape)
    _check(forest.feature.shape == (nodes,) and forest.children.shape == (nodes, 2))
    _check(all((np.abs(getattr(forest, name)) < 1e35).all() for name in _FLOATS))
    for indices, limit in (
        (forest.roots, nodes),
        (forest.children, nodes),
        (forest.feature, features),
        (forest.first_class, classes - width + 1),
    ):
        _check(((indices >= 0) & (indices < limit)).all())
    splits = (forest.children != np.arange(nodes)[:, None]).any(axis=1)
    reached = np.concatenate([forest.roots, forest.children[splits].ravel()])
    _check(len(np.unique(reached)) == len(reached) and (forest.depth <= MAX_DEPTH).all())
    return forest


def _check(holds: bool | np.bool_) -> None:
    if not holds:
        raise ValueError
