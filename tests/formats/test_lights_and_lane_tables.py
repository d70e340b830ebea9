import polars as pl
import pytest

from intently.errors import InputError
from intently.formats.recordings import read_recordings
from intently.scene import Light, SignKind

RED, GREEN, AMBER, UNKNOWN = Light.RED, Light.GREEN, Light.AMBER, Light.UNKNOWN
LIGHTS = "time_s,signal,state\n100,1,red\n100,2,green\n"


def log(scene, signal):
    return list(zip(scene.signals[signal].time_s, scene.signals[signal].state, strict=True))


@pytest.fixture
def read(write, tracks, network):
    """Read the tracks on the test network, with tables given as text."""

    def read(lights=LIGHTS, suffix=".csv", **tables):
        paths = {name: write(f"given/{name}{suffix}", text) for name, text in tables.items()}
        lights = write("given/lights.csv", lights)
        return read_recordings(tracks, map=network, lights=lights, **paths)[0]

    return read


def bound(scene):
    return {(b.lane, b.maneuver): b.signal for b in scene.bindings if b.lane != ":J_c0_0"}


def test_lights_may_list_changes_only_and_start_early_or_undated(read):
    scene = read("time_s,signal,state\n,a,Red\n-5,b,green\n130,a,green\n110,b,yellow\n120,b,\n")
    assert log(scene, "a") == [(0, RED), (30, GREEN)]
    assert log(scene, "b") == [(-105, GREEN), (10, AMBER), (20, UNKNOWN)]


def test_repeated_samples_are_kept_and_the_last_row_of_an_instant_wins(read):
    scene = read("time_s,signal,state\n101,a,red\n100,a,red\n102,a,red\n102,a,green\n")
    assert log(scene, "a") == [(0, RED), (1, RED), (2, GREEN)]


def test_a_sind_log_has_a_column_per_light(read):
    header = "RawFrameID,timestamp(ms),Traffic light 1,Traffic light 2\n"
    scene = read(header + "1,,0,1\n2,101000,0,3\n3,104000,1,0\n")
    assert log(scene, "Traffic light 1") == [(0, RED), (4, GREEN)]
    assert log(scene, "Traffic light 2") == [(0, GREEN), (1, AMBER), (4, RED)]


def test_plain_seconds_beside_dated_tracks_count_from_the_first_sample():
    tracks = pl.DataFrame({"track_id": "a", "time_s": [1.7e9], "x_m": 0, "y_m": 0})
    for time_s in (2.5, 1.7e9 + 2.5):
        lights = pl.DataFrame({"time_s": [time_s], "signal": 7, "state": "red"})
        assert log(read_recordings(tracks, lights=lights)[0], "7") == [(2.5, RED)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,signal,state\n0,a,gren", "row 2: state is 'gren'. Did you mean 'green'"),
        ("time_s,signal,state\n0,a,3", "row 2: state is '3'"),
        ("time_s,signal,state\n0,a,red\n,a,green", "row 3: the time is empty"),
        ("time_s,state\n0,red", "no column 'signal'"),
        ("timestamp,id,state\n2023-09-24 12:00:00,1,3", "gives dates, but the tracks count"),
    ],
)
def test_bad_lights_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_lights_and_tables_beside_a_plain_table_are_found(write, tracks, network):
    write("run/any name.xml.gz", network.read_text())
    write("run/lights.csv", LIGHTS)
    write("run/bindings.csv", "lane,signal\nin,1\n")
    (scene,) = read_recordings(tracks.parent)
    assert bound(scene) == {("in_1", None): "1", ("in_2", None): "1"}
    write("run/another.net.xml", network.read_text())
    with pytest.raises(InputError, match=r"Several maps.*--map"):
        read_recordings(tracks)


def test_the_maps_bindings_stay_when_no_log_has_their_signals(read):
    assert bound(read()) == {("in_1", "straight"): "J:0", ("in_2", "left"): "J:1"}


def test_a_row_overrides_the_map_for_the_lanes_that_allow_its_maneuver(read):
    scene = read(bindings="lane,maneuver,signal,turn_on_red\nin,left,2,no\n")
    assert bound(scene) == {("in_1", "straight"): "J:0", ("in_2", "left"): "2"}
    assert (scene.bindings[0].source, scene.bindings[0].turn_on_red) == ("table", False)


def test_a_row_for_a_lane_outranks_one_for_its_road(read):
    scene = read(bindings="lane,maneuver,signal\nin_2,,2\nin,,1\n")
    assert bound(scene) == {("in_1", None): "1", ("in_2", None): "2"}


