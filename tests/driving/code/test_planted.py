"""Each rule against offenses and near misses whose truth is how they were staged."""

import numpy as np
import pytest

import intently
from benchmarks import planted
from benchmarks.simulation_faults import drop_rows, position_noise
from benchmarks.staging import mirrored


@pytest.mark.parametrize("staging", planted.STAGINGS, ids=lambda staging: staging.__name__)
def test_offenders_and_no_others_are_convicted_on_either_side_of_the_road(staging):
    rng = np.random.default_rng(0)
    stage = staging(rng)
    scene = drop_rows(position_noise(stage.scene, 0.2, rng), 0.1, rng)
    analysis = intently.analyze(scene)
    convicted = analysis.violations.filter(rule=stage.rule, verdict="violated")
    assert sorted(convicted["track_id"]) == sorted(stage.offenders)
    assert convicted["reason"].str.contains(r"\d").all()
    for moment in convicted["explanation"]:
        headline = analysis.findings[0].explanations[moment][0]
        assert headline.place.startswith(f"{stage.rule}.lp:")
        assert headline.rule.startswith(f"violation({stage.rule})")

    columns = "track_id", "rule", "verdict"
    left_hand = intently.analyze(mirrored(scene)).violations
    assert left_hand.select(columns).equals(analysis.violations.select(columns))


@pytest.mark.parametrize("rate_hz", [2, 25])
@pytest.mark.parametrize("staging", [planted.speed_limit, planted.give_way_at_sign])
def test_the_frame_rate_does_not_change_the_verdicts(staging, rate_hz):
    stage = staging(np.random.default_rng(1))
    scene = planted.scene_of(stage.scene.lane_map, stage.drives, rate_hz)
    convicted = intently.analyze(scene).violations.filter(rule=stage.rule, verdict="violated")
    assert sorted(convicted["track_id"]) == sorted(stage.offenders)
