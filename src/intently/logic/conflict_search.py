"""Search for the smallest set of rules and readings that no story can satisfy."""

from collections.abc import Callable, Collection, Sequence

import clingo

from intently.logic.circuit import Floats
from intently.logic.conflict import Certainty, Conflict
from intently.logic.program import Program
from intently.logic.unroll import Unrolling

MAX_UNROLLED_STATEMENTS = 100_000
MAX_UNROLLED_ROWS = 1024
MAX_ROUNDS = 200


def find_conflict(
    program: Program, time_s: Floats, certainties: Callable[[int], Sequence[Certainty]]
) -> Conflict | None:
    """Why no story reaches the last of a subject's rows; `certainties` gives a row's readings.

    The search looks back no further than it must. It finds nothing if there is a story, or if the
    conflict spans more rows than can be unrolled.
    """
    size = 1 + len(program.rules) + sum(len(choice.options) for choice in program.choices) * 3
    longest = min(len(time_s), MAX_UNROLLED_ROWS, max(MAX_UNROLLED_STATEMENTS // size, 2))
    for length in dict.fromkeys(min(2**power, longest) for power in range(20)):
        start = len(time_s) - length
        readings = [certainties(row) for row in range(start, len(time_s))]
        if conflict := _conflict_in(program, time_s[start:], readings, first=start == 0):
            return conflict
    return None


def _conflict_in(
    program: Program, time_s: Floats, readings: list[Sequence[Certainty]], first: bool
) -> Conflict | None:
    control = clingo.Control(["--heuristic=Domain", "--models=1"])
    with control.backend() as backend:
        frames = Unrolling(backend, program, time_s.tolist(), first)
        cells = {}
        for row, certainties in enumerate(readings):
            for certainty in certainties:
                cells[switch := frames.free()] = certainty.reading
                for literal in frames.at(row, *certainty.excludes):
                    backend.add_rule([], [switch, literal])
        rules = {switch: source for source, switch in frames.switches.items()}
        for switch in (*cells, *rules):  # So that a model turns on as many as it can.
            backend.add_heuristic(switch, clingo.HeuristicType.True_, 1, 1, [])
    switches = _Switches(control, [*cells, *rules])
    if switches.left_off(switches.all) is not None:
        return None
    chosen, smallest = switches.smallest_core()
    return Conflict(
        tuple(sorted((rules[s] for s in chosen if s in rules), key=lambda s: (s.file, s.line))),
        tuple(cells[switch] for switch in sorted(chosen) if switch in cells),
        smallest,
    )


class _Switches:
    """Searches for the fewest switches that cannot be on together."""

    def __init__(self, control: clingo.Control, switches: list[int]) -> None:
        self.control, self.all = control, switches
        self.core: Sequence[int] = ()

    def left_off(self, required: Collection[int]) -> list[int] | None:
        """The switches that a story with these on must leave off; None if there is no story."""
        with self.control.solve(list(required), yield_=True) as handle:
            if model := handle.model():
                return [switch for switch in self.all if not model.is_true(switch)]
            self.core = handle.core()
        return None

    def smallest_core(self) -> tuple[Collection[int], bool]:
        """A conflict has a member in every set left off, so try the fewest that touch them all."""
        irreducible = self._shrunk(set(self.core))
        chooser = clingo.Control(["--opt-strategy=usc"])
        with chooser.backend() as backend:
            picks = {switch: backend.add_atom() for switch in self.all}
            backend.add_rule(list(picks.values()), choice=True)
            backend.add_minimize(0, [(pick, 1) for pick in picks.values()])
        candidate: list[int] = []
        for _ in range(MAX_ROUNDS):
            if len(candidate) >= len(irreducible):
                return irreducible, True
            if (off := self.left_off(candidate)) is None:
                return candidate, True
            with chooser.backend() as backend:
                backend.add_rule([], [-picks[switch] for switch in off])
            with chooser.solve(yield_=True) as models:
                for model in models:
                    candidate = [switch for switch in self.all if model.is_true(picks[switch])]
        return irreducible, False

    def _shrunk(self, core: set[int]) -> set[int]:
        for switch in sorted(core):
            if switch in core and self.left_off(core - {switch}) is None:
                core = set(self.core)
        return core
