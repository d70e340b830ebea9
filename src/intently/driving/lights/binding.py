"""Which signal governs which lane: as the map or a table states, or else as traffic shows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from intently.driving.lights.timeline import SURE, Floats, Indices, Timeline
from intently.driving.lights.traffic import Visits, fit
from intently.scene import Binding, LaneMap, Light

Movement = tuple[str, str | None]  # An inbound lane, and a maneuver or None for any.

_LAGS_S = np.arange(-4.0, 5)
_WRONG_CLOCK_ODDS = 0.02  # For each of those lags, against none.
_STUB_M = 20.0  # A map may put a signal on the lane before one this short.
_FAINT = 0.002  # A signal less probable than this is dropped.


@dataclass(frozen=True, slots=True, eq=False)
class Governor:
    """The signals that may govern a movement."""

    signals: tuple[str, ...]
    source: str
    turn_on_red: bool | None = None
    # Inferred signals are alternatives, whose probabilities leave the rest to "none of them".
    # Stated ones have none: they are heads that show the same, and whichever is logged is used.
    probability: Floats | None = None
    without_driver: Mapping[int, Floats] = field(default_factory=dict)  # By track.
    fallback: bool = False  # It stands in for the maneuvers that have no binding of their own.

    @property
    def likeliest(self) -> str:
        return self.signals[0]


def stated_governors(
    bindings: Sequence[Binding], lane_map: LaneMap | None
) -> dict[Movement, Governor]:
    """Per lane, a governor for each maneuver named and, under None, one for any other.

    A doubtful binding, as from an earlier run, says only that the lane has a light.
    """
    by_lane: dict[str, list[Binding]] = defaultdict(list)
    for binding in bindings:
        by_lane[binding.lane].append(binding)
    for lane in list(by_lane):
        for stub in _stubs_after(lane, lane_map):
            by_lane.setdefault(stub, by_lane[lane])
    governors = {}
    for lane, stated in by_lane.items():
        stated = [binding for binding in stated if binding.source != "map"] or stated
        for maneuver in dict.fromkeys([None, *(binding.maneuver for binding in stated)]):
            chosen = [binding for binding in stated if binding.maneuver == maneuver] or stated
            rules = {binding.turn_on_red for binding in chosen}
            governors[lane, maneuver] = Governor(
                signals=tuple(dict.fromkeys(b.signal for b in chosen if b.probability >= SURE)),
                source=chosen[0].source,
                turn_on_red=rules.pop() if len(rules) == 1 else None,
                fallback=chosen[0].maneuver != maneuver,
            )
    return governors


def _stubs_after(lane: str, lane_map: LaneMap | None) -> list[str]:
    lanes = lane_map.lanes if lane_map else {}
    following = [lanes[name] for name in lanes[lane].successors] if lane in lanes else []
    return [
        stub.id
        for stub in following
        if not stub.in_junction and np.hypot(*np.diff(stub.centerline_m, axis=0).T).sum() <= _STUB_M
    ]


def governor_of(
    governors: Mapping[Movement, Governor], lane: str, maneuver: str | None
) -> Governor | None:
    return governors.get((lane, maneuver)) or governors.get((lane, None))


def infer_governors(
    visits: Visits, timelines: Mapping[str, Timeline], signalized: Collection[str], end_s: float
) -> dict[Movement, Governor]:
    """Bind each movement in `visits` to the logs that explain its traffic best.

    `signalized` names the lanes known to have a light. Any other lane is bound only if the queues
    at its junction move off with the signals chosen, since traffic from a light upstream also comes
    in step with it.
    """
    names = list(timelines)
    groups = visits.rows_by("lane", "maneuver")
    if not names or not groups:
        return {}
    prior = np.log(_signal_prior(timelines))
    support = _support_at_best_lag(visits, list(groups.values()), timelines, prior, end_s)
    totals = np.array([support[rows].sum(axis=0) for rows in groups.values()])
    first = visits[np.array([rows[0] for rows in groups.values()])]
    priors = _borrowed_priors(first, totals, prior)
    lit = _junctions_with_lights(visits, support, totals + priors, list(groups.values()))
    governors: dict[Movement, Governor] = {}
    for index, ((lane, maneuver), rows) in enumerate(groups.items()):
        score = totals[index] + priors[index]
        probability = _normalized(score)[:-1]
        if probability.sum() > 0.5 and (lane in signalized or first.junction[index] in lit):
            kept = np.argsort(-probability.round(6), kind="stable")[: (probability > _FAINT).sum()]
            without = _normalized(score - support[rows])[:, kept]
            governors[lane, maneuver] = Governor(
                signals=tuple(names[signal] for signal in kept),
                source="inferred",
                probability=probability[kept],
                without_driver=dict(zip(visits.track[rows].tolist(), without, strict=True)),
            )
    for lane, maneuver in sorted(governors, key=lambda movement: -len(groups[movement])):
        governors.setdefault((lane, None), replace(governors[lane, maneuver], fallback=True))
    return governors


def _signal_prior(timelines: Mapping[str, Timeline]) -> Floats:
    """Over the signals and, last, none of them. One that never shows amber is for pedestrians."""
    amber = np.array([Light.AMBER in line.episodes.light for line in timelines.values()])
    weight = np.where(amber, 1.0, 0.02)
    return np.r_[0.8 * weight / weight.sum(), 0.2]


def _support_at_best_lag(
    visits: Visits,
    groups: list[Indices],
    timelines: Mapping[str, Timeline],
    prior: Floats,
    end_s: float,
) -> Floats:
    """(visits, signals + 1): each visit's log odds under each signal, and under none."""

    order, edges = np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])])
    evidence = np.full((len(_LAGS_S), len(groups)), prior[-1])
    for timeline, log_prior in zip(timelines.values(), prior, strict=False):
        totals = np.add.reduceat(fit(timeline.episodes, visits[order], end_s, _LAGS_S), edges, 1)
        evidence = np.logaddexp(evidence, totals + log_prior)
    best = (evidence.sum(axis=1) + np.log(_WRONG_CLOCK_ODDS) * (_LAGS_S != 0)).argmax()
    columns = [fit(line.episodes, visits, end_s, _LAGS_S[[best]])[0] for line in timelines.values()]
    return np.column_stack([*columns, np.zeros(len(visits))])


