"""A stretch of frames as one clingo program, which says what is possible and not how probable.

Each statement has a switch. With its switch off, a statement rules nothing out: a constraint is
dropped, and the atoms that a rule or a choice defines are free.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from clingo import Backend

from intently.logic.program import NOTHING, Chance, Choice, Program, Rate, Rule, Source, Timer

_WHOLE = 10**8  # Probabilities are summed as integers.
_TOLERANCE_S = 1e-9


class Unrolling:
    """Writes a frame for each time. Unless the stretch is `first`, any past may precede it."""

    def __init__(
        self, backend: Backend, program: Program, time_s: Sequence[float], first: bool
    ) -> None:
        self.backend, self.program, self.time_s, self.first = backend, program, time_s, first
        self.switches: defaultdict[Source, int] = defaultdict(self.free)
        self._atoms: defaultdict[tuple[int, int], int] = defaultdict(backend.add_atom)
        self._outcomes: dict[tuple[int, int], dict[int, int]] = {}
        self._rates, self._chances = defaultdict(list), defaultdict(list)
        for rate in program.rates:
            self._rates[rate.choice].append(rate)
        for chance in program.chances:
            self._chances[chance.atom].append(chance)
        for atom in () if first else program.previous.values():
            backend.add_rule([self._atoms[atom, -1]], choice=True)
        for row in range(len(time_s)):
            self._add_frame(row)

    def free(self) -> int:
        atom = self.backend.add_atom()
        self.backend.add_rule([atom], choice=True)
        return atom

    def at(self, row: int, *literals: int) -> list[int]:
        """The program's literals in one frame, leaving out those that always hold."""
        found = []
        for literal in filter(None, literals):
            past = self.program.previous.get(abs(literal))
            atom = self._atoms[past, row - 1] if past else self._atoms[abs(literal), row]
            found.append(atom if literal > 0 else -atom)
        return found

    def _all(self, literals: Sequence[int]) -> int:
        head = self.backend.add_atom()
        self.backend.add_rule([head], literals)
        return head

    def _at_least(self, bound: int, terms: Iterable[tuple[int, int]]) -> int:
        head = self.backend.add_atom()
        self.backend.add_weight_rule([head], bound, list(terms))
        return head

    def _forbid(self, literals: Sequence[int], *sources: Source) -> None:
        self.backend.add_rule([], [*literals, *(self.switches[source] for source in sources)])

    def _release(self, atoms: Sequence[int], source: Source) -> None:
        self.backend.add_rule(atoms, [-self.switches[source]], choice=True)

    def _add_frame(self, row: int) -> None:
        program = self.program
        self.backend.add_rule(self.at(row, *program.inputs), choice=True)
        for rule in program.rules:
            self._add_rule(row, rule)
        for index, choice in enumerate(program.choices):
            self._add_choice(row, index, choice)
        for weight in program.weights:
            if weight.factor == 0:
                self._forbid(self.at(row, weight.body), weight.source)
        for timer in program.timers:
            self._add_timer(row, timer)

    def _add_rule(self, row: int, rule: Rule) -> None:
        head, body = self.at(row, rule.head), self.at(row, *rule.body)
        if rule.weights is not None:
            body = [self._at_least(rule.bound, zip(body, rule.weights, strict=True))]
        if not head or rule.head in self.program.names:
            body.append(self.switches[rule.source])
            self._release(head, rule.source)
        self.backend.add_rule(head, body)

    def _add_choice(self, row: int, index: int, choice: Choice) -> None:
        body = self.at(row, choice.body)
        draws = {option: self.backend.add_atom() for option in choice.options}
        for option, offer in zip(choice.options, choice.offered, strict=True):
            self.backend.add_rule([draws[option]], body + self.at(row, offer), choice=True)
            self.backend.add_rule(self.at(row, option), [draws[option]])
        self._release(self.at(row, *choice.options), choice.source)
        count = [(draw, 1) for draw in draws.values()]
        self._forbid([*body, -self._at_least(choice.lower, count)], choice.source)
        self._forbid([self._at_least(choice.upper + 1, count)], choice.source)
        outcomes = draws | {NOTHING: self._all([*body, *(-draw for draw in draws.values())])}
        self._outcomes[index, row] = outcomes
        if rates := self._rates[index]:
            if row == 0 and not self.first:
                return
            if row > 0:
                self._add_moves(row, outcomes, self._outcomes[index, row - 1], rates)
                body += [-outcome for outcome in self._outcomes[index, row - 1].values()]
        self._add_chances(row, choice, outcomes, fresh=body)

    def _add_moves(
        self, row: int, outcomes: dict[int, int], earlier: dict[int, int], rates: list[Rate]
    ) -> None:
        reached = {outcome: self._all([literal]) for outcome, literal in earlier.items()}
        for rate in rates if self.time_s[row] > self.time_s[row - 1] else ():
            if rate.per_second > 0:
                moves = [reached[rate.start], *self.at(row, rate.body)]
                self.backend.add_rule([reached[rate.end]], moves)
        carried = self._at_least(1, ((literal, 1) for literal in earlier.values()))
        for outcome, literal in outcomes.items():
            self._forbid([carried, literal, -reached[outcome]], *{rate.source for rate in rates})

    def _add_chances(
        self, row: int, choice: Choice, outcomes: dict[int, int], fresh: list[int]
    ) -> None:
        """Rule out a chance of 0, and the unstated outcomes when the chances leave them nothing."""
        stated = []
        for option, offer in zip(choice.options, choice.offered, strict=True):
            overruled: list[int] = []
            for chance in reversed(self._chances[option]):
                applies = self._all(self.at(row, chance.body, offer) + overruled)
                overruled.append(-applies)
                stated.append((applies, chance))
                if chance.probability == 0:
                    self._forbid([*fresh, applies, outcomes[option]], chance.source)
                if chance.probability == 1 and choice.upper > 1:
                    self._forbid([*fresh, applies, -outcomes[option]], chance.source)
        if stated and choice.upper <= 1:
            self._forbid_unstated(outcomes, stated, fresh)

    def _forbid_unstated(
        self, outcomes: dict[int, int], stated: list[tuple[int, Chance]], fresh: list[int]
    ) -> None:
        shares = [(applies, round(chance.probability * _WHOLE)) for applies, chance in stated]
        used_up = self._at_least(_WHOLE, shares)
        for outcome, literal in outcomes.items():
            unstated = [-applies for applies, chance in stated if chance.atom == outcome]
            sources = {chance.source for _, chance in stated}
            self._forbid([*fresh, used_up, literal, *unstated], *sources)

    def _add_timer(self, row: int, timer: Timer) -> None:
        head, switch = self.at(row, timer.head), self.switches[timer.source]
        self._release(head, timer.source)
        horizon_s = self.time_s[row] - timer.seconds
        if timer.operator == "within":
            rows = [r for r in range(row + 1) if self.time_s[r] >= horizon_s - _TOLERANCE_S]
            for earlier in rows:
                self.backend.add_rule(head, [*self.at(earlier, timer.operand), switch])
            if rows[0] == 0 and not self.first:
                self.backend.add_rule(head, choice=True)
            return
        starts = [r for r in range(row + 1) if self.time_s[r] <= horizon_s + _TOLERANCE_S]
        run = [self.at(r, timer.operand)[0] for r in range(max(starts, default=0), row + 1)]
        if starts or not self.first:
            self.backend.add_rule(head, [*run, switch], choice=not starts)
