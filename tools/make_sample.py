"""Simulate the bundled demo recording with SUMO: `python -m tools.make_sample`.

Needs the `bench` extra. The same SUMO version gives the same bytes.
"""

import gzip
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import sumo

SAMPLE = Path(__file__).resolve().parents[1] / "src" / "intently" / "sample"
SEED = 1
WARM_UP_S = 30  # Cut off, so that the recording opens on a busy junction.
DURATION_S = 240
STUCK_SIGNAL, STUCK_FROM_S = 1, 114
RUNNER_DEPARTS_S = 86.5

ARMS = {"north": (0, 80), "east": (100, 0), "south": (0, -80), "west": (-100, 0)}
MAIN_ROAD = ("east", "west")
TURNS = {"left": 1, "straight": 2, "right": 3}  # Arms clockwise from the entry to the exit.
# The signal for going straight or right, and the signal for turning left.
SIGNALS = {"north": (0, 0), "east": (1, 2), "south": (3, 3), "west": (4, 5)}
FIRST_CROSSING_SIGNAL = 6
PHASES = [
    (1, "rurrurrrrr"),
    (13, "rgrrgrGrGr"),
    (8, "rgrrgrrrrr"),
    (3, "ryrryrrrrr"),
    (4, "rrrrrrrrrr"),
    (1, "rrurrurrrr"),
    (7, "rrGrrGrrrr"),
    (3, "rryrryrrrr"),
    (2, "rrrrrrrrrr"),
    (1, "urrurrrrrr"),
    (6, "grrgrrrGrG"),
    (10, "grrgrrrrrr"),
    (3, "yrryrrrrrr"),
    (3, "rrrrrrrrrr"),
]
# SUMO's vehicle type: its class, length and width, and the seconds it takes to react to green.
TYPES = {
    "car_quick": ("passenger", 4.2, 1.8, 0.6),
    "car_usual": ("passenger", 4.5, 1.8, 0.9),
    "car_slow": ("passenger", 4.8, 1.9, 1.3),
    "car_runner": ("passenger", 4.5, 1.8, 0.6),
    "truck": ("truck", 8.0, 2.4, 1.2),
    "bus": ("bus", 12.0, 2.5, 1.2),
    "bicycle": ("bicycle", 1.7, 0.6, 0.9),
}
CARS = {  # In the whole simulation, by arm and turn.
    "north": {"left": 3, "straight": 7, "right": 4},
    "east": {"left": 6, "straight": 21, "right": 4},
    "south": {"left": 4, "straight": 6, "right": 4},
    "west": {"left": 6, "straight": 11, "right": 4},
}
OTHERS = [  # Type, arm, turn and departure time.
    ("bus", "east", "straight", 45),
    ("truck", "south", "straight", 70),
    ("truck", "west", "left", 140),
    ("bus", "west", "straight", 190),
    *(("bicycle", MAIN_ROAD[n % 2], "straight", 20 + 35 * n) for n in range(6)),
]
PEDESTRIANS = 10


def element(tag: str, *children: ET.Element, **attributes: object) -> ET.Element:
    node = ET.Element(tag, {name.rstrip("_"): str(value) for name, value in attributes.items()})
    node.extend(children)
    return node


def run(program: str, folder: Path, options: str, **files: ET.Element) -> None:
    """Run a SUMO program in `folder`, after writing each of `files` there as NAME.xml."""
    for name, root in files.items():
        ET.ElementTree(root).write(folder / f"{name}.xml")
    command = [Path(sumo.SUMO_HOME) / "bin" / program, *options.split()]
    subprocess.run(command, cwd=folder, check=True)


def exit_arm(arm: str, turn: str) -> str:
    names = list(ARMS)
    return names[(names.index(arm) + TURNS[turn]) % len(names)]


def edges(arm: str) -> list[ET.Element]:
    """A sidewalk and a lane each way; the main road adds a cycle lane and a second lane."""
    main = arm in MAIN_ROAD
    sides = [("pedestrian", 2.0), ("bicycle", 1.5)] if main else [("pedestrian", 2.0)]
    found = []
    for way, start, end in (("in", arm, "C"), ("out", "C", arm)):
        lanes = [element("lane", index=n, allow=use, width=m) for n, (use, m) in enumerate(sides)]
        barred = "pedestrian bicycle" if main else "pedestrian"
        place = {"id": f"{arm}_{way}", "from": start, "to": end, "priority": 1 + main}
        count = len(sides) + 1 + main
        found.append(element("edge", *lanes, numLanes=count, speed=13.89, disallow=barred, **place))
    return found


