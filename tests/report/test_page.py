"""The report as a reader meets it, in headless Chromium."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import intently
from intently.report.page import render_report
from intently.scene import Binding, Cabin, Gaze, Label, Stream
from intently.scene.cabin import Control, Region, RegionKind

expect = pytest.importorskip("playwright.sync_api").expect

RED, GREEN, LEFT_TURN, GAZE = [200, 64, 15], [31, 181, 138], [0, 114, 178], [255, 210, 63]
FIND_COLOR = """(canvas, [red, green, blue]) => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const found = [];
  for (let i = 0; i < data.length; i += 4) {
    if (data[i] === red && data[i + 1] === green && data[i + 2] === blue && data[i + 3] === 255) {
      found.push([(i / 4) % width, Math.floor(i / 4 / width)]);
    }
  }
  return found;
}"""


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def spot(page, color, canvas="#traffic"):
    """The middle of the pixels of one color, or None."""
    settle(page)
    pixels = page.locator(canvas).evaluate(FIND_COLOR, color)
    return np.mean(pixels, axis=0) if pixels else None


def with_scene(findings, **changes):
    return replace(findings, scene=replace(findings.scene, **changes))


def test_no_recordings_is_refused():
    with pytest.raises(ValueError, match="at least one"):
        render_report([])


def test_the_demo_opens_on_its_runner_and_names_its_faulty_sensor(show):
    page = show(*intently.demo().findings)
    expect(page.locator("#simulated")).to_be_visible()
    expect(page.locator("#who h2")).to_have_text("car_23")
    expect(page.locator("#clock")).to_have_text("62.7 s")
    expect(page.locator("#verdict .place").first).to_contain_text(".lp:")
    expect(page.locator("#faults .item")).to_contain_text(["signal:C:1"])


def test_opens_on_the_violation_with_its_reasons(show, road):
    page = show(road())
    expect(page.locator("#who h2")).to_have_text("bob")
    expect(page.locator("#clock")).to_have_text("15.0 s")
    expect(page.locator("#verdict")).to_contain_text("97%")
    expect(page.locator("#verdict li li")).to_have_text("red for 3 s")
    expect(page.locator("#moment")).to_contain_text("left 70%, straight 30%")
    expect(page.locator("#row-names")).not_to_contain_text("Attention")
    expect(page.get_by_text("ran :- red.")).to_be_hidden()
    page.check("#show-rules")
    expect(page.get_by_text("ran :- red.")).to_be_visible()


def test_cannot_judge_stands_apart_and_out_of_rates(show, road):
    warnings = pl.DataFrame(
        [{"track_id": "bob", "time_s": 13, "rule": "red_light", "text": "Stop"}]
    )
    page = show(road(warnings=warnings))
    expect(page.locator("#rates td")).to_have_text(["Red light", "1/2", "50%", "1"])
    expect(page.locator("#violations .item")).to_have_count(1)
    page.click("#unjudged summary")
    page.click("#unjudged .item")
    expect(page.locator("#verdict")).to_contain_text("The log has a gap.")
    expect(page.locator("#clock")).to_have_text("25.0 s")
    page.click("#warnings .item")
    expect(page.locator("#clock")).to_have_text("13.0 s")


def test_nothing_judged_is_not_reported_as_no_violations(show, road):
    page = show(road(violations=road().violations.tail(1)))
    expect(page.locator("#violations")).to_contain_text("No case could be judged")
    expect(page.locator("#summary")).not_to_contain_text("violation")


def test_map_places_cars_and_lights_in_utm_coordinates(show, road):
    page = show(road(), link="t=2")
    light, early = spot(page, GREEN), spot(page, LEFT_TURN)
    assert spot(page, RED) is None
    page.fill("#scrub", "3.5")
    late = spot(page, LEFT_TURN)
    assert (light - late)[0] / (light - early)[0] == pytest.approx(15 / 30, abs=0.03)
    assert late[1] == pytest.approx(light[1], abs=2)
    page.fill("#scrub", "12.5")
    assert spot(page, GREEN) is None
    assert spot(page, RED) == pytest.approx(light, abs=3)


def test_pan_zoom_and_click_to_select(show, road):
    page = show(road(), link="t=3")
    box = page.locator("#traffic").bounding_box()
    corner, car = np.array([box["x"], box["y"]]), spot(page, LEFT_TURN)
    page.mouse.move(*corner + 100)
    page.mouse.down()
    page.mouse.move(*corner + 130)
    page.mouse.up()
    assert spot(page, LEFT_TURN) == pytest.approx(car + 30, abs=1)
    apart = (spot(page, GREEN) - spot(page, LEFT_TURN))[0]
    page.keyboard.press("+")
    assert (spot(page, GREEN) - spot(page, LEFT_TURN))[0] == pytest.approx(1.5 * apart, rel=0.03)
    page.mouse.click(*corner + spot(page, LEFT_TURN))
    expect(page.locator("#who h2")).to_have_text("ann")


def test_keys_and_timeline_move_the_moment_and_its_explanation(show, road):
    page = show(road())
    expect(page.locator("#why")).to_contain_text("it traverses")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#why")).to_contain_text("it approaches")
    page.keyboard.press("n")
    expect(page.locator("#who h2")).to_have_text("cy")
    width = page.locator("#rows").bounding_box()["width"]
    page.click("#rows canvas", position={"x": 0.2 * width, "y": 5})
    expect(page.locator("#clock")).to_have_text("22.0 s")
    page.select_option("#speed", "20")
    page.keyboard.press(" ")
    expect(page.locator("#clock")).to_have_text("30.0 s")
    expect(page.locator("#play")).to_have_text("Play")


def test_search_finds_a_road_user(show, road):
    page = show(road())
    page.keyboard.press("/")
    page.keyboard.type("left an")
    expect(page.locator("#matches b")).to_have_text(["ann"])
    page.keyboard.press("Enter")
    expect(page.locator("#clock")).to_have_text("5.0 s")


def test_picker_labels_and_link_survive_a_reload(show, road):
    other = with_scene(road(("a", "b&c=#", "d"), live=True), name="other / 2", simulated=True)
    page = show(road(), other)
    expect(page.locator("#simulated")).to_be_hidden()
    expect(page.locator("#mode")).to_have_text("Hindsight")
    page.select_option("#picker", index=1)
    expect(page.locator("#who h2")).to_have_text("b&c=#")
    page.fill("#scrub", "17.3")
    page.wait_for_url("**t=17.3*")
    page.reload()
    expect(page.locator("#clock")).to_have_text("17.3 s")
    expect(page.locator("#verdict")).to_contain_text("It was red.")
    expect(page.locator("#simulated")).to_be_visible()
    expect(page.locator("#mode")).to_have_text("Live")


def test_a_link_to_nothing_opens_as_usual(show, road):
    page = show(road(), link="recording=gone&track=nobody&t=soon&finding=9&view=health")
    expect(page.locator("#who h2")).to_have_text("bob")
    expect(page.locator("#views")).to_be_hidden()


def test_sensor_health_shows_faults_first_and_marks_what_is_inferred(show, road):
    sensors = pl.DataFrame(
        {
            "sensor": ["signal:t", "signal:s"],
            "fault": ["none", "lagging"],
            "lag_s": [None, 1.0],
            "lag_low_s": [None, 0.5],
            "lag_high_s": [None, 1.5],
        }
    )
    bindings = pl.DataFrame([Binding("in", "left", "s", "inferred", 0.9)])
    page = show(road(sensors=sensors, bindings=bindings, corrections=("Shifted by 1 s.",)))
    expect(page.locator("#legend")).to_contain_text("Inferred")
    page.click("#faults .item")
    first_row = page.locator("#sensors tbody tr").first.locator("td")
    expect(first_row).to_contain_text(["signal:s", "lagging", "1 s(0.5 s to 1.5 s)"])
    expect(page.locator("#bindings .inferred")).to_be_visible()
    expect(page.locator("#corrections li")).to_have_text("Shifted by 1 s.")


def test_a_users_own_conclusion_gets_a_row_where_it_holds(show, road):
    frames = road().frames.with_columns(tailgating=pl.int_range(pl.len()).is_between(20, 40))
    page = show(road(frames=frames), link="track=ann&t=3")
    expect(page.locator("#moment dt:text('Tailgating') + dd")).to_have_text("yes")
    page.keyboard.press("n")
    expect(page.locator("#row-names")).not_to_contain_text("Tailgating")


def test_users_text_stays_text(show, road):
    text = "</script><!--<u>$style</u>&amp;"
    findings = with_scene(road(("ann", text, "cy"), corrections=(text,)), name=text)
    page = show(replace(findings, violations=findings.violations.with_columns(reason=pl.lit(text))))
    for place in ("#name", "#who h2", "#verdict p >> nth=0", "#corrections li"):
        expect(page.locator(place)).to_have_text(text)
    expect(page.locator("u")).to_have_count(0)


def test_bare_tracks_on_a_phone(show, road):
    full = road()
    bare = replace(
        with_scene(full, lane_map=None, signals={}, bindings=()),
        frames=full.frames.clear(len(full.frames)),
        passages=full.passages.clear(),
        violations=full.violations.clear(),
        explanations=(),
    )
    page = show(bare, width=360)
    expect(page.locator("#legend")).to_contain_text("No map")
    expect(page.locator("#who h2")).to_have_text("ann")
    expect(page.locator("#inspector")).not_to_contain_text("undefined")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_gaze_inset_and_rows_follow_the_selected_driver(show, road):
    time_s = np.arange(0, 10, 0.02)
    xy = np.where(time_s[:, None] < 4, [0.8, 0.25], [0.3, 0.6])
    xy[(time_s > 6) & (time_s < 7)] = np.nan
    corners = np.array([[[0.7, 0.2], [0.9, 0.2], [0.9, 0.3], [np.nan, np.nan]]])
    light = Region("s", RegionKind.LIGHT, np.zeros(1), corners, np.inf)
    streams = {name: Stream(time_s, np.ones_like(time_s)) for name in Control}
    streams["look_left_mirror"] = Stream(time_s, (time_s > 8).astype(float))
    findings = with_scene(
        road(frames=road().frames.with_columns(attention=pl.lit("check_light"))),
        cabins=(Cabin("ann", Gaze(time_s, xy), streams, (light,)),),
        labels=(Label("ann", "maneuver", "left", 1, 6),),
    )
    page = show(findings, link="track=ann&t=3")
    for row in ("5 Attention", "Labeled maneuver", "Gaze target", "Indicator", "Brake", "Steering"):
        expect(page.locator("#row-names")).to_contain_text(row)
    box = page.locator("#gaze canvas").bounding_box()
    point = spot(page, GAZE, "#gaze canvas") / [box["width"], box["height"]]
    assert point == pytest.approx([0.8, 0.25], abs=0.02)
    targets = {"2": "light s", "5": "elsewhere", "6.5": "unobserved", "9": "left mirror"}
    for time, target in targets.items():
        page.fill("#scrub", time)
        expect(page.locator("#gaze figcaption")).to_contain_text(target)
    page.keyboard.press("n")
    expect(page.locator("#gaze")).to_be_hidden()