def test_a_table_in_prose_works_as_markdown_and_as_csv(read):
    rows = [
        ("arm (incoming edge)", "movement", "likely signal", "vehicles on its green"),
        ("west (`in`)", "straight; U-turn", "1", "53/54; 9/11"),
        ("west", "left", "2", "11/11"),
    ]
    page = "# Notes\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\nText.\n\n"
    page += "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * 4, *rows[1:]])
    expected = {("in_1", "straight"): "1", ("in_2", "left"): "2"}
    expected |= {("in_1", "u_turn"): "1", ("in_2", "u_turn"): "1"}
    assert bound(read(bindings=page, suffix=".md")) == expected
    assert bound(read(bindings="\n".join(map(",".join, rows)))) == expected


def test_our_own_bindings_table_loads(tmp_path, write, tracks, network):
    pl.DataFrame(
        [
            ("in_1", "straight", "1", 0.1, "inferred"),
            ("in_1", "straight", "2", 0.9, "inferred"),
            ("in_2", "left", "J:1", 1.0, "map"),
            ("in_0", None, None, None, "inferred"),
        ],
        schema=["lane", "maneuver", "signal", "probability", "source"],
        orient="row",
    ).write_parquet(path := tmp_path / "bindings.parquet")
    (scene,) = read_recordings(tracks, map=network, lights=write("l.csv", LIGHTS), bindings=path)
    assert bound(scene) == {("in_1", "straight"): "2", ("in_2", "left"): "J:1"}
    assert (scene.bindings[0].source, scene.bindings[0].probability) == ("inferred", 0.9)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("nort,,1", "row 2: .* no lane or road 'nort'. Did you mean 'north'"),
        ("in,,J1", "row 2: the lights have no signal 'J1'. Did you mean 'J:1'"),
        ("in,lft,1", "row 2: 'lft' is no maneuver. Did you mean 'left'"),
        ("in,left,1\nin,left,2", "row 3: an earlier row binds lane in_2 to signal '1'"),
    ],
)
def test_bad_bindings_get_a_suggestion(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(bindings=f"lane,maneuver,signal\n{rows}\n")


def test_the_table_in_the_notes_on_dlr_ut_binds_every_car_lane(driving):
    folder = driving / "dlr_ut"
    (scene,) = read_recordings(folder, bindings=folder / "SOURCE.md")
    stated = {(b.lane, b.maneuver): b.signal for b in scene.bindings if b.source == "table"}
    assert len({lane for lane, _ in stated}) == 18
    assert stated["-5.5_4", "straight"] == "3"
    assert stated["-5.5_7", "left"] == "4"


def test_signs_are_placed_by_lane_or_position(read):
    lane_map = read(
        signs="sign,lane,x_m,y_m,speed_limit\nGive way,in,,,\nno_entry,,55,9,\n"
        "speed_limit,east_0,,,30 mph\n"
    ).lane_map
    give_way, no_entry, limit = lane_map.signs
    assert (give_way.kind, give_way.lanes, give_way.xy_m) == ("give_way", ("in_1", "in_2"), (50, 0))
    assert (no_entry.kind, no_entry.lanes, no_entry.xy_m) == (
        SignKind.NO_ENTRY,
        ("north_0",),
        (55, 9),
    )
    assert limit.speed_limit_mps == lane_map.lanes["east_0"].speed_limit_mps == 30 * 0.44704


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("speed_limit,in,30", "Give its unit"),
        ("speed_limit,in,", "the limit is missing"),
        ("stop,,", "has no place"),
    ],
)
def test_bad_signs_name_the_cause(read, row, message):
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        read(signs=f"sign,lane,speed_limit\n{row}\n")


def test_a_misspelled_maneuver_column_is_not_taken_for_every_maneuver(read):
    with pytest.raises(InputError, match=r"no column 'maneuver'. Did you mean 'manuever'"):
        read(bindings="lane,manuever,signal\nin,left,1\n")


@pytest.mark.parametrize(
    ("row", "lanes"),
    [
        ("stop,48,-4,", ("in_1", "in_2")),
        ("stop,55,-2,", ("in_1", "in_2")),  # As near to the start of the road beyond.
        ("speed_limit,58,-3,30", ("east_0",)),
        ("speed_limit,45,-3,30", ()),  # It would slow the whole lane behind it.
        ("stop,20,-30,", ()),
    ],
)
def test_a_sign_known_by_its_place_governs_the_road_beside_it(read, caplog, row, lanes):
    (sign,) = read(signs=f"sign,x_m,y_m,speed_limit_kmh\n{row}\n").lane_map.signs
    assert sign.lanes == lanes
    assert ("governs none" in caplog.text) == (not lanes)


def test_an_arrow_known_by_its_place_marks_the_lane_under_it(read):
    lanes = read(signs="sign,x_m,y_m,maneuver\narrow,40,2.5,u_turn\n").lane_map.lanes
    assert (lanes["in_1"].arrows, lanes["in_2"].arrows) == ({"straight"}, {"u_turn"})
