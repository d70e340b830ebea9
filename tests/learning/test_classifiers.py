import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from intently.learning import classifiers
from intently.learning.calibration import calibrate, earned_trust
from intently.learning.classifiers import Examples
from intently.learning.forest import softmax
from intently.learning.lessons import Topic, prepare_lesson
from intently.learning.priors import count_prior
from intently.learning.training import fit_level
from intently.learning.tree_rules import branches, tree_inputs, tree_rules
from intently.logic import Evidence, RuleText, load_rules


def examples(seed, classes, rows=600):
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, 4)).astype(np.float32)
    label = np.digitize(
        features[:, 0] + 0.3 * features[:, 1], np.linspace(-2, 2, classes + 1)[1:-1]
    )
    features[(random.random(rows) < 0.5) & (label == 0), 2] = np.nan
    return Examples(features, label, classes)


@pytest.mark.parametrize("classes", [2, 4])
def test_boosted_trees_give_scikit_learns_probabilities(classes):
    fitting, testing = examples(0, classes), examples(1, classes)
    fitted = (
        classifiers.boosting(600, classes)
        .set_params(max_iter=15)
        .fit(fitting.features, fitting.label)
    )
    ours = softmax(classifiers.boosted_forest(fitted, classes).scores(testing.features))
    assert_allclose(ours, fitted.predict_proba(testing.features), atol=1e-9)


def test_a_class_that_fitting_never_saw_is_not_predicted():
    rows = examples(0, 3, rows=150)
    probability = softmax(classifiers.fit_boosting(rows[rows.label != 1]).scores(rows.features))
    assert probability[:, 1].max() < 1e-3
    assert (probability.argmax(axis=1) == rows.label)[rows.label != 1].mean() > 0.95


def test_pruning_keeps_what_holds_on_other_rows_and_drops_noise():
    def noisy(seed):
        random = np.random.default_rng(seed)
        features = random.normal(size=(3000, 3)).astype(np.float32)
        return Examples(features, ((features[:, 1] > 0.5) ^ (random.random(3000) < 0.2)) * 1, 2)

    tree = classifiers.fit_tree(noisy(0), noisy(1))
    assert (tree.feature[0], tree.threshold[0]) == (1, pytest.approx(0.5, abs=0.05))
    assert len(tree.feature) < classifiers.MOST_LEAVES / 2


@pytest.mark.parametrize("seed", range(3))
def test_the_exported_rules_predict_as_the_tree_does(random_readings, seed):
    readings = random_readings(seed, subjects=12, rows=120)
    a, b = readings.columns.values()
    values = np.select([np.isnan(b), a + b > 0.5, a < -0.5], ["not", "2nd", "slow"], "other")
    lesson = prepare_lesson(Topic("mood", pl.Series(values)), readings, np.zeros(12, np.int64))
    level = fit_level(lesson, "tree")
    assert len(list(branches(level).leaves())) > 4
    book = load_rules(RuleText(tree_rules("mood", level), "tree.lp"))
    evidence = Evidence(tree_inputs(level, readings), readings.time_s, readings.starts)
    beliefs = book.filter(evidence, ['mood("2nd")', 'mood("not")', "mood(other)", "mood(slow)"])
    assert_allclose(beliefs.probability, level.predict(readings).probability, atol=1e-7)


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 3))
    label = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    assert calibrate(2.5 * scores, label)[0] == pytest.approx(0.4, rel=0.1)


def test_evidence_is_relative_to_the_kind_of_lane_and_silent_in_an_unseen_kind():
    case, label = np.repeat([0, 1, 2], [10, 10, 2]), np.repeat([0, 1, 1, 0], [9, 1, 10, 2])
    prior = count_prior(("a", "b"), case, label, np.arange(22), classes=2)
    likelihood = prior.likelihood(np.tile([0.9, 0.1], (4, 1)), np.arange(4))
    assert_allclose(likelihood[[0, 2, 3]], 1)
    assert likelihood[1, 0] > 10 * likelihood[1, 1]


def test_evidence_is_trusted_only_as_far_as_it_is_new():
    random = np.random.default_rng(0)
    known, new = 2 * random.normal(size=(2, 4000, 3))
    track = np.arange(4000)

    def trust(truth, evidence):
        label = (truth + random.gumbel(size=truth.shape)).argmax(axis=1)
        return earned_trust(np.exp(evidence), softmax(known), label, track)

    assert trust(known + new, new) == 1
    assert trust(known, known) == 0.1
