"""What really happened in a SUMO run, from SUMO's own state. Nothing here imports Intently.

passages, a row per vehicle and junction that its route passes:
    track_id, visit (0 for its first junction), junction, road (inbound edge), exit_road, maneuver,
    link (index into the junction's light states), cross_s (front over the stop line; null if the
    run ended first), lane and speed_mps (then), exit_s (front on the outbound lane), light (at
    cross_s), light_age_s (how long it had shown), runner (crossed on red)
frames, a row per vehicle and step:
    track_id, time_s, lane, speed_mps, acceleration_mps2, to_line_m (front to stop line, negative
    past it), visit, junction, maneuver, light, phase (by SUMO's lane, which is the front's),
    center_phase (by the vehicle's center), activity (null where no definition applies)
lights, a row per change: junction, link, time_s, light

A road between two junctions is the exit of one for its first half, then the approach to the next.
"""

from pathlib import Path
from xml.etree import ElementTree

import polars as pl
from polars import col

from benchmarks.simulation_scenario import CAR_LENGTH_M, maneuver_between

STOPPED_MPS = 0.3
SLOWING_MPS2 = -0.5
_COLORS = {"r": "red", "u": "red_amber", "g": "green", "y": "amber", "o": "off"}
_VISIT = ("track_id", "visit")


def write_truth(fcd_lines: pl.Series, work: Path, out: Path) -> None:
    """Write the three tables to `out`, from the inputs and outputs of the run in `work`."""
    net = ElementTree.parse(work / "map.net.xml").getroot()
    lights = _lights(work / "tls.xml")
    steps = _steps(fcd_lines, net)
    passages = _passages(steps, _routes(work / "routes.xml", net), lights)
    _frames(steps, passages, lights).write_parquet(out / "frames.parquet")
    passages.drop("line_m", "exit_m").write_parquet(out / "passages.parquet")
    lights.write_parquet(out / "lights.parquet")


def _lights(path: Path) -> pl.DataFrame:
    rows = [
        (entry.get("id"), link, float(entry.get("time")), _COLORS[letter])
        for entry in (ElementTree.parse(path).iter("tlsState") if path.exists() else ())
        for link, letter in enumerate(entry.get("state").lower())
    ]
    schema = {"junction": pl.String, "link": pl.Int64, "time_s": pl.Float64, "light": pl.String}
    changed = col("light").ne_missing(col("light").shift()).over("junction", "link")
    return pl.DataFrame(rows, schema, orient="row").sort("time_s").filter(changed)


def _steps(lines: pl.Series, net: ElementTree.Element) -> pl.DataFrame:
    def text(name: str) -> pl.Expr:
        return col("line").str.extract(f' {name}="([^"]*)"')

    lengths = {lane.get("id"): float(lane.get("length")) for lane in net.iter("lane")}
    return (
        lines.to_frame()
        .with_columns(time_s=text("time").cast(float).forward_fill())
        .filter(col("line").str.contains("<vehicle ", literal=True))
        .select(
            track_id=text("id"),
            time_s="time_s",
            lane=text("lane"),
            speed_mps=text("speed").cast(float),
            acceleration_mps2=text("acceleration").cast(float),
            odometer_m=text("odometer").cast(float),
            along_m=text("pos").cast(float),
        )
        .with_columns(
            road=col("lane").str.replace(r"_\d+$", ""),
            ahead_m=col("lane").replace_strict(lengths) - col("along_m"),
        )
        .with_columns(on_road=~col("road").str.contains("^(:|ring)"))
        .with_columns(  # How many roads of its route the vehicle has left behind.
            leg=(col("on_road").shift(fill_value=False) & ~col("on_road"))
            .cum_sum()
            .over("track_id")
            .cast(pl.Int64)
        )
    )


def _routes(path: Path, net: ElementTree.Element) -> pl.DataFrame:
    place = {
        node.get("id"): complex(float(node.get("x")), float(node.get("y")))
        for node in net.iter("junction")
    }
    along = {
        edge.get("id"): place[edge.get("to")] - place[edge.get("from")]
        for edge in net.iterfind("edge[@from]")
    }
    links = {
        (link.get("from"), link.get("to")): int(link.get("linkIndex"))
        for link in net.iterfind("connection[@linkIndex]")
    }
    rows = []
    for trip in ElementTree.parse(path).iter("trip"):
        roads = [trip.get("from"), *trip.get("via", "").split(), trip.get("to")]
        for visit in range(len(roads) - 1):
            a, b = roads[visit : visit + 2]
            turn = maneuver_between(along[a], along[b])
            rows.append((trip.get("id"), visit, a.split("_")[1], a, b, turn, links.get((a, b))))
    names = [*_VISIT, "junction", "road", "exit_road", "maneuver", "link"]
    return pl.DataFrame(rows, names, schema_overrides={"link": pl.Int64}, orient="row")


