from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from intently.errors import InputError
from intently.formats import dreyeve
from intently.formats.recordings import read_recordings
from intently.scene import Label


@pytest.fixture(scope="module")
def drives(shared):
    return shared / "data/driving/dreyeve_scout/vehicle_data"


def test_a_dreyeve_drive_brings_its_gaze_and_labels(drives):
    (scene,) = read_recordings(drives / "01.xlsx")
    (cabin,) = scene.cabins
    time_s = scene.tracks.time_s
    assert_allclose(time_s, np.arange(7500) / 25)
    driven_m = np.hypot(*np.diff(scene.tracks.xy_m[::25], axis=0).T).sum()
    assert driven_m == pytest.approx(cabin.streams["speedometer_mps"].value.sum() / 25, rel=0.03)
    assert 0.7 < np.isfinite(cabin.gaze.at(time_s)[:, 0]).mean() < 0.9
    junctions = [(label.value, label.event_s) for label in scene.labels if label.event_s]
    assert junctions[:2] == [("left", 69.28), ("straight", 74.44)]


def test_shuffled_dreyeve_rows_are_put_in_order(drives):
    (scene,) = read_recordings(drives / "35.xlsx")
    assert np.hypot(*np.diff(scene.tracks.xy_m, axis=0).T).max() < 3
    assert np.abs(np.diff(scene.cabins[0].streams["speedometer_mps"].value)).max() < 3


def test_brain4cars_has_its_published_counts(shared):
    scenes = read_recordings(shared / "data/driving/brain4cars")
    assert Counter(label.value for scene in scenes for label in scene.labels) == {
        "straight": 235,
        "left_change": 124,
        "right_change": 123,
        "left_turn": 58,
        "right_turn": 55,
    }


def test_a_brain4cars_event_becomes_a_track_with_streams(tmp_path):
    events = np.empty((1, 2), dtype=object)
    events[0, 0], events[0, 1] = np.zeros((13, 7)), np.tile(np.arange(13.0)[:, None] / 24, 7)
    savemat(tmp_path / "lturn_f_13_ww_20_df_20.mat", {"data": events})
    (scene,) = read_recordings(tmp_path)
    assert scene.labels[1] == Label("lturn-002", "action", "left_turn", 4.8, 4.8, 4.8)
    assert_allclose(scene.cabins[1].streams["head_leftward"].value, 8 / 24)
    assert_allclose(scene.tracks.velocity_mps[-1], [80 / 3.6, 0])


@pytest.mark.parametrize("name", ["07.xlsx", "lturn_f_13_ww_20_df_20.mat"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("not what its name says")
    with pytest.raises(InputError, match=f"{name} is not a"):
        read_recordings(tmp_path / name)


def test_a_renamed_dreyeve_drive_is_known_by_its_folder(drives, tmp_path):
    path = tmp_path / "vehicle_data" / "01_copy.xlsx"
    path.parent.mkdir()
    path.write_bytes((drives / "01.xlsx").read_bytes())
    assert [scene.name for scene in read_recordings(path)] == ["01_copy"]


def test_blanked_dreyeve_labels_are_no_labels(drives, monkeypatch):
    table = dreyeve._open_sheet(drives / "01.xlsx")
    blank = table.frame.with_columns(
        pl.lit(None, pl.String).alias(it) for it in dreyeve._LABEL_COLUMNS
    )
    monkeypatch.setattr(dreyeve, "_open_sheet", lambda path: replace(table, frame=blank))
    assert read_recordings(drives / "01.xlsx")[0].labels == ()