def car_lane(arm: str, turn: str) -> int:
    """Lanes count from the sidewalk. On the main road, left turns have the inner lane."""
    return 2 + (turn == "left") if arm in MAIN_ROAD else 1


def links(arm: str) -> list[dict[str, object]]:
    cars = [(turn, car_lane(arm, turn), car_lane(exit_arm(arm, turn), turn)) for turn in TURNS]
    cyclists = [("straight", 1, 1)] if arm in MAIN_ROAD else []
    return [
        {
            "from": f"{arm}_in",
            "to": f"{exit_arm(arm, turn)}_out",
            "fromLane": lane,
            "toLane": to_lane,
            "linkIndex": SIGNALS[arm][turn == "left"],
        }
        for turn, lane, to_lane in cars + cyclists
    ]


def build_map(folder: Path) -> None:
    every_link = [link for arm in ARMS for link in links(arm)]
    crossings = [
        element("crossing", node="C", edges=f"{arm}_in {arm}_out", linkIndex=signal, width=3)
        for signal, arm in enumerate(ARMS, FIRST_CROSSING_SIGNAL)
    ]
    phases = [element("phase", duration=seconds, state=state) for seconds, state in PHASES]
    run(
        "netconvert",
        folder,
        "-n nodes.xml -e edges.xml -x links.xml -i phases.xml -o net.xml --no-turnarounds "
        "--offset.disable-normalization --junctions.corner-detail 8 "
        "--junctions.internal-link-detail 12",
        nodes=element(
            "nodes",
            element("node", id="C", x=0, y=0, type="traffic_light", radius=7),
            *(element("node", id=arm, x=x, y=y) for arm, (x, y) in ARMS.items()),
        ),
        edges=element("edges", *(edge for arm in ARMS for edge in edges(arm))),
        links=element(
            "connections",
            *(element("connection", visibility=80, **link) for link in every_link),
            *crossings,
        ),
        phases=element(
            "tlLogics",
            element("tlLogic", *phases, id="C", type="static", programID=0, offset=0),
            *(element("connection", tl="C", **link) for link in every_link),
        ),
    )


def trip(name: str, vehicle: str, arm: str, turn: str, depart_s: float) -> ET.Element:
    route = {"from": f"{arm}_in", "to": f"{exit_arm(arm, turn)}_out"}
    start = {"depart": f"{depart_s:.1f}", "departLane": "best", "departSpeed": "max"}
    return element("trip", id=name, type=vehicle, **route, **start)


def demand(rng: np.random.Generator) -> ET.Element:
    last_s = WARM_UP_S + DURATION_S - 10
    cars = [
        (str(rng.choice(list(TYPES)[:3])), arm, turn, rng.uniform(0, last_s))
        for arm, counts in CARS.items()
        for turn, count in counts.items()
        for _ in range(count)
    ]
    trips = [trip(f"v{n}", *plan) for n, plan in enumerate(cars + OTHERS)]
    trips.append(trip("runner", "car_runner", "west", "straight", RUNNER_DEPARTS_S))
    for n in range(PEDESTRIANS):
        arm = list(ARMS)[n % len(ARMS)]
        walk = element("walk", from_=f"{arm}_in", to=f"{arm}_out", arrivalPos=10)
        trips.append(element("person", walk, id=f"p{n}", depart=10 + 21 * n, departPos=-12))
    careful = {"speedFactor": "normc(0.9,0.05,0.8,0.98)", "sigma": 0.2, "lcSpeedGain": 0}
    reckless = {"speedFactor": "normc(0.97,0,0,1)", "sigma": 0, "jmDriveAfterRedTime": 4}
    types = []
    for name, (use, length, width, delay) in TYPES.items():
        body = {"vClass": use, "length": length, "width": width, "startupDelay": delay}
        manner = reckless if name == "car_runner" else careful
        types.append(element("vType", id=name, **body, **manner))
    return element("routes", *types, *sorted(trips, key=lambda t: float(t.attrib["depart"])))


def simulate(folder: Path) -> tuple[pl.DataFrame, list[tuple[float, str]]]:
    """SUMO's own record, from the end of the warm-up: its rows, and its light changes."""
    save_lights = element("timedEvent", type="SaveTLSSwitchStates", source="C", dest="tls.xml")
    run(
        "sumo",
        folder,
        f"-n net.xml -r routes.xml -a events.xml --seed {SEED} --end {WARM_UP_S + DURATION_S} "
        "--step-length 0.1 --lanechange.duration 3 --fcd-output fcd.xml "
        "--collision.check-junctions --collision.action warn --no-step-log",
        routes=demand(np.random.default_rng(SEED)),
        events=element("additional", save_lights),
    )
    rows = [
        {"time": step.attrib["time"], "tag": row.tag, **row.attrib}
        for step in ET.parse(folder / "fcd.xml").getroot()
        for row in step
    ]
    fcd = pl.from_dicts(rows, infer_schema_length=None).with_columns(
        pl.col("x", "y", "angle", "speed").cast(float),
        time_s=(pl.col("time").cast(float) - WARM_UP_S).round(1),
    )
    changes = [
        (float(change.attrib["time"]) - WARM_UP_S, change.attrib["state"])
        for change in ET.parse(folder / "tls.xml").getroot()
    ]
    before = sum(time_s <= 0 for time_s, _ in changes)
    return fcd.filter(pl.col("time_s") >= 0), changes[before - 1 :]


