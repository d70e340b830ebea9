"""Tables that add to a map: which signal governs which lane, and signs."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from intently.errors import did_you_mean
from intently.formats.delimited import simplified
from intently.formats.roadside import AT_START, Roadside
from intently.formats.tables import Table, TableSource, open_table
from intently.formats.units import MPS_PER_UNIT, parse_speed_mps
from intently.scene import MANEUVERS, Binding, Lane, LaneMap, LaneUse, RoadArrow, Sign, SignKind

# A column that lacks its proper name is found by a word in its header.
_HEADER_WORDS = {
    "lane": ("lane", "lanelet", "edge", "road"),
    "maneuver": ("maneuver", "manoeuvre", "movement", "direction"),
    "signal": ("signal", "light"),
}
_MANEUVERS = {
    **{name: name for name in MANEUVERS},
    **{"through": "straight", "ahead": "straight", "uturn": "u_turn", "all": None, "any": None},
}
_ANSWERS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_ARROW = "arrow"
_SIGN_KINDS = {
    **{kind.value: kind for kind in SignKind},
    "yield": SignKind.GIVE_WAY,
    _ARROW: _ARROW,
}
_LIMIT_COLUMNS = {f"speed_limit_{unit}": factor for unit, factor in MPS_PER_UNIT.items()}


class _LaneFinder:
    """Resolves a cell to lanes: a lane's id, a road's id, or a label with an id in parentheses."""

    def __init__(self, lane_map: LaneMap, table: Table) -> None:
        self.table, self.source = table, lane_map.source or "the map"
        roads = defaultdict(list)
        for lane in lane_map.lanes.values():
            if lane.road is not None:
                roads[lane.road].append(lane)
        self.named = {
            road: [lane for lane in lanes if lane.use is LaneUse.ROAD] or lanes
            for road, lanes in roads.items()
        } | {name: [lane] for name, lane in lane_map.lanes.items()}

    def find(self, cell: str, row: int) -> list[Lane]:
        labeled = None if cell in self.named else re.fullmatch(r"([^(]*)\(([^()]+)\)", cell)
        name = labeled[2].strip("` ") if labeled else cell
        if name not in self.named:
            hint = did_you_mean(name, self.named) or " Use an id from the map."
            self.table.refuse(row, f"{self.source} has no lane or road {name!r}.{hint}")
        if labeled:  # After "north (-3.22)", later rows may say just "north".
            self.named[labeled[1].strip()] = self.named[name]
        return self.named[name]


def read_bindings(
    source: TableSource, lane_map: LaneMap, signals: Collection[str] | None
) -> tuple[Binding, ...]:
    """The map's bindings, overridden by a table of `lane, maneuver, signal`.

    `signals` are those with a log, or None if that is not known yet.
    """
    known = [word for words in _HEADER_WORDS.values() for word in words]
    table = _named_by_words(open_table(source, [*known, "turn_on_red", "probability", "source"]))
    misspelled = did_you_mean("maneuver", table.frame.columns)  # Absent, it would mean all.
    table.require(["lane", "maneuver", "signal"] if misspelled else ["lane", "signal"])
    if "source" in table:  # Our own output also lists the lanes for which no signal was found.
        table = table.where(table.text("signal").is_not_null().to_numpy())
    finder = _LaneFinder(lane_map, table)
    usable = {*(signals or ()), *(binding.signal for binding in lane_map.bindings)}
    stated: dict[tuple[str, str | None], tuple[tuple[bool, float], Binding]] = {}
    for row, (cell, template) in enumerate(_binding_rows(table)):
        if signals is not None and template.signal not in usable:
            hint = did_you_mean(template.signal, usable) or " Check the id, or give --lights."
            table.refuse(row, f"the lights have no signal {template.signal!r}.{hint}")
        lanes = finder.find(template.lane, row)
        # A row for a lane outranks one for its road, and a likelier row a less likely one.
        rank = (template.lane in lane_map.lanes, template.probability)
        for maneuver in _maneuvers(cell, table, row):
            for lane in [lane for lane in lanes if maneuver in lane.arrows] or lanes:
                binding = replace(template, lane=lane.id, maneuver=maneuver)
                rival_rank, rival = stated.setdefault((lane.id, maneuver), (rank, binding))
                if rank > rival_rank:
                    stated[lane.id, maneuver] = rank, binding
                elif rank == rival_rank and rival.signal != binding.signal and rank[1] == 1:
                    problem = f"an earlier row binds lane {lane.id} to signal {rival.signal!r}."
                    table.refuse(row, f"{problem} Remove one, or give each its maneuver.")
    return _overriding([binding for _, binding in stated.values()], lane_map.bindings)


def _named_by_words(table: Table) -> Table:
    renames: dict[str, str] = {}
    for proper, words in _HEADER_WORDS.items():
        free = [name for name in table.frame.columns if name not in (*_HEADER_WORDS, *renames)]
        found = [name for name in free if set(simplified(name).split("_")).intersection(words)]
        if proper not in table and len(found) == 1:
            renames[found[0]] = proper
    return replace(table, frame=table.frame.rename(renames))


def _binding_rows(table: Table) -> Iterator[tuple[str | None, Binding]]:
    """Each row's maneuver cell, and the rest of it as written."""
    lanes, signals = table.text("lane", filled=True), table.text("signal", filled=True)
    maneuvers, sources, on_red = (_cells(table, c) for c in ("maneuver", "source", "turn_on_red"))
    answers = table.keywords("turn_on_red", _ANSWERS, None) if "turn_on_red" in table else {}
    for row, probability in enumerate(np.nan_to_num(_numbers(table, "probability"), nan=1.0)):
        if not 0 <= probability <= 1:
            table.refuse(row, f"probability is {probability}. Give a value from 0 to 1.")
        source = "inferred" if sources[row] == "inferred" else "table"
        yield (
            maneuvers[row],
            Binding(
                lanes[row], None, signals[row], source, float(probability), answers.get(on_red[row])
            ),
        )


