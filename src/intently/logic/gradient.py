"""Slopes of the log-likelihood, and soft weights fitted by following them.

The flow through a leaf is the slope in the logarithm of its weight, so smoothing already computes
every slope.
"""

from dataclasses import replace

import numpy as np

from intently.errors import InputError
from intently.logic.circuit import Floats
from intently.logic.evidence import Evidence
from intently.logic.program import Weight
from intently.logic.results import Gradient
from intently.logic.runtime.readings import response
from intently.logic.runtime.run import Answers, Plan
from intently.logic.runtime.sweep import SMOOTH

# No flow passes a weight of 0, so the slope there is found with this weight in its place.
_NEARLY_ZERO = 1e-150


def evidence_gradient(plan: Plan, evidence: Evidence) -> Gradient:
    exact = plan.run(evidence, SMOOTH._replace(slopes=True))
    slopes = _column_slopes(plan, evidence, exact, floor=0.0)
    folded = [slopes[column.name] for group in plan.wiring.joint for column in group]
    if any(np.isnan(found).any() for found in (exact.slopes, *folded)):
        task = SMOOTH._replace(slopes=True, floor=_NEARLY_ZERO)
        nudged = plan.run(evidence, task, status=exact.status.copy())
        for name, found in _column_slopes(plan, evidence, nudged, _NEARLY_ZERO).items():
            np.copyto(slopes[name], found, where=np.isnan(slopes[name]))
    return Gradient(exact.log_weight, slopes, exact.status > 0)


def _column_slopes(
    plan: Plan, evidence: Evidence, answers: Answers, floor: float
) -> dict[str, Floats]:
    """NaN where a reading has a weight of 0."""
    wiring, by_series = plan.wiring, answers.slopes[:, : len(evidence.time_s)]
    slopes = {column.name: row for column, row in zip(wiring.lone, by_series, strict=False)}
    if not wiring.joint:
        return slopes
    subjects = np.repeat(np.arange(len(evidence.starts) - 1), np.diff(evidence.starts))
    time_s, last_read_s = (
        evidence.time_s.copy(),
        plan.new_memory(len(evidence.starts) - 1).last_read_s,
    )
    for series, group in wiring.folded():
        for column in group:
            values = np.array(evidence.columns[column.name], np.float64)
            powers = wiring.tempering(column, values, time_s, subjects, last_read_s)
            heeded = (powers > 0) & (answers.status == 0) & ~np.isnan(values)
            at_0, at_1 = np.reshape(response(column), (2, 2, 1)).swapaxes(0, 1)
            weights = np.maximum((1 - values) * at_0 + values * at_1, floor)
            with np.errstate(invalid="ignore"):
                slope = powers * ((at_1 - at_0) * by_series[series : series + 2] / weights).sum(0)
            slopes[column.name] = slopes.get(column.name, 0) + np.where(heeded, slope, 0)
    return slopes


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
    plan = Plan(plan.program, replace(plan.compiled, circuit=circuit), plan.binding, slots)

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
