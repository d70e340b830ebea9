"""Commands for driving logs."""

from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

import intently
from intently.cli import options

if TYPE_CHECKING:
    from intently.api.analyze import Analysis


def demo(out: options.OutFolder = Path("intently-demo")) -> None:
    """Analyze a bundled, simulated recording."""
    _summarize(intently.demo(out), out)


def analyze(
    recordings: options.Recordings,
    out: options.OutFolder,
    map: options.Map = None,
    lights: options.Lights = None,
    bindings: options.Bindings = None,
    signs: options.Signs = None,
    origin: options.Origin = None,
    rules: options.Rules = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="A model from train.")] = None,
    live: Annotated[bool, Option("--live", help="Use only the past in each frame.")] = False,
    drive_on: options.DriveOn = None,
    country: options.Country = None,
) -> None:
    """Say what each road user intends and which rules were broken."""
    analysis = intently.analyze(
        recordings,
        map=map,
        lights=lights,
        bindings=bindings,
        signs=signs,
        origin=origin,
        rules=rules or (),
        model=model,
        live=live,
        drive_on=drive_on and drive_on.value,
        country=country,
        out=out,
    )
    _summarize(analysis, out)


def explain(
    folder: Annotated[Path, Argument(metavar="DIR", help="The output of analyze.")],
    track: Annotated[str, Option(metavar="ID", help="The road user.")],
    time: Annotated[float, Option(metavar="S", help="Seconds from the first sample.")],
    why_not: Annotated[
        str | None, Option(metavar="ATOM", help="Ask instead why, say, maneuver(left) is false.")
    ] = None,
    recording: Annotated[
        str | None, Option(metavar="NAME", help="The recording, if several have this track.")
    ] = None,
) -> None:
    """Print the rules and readings behind a conclusion."""
    echo(intently.explain(folder, track, time, why_not=why_not, recording=recording))


def rules(folder: Annotated[Path, Argument(metavar="DIR", help="Where to put them.")]) -> None:
    """Copy the shipped driving rule books, to edit and give as --rules."""
    echo("\n".join(map(str, intently.copy_rules(folder))))


def _summarize(analysis: "Analysis", out: Path) -> None:
    echo(analysis.summary())
    echo(f"Report: {out / 'report.html'}")
    for row in analysis.violations.filter(verdict="violated").head(1).iter_rows(named=True):
        command = f"intently explain {quote(str(out))} --track {quote(row['track_id'])}"
        if len(analysis.findings) > 1:
            command += f" --recording {quote(row['recording'])}"
        echo(f"Ask why: {command} --time {row['time_s']:.1f}")
