"""The indicator, the steering wheel and the pedals, as evidence for levels 2 and 4."""

from collections.abc import Iterator

import numpy as np

from intently.driving.runs import Mask
from intently.driving.situation import Columns, Floats, Situation
from intently.scene import Cabin, Control, Indicator

_STEERED_RAD = 0.7  # At the steering wheel; keeping a lane takes far less.
_STEERING_REACH_M = 5.0
PRESSED = 0.05


def cabins_of(situation: Situation) -> Iterator[tuple[Cabin, slice]]:
    """Each cabin, with the rows of its vehicle."""
    tracks = situation.tracks
    number = {name: at for at, name in enumerate(tracks.ids)} if situation.scene.cabins else {}
    for cabin in situation.scene.cabins:
        if (at := number.get(cabin.track_id)) is not None:
            yield cabin, slice(tracks.starts[at], tracks.starts[at + 1])


def control(situation: Situation, name: Control) -> Floats | None:
    """A control at every row, with NaN where it is unobserved; None if no cabin logs it."""
    logged = [(cabin, rows) for cabin, rows in cabins_of(situation) if name in cabin.streams]
    if not logged:
        return None
    values = np.full(len(situation.tracks), np.nan)
    for cabin, rows in logged:
        values[rows] = cabin.streams[name].at(situation.tracks.time_s[rows])
    return values


def read_turn_controls(situation: Situation, approaching: Mask, opens: Mask) -> Columns:
    """`opens` marks the rows in which the maneuver is drawn."""
    shown = situation.tracks.indicator
    signs = {"indicator_left": shown == Indicator.LEFT, "indicator_right": shown == Indicator.RIGHT}
    if (steering_rad := control(situation, Control.STEERING)) is not None:
        near = situation.past_entry_m > -_STEERING_REACH_M
        signs["steering_left"] = near & (steering_rad > _STEERED_RAD)
        signs["steering_right"] = near & (steering_rad < -_STEERED_RAD)
    return {name: _switches(situation, name, on, approaching, opens) for name, on in signs.items()}


def read_pedals(situation: Situation) -> Columns:
    """A released pedal says nothing: a car may coast, or stand on its parking brake."""
    pedals = {"brake_pressed": Control.BRAKE, "throttle_pressed": Control.THROTTLE}
    return {
        name: np.where(travel > PRESSED, 1.0, np.nan)
        for name, pedal in pedals.items()
        if (travel := control(situation, pedal)) is not None
    }


def _switches(situation: Situation, name: str, on: Mask, approaching: Mask, opens: Mask) -> Floats:
    """1 when a sign of a turn appears and 0 when it goes, which undoes the 1.

    So it counts once however long it lasts. Past the approach the path speaks for itself.
    """
    before = situation.previous(name, on) & ~opens
    return np.where((on != before) & approaching, on, np.nan)