def _passages(steps: pl.DataFrame, routes: pl.DataFrame, lights: pl.DataFrame) -> pl.DataFrame:
    # SUMO holds the speed constant within a step, so interpolating between steps is exact.
    next_speed = col("speed_mps").shift(-1).over("track_id")
    roads = steps.with_columns(
        next_speed=next_speed, leaves=col("leg").shift(-1).over("track_id") > col("leg")
    ).filter("on_road")
    lines = roads.group_by("track_id", visit="leg").agg(
        cross_s=(col("time_s") + col("ahead_m") / col("next_speed").clip(0.01))
        .filter("leaves")
        .first(),
        lane=col("lane").last(),
        speed_mps=col("next_speed").filter("leaves").first(),
        line_m=(col("odometer_m") + col("ahead_m")).last(),
    )
    exits = roads.group_by("track_id", visit=col("leg") - 1).agg(
        exit_s=col("time_s").first(), exit_m=(col("odometer_m") - col("along_m")).first()
    )
    passages = routes.join(lines, _VISIT).join(exits, _VISIT, how="left")
    return (
        _with_light(passages, "cross_s", lights)
        .with_columns(
            light_age_s=col("cross_s") - col("changed_s"),
            runner=col("light").is_in(["red", "red_amber"]).fill_null(False),
        )
        .drop("changed_s")
    )


def _frames(steps: pl.DataFrame, passages: pl.DataFrame, lights: pl.DataFrame) -> pl.DataFrame:
    last_road = col("road").str.split("_").list.last().is_in(passages["junction"].implode()).not_()
    leaving = (col("leg") > 0) & (last_road | (col("along_m") < col("ahead_m")))
    frames = steps.with_columns(
        phase=pl.when(~col("on_road"))
        .then(pl.lit("traverse"))
        .when(leaving)
        .then(pl.lit("exit"))
        .otherwise(pl.lit("approach"))
    ).with_columns(visit=col("leg") - (col("phase") != "approach"))
    known = passages.select(*_VISIT, "junction", "maneuver", "link", "line_m", "exit_m")
    frames = _with_light(frames.join(known, _VISIT), "time_s", lights)
    center_m = col("odometer_m") - CAR_LENGTH_M / 2
    return frames.select(
        "track_id",
        "time_s",
        "lane",
        "speed_mps",
        "acceleration_mps2",
        (col("line_m") - col("odometer_m")).alias("to_line_m"),
        "visit",
        "junction",
        "maneuver",
        "light",
        "phase",
        center_phase=pl.when(center_m < col("line_m"))
        .then(pl.lit("approach"))
        .when(center_m >= col("exit_m"))
        .then(pl.lit("exit"))
        .otherwise(pl.lit("traverse")),
        activity=true_activity(),
    )


def meant_acceleration() -> pl.Expr:
    """SUMO dithers each step's acceleration. What the driver means is its mean over a second."""
    return col("acceleration_mps2").rolling_mean(11, center=True, min_samples=1).over("track_id")


def true_activity() -> pl.Expr:
    """No light counts as green, and being held up inside the junction as a conflict."""
    stopped = col("speed_mps") < STOPPED_MPS
    held_up = stopped | (col("acceleration_mps2") < SLOWING_MPS2)
    approach, traverse = col("phase") == "approach", col("phase") == "traverse"
    light = col("light").fill_null("green")
    halt, go = approach & light.is_in(["red", "red_amber"]), approach & (light == "green")
    wait_for_gap = (go | traverse) & held_up
    return pl.coalesce(
        pl.when(condition).then(pl.lit(name))
        for name, condition in {
            "wait_for_green": halt & stopped,
            "slow_for_red": halt & held_up,
            "wait_for_gap": wait_for_gap,
            "approach_freely": go,
            "continue": traverse & (wait_for_gap.cum_sum().over(_VISIT) > 0),
        }.items()
    )


def _with_light(table: pl.DataFrame, time: str, lights: pl.DataFrame) -> pl.DataFrame:
    return table.sort(time, maintain_order=True).join_asof(
        lights.rename({"time_s": "changed_s"}),
        left_on=time,
        right_on="changed_s",
        by=["junction", "link"],
        check_sortedness=False,
    )
