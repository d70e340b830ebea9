"""The many-valued variables of a frame's diagram. Each is a block of adjacent binary variables.

A block says what its variables must equal (`relation`) and what each of its codes multiplies the
frame's weight by (`edge`). A block that needs to know a condition holds its own copy of it, so the
blocks can stand in any order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from intently.logic.compiler.arithmetic import ONE, Arithmetic, Kind
from intently.logic.compiler.diagram import Diagram, Function
from intently.logic.program import Source

Edge = tuple[int, int]  # A node of the arithmetic, and the bits it sets in the next state.


class Frame(Protocol):
    """What a block may ask while the diagram is built."""

    diagram: Diagram

    def holds(self, *literals: int) -> Function: ...

    def variables(self, block: "Block") -> range: ...

    def at_least(self, bound: int, terms: Sequence[tuple[Function, int]]) -> Function: ...


@dataclass(eq=False, kw_only=True)
class Block:
    source: Source
    width: int = 1
    reads: Sequence[int] = ()  # Vertices of the dependency graph.
    vertex: int = 0  # Its own, if others read it.

    def relation(self, frame: Frame) -> Iterator[Function]:
        return iter(())

    def edge(self, code: int, arithmetic: Arithmetic) -> Edge:
        raise NotImplementedError


@dataclass(eq=False, kw_only=True)
class Guard(Block):
    """A certain atom: one of its two edges has weight 1 in each row, and the other 0."""

    def edge(self, code: int, arithmetic: Arithmetic) -> Edge:
        leaves = [arithmetic.node(Kind.GUARD, sign * self.vertex) for sign in (-1, 1)]
        arithmetic.declare_whole(leaves)
        return leaves[code], 0


@dataclass(eq=False, kw_only=True)
class Register(Block):
    """A part of the previous state. It is fixed before the diagram is walked, so has no edges."""

    writer: int = 0  # The vertex whose value it remembers.
    shift: int = 0  # Its place among the state's bits.


@dataclass(eq=False, kw_only=True)
class Observer(Block):
    """A literal that carries evidence or a soft weight, or that the next frame remembers."""

    literal: int
    if_true: int = ONE
    if_false: int = ONE
    register: Register | None = None

    def relation(self, frame: Frame) -> Iterator[Function]:
        yield frame.diagram.copies(frame.variables(self)[0], frame.holds(self.literal))

    def edge(self, code: int, arithmetic: Arithmetic) -> Edge:
        bits = code << self.register.shift if self.register else 0
        return (self.if_true if code else self.if_false), bits


class Cut(Observer):
    """An atom that later rules read as a variable of its own, not through its whole definition."""

    def relation(self, frame: Frame) -> Iterator[Function]:
        return iter(())  # The frame ties it to its definition, at the moment that it replaces it.


@dataclass(eq=False)
class Conditions:
    """The distinct conjunctions that a block copies, one bit each."""

    bits: dict[tuple[int, ...], int] = field(default_factory=dict)

    def mask(self, *literals: int) -> int:
        """The bit that is set if the literals hold; no bit if they always do."""
        conjunction = tuple(filter(None, literals))
        return 1 << self.bits.setdefault(conjunction, len(self.bits)) if conjunction else 0

    def atoms(self) -> list[int]:
        return [abs(literal) for conjunction in self.bits for literal in conjunction]

    def functions(self, frame: Frame, relevant: Function) -> list[Function]:
        """All false unless `relevant` holds: conditions that do not matter split nothing."""
        return [relevant & frame.holds(*conjunction) for conjunction in self.bits]

    def __len__(self) -> int:
        return len(self.bits)


def satisfied(masks: Sequence[int], code: int) -> list[bool]:
    return [code & mask == mask for mask in masks]
