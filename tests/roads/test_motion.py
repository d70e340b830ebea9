from dataclasses import fields

import numpy as np
import polars as pl
import pytest

from intently import read_scenes
from intently.roads.motion import MOTION_STATE, estimate_motion

TIME_S = np.arange(0, 30, 0.05)


def tracks_of(x_m, y_m):
    table = pl.DataFrame({"track_id": "a", "time_s": TIME_S, "x_m": x_m, "y_m": y_m})
    return read_scenes(table)[0].tracks


def noisy_circle(seed, sigma_m):
    """8 m/s around a radius of 80 m."""
    noise = np.random.default_rng(seed).normal(0, sigma_m, (2, len(TIME_S)))
    return tracks_of(80 * np.cos(TIME_S / 10) + noise[0], 80 * np.sin(TIME_S / 10) + noise[1])


@pytest.mark.parametrize("sigma_m", [0.0, 0.2, 1.0])
def test_the_stated_uncertainty_covers_the_error_and_hindsight_narrows_it(sigma_m):
    errors = {}
    for live in (True, False):
        motion = estimate_motion(noisy_circle(0, sigma_m), live=live)
        errors[live] = np.abs(motion.speed_mps - 8)[40:-40]
        assert np.mean(errors[live] < 2 * motion.speed_sigma_mps[40:-40]) > 0.9
        assert np.median(motion.yaw_rate_radps) == pytest.approx(0.1, abs=0.02)
    assert errors[False].mean() <= errors[True].mean()


@pytest.mark.parametrize("live", [True, False])
def test_a_glitch_is_ignored_and_a_jump_is_followed(live):
    y_m = 3.2 * (TIME_S > 20)
    y_m[100] = 40
    motion = estimate_motion(tracks_of(10 * TIME_S, y_m), live=live)
    assert np.abs(motion.xy_m[:390, 1]).max() < 0.1
    assert motion.xy_m[410:, 1] == pytest.approx(3.2, abs=0.1)
    assert motion.speed_mps[20:] == pytest.approx(10, abs=0.2)


def test_filtering_in_two_batches_equals_filtering_in_one():
    tracks, states = noisy_circle(1, 0.5), np.zeros(1, MOTION_STATE)
    whole = estimate_motion(tracks, live=True)
    parts = [
        estimate_motion(tracks.select(part), live=True, states=states)
        for part in (TIME_S < 7, TIME_S >= 7)
    ]
    for field in fields(whole):
        joined = np.concatenate([getattr(part, field.name) for part in parts])
        np.testing.assert_array_equal(joined, getattr(whole, field.name))
