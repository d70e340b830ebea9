"""Position, velocity and acceleration from noisy samples, with their uncertainty.

A constant-acceleration Kalman filter runs along each track; in hindsight a Rauch-Tung-Striebel
pass follows. Both axes share one covariance. The noise of positions and velocities is measured
from the track's own roughness so far, so no setting depends on the data set.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.scene import Tracks
from intently.threads import run_each

Floats = NDArray[np.float64]

# For loops that allocate nothing. Counting references to array arguments would triple their time.
kernel = njit(cache=True, nogil=True, _nrt=False, error_model="numpy")

_JERK = 2.0  # Spectral density, m²/s⁵: acceleration drifts by about 1.4 m/s² in a second.
_LEAST_NOISE = (0.03, 0.1)  # Of a position (m) and of a velocity (m/s).
# A position (m) or velocity (m/s) this far outside the expected spread is a glitch or a jump.
_JUMP = (1.5, 0.7)
_SELDOM = 1e-4
_COAST_S = 1.0  # Samples are not set aside for longer than this.
_STEERING_SPEED_MPS = 0.7  # Slower than this, the direction of motion is jitter.

MOTION_STATE = np.dtype(
    [
        ("samples", np.int64),
        ("mean", np.float64, (3, 2)),  # Position, velocity and acceleration by axis.
        ("covariance", np.float64, (3, 3)),
        ("times_s", np.float64, (2,)),  # Of the two latest samples, older first.
        ("latest", np.float64, (2, 2, 2)),  # Those samples: quantity, age, axis.
        ("noise", np.float64, (2,)),  # Variance of a position and of a velocity.
        ("miss", np.float64, (2, 2)),  # Of the latest position and velocity, from those expected.
        ("agreeing", np.int64, (2,)),  # How many wild ones in a row have missed alike.
        ("trusted_s", np.float64, (2,)),  # When each was last taken.
        ("glitch_share", np.float64),
        ("has_moved", np.bool_),
        ("heading_rad", np.float64),
        ("heading_sigma_rad", np.float64),
    ],
    align=True,
)


@dataclass(frozen=True, slots=True, eq=False)
class Motion:
    """One estimate per row of the tracks."""

    xy_m: Floats  # (rows, 2)
    speed_mps: Floats
    acceleration_mps2: Floats  # Along the heading.
    yaw_rate_radps: Floats
    heading_rad: Floats  # Held while standing; NaN if nothing has shown it.
    heading_sigma_rad: Floats
    position_sigma_m: Floats
    speed_sigma_mps: Floats
    acceleration_sigma_mps2: Floats


def estimate_motion(tracks: Tracks, *, live: bool, states: NDArray | None = None) -> Motion:
    """Filter (`live`) or smooth every track.

    `states`, one `MOTION_STATE` per track, carries the filter from one call to the next.
    """
    kept = np.zeros(len(tracks.ids), MOTION_STATE) if states is None else states
    rows = len(tracks)
    mean, sigma, along = np.empty((rows, 3, 2)), np.empty((3, rows)), np.empty((5, rows))
    samples = tracks.time_s, tracks.xy_m, tracks.velocity_mps

    def estimate(batch: slice) -> None:
        starts = tracks.starts[batch.start : batch.stop + 1]
        longest = np.diff(starts).max()
        scratch = np.empty((longest, 3, 3)), np.empty(longest), np.empty((3, 3, 3))
        _estimate(starts, *samples, kept[batch], live, scratch, mean, sigma)
        _orient(starts, tracks.heading_rad, mean, sigma[1], kept[batch], live, along)

    run_each(estimate, tracks.batches())
    return Motion(np.ascontiguousarray(mean[:, 0]), *along, *sigma)


@kernel
def _estimate(
    starts: NDArray,
    time_s: Floats,
    xy_m: Floats,
    velocity_mps: Floats,
    states: NDArray,
    live: bool,
    scratch: tuple[Floats, Floats, Floats],
    mean: Floats,
    sigma: Floats,
) -> None:
    covariance, jump, work = scratch
    for track in range(len(states)):
        first, rows = starts[track], starts[track + 1] - starts[track]
        for step in range(rows):
            row = first + step
            state = states[track]
            jump[step] = _advance(state, time_s[row], xy_m[row], velocity_mps[row])
            _copy(state.mean, mean[row])
            _copy(state.covariance, covariance[step])
        for step in range(rows - 1, -1, -1):
            row = first + step
            if not live and step < rows - 1:
                elapsed_s = time_s[row + 1] - time_s[row]
                _look_back(mean[row:], covariance[step:], elapsed_s, jump[step + 1], work)
            for quantity in range(3):
                sigma[quantity, row] = math.sqrt(max(covariance[step, quantity, quantity], 1e-8))


@kernel
def _copy(source: Floats, target: Floats) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j] = source[i, j]


@kernel
def _advance(state: np.record, time_s: float, xy_m: Floats, velocity_mps: Floats) -> float:
    """Take one sample. Returns the variance added to the position to follow a jump."""
    mean, covariance = state["mean"], state.covariance
    if state.samples == 0:
        mean[0, 0], mean[0, 1] = xy_m[0], xy_m[1]
        covariance[0, 0], covariance[1, 1], covariance[2, 2] = 100.0, 100.0, 1.0
        state.noise[0], state.noise[1] = 0.25, 0.25
    else:
        _predict(mean, covariance, time_s - state.times_s[1])
    jump = 0.0
    for quantity in range(2):
        sample = velocity_mps if quantity else xy_m
        if _is_glitch(state, quantity, time_s, sample):
            state.latest[quantity, 1, 0] = math.nan  # Nor is it noise.
            continue
        if quantity == 0 and state.agreeing[0]:
            jump = state.miss[0, 0] ** 2 + state.miss[0, 1] ** 2
            covariance[0, 0] += jump
        _measure_noise(state, quantity, time_s, sample)
        if not math.isnan(sample[0] + sample[1]):
            noise = max(state.noise[quantity], _LEAST_NOISE[quantity] ** 2)
            _correct(mean, covariance, quantity, sample, noise)
    state.times_s[0], state.times_s[1] = state.times_s[1], time_s
    state.samples += 1
    return jump


@kernel
def _is_glitch(state: np.record, quantity: int, time_s: float, sample: Floats) -> bool:
    """A wild sample is a glitch, until more of them agree than this track's glitches would."""
    miss, earlier = state.miss[quantity], state.agreeing[quantity]
    expected = state["mean"][quantity]
    east, north = sample[0] - expected[0], sample[1] - expected[1]
    spread = math.sqrt(state.covariance[quantity, quantity] + state.noise[quantity])
    limit = _JUMP[quantity] + 4.0 * spread
    wild = math.hypot(east, north) > limit
    agrees = wild and earlier > 0 and math.hypot(east - miss[0], north - miss[1]) < limit
    state.glitch_share += 0.02 * ((earlier > 0 and not agrees) - state.glitch_share / 2)
    state.agreeing[quantity], miss[0], miss[1] = wild * (1 + earlier * agrees), east, north
    by_chance = state.glitch_share ** state.agreeing[quantity] > _SELDOM
    waits = (by_chance or not agrees) and state.times_s[1] - state.trusted_s[quantity] < _COAST_S
    if not (wild and waits):
        state.trusted_s[quantity] = time_s
    return wild and waits


