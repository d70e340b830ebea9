"""Editing the books of the code, and writing new ones."""

import pytest
from typer.testing import CliRunner

import intently
from benchmarks.planted import LINE_M
from benchmarks.staging import Crossroads, Drive, scene_of, with_signal
from intently.api.analyze import SAMPLE
from intently.cli import app
from intently.driving.books import SHIPPED
from intently.errors import InputError
from intently.scene import Light, SignKind

ROAD = Crossroads()
HASTY = """
#external phase(traverse).
#external above(speed_kmh, 30).
violation(hasty) :- phase(traverse), above(speed_kmh, 30).
&say(violation(hasty), "it hurried through the junction").
#show violation/1.
"""


@pytest.fixture
def scene():
    drives = [
        Drive(name, ROAD.route(0, "straight"), cruise_mps=speed_mps, start_s=10 * at)
        for at, (name, speed_mps) in enumerate({"fast": 15, "slow": 5}.items())
    ]
    return scene_of(ROAD.lane_map([(SignKind.STOP, 0)]), drives)


def written(folder, text, name="mine.lp"):
    (folder / name).write_text(text)
    return folder / name


def verdicts(analysis, rule):
    return dict(analysis.violations.filter(rule=rule).select("track_id", "verdict").rows())


def test_a_users_book_yields_one_row_for_each_offense(scene, tmp_path):
    analysis = intently.analyze(scene, rules=written(tmp_path, HASTY))
    (row,) = analysis.violations.filter(rule="hasty").rows(named=True)
    assert (row["track_id"], row["verdict"]) == ("fast", "violated")
    assert row["time_s"] == pytest.approx(6, abs=0.15)
    assert row["reason"] == "it hurried through the junction; its top speed was 54 km/h"
    assert "mine.lp:4" in analysis.explain("fast", row["time_s"])


def test_it_may_also_say_who_complied_and_what_is_in_doubt(scene, tmp_path):
    applies = HASTY + "applies(hasty) :- &once(phase(traverse)). #show applies/1."
    analysis = intently.analyze(scene, rules=written(tmp_path, applies))
    assert verdicts(analysis, "hasty") == {"fast": "violated", "slow": "complied"}

    chancy = HASTY.replace(":- phase", ":- wet, phase") + '{ wet }. &chance(wet, "0.7").'
    rows = intently.analyze(scene, rules=written(tmp_path, chancy)).violations.filter(rule="hasty")
    assert rows.select("verdict", "probability").rows() == [("cannot_judge", pytest.approx(0.7))]


@pytest.mark.parametrize(
    ("rule", "old", "new", "track", "verdict"),
    [
        ("speed_limit", "allowance_percent = 10", "allowance_percent = 0", "fast", "violated"),
        ("stop_sign", "stopped_kmh = 5", "stopped_kmh = 25", "slow", "complied"),
    ],
)
def test_a_threshold_is_changed_in_the_book(scene, tmp_path, rule, old, new, track, verdict):
    edited = (SHIPPED / "code" / f"{rule}.lp").read_text().replace(old, new)
    assert verdicts(intently.analyze(scene), rule)[track] != verdict
    assert (
        verdicts(intently.analyze(scene, rules=written(tmp_path, edited)), rule)[track] == verdict
    )


def test_a_country_is_a_book_too(tmp_path):
    drive = Drive("car", ROAD.route(0, "right")).passing(LINE_M, 23)
    changes = [(0, Light.GREEN), (17, Light.AMBER), (20, Light.RED), (50, Light.GREEN)]
    scene = with_signal(scene_of(ROAD.lane_map(), [drive]), "A", ["in0_0"], changes)
    preset = (SHIPPED / "countries" / "us.lp").read_text()
    city = preset.replace("law(turn_on_red)", "law(no_turn_on_red)").replace("the US", "New York")
    (row,) = (
        intently.analyze(scene, country=written(tmp_path, city))
        .violations.filter(rule="red_light")
        .rows(named=True)
    )
    assert row["verdict"] == "violated"
    assert "New York" in row["reason"]


@pytest.mark.parametrize(
    ("atom", "message"),
    [
        ("above(sped_kmh, 30)", "Did you mean 'speed_kmh'"),
        ("above(speed_kmh, fast)", "fast is not a number"),
        ("above(path_lead(up), 3)", "does not take these arguments"),
    ],
)
def test_a_mistake_in_a_comparison_is_named(scene, tmp_path, atom, message):
    book = written(tmp_path, HASTY.replace("above(speed_kmh, 30)", atom))
    with pytest.raises(InputError, match=f"mine.lp.*{message}"):
        intently.analyze(scene, rules=book)


def test_a_sumo_network_is_its_own_law_and_the_command_takes_another(tmp_path):
    assert intently.read_scenes(SAMPLE)[0].lane_map.country == "sumo"
    arguments = ["analyze", str(SAMPLE), "--country", "uk", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(app, arguments)
    assert "the UK drives on the left" in str(result.exception) + result.output


@pytest.mark.parametrize(
    ("folder", "country"),
    [("taf_bw", "de"), ("argoverse2/motion_forecasting", "us"), ("sind", "cn")],
)
def test_data_sets_know_their_country(shared, folder, country):
    scenes = intently.read_scenes(shared / "data/driving" / folder)
    assert {scene.country for scene in scenes} == {country}
