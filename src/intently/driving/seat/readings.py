"""Readings for the books that need gaze: attention.lp, hierarchy.lp and belief.lp."""

import numpy as np

from intently.driving.seat.controls import PRESSED, control
from intently.driving.seat.places import PLACES, own_place
from intently.driving.seat.sight import TARGETS, sight_of
from intently.driving.situation import Columns, Situation
from intently.scene import Control, Kind, SignKind

BELIEFS = ("believed_light", "believed_sign", "believed_hazard", "overlooked", "warn")

_ASIDE = 0.2  # Of the view's width, from its middle.
_IN_MIND_S = 4.0  # A road user looked at longer ago may be anywhere by now.


def read_attention(situation: Situation) -> Columns:
    """Only one sensor gives a reading in a row, so that a sample counts once."""
    sight = sight_of(situation)
    columns = {"gaze_observed": sight.target >= 0}
    for sensor, rows in (("gaze_on", ~sight.rests), ("gaze_rests_on", sight.rests)):
        for at, name in enumerate(TARGETS):
            columns[f"{sensor}({name})"] = np.where(rows & (sight.target == at), 1.0, np.nan)
    return columns


def read_hierarchy(situation: Situation) -> Columns:
    place, leftward = own_place(situation), sight_of(situation).leftward
    return {
        **{f"position({name})": place == at for at, name in enumerate(PLACES)},
        "gaze_aside(left)": leftward > _ASIDE,
        "gaze_aside(right)": leftward < -_ASIDE,
    }


def read_belief(situation: Situation) -> Columns:
    sight, brake = sight_of(situation), control(situation, Control.BRAKE)
    kind = np.where(sight.hazard >= 0, situation.kind[sight.hazard], -1)
    return {
        "light_in_view": sight.light_in_view,
        **{f"sign_in_view({name})": sight.sign_in_view[:, at] for at, name in enumerate(SignKind)},
        **{f"gaze_on_sign({it})": sight.sign_under_gaze[:, at] for at, it in enumerate(SignKind)},
        "on_course_for(vehicle)": (kind >= 0) & (kind <= Kind.MOTORCYCLE),
        "on_course_for(cyclist)": kind == Kind.BICYCLE,
        "on_course_for(pedestrian)": kind == Kind.PEDESTRIAN,
        "hazard_looked_at": sight.hazard_unseen_s < _IN_MIND_S,
        "brake_released": np.zeros(len(kind), bool) if brake is None else brake <= PRESSED,
    }