@kernel
def _measure_noise(state: np.record, quantity: int, time_s: float, sample: Floats) -> None:
    """Update the noise from how far the previous sample lies off the line between its neighbors."""
    latest, noise = state.latest[quantity], state.noise[quantity]
    if state.samples >= 2 and time_s - state.times_s[0] < 1.1:
        late = (state.times_s[1] - state.times_s[0]) / (time_s - state.times_s[0])
        roughness = 0.0
        for axis in range(2):
            between = (1 - late) * latest[0, axis] + late * sample[axis]
            roughness += (latest[1, axis] - between) ** 2 / (2 + 2 * late**2 + 2 * (1 - late) ** 2)
        if not math.isnan(roughness):
            capped = min(roughness, 9 * noise + 0.01)  # One glitch is not noise.
            state.noise[quantity] += (capped - noise) * max(2 / (state.samples + 1), 0.03)
    for axis in range(2):
        latest[0, axis], latest[1, axis] = latest[1, axis], sample[axis]


@kernel
def _coast(matrix: Floats, dt: float) -> None:
    """Multiply from the left by the constant-acceleration transition."""
    for j in range(matrix.shape[1]):
        matrix[0, j] += dt * matrix[1, j] + 0.5 * dt * dt * matrix[2, j]
        matrix[1, j] += dt * matrix[2, j]


