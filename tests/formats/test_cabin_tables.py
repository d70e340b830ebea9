import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from intently.errors import InputError
from intently.formats.cabin_tables import with_labels
from intently.formats.recordings import read_recordings
from intently.scene import Control, Indicator, Label, look_at

TRACKS = "track_id,time_s,x_m,y_m\n" + "".join(f"ego,{100 + t},{t},0\n" for t in range(5))


def read(folder, **tables):
    for name, text in {"tracks": TRACKS, **tables}.items():
        (folder / f"{name}.csv").write_text(text)
    (scene,) = read_recordings(folder)
    return scene


def test_streams_keep_their_own_samples_on_the_tracks_clock(tmp_path):
    controls = (
        "time_s,indicator,Brake,steering_deg,Head yaw,remarks\n"
        "100.5,off,0.2,,,wet\n102.9,,0.5,90,3,\n101.5,left,,,,\n"
    )
    scene = read(tmp_path, controls=controls, gaze="time_s,x,y\n100.9,0.3,0.4\n101.9,,\n")
    (cabin,) = scene.cabins
    time_s = scene.tracks.time_s
    assert_allclose(cabin.gaze.at(time_s)[:, 0], [np.nan, 0.3, np.nan, np.nan, np.nan])
    assert_allclose(cabin.streams[Control.BRAKE].at(time_s), [np.nan, 0.2, np.nan, 0.5, np.nan])
    assert_allclose(cabin.streams[Control.STEERING].value, [np.pi / 2])
    assert_allclose(cabin.streams["head_yaw"].time_s, [2.9])
    assert list(scene.tracks.indicator) == [Indicator.UNKNOWN, Indicator.OFF, *[Indicator.LEFT] * 3]


def test_boxes_polygons_and_fixed_zones(tmp_path):
    regions = (
        "time_s,id,kind,x,y\n"
        "101,s1,light,0.1,0.1\n101,s1,light,0.3,0.3\n"
        "102,s1,light,0.1,0.1\n102,s1,light,,\n102,s1,light,0.3,0.3\n102,s1,light,0.1,0.3\n"
        ",mirror,zone,0,0\n,mirror,zone,0.9,0\n,mirror,zone,0,0.9\n"
    )
    gaze = "time_s,x,y\n" + "".join(f"{100 + t},0.2,0.2\n" for t in range(5))
    scene = read(tmp_path, regions=regions, gaze=gaze)
    (cabin,) = scene.cabins
    on = {r.id: look_at(cabin.gaze, [r], scene.tracks.time_s).on for r in cabin.regions}
    assert_array_equal(on["s1"], [0, 1, 1, 0, 0])
    assert_array_equal(on["mirror"], [1, 1, 1, 1, 1])


def test_a_table_named_after_one_recording_goes_with_it_alone(tmp_path):
    for name, text in {"a": TRACKS, "b": TRACKS, "b.gaze": "time_s,x,y\n101,0.5,0.5\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    assert [len(scene.cabins) for scene in read_recordings(tmp_path)] == [0, 1]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"gaze": "time_s,x,y\n101,960,540\n"}, "look like pixels"),
        ({"gaze": "time_s,x,y\n0,0.5,0.5\n1,0.5,0.5\n"}, "clock of the track table"),
        ({"gaze": "time_s,x\n101,0.5\n"}, "no column 'y'"),
        ({"gaze": "time_s,x,y\n,0.5,0.5\n"}, "row 2: time_s is empty"),
        ({"gaze": "track_id,time_s,x,y\negoo,101,0.5,0.5\n"}, "Did you mean 'ego'"),
        ({"gaze": "time_s,x,y\n101,0.5,0.5\n", "tracks": TRACKS + "b,100,9,9\n"}, "Add a track_id"),
        ({"controls": "time_s,brake\n101,80\n"}, "row 2: brake is 80"),
        ({"controls": "time_s,indicator\n101,lefft\n"}, "Did you mean 'left'"),
        ({"regions": "time_s,id,kind,x,y\n101,a,lane,0,0\n101,a,lane,1,1\n"}, "too few corners"),
    ],
)
def test_mistakes_are_named(tmp_path, tables, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **tables)


def test_labels_come_from_a_table(tmp_path):
    scene = read(tmp_path)
    row = {"track_id": "ego", "level": "Maneuver", "value": "U-turn", "start_s": 1, "end_s": 3}
    (labeled,) = with_labels([scene], pl.DataFrame([row]))
    assert labeled.labels == (Label("ego", "maneuver", "u_turn", 1.0, 3.0),)
    with pytest.raises(InputError, match="end_s is before start_s"):
        with_labels([scene], pl.DataFrame([row | {"end_s": 0}]))
    with pytest.raises(InputError, match="no column 'recording'"):
        with_labels([scene, scene], pl.DataFrame([row]))
