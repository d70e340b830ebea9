"""Where a book's stories can go, with no evidence: atoms that never hold, and dead ends."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import clingo
import numpy as np

from intently.logic.conflict import Certainty, Conflict, Reading
from intently.logic.conflict_search import find_conflict
from intently.logic.dependencies import components, dependency_graph
from intently.logic.program import ALWAYS, Choice, Program, Rule
from intently.logic.unroll import Unrolling

MAX_STATES = 3000
MAX_DEAD_ENDS = 10

State = tuple[int, ...]  # A literal for each atom that the next frame can depend on.


@dataclass(frozen=True, slots=True)
class DeadEnds:
    found: tuple[Conflict, ...]  # Its readings are the atoms of the frame that nothing can follow.
    complete: bool  # False if there were too many states to visit.


def impossible_atoms(program: Program) -> list[int]:
    """Named atoms that hold in no frame of any story.

    Two frames are searched at a time, after a past made only of atoms already found possible. So
    every atom listed is impossible, but one that only a longer history rules out can be missed.
    """
    untimed = _without_clock(program)
    possible = _Frames(untimed, first=True).possible_besides(())
    later = _Frames(untimed, first=False)
    while found := later.possible_besides(possible):
        possible |= found
    return [atom for atom in program.names if atom not in possible]


def dead_ends(program: Program) -> DeadEnds:
    """Visit the reachable states, to find those that no frame can follow, whatever the inputs."""
    untimed = _without_clock(program)
    first, later = _Frames(untimed, first=True), _Frames(untimed, first=False)
    conflicts: dict[Conflict | None, None] = {}
    visited = 0
    for atoms in _remembered(untimed):
        first.begin()
        later.begin()
        states = [later.exclude(state) for state in first.new_states(atoms, (), MAX_STATES)]
        for state in states:
            if (visited := visited + 1) > MAX_STATES or len(conflicts) >= MAX_DEAD_ENDS:
                return DeadEnds(tuple(filter(None, conflicts)), complete=False)
            if later.can_follow(state):
                states += later.new_states(atoms, state, MAX_STATES + 1 - len(states))
            elif not any(_covers(conflict, state, program) for conflict in filter(None, conflicts)):
                conflicts[_why_stuck(untimed, state)] = None
    return DeadEnds(tuple(filter(None, conflicts)), complete=True)


def _readings(program: Program, state: State) -> list[Certainty]:
    named = (literal for literal in state if abs(literal) in program.names)
    return [Certainty(Reading(0, 0, program.names[abs(at)], at > 0), (-at,)) for at in named]


def _covers(conflict: Conflict, state: State, program: Program) -> bool:
    return {*conflict.readings} <= {each.reading for each in _readings(program, state)}


def _why_stuck(program: Program, state: State) -> Conflict | None:
    """The state goes in the middle of three rows, so that it is not taken for a first frame."""
    return find_conflict(
        program, np.arange(3.0), lambda row: _readings(program, state) * (row == 1)
    )


def _without_clock(program: Program) -> Program:
    """Timers do whatever some spacing of the rows might make them do."""
    rules, choices = list(program.rules), list(program.choices)
    for timer in program.timers:
        within = timer.operator == "within"
        rules += [Rule(timer.head, (timer.operand,), timer.source)] * within
        body = ALWAYS if within else timer.operand
        choices.append(Choice((timer.head,), (ALWAYS,), 0, 1, body, timer.source))
    return replace(program, rules=tuple(rules), choices=tuple(choices), timers=())


def _remembered(program: Program) -> Iterator[list[int]]:
    """For each independent part that can fail, the atoms of a frame that bear on the next."""
    graph = dependency_graph(program)
    demands = [rule.body for rule in program.rules if not rule.head]
    demands += [(weight.body,) for weight in program.weights if weight.factor == 0]
    demands += [choice.options for choice in program.choices if any(choice.offered)]
    links = defaultdict(list)
    pending = [(abs(body[0]), abs(literal)) for body in demands for literal in body]
    for one, other in pending:
        pending += [(other, need) for need in graph.pop(other, ())]
        links[other].append(one)
        links[one].append(other)
    lasting = (program.choices[rate.choice] for rate in program.rates)
    kept = {atom for choice in lasting for atom in (*choice.options, abs(choice.body))}
    kept = (kept | {*program.previous.values()}) - {ALWAYS}
    return filter(None, (sorted(kept.intersection(part)) for part in components(links)))


class _Frames:
    """A solver for the first frame or, if not `first`, for any two frames in a row."""

    def __init__(self, program: Program, first: bool) -> None:
        self.control = clingo.Control(["--heuristic=Domain", "--models=1"])
        self.names, atoms = program.names, range(1, program.atom_count + 1)
        with self.control.backend() as backend:
            frames = Unrolling(backend, program, [0] if first else [0, 1], first)
            rows = (-2, -1, 0) if first else (-1, 0, 1)
            self.earliest, self.before, self.last = (
                dict(zip(atoms, frames.at(row, *atoms), strict=True)) for row in rows
            )
            for switch in frames.switches.values():
                backend.add_rule([], [-switch])
        self.unseen = 0  # While this is assumed, the last frame avoids the excluded states.

    def possible_besides(self, known: Collection[int]) -> set[int]:
        """New atoms that can hold in the last frame, when only `known` ones held before it."""
        unknown = {atom for atom in self.names if atom not in known}
        past = [-frame[atom] for frame in (self.earliest, self.before) for atom in unknown]
        wanted = set(unknown)
        while wanted:
            with self.control.backend() as backend:
                any_new = backend.add_atom()
                backend.add_weight_rule([any_new], 1, [(self.last[atom], 1) for atom in wanted])
                for atom in wanted:
                    backend.add_heuristic(self.last[atom], clingo.HeuristicType.Sign, 1, 1, [])
            if (state := self._solve([*past, any_new], wanted)) is None:
                break
            wanted -= set(state)
        return unknown - wanted

    def begin(self) -> None:
        with self.control.backend() as backend:
            self.unseen = backend.add_atom()
            backend.add_rule([self.unseen], choice=True)

    def exclude(self, state: State) -> State:
        with self.control.backend() as backend:
            backend.add_rule([], [self.unseen, *_literals(self.last, state)])
        return state

    def new_states(self, atoms: Sequence[int], after: State, most: int) -> list[State]:
        assumed, states = [self.unseen, *_literals(self.before, after)], list[State]()
        while len(states) < most and (state := self._solve(assumed, atoms)):
            states.append(self.exclude(state))
        return states

    def can_follow(self, state: State) -> bool:
        return self._solve(_literals(self.before, state), ()) is not None

    def _solve(self, assumed: list[int], atoms: Collection[int]) -> State | None:
        with self.control.solve(assumed, yield_=True) as handle:
            if model := handle.model():
                return tuple(atom if model.is_true(self.last[atom]) else -atom for atom in atoms)
        return None


def _literals(frame: Mapping[int, int], state: State) -> list[int]:
    return [frame[literal] if literal > 0 else -frame[-literal] for literal in state]
