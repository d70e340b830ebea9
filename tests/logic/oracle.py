"""The meaning of a rule book, restated: list every story and add up the probabilities.

A `Book` is described twice, as rule text for Intently and as parts for this oracle. The oracle
never sees the text or a ground `Program`. It writes a plain clingo program of its own, lets clingo
list the frames, and does the arithmetic from the definitions in docs/rule-books.md.
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import clingo
import numpy as np
from scipy.linalg import expm


@dataclass
class Draw:
    """One ground choice. Conditions are clingo bodies, and "#true" is none."""

    options: dict  # From each option to the condition under which it is on offer.
    lower: int
    upper: int
    body: str


@dataclass(eq=False)
class Book:
    text: list = field(default_factory=list)
    atoms: list = field(default_factory=list)
    inputs: list = field(default_factory=list)
    rules: list = field(default_factory=list)  # Normal rules and constraints.
    draws: list = field(default_factory=list)
    chances: list = field(default_factory=list)  # (option, probability, body)
    rates: list = field(default_factory=list)  # (draw, start, end, per second, body); None: none
    weights: list = field(default_factory=list)  # (factor, body), one per ground instance
    sensors: dict = field(default_factory=dict)  # name: (atom, false pos., false neg., tau)
    operators: dict = field(default_factory=dict)  # text: (name, *arguments)


@dataclass(frozen=True)
class Story:
    frames: tuple  # Sets of true atoms, the oracle's own among them.
    weight: float


@cache
def plain_program(book):
    lines = list(book.rules)
    for k, draw in enumerate(book.draws):
        lines.append(f"active({k}) :- {draw.body}.")
        lines.append(f"{draw.lower} {{ took({k},O) : offer({k},O) }} {draw.upper} :- active({k}).")
        for option, condition in draw.options.items():
            lines += [f"offer({k},{option}) :- {condition}.", f"{option} :- took({k},{option})."]
        members = "; ".join(f"{option} : {offer}" for option, offer in draw.options.items())
        lines.append(f":- active({k}), {draw.upper + 1} {{ {members} }}.")
    for kind in ("chances", "rates", "weights"):
        lines += [f"{kind}({j}) :- {item[-1]}." for j, item in enumerate(getattr(book, kind))]
    text = "\n".join(lines)
    for j, operator in enumerate(book.operators):
        text = text.replace(operator, f"timed({j})") + f"\n{{ timed({j}) }}."
    return re.sub(r"'+", lambda primes: f"ago{len(primes[0])}_", text)


@cache
def frames_given(book, facts):
    control = clingo.Control(["0", "--warn=none"])
    control.add(plain_program(book) + "".join(f"{fact}." for fact in facts))
    control.ground()
    with control.solve(yield_=True) as models:
        return [frozenset(map(str, model.symbols(atoms=True))) for model in models]


def operator_holds(name, arguments, frames, time_s):
    truth, now = [arguments[0] in frame for frame in frames], time_s[len(frames) - 1]
    if name == "once":
        return any(truth)
    if name == "since":
        return any(
            arguments[1] in frame and all(truth[at + 1 :]) for at, frame in enumerate(frames)
        )
    if name == "within":
        return any(true and now - time_s[at] <= arguments[1] for at, true in enumerate(truth))
    return any(all(truth[at:]) and now - time_s[at] >= arguments[1] for at in range(len(truth)))


def fresh_probability(book, k, frame):
    draw = book.draws[k]
    offered = [option for option in draw.options if f"offer({k},{option})" in frame]
    taken = [option for option in offered if f"took({k},{option})" in frame]
    stated = {
        option: chance
        for j, (option, chance, _) in enumerate(book.chances)
        if f"chances({j})" in frame and option in offered
    }
    if draw.upper > 1:

        def coins(heads):
            chances = ((option, stated.get(option, 0.5)) for option in offered)
            return math.prod(p if option in heads else 1 - p for option, p in chances)

        subsets = [
            [option for option, bit in zip(offered, bits, strict=True) if bit]
            for bits in product((0, 1), repeat=len(offered))
            if draw.lower <= sum(bits) <= draw.upper
        ]
        total = sum(map(coins, subsets))
        return coins(taken) / total if total else 0.0
    outcomes = offered + [None] * (draw.lower == 0)
    rest = max(1 - math.fsum(stated.values()), 0)
    shares = {
        o: stated[o] if o in stated else rest / (len(outcomes) - len(stated)) for o in outcomes
    }
    total = sum(shares.values())
    return shares[taken[0] if taken else None] / total if total else 0.0


def move_probability(book, k, earlier, frame, elapsed_s):
    outcomes = [*book.draws[k].options, None]
    rates = np.zeros((len(outcomes), len(outcomes)))
    for j, (draw, start, end, per_second, _) in enumerate(book.rates):
        if draw == k and f"rates({j})" in frame:
            rates[outcomes.index(start), outcomes.index(end)] += per_second
    start, end = (
        next(at for at, o in enumerate(outcomes) if o is None or f"took({k},{o})" in atoms)
        for atoms in (earlier, frame)
    )
    return _moves(tuple(map(tuple, rates * elapsed_s)))[start, end]


@cache
def _moves(rates):
    moves = expm(np.array(rates) - np.diag(np.sum(rates, axis=1)))
    return np.where(moves < 1e-14, 0, moves)


def frame_weight(book, past, frame, time_s):
    for j, (name, *arguments) in enumerate(book.operators.values()):
        if (f"timed({j})" in frame) != operator_holds(name, arguments, (*past, frame), time_s):
            return 0.0
    weight = math.prod(f for j, (f, _) in enumerate(book.weights) if f"weights({j})" in frame)
    for k in range(len(book.draws)):
        if f"active({k})" not in frame:
            continue
        if past and f"active({k})" in past[-1] and any(rate[0] == k for rate in book.rates):
            elapsed_s = time_s[len(past)] - time_s[len(past) - 1]
            weight *= move_probability(book, k, past[-1], frame, elapsed_s)
        else:
            weight *= fresh_probability(book, k, frame)
    return weight


def next_frames(book, past, columns, time_s):
    """Each frame that can follow `past`, with its probability."""
    facts = {name for name in book.inputs if columns[name][len(past)]}
    for back, frame in enumerate(past[:-3:-1], start=1):
        facts |= {f"ago{back}_{a}" for a in book.atoms if a in frame and _recalls(book, a, back)}
    frames = frames_given(book, frozenset(facts))
    weights = [frame_weight(book, past, frame, time_s) for frame in frames]
    total = sum(weights)
    return [
        (frame, weight / total) for frame, weight in zip(frames, weights, strict=True) if weight
    ]


@cache
def _recalls(book, atom, back):
    return f"ago{back}_{atom.partition('(')[0]}" in plain_program(book)


def likelihood(book, frame, columns, time_s, row):
    result = 1.0
    for name, values in columns.items():
        value = values[row]
        if name in book.inputs or math.isnan(value):
            continue
        if name in book.sensors:
            atom, false_positive, false_negative, tau_s = book.sensors[name]
            fires = 1 - false_negative if atom in frame else false_positive
            earlier = [time_s[at] for at in range(row) if not math.isnan(values[at])]
            power = min(1, (time_s[row] - earlier[-1]) / tau_s) if earlier and tau_s else 1
            result *= (value * fires + (1 - value) * (1 - fires)) ** power
        elif "=" in name:
            result *= value if "{}({})".format(*name.split("=")) in frame else 1
        else:
            result *= value if name in frame else 1 - value
    return result


def stories_by_row(book, columns, time_s, limit):
    """Per row, all stories up to it and whether its evidence had to be set aside.

    Stops before a row that no story reaches, or that would pass `limit` stories.
    """
    stories = [Story((), 1.0)]
    for row in range(len(time_s)):
        longer = []
        for story in stories:
            for frame, probability in next_frames(book, story.frames, columns, time_s):
                longer.append(Story((*story.frames, frame), story.weight * probability))
            if len(longer) > limit:
                return
        if not longer:
            return
        fits = [likelihood(book, story.frames[-1], columns, time_s, row) for story in longer]
        stories = [
            Story(story.frames, story.weight * fit)
            for story, fit in zip(longer, fits, strict=True)
            if fit
        ]
        yield (stories := stories or longer), not any(fits)


def marginals(stories, row, atoms):
    total = sum(story.weight for story in stories)
    return [sum(s.weight for s in stories if atom in s.frames[row]) / total for atom in atoms]


def best_weights(stories, atoms):
    """Stories that differ only in which draw took a shared option look alike from outside."""
    found = defaultdict(float)
    for story in stories:
        frames = tuple(frame & set(atoms) for frame in story.frames)
        found[frames] = max(found[frames], story.weight)
    return found
