"""Typed data of one recording, in SI units. x points east, y north, angles run counterclockwise."""

from intently.scene.lanes import MANEUVERS, Lane, LaneMap, LaneUse, Sign, SignKind, StopLine
from intently.scene.recording import Scene
from intently.scene.signals import Binding, Light, Signal
from intently.scene.tracks import Indicator, Kind, Tracks

__all__ = [
    "MANEUVERS",
    "Binding",
    "Indicator",
    "Kind",
    "Lane",
    "LaneMap",
    "LaneUse",
    "Light",
    "Scene",
    "Sign",
    "SignKind",
    "Signal",
    "StopLine",
    "Tracks",
]
