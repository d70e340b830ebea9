"""Give each node of the arithmetic a slot, and write the flat arrays."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from intently.logic.circuit import Circuit, Compiled, Integers, Table
from intently.logic.compiler.arithmetic import ONE, Arithmetic, Kind
from intently.logic.compiler.flatten import Flattened
from intently.logic.compiler.model import Model
from intently.logic.compiler.schedule import schedule


def lay_out(
    model: Model, parts: Sequence[Flattened], arithmetic: Arithmetic, asked: Iterable[int]
) -> Compiled:
    """Components stand side by side in one circuit, whose total is the product of theirs."""
    forgetful = arithmetic.product([part.total for part in parts if not part.next_states])
    ledger = arithmetic.new_state()  # Carries the weight of the components without states.
    carried = arithmetic.product([ledger, forgetful])
    parts = [Flattened({ledger: carried}, carried), *(part for part in parts if part.next_states)]
    total = arithmetic.product([part.total for part in parts])
    next_states = {leaf: node for part in parts for leaf, node in part.next_states.items()}
    leaves = [at for at, (kind, _) in enumerate(arithmetic.nodes) if kind in _ALWAYS_KEPT]
    slots = _Slots(arithmetic, [ONE, total, *leaves, *next_states, *next_states.values()])

    statements = {each.key: each for draw in model.draws for each in (draw.chances, draw.rates)}
    tabled = [key for key, _ in slots.contents(Kind.ENTRY)]
    used = [statements[key] for key in dict.fromkeys(tabled)]
    guards = slots.contents(Kind.GUARD)
    wanted = [*guards, *(guard for each in used for guard in each.guards())]
    derivation, columns = schedule(
        model.book, [*map(abs, wanted), *filter(model.book.is_certain, asked)]
    )

    states, initial = slots.nodes(Kind.STATE), {next(iter(part.next_states)) for part in parts}
    firsts: dict[str, Any] = {f"first_{kind.name.lower()}": slots.first(kind) for kind in _SECTIONS}
    circuit = Circuit(
        **firsts,
        state_count=len(states),
        table_count=len(used),
        **slots.runs(),
        constants=np.array(
            [*slots.contents(Kind.CONSTANT), *(value for value, _ in slots.contents(Kind.TUNABLE))]
        ),
        guards=_over_columns(guards, columns),
        table_slots=slots.first(Kind.ENTRY)
        + np.array([*(bisect_left(tabled, each.key) for each in used), len(tabled)], np.int64),
        table_offsets=np.array(
            [0] * slots.first(Kind.ENTRY) + [offset for _, offset in slots.contents(Kind.ENTRY)],
            np.int64,
        ),
        **slots.terms(),
        results=np.array([slots.of[next_states[s]] for s in states] + [slots.of[total]], np.uint32),
        initial=np.array([state in initial for state in states], np.float64),
    )
    readings = slots.numbered(Kind.READING)
    return Compiled(
        derivation,
        circuit,
        tuple(_table_over_columns(each.table(), columns) for each in used),
        columns,
        true_slots={atom: slot for slot, (atom, side) in readings if side},
        false_slots={atom: slot for slot, (atom, side) in readings if not side},
        weight_slots={index: slot for slot, (_, index) in slots.numbered(Kind.TUNABLE)},
    )


_ALWAYS_KEPT = (Kind.READING, Kind.TUNABLE)
_SECTIONS = (Kind.STATE, Kind.READING, Kind.GUARD, Kind.NORMALIZER, Kind.INVERSE, Kind.FRAME)


class _Slots:
    """Sums are sorted by depth and then by length: neighbors do not wait for each other, and
    make long runs that one loop can handle."""

    def __init__(self, arithmetic: Arithmetic, roots: list[int]) -> None:
        self._arithmetic = arithmetic
        depth: dict[int, int] = {}
        for node in sorted(arithmetic.needed(roots)):
            below = (depth[factor] for term in arithmetic.terms(node) for factor in term)
            depth[node] = 1 + max(below, default=0)

        def key(node: int) -> tuple[Kind, Any]:
            kind, content = arithmetic.nodes[node]
            return kind, content if kind < Kind.NORMALIZER else (depth[node], len(content))

        self._order = sorted(depth, key=key)
        self._kinds = [arithmetic.nodes[node][0] for node in self._order]
        self.of = {node: slot for slot, node in enumerate(self._order)}

    def first(self, kind: int) -> int:
        return bisect_left(self._kinds, kind)

    def nodes(self, kind: Kind) -> list[int]:
        return self._order[self.first(kind) : self.first(kind + 1)]

    def contents(self, kind: Kind) -> list[Any]:
        return [self._arithmetic.nodes[node][1] for node in self.nodes(kind)]

    def numbered(self, kind: Kind) -> list[tuple[int, Any]]:
        return list(enumerate(self.contents(kind), self.first(kind)))

    def runs(self) -> dict[str, Any]:
        counts = [len(self._arithmetic.terms(node)) for node in self._order]

        def within(kind: Kind) -> list[int]:
            slots = range(self.first(kind), self.first(kind + 1))
            return [slot for slot in slots if slot == slots[0] or counts[slot] != counts[slot - 1]]

        before = [*within(Kind.NORMALIZER), self.first(Kind.INVERSE)]
        runs = np.array([*before, *within(Kind.FRAME), len(counts)], np.int64)
        return {"runs": runs, "run_count": len(runs) - 1, "frame_run": len(before)}

    def terms(self) -> dict[str, Any]:
        sums = [self._arithmetic.terms(node) for node in self._order]
        return {
            "starts": np.cumsum([0, *map(len, sums)], dtype=np.uint32),
            "left": np.array([self.of[left] for terms in sums for left, _ in terms], np.uint32),
            "right": np.array([self.of[right] for terms in sums for _, right in terms], np.uint32),
        }


def _over_columns(literals: Iterable[int], columns: Mapping[int, int]) -> Integers:
    signed = [columns[literal] if literal >= 0 else -columns[-literal] for literal in literals]
    return np.array(signed, np.int64)


def _table_over_columns(table: Table, columns: Mapping[int, int]) -> Table:
    return table._replace(
        offer_guards=_over_columns(table.offer_guards, columns),
        guards=_over_columns(table.guards, columns),
    )
