"""Lane maps, told apart by their content."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from intently.errors import InputError
from intently.formats.argoverse_map import read_argoverse_map
from intently.formats.coordinates import Placement, parse_origin
from intently.formats.sources import MAX_MAP_BYTES, extension, read_bytes, read_xml
from intently.formats.sumo_network import read_sumo_network
from intently.scene import LaneMap

_REMEDY = "Give a SUMO network (.net.xml), a Lanelet2 map (.osm) or an Argoverse 2 map (.json)."


def read_map(
    path: str | os.PathLike[str],
    *,
    origin: str | Iterable[float] | None = None,
    near_m: tuple[float, float] | None = None,
) -> LaneMap:
    """Read a SUMO network, a Lanelet2 map or an Argoverse 2 map.

    With an `origin` (latitude, longitude), x and y count from there. Otherwise the map keeps its
    own coordinates, or takes UTM if it has none or if the point `near_m` lies there.
    """
    return read_placed_map(Path(path), Placement(parse_origin(origin), near_m=near_m))


def read_placed_map(path: Path, placement: Placement) -> LaneMap:
    content = read_bytes(path, MAX_MAP_BYTES) if extension(path) == ".json" else read_xml(path)
    try:
        if isinstance(content, bytes):
            lane_map = read_argoverse_map(json.loads(content))
        elif content.tag == "net":
            lane_map = read_sumo_network(content, placement)
        elif content.tag == "osm":
            from intently.formats.lanelet_map import read_lanelet_map  # Loads Shapely.

            lane_map = read_lanelet_map(content, placement)
        else:
            raise ValueError(f"its root element is <{content.tag}>")
        _check(lane_map)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        cause = f"an element lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a usable map: {cause}. {_REMEDY}") from error
    return replace(lane_map, source=str(path))


def _check(lane_map: LaneMap) -> None:
    if not lane_map.lanes:
        raise ValueError("it has no lanes")
    for lane in lane_map.lanes.values():
        if not (np.abs(lane.centerline_m).max() < 1e8 and 0 <= lane.width_m < 1e4):
            raise ValueError(f"lane {lane.id} has an impossible position or width")
