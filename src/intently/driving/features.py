"""The readings that a learned model is given. They are relative to the driver, never to one map,
so that what is learned on one approach carries over to another."""

import numpy as np

from intently.driving.lights.timeline import halt_of
from intently.driving.open_road import has_no_map, measure_bends
from intently.driving.seat.features import seat_inputs
from intently.driving.situation import Columns, Situation
from intently.scene import MANEUVERS, Light

_FARTHEST_LEADER_M = 60.0


def model_inputs(situation: Situation) -> Columns:
    motion, bends = situation.motion, measure_bends(situation, "bend for the model")
    columns = {
        "speed_mps": motion.speed_mps,
        "acceleration_mps2": motion.acceleration_mps2,
        "yaw_leftward_radps": motion.yaw_rate_radps,
        "curvature_leftward": bends.curvature,
        "bend_leftward_rad": bends.angle_rad,
    }
    columns |= seat_inputs(situation)
    return columns if has_no_map(situation) else columns | _on_map(situation)


def _on_map(situation: Situation) -> Columns:
    progress, misfit, light = situation.progress, situation.misfit, situation.light_on_path
    leader, gap_m = situation.leader
    return {
        "past_entry_m": situation.past_entry_m,
        "past_exit_m": situation.past_exit_m,
        "lane_offset_m": progress.offset_m,
        "length_m": situation.tracks.length_m,
        "leader_gap_m": np.where(leader < 0, _FARTHEST_LEADER_M, gap_m),
        "light_red": halt_of(light) > 0.5,
        "light_amber": light[:, Light.AMBER] > 0.5,
        "light_green": light[:, Light.GREEN] + light[:, Light.OFF] > 0.5,
        **{f"misfit_{name}": misfit[:, at, 0] for at, name in enumerate(MANEUVERS)},
        **{f"lane_permits_{name}": progress.linked[:, at] for at, name in enumerate(MANEUVERS)},
    }
