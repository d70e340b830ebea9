"""An analysis in its output folder, and explanations drawn from it."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

import polars as pl

from intently.driving.explanations import Reason, Reasoning
from intently.errors import InputError, did_you_mean
from intently.files import staged_folder

FORMAT = "intently-analysis"
VERSION = 1
_NEAR_S = 1.0  # How far from a sample, or from a verdict, the time asked for may be.


@dataclass(frozen=True, eq=False)
class Stored:
    tables: Mapping[str, pl.DataFrame]
    reasoning: Mapping[str, Reasoning]  # By recording.

    def explain(self, track: str, time_s: float, why_not: str | None, recording: str | None) -> str:
        row = self._row(str(track), time_s, recording)
        reasoning = self.reasoning[row["recording"]]
        verdicts = self.tables["violations"].filter(
            track_id=row["track_id"], recording=row["recording"]
        )
        apart_s = (pl.col("time_s") - time_s).abs()
        if why_not:
            moments = [row["explanation"], *verdicts.sort(apart_s)["explanation"].drop_nulls()]
            return "\n\n".join([_readings(row), _text(reasoning.why_not(moments, why_not))])
        parts = [_readings(row), _text(reasoning.lines(row["explanation"]))]
        for verdict in verdicts.filter(apart_s <= _NEAR_S).iter_rows(named=True):
            parts.append(_verdict(verdict, reasoning))
        return "\n\n".join(filter(None, parts))

    def _row(self, track: str, time_s: float, recording: str | None) -> dict[str, Any]:
        frames = self.tables["frames"]
        if recording is not None:
            if recording not in self.reasoning:
                hint = did_you_mean(recording, self.reasoning)
                raise InputError(f"The analysis has no recording {recording!r}.{hint}")
            frames = frames.filter(recording=recording)
        rows = frames.filter(track_id=track)
        if rows.is_empty():
            hint = did_you_mean(track, frames["track_id"].unique()) or " See frames.parquet."
            raise InputError(f"The analysis has no track {track!r}.{hint}")
        near = rows.filter((pl.col("time_s") - time_s).abs() <= _NEAR_S)
        if near.is_empty() or math.isnan(time_s):
            first_s, last_s = rows["time_s"].min(), rows["time_s"].max()
            raise InputError(
                f"Track {track!r} has no sample within {_NEAR_S:g} s of {time_s:g} s. "
                f"It runs from {first_s:.1f} s to {last_s:.1f} s."  # type: ignore[str-bytes-safe]
            )
        if len(names := near["recording"].unique(maintain_order=True)) > 1:
            raise InputError(
                f"Track {track!r} is in several recordings: {', '.join(names)}. "
                "Choose one with --recording."
            )
        return near.sort((pl.col("time_s") - time_s).abs()).row(0, named=True)


def explain(
    folder: str | os.PathLike[str],
    track: str,
    time_s: float,
    *,
    why_not: str | None = None,
    recording: str | None = None,
) -> str:
    """The rules (file and line) and readings behind a road user's conclusions at a time.

    `folder` is the output of `analyze`. It holds the rules as they were then, so later edits to
    them do not change the answer. `why_not` is an atom, such as `maneuver(left)`.
    """
    return _open(Path(folder)).explain(track, time_s, why_not, recording)


def store(folder: Path, stored: Stored, report: Callable[[], str]) -> None:
    with staged_folder(folder) as scratch, ThreadPoolExecutor(1) as pool:
        writes = [
            pool.submit(table.write_parquet, scratch / f"{name}.parquet", compression="lz4")
            for name, table in stored.tables.items()
        ]
        recordings = {name: reasoning.dump() for name, reasoning in stored.reasoning.items()}
        manifest = {"format": FORMAT, "version": VERSION, "recordings": recordings}
        (scratch / "analysis.json").write_text(json.dumps(manifest), encoding="utf-8")
        (scratch / "report.html").write_text(report(), encoding="utf-8")
        for write in writes:
            write.result()


def _open(folder: Path) -> Stored:
    remedy = "Give a folder that `intently analyze` wrote, or analyze the recording again."
    try:
        manifest = json.loads((folder / "analysis.json").read_bytes())
        if manifest["version"] > VERSION:
            raise InputError(f"{folder} was written by a later version of Intently. Upgrade it.")
        names = ("frames", "violations")
        return Stored(
            {name: pl.read_parquet(folder / f"{name}.parquet", glob=False) for name in names},
            {name: Reasoning.load(each) for name, each in manifest["recordings"].items()},
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{folder} holds no analysis ({error}). {remedy}") from error
    except (KeyError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The analysis in {folder} is damaged ({error}). {remedy}") from error


def _readings(row: dict[str, Any]) -> str:
    readings = [
        f"speed {row['speed_mps']:.1f} m/s",
        f"acceleration {row['acceleration_mps2']:+.1f} m/s²",
    ]
    if row["lane"] is not None:
        readings.append(f"lane {row['lane']}")
    if (gap_m := row["to_stop_line_m"]) is not None and row["junction"] is not None:
        side = "before" if gap_m >= 0 else "past"
        readings.append(f"{abs(gap_m):.1f} m {side} the stop line of junction {row['junction']}")
        readings.append(f"light {row['light']}")
    lines = [
        f"Track {row['track_id']} ({row['kind']}) at {row['time_s']:.2f} s",
        "Readings: " + ", ".join(readings),
    ]
    if row["maneuver"] is not None:
        chances = (f"{name[2:]} {p:.0%}" for name, p in row.items() if name.startswith("p_"))
        lines.append("Maneuver: " + ", ".join(chances))
    return "\n".join(lines)


def _verdict(row: dict[str, Any], reasoning: Reasoning) -> str:
    heading = f"Rule {row['rule']} at {row['time_s']:.2f} s: {row['verdict']}"
    heading += f" ({row['reason']})" if row["reason"] else ""
    lines = () if row["explanation"] is None else reasoning.lines(row["explanation"])
    return f"{heading}\n{_text(lines)}".rstrip()


def _text(reasons: Iterable[Reason]) -> str:
    blocks = []
    for reason in reasons:
        lines = [f"- {reason.text}"]
        lines += [f"  | {reason.comment}"] * bool(reason.comment)
        lines += [f"  | {reason.place}: {reason.rule}"] * bool(reason.place)
        blocks.append(indent("\n".join(lines), "  " * reason.depth))
    return "\n".join(blocks)
