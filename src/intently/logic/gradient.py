"""Slopes of the log-likelihood, and soft weights fitted by following them.

The flow through a leaf is the slope in the logarithm of its weight, so smoothing already computes
every slope.
"""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from intently.errors import InputError
from intently.logic.circuit import Floats
from intently.logic.evidence import Evidence
from intently.logic.program import Weight
from intently.logic.results import Gradient
from intently.logic.runtime.readings import response, tempering
from intently.logic.runtime.run import Answers, Plan
from intently.logic.runtime.sweep import SMOOTH

# No flow passes a weight of 0, so the slope there is found with this weight in its place.
_NEARLY_ZERO = 1e-150


def evidence_gradient(plan: Plan, evidence: Evidence) -> Gradient:
    true, false = plan.compiled.true_slots, plan.compiled.false_slots
    marks = [slot for atom in plan.binding.readings for slot in (true[atom], false.get(atom, 0))]
    plan = replace(plan, marks=np.array(marks, np.int64))
    exact = plan.run(evidence, SMOOTH)
    names = [column.name for each in plan.binding.readings.values() for column in each]
    slopes = {name: np.zeros(len(evidence.time_s)) for name in names}
    if _add_all_slopes(slopes, plan, evidence, exact, floor=0.0):
        nudged = plan.run(evidence, SMOOTH, status=exact.status.copy(), floor=_NEARLY_ZERO)
        _add_all_slopes(slopes, plan, evidence, nudged, _NEARLY_ZERO)
    return Gradient(exact.log_weight, slopes, exact.status > 0)


def _add_all_slopes(
    slopes: dict[str, Floats], plan: Plan, evidence: Evidence, answers: Answers, floor: float
) -> bool:
    subjects = np.repeat(np.arange(len(evidence.starts) - 1), np.diff(evidence.starts))
    clocks = plan.sensor_clocks(
        plan.new_memory(len(evidence.starts) - 1 if plan.program.sensors else 0)
    )
    met_zero = False
    for index, columns in enumerate(plan.binding.readings.values()):
        for column in columns:
            values = np.array(evidence.columns[column.name], np.float64)
            powers = tempering(column, values, evidence.time_s, subjects, clocks)
            met_zero |= _add_slopes(
                slopes[column.name],
                values,
                powers,
                response(column),
                answers.flows,
                2 * index,
                answers.status,
                floor,
            )
    return met_zero


@njit(cache=True, nogil=True, no_cfunc_wrapper=True, error_model="numpy")
def _add_slopes(
    slopes: Floats,
    values: Floats,
    powers: Floats,
    ends: tuple[float, float, float, float],
    flows: Floats,
    mark: int,
    status: np.ndarray,
    floor: float,
) -> bool:
    """Without a `floor`, the part owed to positive weights; with one, the part owed to zeros."""
    met_zero = False
    for row in range(len(values)):
        if status[row] or math.isnan(values[row]):
            continue
        for side, at_0, at_1 in ((0, ends[0], ends[1]), (1, ends[2], ends[3])):
            weight = (1 - values[row]) * at_0 + values[row] * at_1
            met_zero |= weight == 0
            if at_0 != at_1 and (weight == 0) == (floor > 0):
                slopes[row] += (
                    powers[row] * (at_1 - at_0) * flows[row, mark + side] / (weight + floor)
                )
    return met_zero


def fitted_weights(plan: Plan, evidence: Evidence, prior_sigma: float) -> tuple[Weight, ...]:
    """Maximize the posterior of each statement's log scale by L-BFGS."""
    from scipy.optimize import minimize

    weights = plan.program.weights
    if not weights:
        raise InputError('The rule book has no soft rule to fit. Add one: &weight("2") :- body.')
    if not prior_sigma > 0:
        raise InputError(f"prior_sigma must be above 0, not {prior_sigma}.")
    sources = {
        source: at for at, source in enumerate(dict.fromkeys(each.source for each in weights))
    }
    statement = np.array([sources[weight.source] for weight in weights])
    written = np.array([weight.factor for weight in weights])
    slots = np.array([plan.compiled.weight_slots[index] for index in range(len(weights))])
    circuit = plan.compiled.circuit._replace(constants=plan.compiled.circuit.constants.copy())
    plan = replace(plan, compiled=replace(plan.compiled, circuit=circuit), marks=slots)

    def loss(log_scales: Floats) -> tuple[float, Floats]:
        circuit.constants[slots] = written * np.exp(log_scales[statement])
        answers = plan.run(evidence, SMOOTH._replace(tuning=True))
        slope = np.bincount(statement, np.nansum(answers.flows, axis=0))
        shrinkage = log_scales / prior_sigma**2
        return shrinkage @ log_scales / 2 - answers.log_weight.sum(), shrinkage - slope

    bounds = [(-200.0, 200.0)] * len(sources)
    best = minimize(
        loss, np.zeros(len(sources)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12
    )
    factors = (written * np.exp(best.x[statement])).tolist()
    return tuple(
        replace(each, factor=factor) for each, factor in zip(weights, factors, strict=True)
    )