def _maneuvers(cell: str | None, table: Table, row: int) -> list[str | None]:
    words = [simplified(part) for part in re.split(r"[;,/+&|]|\band\b", cell or "")]
    for word in filter(None, words):
        if word not in _MANEUVERS:
            hint = did_you_mean(word, MANEUVERS)
            table.refuse(row, f"{word!r} is no maneuver.{hint} Use {', '.join(MANEUVERS)}.")
    return [_MANEUVERS[word] for word in words if word] or [None]


def _overriding(stated: list[Binding], mapped: Iterable[Binding]) -> tuple[Binding, ...]:
    """`stated`, and the map's bindings for the maneuvers that it does not cover."""
    covered: defaultdict[str, set[str]] = defaultdict(set)
    for binding in stated:
        covered[binding.lane].update([binding.maneuver] if binding.maneuver else MANEUVERS)
    kept = [
        replace(binding, maneuver=maneuver)
        for binding in mapped
        for maneuver in (
            MANEUVERS if covered[binding.lane] and not binding.maneuver else [binding.maneuver]
        )
        if maneuver not in covered[binding.lane]
    ]
    return (*stated, *kept)


def with_signs(source: TableSource, lane_map: LaneMap) -> LaneMap:
    """The map with the signs and road arrows of a table of `sign`, and `lane` or `x_m, y_m`."""
    known = ["sign", "lane", "x_m", "y_m", "maneuver", "speed_limit", *_LIMIT_COLUMNS]
    table = open_table(source, known)
    table.require(["sign"] if "lane" in table else ["sign", "x_m", "y_m"])
    finder, kinds = _LaneFinder(lane_map, table), table.keywords("sign", _SIGN_KINDS, SignKind.STOP)
    places = np.column_stack([_numbers(table, "x_m"), _numbers(table, "y_m")])
    rows = zip(
        table.text("sign", filled=True), _cells(table, "lane"), _limits_mps(table), strict=True
    )
    lanes, signs, arrows, painted = dict(lane_map.lanes), [], [], _cells(table, "maneuver")
    roadside = Roadside(lanes.values())
    for row, (word, cell, limit_mps) in enumerate(rows):
        kind, governed = kinds[word], finder.find(cell, row) if cell else []
        if np.isnan(places[row]).any():
            if not governed:
                table.refuse(row, "the sign has no place. Give its lane, or x_m and y_m.")
            places[row] = governed[0].centerline_m[0 if kind in AT_START else -1]
        elif lanes and not governed:
            governed = _governed_at(roadside, kind, places[row], table)
        if kind is SignKind.SPEED_LIMIT:
            if limit_mps is None:
                table.refuse(row, "the limit is missing. Give it with its unit, like 50 km/h.")
            lanes |= {
                lane.id: replace(lanes[lane.id], speed_limit_mps=limit_mps) for lane in governed
            }
        x, y = places[row].tolist()
        names = tuple(lane.id for lane in governed)
        if isinstance(kind, SignKind):
            signs.append(Sign(f"sign:{row + 1}", kind, (x, y), names, limit_mps))
        elif ways := frozenset(filter(None, _maneuvers(painted[row], table, row))):
            lanes |= {name: replace(lanes[name], arrows=ways) for name in names}
            arrows.append(RoadArrow((x, y), ways))
        else:
            table.refuse(row, "the arrow points nowhere. Give its maneuver, like left; straight.")
    return replace(lane_map, lanes=lanes, signs=(*lane_map.signs, *signs), arrows=tuple(arrows))


def _governed_at(roadside: Roadside, kind: str, xy_m: NDArray, table: Table) -> list[Lane]:
    is_sign = isinstance(kind, SignKind)
    lanes = roadside.governed_by(SignKind(kind), xy_m) if is_sign else roadside.under_arrow(xy_m)
    if not lanes:
        logging.getLogger(__name__).warning(
            "%s: no lane fits the %s at %.1f, %.1f, so it governs none. Give its lane.",
            *(table.name, f"{kind} sign" if is_sign else kind, *xy_m),
        )
    return lanes


def _limits_mps(table: Table) -> list[float | None]:
    limits = np.fmax.reduce([_numbers(table, c) * factor for c, factor in _LIMIT_COLUMNS.items()])
    for row, cell in enumerate(_cells(table, "speed_limit")):
        if cell is not None:
            if (limit_mps := parse_speed_mps(cell)) is None:
                table.refuse(row, f"speed_limit is {cell!r}. Give its unit: km/h, mph or m/s.")
            limits[row] = limit_mps
    return [float(limit) if limit > 0 else None for limit in limits]


def _cells(table: Table, column: str) -> list[str | None]:
    return table.text(column).to_list() if column in table else [None] * table.frame.height


def _numbers(table: Table, column: str) -> NDArray[np.float64]:
    return table.numbers(column) if column in table else np.full(table.frame.height, np.nan)
