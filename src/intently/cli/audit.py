"""`intently audit`: which sensors are faulty, with no ground truth."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from intently.cli import options
from intently.cli.infer import ConstOption, constants
from intently.errors import InputError

if TYPE_CHECKING:
    from intently.api.analyze import Analysis


def audit(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="RECORDING... | RULES EVIDENCE",
            help="Recordings, or a rule book (.lp, .cnf or .dimacs) and a table of evidence.",
        ),
    ],
    out: options.OutFolder,
    map: options.Map = None,
    lights: options.Lights = None,
    bindings: options.Bindings = None,
    signs: options.Signs = None,
    origin: options.Origin = None,
    drive_on: options.DriveOn = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="RATE", help="By how much a sensor may exceed its declared rates; 0.03."),
    ] = None,
    baseline: Annotated[
        bool, Option("--baseline", help="Also score each sensor by leaving it out; slow.")
    ] = False,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="True labels, for the baseline's accuracy.")
    ] = None,
    const: ConstOption = None,
) -> None:
    """Say which sensors are faulty, how, and since when."""
    from intently.api import audit as api

    of_rules = api.is_rule_book(sources[0])
    if of_rules and len(sources) != 2:
        raise InputError(f"Give one table of evidence after {sources[0]}, not {len(sources) - 1}.")
    found = api.audit(
        *(sources if of_rules else [sources]),
        out=out,
        map=map,
        lights=lights,
        bindings=bindings,
        signs=signs,
        origin=origin,
        drive_on=drive_on and drive_on.value,
        tolerance=tolerance,
        baseline=baseline or None,
        labels=labels,
        constants=constants(const) or None,
    )
    echo(found.summary() if isinstance(found, api.RuleAudit) else _sensor_health(found))
    echo(f"Report: {out / 'report.html'}" + ("" if of_rules else ", under Sensor health"))


def _sensor_health(analysis: "Analysis") -> str:
    lines = []
    for found in analysis.findings:
        faulty = [row for row in found.sensors.iter_rows(named=True) if row["fault"] != "none"]
        lines.append(f"{found.scene.name}: {len(faulty)} of {len(found.sensors)} sensors faulty")
        lines += [f"  {row['sensor']}: {row['note']}" for row in faulty]
    return "\n".join(lines)
