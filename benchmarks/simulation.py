"""Seeded SUMO scenarios, run once and cached, with the truth kept apart from the recording.

run = simulate(Scenario(lanes="shared", duration_s=600, seed=1))
intently.analyze(run.recording)  # to be scored against run.passages and run.frames
"""

import hashlib
import shutil
import subprocess
import sysconfig
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from benchmarks.simulation_scenario import Scenario, write_inputs
from benchmarks.simulation_truth import write_truth

__all__ = ["Run", "Scenario", "simulate"]

CACHE = Path(tempfile.gettempdir()) / "intently-simulations"
_VERSION = 1  # Raise it when the same settings come to mean another run.


@dataclass(frozen=True)
class Run:
    """One simulation. The truth tables are described in `simulation_truth`."""

    scenario: Scenario
    folder: Path

    @property
    def recording(self) -> Path:
        """The folder to analyze: map.net.xml, fcd.xml and, with signals, tls.xml."""
        return self.folder / "recording"

    @cached_property
    def passages(self) -> pl.DataFrame:
        return pl.read_parquet(self.folder / "passages.parquet")

    @cached_property
    def frames(self) -> pl.DataFrame:
        return pl.read_parquet(self.folder / "frames.parquet")

    @cached_property
    def lights(self) -> pl.DataFrame:
        return pl.read_parquet(self.folder / "lights.parquet")


def simulate(scenario: Scenario) -> Run:
    """Run the scenario, unless the cache holds it."""
    digest = hashlib.sha256(f"{_VERSION} {scenario}".encode()).hexdigest()[:12]
    folder = CACHE / f"{scenario.layout}-{digest}"
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            built = _build(scenario, Path(scratch))
            if not folder.exists():  # Another process may have been quicker.
                built.rename(folder)
    return Run(scenario, folder)


def _build(scenario: Scenario, work: Path) -> Path:
    write_inputs(scenario, work)
    run_program("netconvert", _network_options(scenario), work)
    run_program("sumo", _traffic_options(scenario), work)
    built = work / "run"
    recording = built / "recording"
    recording.mkdir(parents=True)
    lines = pl.Series("line", (work / "fcd.xml").read_text(encoding="utf-8").splitlines())
    write_truth(lines, work, built)
    hidden = "type|lane|edge|pos|odometer" + ("" if scenario.indicators else "|signals")
    lines.str.replace_all(f' ({hidden})="[^"]*"', "").to_frame().write_csv(
        recording / "fcd.xml", include_header=False, quote_style="never"
    )
    for name in ("map.net.xml", "tls.xml"):
        if (work / name).exists():
            shutil.move(work / name, recording)
    return built


def _network_options(scenario: Scenario) -> dict[str, object]:
    return {
        "node-files": "nodes.xml",
        "edge-files": "edges.xml",
        "connection-files": "connections.xml",
        "output-file": "map.net.xml",
        "offset.disable-normalization": True,
        "no-turnarounds": True,
        "lefthand": scenario.left_hand,
        "tls.default-type": "actuated" if scenario.control == "actuated" else "static",
        "tls.cycle.time": scenario.cycle_s,
        "tls.yellow.time": 3,
        "tls.allred.time": 2,
        "sidewalks.guess": scenario.pedestrians_per_hour > 0,
        "crossings.guess": scenario.pedestrians_per_hour > 0,
    }


def _traffic_options(scenario: Scenario) -> dict[str, object]:
    return {
        "net-file": "map.net.xml",
        "route-files": "routes.xml",
        "additional-files": "outputs.xml",
        "seed": scenario.seed,
        "end": scenario.duration_s,
        "step-length": scenario.step_s,
        "lanechange.duration": 3,
        "time-to-teleport": -1,
        "collision.action": "none",
        "fcd-output": "fcd.xml",
        "fcd-output.attributes": "x,y,angle,speed,acceleration,lane,pos,odometer,signals",
        "no-step-log": True,
    }


def run_program(program: str, options: dict[str, object], work: Path) -> None:
    found = shutil.which(program, path=sysconfig.get_path("scripts")) or shutil.which(program)
    if found is None:
        raise SystemExit(f"{program} is missing. Install it with: pip install -e '.[bench]'")
    arguments = [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run(
        [found, "--xml-validation=never", *arguments], cwd=work, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{program} failed:\n{done.stderr}")