def name_road_users(fcd: pl.DataFrame) -> pl.DataFrame:
    """Name each by kind and order of appearance, so that no name gives the runner away."""
    kind = pl.when(pl.col("tag") == "person").then(pl.lit("pedestrian"))
    users = (
        fcd.unique("id", keep="first", maintain_order=True)
        .select("id", kind=kind.otherwise(pl.col("type").str.replace("_.*", "")))
        .with_columns(track_id=pl.format("{}_{}", "kind", pl.col("id").cum_count().over("kind")))
    )
    return fcd.join(users, on="id", maintain_order="left")


def red_crossings(
    fcd: pl.DataFrame, changes: list[tuple[float, str]], net: ET.Element
) -> list[tuple[str, int, float, float]]:
    """Who left an inbound lane on red by SUMO's own lanes: name, signal, time, seconds into red."""
    signal_of = {
        link.attrib["via"]: int(link.attrib["linkIndex"])
        for link in net.iterfind("connection[@tl][@via]")
    }
    entries = fcd.filter(pl.col("lane").is_in(signal_of), pl.col("time_s") > 0).join(
        fcd.filter(pl.col("lane").str.contains("_in_")), on="id", how="semi", maintain_order="left"
    )
    found = []
    for row in entries.unique("id", keep="first", maintain_order=True).iter_rows(named=True):
        signal, red_since_s = signal_of[row["lane"]], None
        for time_s, state in changes:
            if time_s <= row["time_s"]:
                red_since_s = (red_since_s or time_s) if state[signal] in "ru" else None
        if red_since_s is not None:
            found.append((row["track_id"], signal, row["time_s"], row["time_s"] - red_since_s))
    return found


def track_table(fcd: pl.DataFrame) -> pl.DataFrame:
    """The plain table: centers rather than SUMO's front bumpers, and no word of lanes."""
    length = pl.col("type").replace_strict({k: v[1] for k, v in TYPES.items()}, default=0.5)
    width = pl.col("type").replace_strict({k: v[2] for k, v in TYPES.items()}, default=0.5)
    heading = ((270 - pl.col("angle")) % 360 - 180).radians()
    return fcd.sort(pl.col("time_s").min().over("id"), "track_id", "time_s").select(
        "track_id",
        "time_s",
        x_m=(pl.col("x") - length / 2 * heading.cos()).round(2),
        y_m=(pl.col("y") - length / 2 * heading.sin()).round(2),
        heading_rad=heading.round(3),
        length_m=length,
        width_m=width,
        type="kind",
    )


def faulty_log(changes: list[tuple[float, str]]) -> ET.Element:
    """The light changes, with one signal's log frozen at red. The real light worked."""
    log = element("tlsStates")
    for time_s, state in changes:
        if time_s >= STUCK_FROM_S:
            state = state[:STUCK_SIGNAL] + "r" + state[STUCK_SIGNAL + 1 :]
        log.append(element("tlsState", time=f"{time_s:.2f}", id="C", programID=0, state=state))
    ET.indent(log)
    return log


def main() -> None:
    with TemporaryDirectory() as scratch:
        build_map(Path(scratch))
        fcd, changes = simulate(Path(scratch))
        net = ET.parse(Path(scratch) / "net.xml").getroot()  # Drops the dated header comment.
    fcd = name_road_users(fcd)
    runners = red_crossings(fcd, changes, net)
    if len(runners) != 1 or runners[0][3] < 2:
        raise SystemExit(f"Expected one runner, at least 2 s into red; SUMO has {runners}.")
    print("{} passes signal {} at {} s, {:.1f} s into red.".format(*runners[0]))
    packed = {"tracks.csv": track_table(fcd).write_csv().encode(), "map.net.xml": ET.tostring(net)}
    for name, content in packed.items():
        (SAMPLE / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
    (SAMPLE / "tls.xml").write_bytes(ET.tostring(faulty_log(changes)) + b"\n")


if __name__ == "__main__":
    main()