@kernel
def _predict(mean: Floats, covariance: Floats, dt: float) -> None:
    _coast(mean, dt)
    _coast(covariance, dt)
    for i in range(3):
        covariance[i, 0] += dt * covariance[i, 1] + 0.5 * dt * dt * covariance[i, 2]
        covariance[i, 1] += dt * covariance[i, 2]
    reach = (0.5 * dt * dt, dt, 1.0)
    for i in range(3):
        for j in range(3):
            covariance[i, j] += _JERK * dt * reach[i] * reach[j] / (5 - i - j)


@kernel
def _correct(mean: Floats, covariance: Floats, quantity: int, sample: Floats, noise: float) -> None:
    shared = (covariance[0, quantity], covariance[1, quantity], covariance[2, quantity])
    miss = (sample[0] - mean[quantity, 0], sample[1] - mean[quantity, 1])
    precision = 1.0 / (shared[quantity] + noise)
    for i in range(3):
        for axis in range(2):
            mean[i, axis] += shared[i] * precision * miss[axis]
        for j in range(3):
            covariance[i, j] -= shared[i] * shared[j] * precision


@kernel
def _look_back(mean: Floats, covariance: Floats, dt: float, jump: float, work: Floats) -> None:
    """Revise estimate 0, which is filtered, by estimate 1, which is smoothed."""
    expected, spread, gain = work[0], work[1], work[2]
    _copy(mean[0], expected)
    _copy(covariance[0], spread)
    _predict(expected, spread, dt)
    spread[0, 0] += jump
    _copy(covariance[0], gain)
    _coast(gain, dt)
    for i in range(3):
        for axis in range(2):
            expected[i, axis] = mean[1, i, axis] - expected[i, axis]
        for j in range(3):
            covariance[1, i, j] -= spread[i, j]  # Its sigmas have been read already.
    _solve(spread, gain)
    for i in range(3):
        for k in range(3):
            for axis in range(2):
                mean[0, i, axis] += gain[k, i] * expected[k, axis]
            for j in range(3):
                for m in range(3):
                    covariance[0, i, j] += gain[k, i] * covariance[1, k, m] * gain[m, j]


@kernel
def _solve(matrix: Floats, columns: Floats) -> None:
    """Gauss-Jordan elimination in place; a covariance needs no pivoting."""
    for pivot in range(3):
        scale = 1.0 / matrix[pivot, pivot]
        for j in range(3):
            matrix[pivot, j] *= scale
            columns[pivot, j] *= scale
        for i in range(3):
            factor = matrix[i, pivot] if i != pivot else 0.0
            for j in range(3):
                matrix[i, j] -= factor * matrix[pivot, j]
                columns[i, j] -= factor * columns[pivot, j]


@kernel
def _orient(
    starts: NDArray,
    given_rad: Floats,
    mean: Floats,
    speed_sigma: Floats,
    states: NDArray,
    live: bool,
    along: Floats,
) -> None:
    """Fill speed, acceleration, yaw rate, heading and its sigma."""
    for track in range(len(states)):
        state = states[track]
        for row in range(starts[track], starts[track + 1]):
            vx, vy, ax, ay = mean[row, 1, 0], mean[row, 1, 1], mean[row, 2, 0], mean[row, 2, 1]
            speed = math.sqrt(vx * vx + vy * vy)
            steering = speed > _STEERING_SPEED_MPS + 4 * speed_sigma[row]
            if steering:
                state.heading_rad = math.atan2(vy, vx)
                state.heading_sigma_rad = (0.1 + speed_sigma[row]) / speed
                if not (live or state.has_moved):
                    for earlier in range(starts[track], row):
                        along[3, earlier], along[4, earlier] = state.heading_rad, 0.3
                state.has_moved = True
            elif not state.has_moved:
                state.heading_rad, state.heading_sigma_rad = given_rad[row], 1.0
            along[0, row] = speed
            along[1, row] = (ax * vx + ay * vy) / max(speed, 0.1)
            along[2, row] = (ay * vx - ax * vy) / speed**2 if steering else 0.0
            along[3, row], along[4, row] = state.heading_rad, state.heading_sigma_rad
