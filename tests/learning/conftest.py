import numpy as np
import polars as pl
import pytest

import intently
from intently.learning.readings import Readings

TURN_RADIUS_M, SPEED_MPS, RATE_HZ = 10.0, 6.0, 10
LEG_S, GLANCE_S = 12.0, 3.0


def write_drive(folder, name, maneuvers, seed=0, gaze=True):
    """A drive with no map. The driver glances to the side of each turn before making it.

    Returns a table of labels, one for each junction.
    """
    random = np.random.default_rng(seed)
    time_s = np.arange(round((len(maneuvers) + 1) * LEG_S * RATE_HZ)) / RATE_HZ
    yaw_radps, gaze_x, labels = np.zeros(len(time_s)), random.normal(0.5, 0.04, len(time_s)), []
    for number, maneuver in enumerate(maneuvers, 1):
        at_s = number * LEG_S
        quarters = {"left": 1, "right": -1, "straight": 0, "u_turn": 2}[maneuver]
        lasts_s = abs(quarters) * np.pi / 2 * TURN_RADIUS_M / SPEED_MPS
        turning = (time_s >= at_s) & (time_s < at_s + lasts_s)
        yaw_radps[turning] = np.sign(quarters) * SPEED_MPS / TURN_RADIUS_M
        gaze_x[(time_s >= at_s - GLANCE_S) & (time_s < at_s)] -= 0.25 * np.sign(quarters)
        labels.append((name, "ego", "maneuver", maneuver, at_s - GLANCE_S + 0.5, at_s, at_s))
    place = np.cumsum(SPEED_MPS * np.exp(1j * np.cumsum(yaw_radps) / RATE_HZ)) / RATE_HZ
    tracks = {"track_id": "ego", "time_s": time_s, "x_m": place.real, "y_m": place.imag}
    pl.DataFrame(tracks).write_csv(folder / f"{name}.csv")
    if gaze:
        gaze_x[random.random(len(time_s)) < 0.1] = np.nan
        seen = pl.DataFrame({"time_s": time_s, "x": gaze_x, "y": 0.5}, nan_to_null=True)
        seen.write_csv(folder / f"{name}.gaze.csv")
    columns = ["recording", "track_id", "level", "value", "start_s", "end_s", "event_s"]
    return pl.DataFrame(labels, columns, orient="row")


@pytest.fixture(scope="session")
def drive():
    return write_drive


@pytest.fixture(scope="session")
def drives(tmp_path_factory):
    """A folder of four drives, and their labels."""
    folder, random = tmp_path_factory.mktemp("drives"), np.random.default_rng(1)
    maneuvers = ["left", "right", "straight", "straight"] * 2
    labels = [
        write_drive(folder, f"d{n}", random.permutation(maneuvers).tolist(), n) for n in range(4)
    ]
    return folder, pl.concat(labels)


@pytest.fixture(scope="session")
def model(drives):
    folder, labels = drives
    return intently.train(folder, labels=labels)


@pytest.fixture(scope="session")
def random_readings():
    def make(seed, subjects=3, rows=40):
        """Irregular times, and a reading with gaps."""
        random = np.random.default_rng(seed)
        time_s = random.integers(1, 6, (subjects, rows)).cumsum(axis=1).ravel() / 20
        values = random.normal(size=(2, subjects * rows))
        values[1, random.random(subjects * rows) < 0.3] = np.nan
        return Readings({"a": values[0], "b": values[1]}, time_s, np.arange(subjects + 1) * rows)

    return make