def _borrowed_priors(movements: Visits, totals: Floats, prior: Floats) -> Floats:
    """Each movement's log prior, from the traffic of those that usually share its signal."""

    def same(*columns: str) -> Floats:
        values = (getattr(movements, name) for name in columns)
        pairs = np.logical_and.reduce([value[:, None] == value for value in values])
        return pairs & ~np.eye(len(movements), dtype=bool)

    beside = same("junction", "arm", "maneuver", "motor")
    alone = _normalized(totals + prior)
    arm = same("junction", "arm")
    mixture = (
        0.03 * np.exp(prior)
        + 0.1 * arm @ alone / np.maximum(arm.sum(axis=1, keepdims=True), 1)
        + 1.0 * same("lane") @ alone
        + 3.0 * beside.any(axis=1, keepdims=True) * _normalized(beside @ totals + prior)
    )
    return np.log(mixture)


def _junctions_with_lights(
    visits: Visits, support: Floats, scores: Floats, groups: list[Indices]
) -> set[str]:
    chosen = np.zeros(len(visits))
    for rows, signal in zip(groups, scores.argmax(axis=1), strict=True):
        chosen[rows] = support[rows, signal]
    waited = ~np.isnan(visits.start_s)
    return {
        junction
        for (junction,), rows in visits[waited].rows_by("junction").items()
        if len(rows) >= 3 and np.median(chosen[waited][rows]) > 1.5
    }


def _normalized(log_weight: Floats) -> Floats:
    weight = np.exp(log_weight - log_weight.max(axis=-1, keepdims=True))
    return weight / weight.sum(axis=-1, keepdims=True)
